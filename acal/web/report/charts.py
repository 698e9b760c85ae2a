"""The geometry of charts, in percent of the plot, so that they fit any width with sharp text."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from acal.data.annotations import Floats
from acal.web.report.colours import CATEGORIES

_DASHES = ("", "8 4", "2 4", "10 4 2 4")
_LINE_COLOURS = tuple(colour for colour in CATEGORIES if colour != "#f0e442")
_MOST_MARKERS = 25


@dataclass(frozen=True)
class Series:
    """One line. Points that are None or NaN are left out."""

    name: str
    x: Sequence[float]
    y: Sequence[float | None]
    low: Sequence[float] | None = None
    """With `high`, a band around the line."""
    high: Sequence[float] | None = None
    reference: bool = False
    """Drawn grey and dashed, as a prior or a baseline is."""


class Point(NamedTuple):
    left: float
    top: float
    x: float
    y: float


class Line(NamedTuple):
    name: str
    colour: str
    dashes: str
    path: str
    band: str
    markers: list[Point]
    last: Point


class Tick(NamedTuple):
    at: float
    text: str


class Plot(NamedTuple):
    lines: list[Line]
    x_ticks: list[Tick]
    y_ticks: list[Tick]


class Bin(NamedTuple):
    low: float
    high: float
    size: int


def plot(series: Sequence[Series]) -> Plot | None:
    """Lay the lines out on shared axes; None when there is nothing to draw."""
    drawn = [(line, rows) for line in series if len(rows := _finite_rows(line))]
    if not drawn:
        return None
    everything = np.concatenate([rows for _, rows in drawn])
    xs, ys = everything[:, 0], everything[:, 1:]
    x_ticks = _round_steps(xs.min(), xs.max(), whole=bool((xs == xs.round()).all()))
    y_ticks = _round_steps(ys.min(), ys.max(), whole=False)
    lines, coloured = [], 0
    for line, rows in drawn:
        left = np.interp(rows[:, 0], (x_ticks[0], x_ticks[-1]), (0, 100)).round(2)
        top, low, high = np.interp(rows[:, 1:].T, (y_ticks[0], y_ticks[-1]), (100, 0)).round(2)
        points = [Point(*map(float, row)) for row in zip(left, top, *rows.T[:2], strict=True)]
        colour, dashes = _LINE_COLOURS[coloured % len(_LINE_COLOURS)], _DASHES[coloured % 4]
        coloured += not line.reference
        band = f"{_path(left, low)} {_path(left[::-1], high[::-1])}" if (low != high).any() else ""
        few = len(points) <= (1 if line.reference else _MOST_MARKERS)
        style = ("#6b7280", "4 4") if line.reference else (colour, dashes)
        lines.append(Line(line.name, *style, _path(left, top), band, points * few, points[-1]))
    return Plot(lines, _labelled(x_ticks, 0, 100), _labelled(y_ticks, 100, 0))


def bins(values: ArrayLike, low: float, high: float, number: int = 10) -> list[Bin]:
    """Equal bins from `low` to `high`. Values beyond them count in the first and the last."""
    numbers = np.asarray(values, dtype=np.float64)
    inside = numbers[np.isfinite(numbers)].clip(low, high)
    sizes, edges = np.histogram(inside, number, (low, high if high > low else low + 1))
    return [Bin(*ends, int(size)) for ends, size in zip(pairwise(edges), sizes, strict=True)]


def _finite_rows(line: Series) -> Floats:
    """x, y, low and high for each point."""
    band = (line.y, line.y) if line.low is None or line.high is None else (line.low, line.high)
    rows = np.array([line.x, line.y, *band], dtype=np.float64).T
    rows = rows[np.isfinite(rows[:, :2]).all(axis=1)]
    return np.where(np.isfinite(rows), rows, rows[:, 1:2])


def _path(left: Floats, top: Floats) -> str:
    return " ".join(f"{x:g},{y:g}" for x, y in zip(left, top, strict=True))


def _round_steps(low: float, high: float, *, whole: bool) -> list[float]:
    """About five round numbers, from at most `low` to at least `high`."""
    if high - low < 1e-9:
        margin = 1 if whole else abs(low) / 10 or 1
        low, high = (max(low - margin, 0) if low >= 0 else low - margin), high + margin
    rough = max((high - low) / 5, 1 if whole else 0)
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough * 0.999)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return [step * multiple for multiple in range(first, last + 1)]


def _labelled(steps: list[float], start: float, end: float) -> list[Tick]:
    places = max(0, -math.floor(math.log10(steps[1] - steps[0]) + 1e-9))
    positions = np.linspace(start, end, len(steps)).round(2).tolist()
    return [Tick(at, f"{step:z,.{places}f}") for at, step in zip(positions, steps, strict=True)]
