"""What annotators are asked, and what their labels mean.

A question that is answered with a number is cut into bins, for the model and for tables.
"""

import math
import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, Self

from acal.errors import AcalError

Scale = Literal["nominal", "ordinal", "interval"]
SoftLabels = Literal["shares", "softmax"]
"""How the counts of answers become a distribution."""

NO, YES = "no", "yes"

_BINS = 10
_FURTHEST, _FINEST = 1e15, 1e-12
"""Bins reach and divide no further, so that their arithmetic stays finite."""
_WIDENING = (1, 2, 3, 5, 10, 20, 50, 100, 1000)


@dataclass(frozen=True)
class Bins:
    """Ranges of numbers. An edge begins the next bin, and the outer two have no end."""

    edges: tuple[float, ...]
    centres: tuple[float, ...]
    """The number that stands for each bin."""


@dataclass(frozen=True)
class Question:
    """One single-answer question. `labels` is the declared scale, in order, unused levels too."""

    name: str
    labels: tuple[str, ...]
    scale: Scale = "nominal"
    bins: Bins | None = field(default=None, compare=False, repr=False)
    """Where answers are exact numbers, `labels` names these ranges of them."""
    open: bool = field(default=False, compare=False, repr=False)
    """An answer may rightly be off the scale, as with two branches of a taxonomy at once."""
    sides: tuple[int, ...] | None = field(default=None, compare=False, repr=False)
    """Of a preference whose labels do not show it: see `preferences.sides_of`."""

    def position(self, label: str) -> int:
        """Where an answer lies among `labels`, or -1 if it is off the scale."""
        if self.bins and (number := as_number(label)) is not None:
            return bisect_right(self.bins.edges, number)
        return self._positions.get(label, -1)

    def spelling(self, label: str) -> str:
        """A label that someone typed, as the scale spells it."""
        if label in self.labels:
            return label
        alike = [known for known in self.labels if known.casefold() == label.strip().casefold()]
        if len(alike) != 1:
            raise AcalError(
                f"{label!r} is not a label of {self.name!r}. "
                f"Choose one of: {', '.join(self.labels[:50])}."
            )
        return alike[0]

    def numbers(self, labels: Iterable[str]) -> list[float] | None:
        """These answers as exact numbers, if that is what they are. A bin's name is its centre."""
        if not self.bins:
            return None
        centres = dict(zip(self.labels, self.bins.centres, strict=False))
        return [centres.get(x, math.nan) if (n := as_number(x)) is None else n for x in labels]

    def described(self) -> dict[str, Any]:
        """What an export says of it besides its name and labels."""
        return {"scale": self.scale} | ({"bins": vars(self.bins)} if self.bins else {})

    def including(self, labels: Iterable[str]) -> Self:
        """The question with those of these answers that are off its scale added to it."""
        extra = [label for label in dict.fromkeys(labels) if self.position(label) < 0]
        return replace(self, labels=(*self.labels, *extra)) if extra and not self.bins else self

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {label: position for position, label in enumerate(self.labels)}


@dataclass(frozen=True)
class SpanQuestion:
    """A control with which annotators mark stretches of a text, each with a label."""

    name: str
    labels: tuple[str, ...]
    text_column: str = ""
    """The item's text that offsets count in; empty if acal does not have it."""


def option_question(control: str, option: str) -> Question:
    """The yes/no question that stands for one option of a multiple choice."""
    return Question(f"{control}.{option}", (NO, YES))


def level_name(control: str, depth: int) -> str:
    """The name of the question for one level of a taxonomy. The top is at depth 1."""
    return f"{control}.level{depth}"


def level_of(name: str) -> tuple[str, int] | None:
    """The inverse of `level_name`."""
    found = re.fullmatch(r"(.+)\.level([1-9]\d?)", name)
    return (found[1], int(found[2])) if found else None


def as_number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def number_label(number: float) -> str:
    """A number with all its digits, and the same for 4 and 4.0."""
    return repr(number + 0).removesuffix(".0")


def number_question(
    name: str, low: float | None, high: float | None, step: float | None = None
) -> Question:
    """Up to eleven possible values get a bin each, and more share ten bins of equal width.

    Where an end is unknown the bins widen away from the other, so they never move as answers come.
    """
    if low is None or high is None:
        return _unbounded(name, low, high)
    low, high = _within_reach(low), _within_reach(high)
    if step is None and (high - low < 2 or low % 1 or high % 1):
        cuts = [low + (high - low) * n / _BINS for n in range(_BINS + 1)]
        return _binned(name, list(pairwise(cuts)), cuts[1:-1])
    step = min(max(step or 1, _FINEST), high - low) or 1
    steps = math.floor((high - low) / step + 1e-9)
    starts = range(steps + 1) if steps <= _BINS else [steps * n // _BINS for n in range(_BINS)]
    ranges = [(first, after - 1) for first, after in pairwise([*starts, steps + 1])]
    return _binned(
        name,
        [(low + first * step, low + last * step) for first, last in ranges],
        [low + (first - 0.5) * step for first in starts[1:]],
        [low + (first + last + 1) // 2 * step for first, last in ranges],
    )


def observed_range(labels: Iterable[str]) -> tuple[float, float, float | None]:
    """Round ends that enclose these numbers, and a step of 1 if all of them are whole."""
    numbers = {number for label in labels if (number := as_number(label)) is not None} or {0.0}
    low, high = _within_reach(min(numbers)), _within_reach(max(numbers))
    step = None if any(number % 1 for number in numbers) else 1
    unit = (
        1
        if step and high - low <= _BINS
        else 10 ** math.floor(math.log10(max(high - low, _FINEST) if high > low else 1))
    )
    low = math.floor(low / unit) * unit
    return low, max(math.ceil(high / unit) * unit, low + unit), step


def _unbounded(name: str, low: float | None, high: float | None) -> Question:
    if high is None:
        edges = [(low or 0) + gap for gap in _WIDENING]
    else:
        edges = [high - gap for gap in reversed(_WIDENING)]
    inner = _binned(name, list(pairwise(edges)), edges, centres=edges[:-1])
    labels = (f"under {_short(edges[0])}", *inner.labels, f"{_short(edges[-1])} or more")
    centres = (edges[0] - 1, *edges)
    return Question(name, labels, "interval", Bins(tuple(edges), centres))


def _binned(
    name: str,
    ranges: list[tuple[float, float]],
    edges: list[float],
    centres: list[float] | None = None,
) -> Question:
    labels = tuple(" to ".join(dict.fromkeys(map(_short, ends))) for ends in ranges)
    centres = centres or [sum(ends) / 2 for ends in ranges]
    bins = Bins(tuple(map(_rounded, edges)), tuple(map(_rounded, centres)))
    return Question(name, labels, "interval", bins)


def _within_reach(number: float) -> float:
    return max(-_FURTHEST, min(number, _FURTHEST))


def _rounded(number: float) -> float:
    """Without the error of binary fractions, by which 3 steps of 0.1 pass 0.3."""
    return float(f"{round(number, 12):.14g}")


def _short(number: float) -> str:
    return number_label(_rounded(number))
