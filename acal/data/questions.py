"""What annotators are asked, and what their labels mean."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

Scale = Literal["nominal", "ordinal", "interval"]

NO, YES = "no", "yes"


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
