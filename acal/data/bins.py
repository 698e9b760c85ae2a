"""Questions that are answered with a number, cut into bins for the model and for tables."""

import math
from collections.abc import Iterable
from itertools import pairwise

from acal.data.questions import Bins, Question, as_number, number_label

_BINS = 10
_FURTHEST, _FINEST = 1e15, 1e-12
"""Bins reach and divide no further, so that their arithmetic stays finite."""
_WIDENING = (1, 2, 3, 5, 10, 20, 50, 100, 1000)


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
