"""The colours and the geometry of charts.

No colour depends on telling red from green. Lines and bars are laid out in percent of the plot, so
that they fit any width with sharp text, and the map of annotators in the units of its drawing.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from acal.data.annotations import Floats
from acal.data.questions import Question

# Okabe and Ito's palette, ordered so that neighbours also differ in lightness.
CATEGORIES = (
    "#0072b2",
    "#e69f00",
    "#56b4e9",
    "#3d3d4d",
    "#cc79a7",
    "#009e73",
    "#f0e442",
    "#d55e00",
)
_SCALE = ("#f2d15c", "#8fbf9f", "#3f93b8", "#2a5599", "#1b2450")
_ABOVE_ZERO = ("#f4f8fc", "#b5d3ec", "#5b9fd4", "#1c66ab", "#0b3a6e")
_BELOW_ZERO = ("#fdf8f1", "#f5c77e", "#e69f00")


def hue(position: int) -> str:
    return CATEGORIES[position % len(CATEGORIES)]


def label_colours(question: Question) -> list[str]:
    """A colour per label: light to dark along a scale, and distinct hues otherwise."""
    labels = len(question.labels)
    if question.scale == "nominal":
        return [hue(at) for at in range(labels)]
    return [_blend(_SCALE, at / max(labels - 1, 1)) for at in range(labels)]


def shade(value: float | None) -> str:
    """The CSS of a heat map's cell: blue up to 1, orange down to -1, with readable text."""
    if value is None or not math.isfinite(value):
        return ""
    background = _blend(_ABOVE_ZERO if value >= 0 else _BELOW_ZERO, abs(value))
    return f"background:{background};color:{'#fff' if value > 0.663 else '#000'}"


def _blend(stops: tuple[str, ...], position: float) -> str:
    channels = zip(*(bytes.fromhex(stop[1:]) for stop in stops), strict=True)
    at = np.linspace(0, 1, len(stops))
    return "#" + bytes(round(np.interp(position, at, channel)) for channel in channels).hex()


_DASHES = ("", "8 4", "2 4", "10 4 2 4")
_LINE_COLOURS = tuple(colour for colour in CATEGORIES if colour != "#f0e442")
_MOST_MARKERS = 25


@dataclass(frozen=True)
class Series:
    """One line. Points that are None or NaN are left out."""

    name: str
    x: Sequence[float]
    y: Sequence[float | None]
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
    markers: list[Point]
    last: Point


class Tick(NamedTuple):
    at: float
    text: str


class Plot(NamedTuple):
    lines: list[Line]
    x_ticks: list[Tick]
    y_ticks: list[Tick]


def plot(series: Sequence[Series]) -> Plot | None:
    """Lay the lines out on shared axes; None when there is nothing to draw."""
    drawn = [(line, rows) for line in series if len(rows := _finite_rows(line))]
    if not drawn:
        return None
    xs, ys = np.concatenate([rows for _, rows in drawn]).T
    x_ticks = _round_steps(xs.min(), xs.max(), whole=bool((xs == xs.round()).all()))
    y_ticks = _round_steps(ys.min(), ys.max(), whole=False)
    lines, coloured = [], 0
    for line, rows in drawn:
        left = np.interp(rows[:, 0], (x_ticks[0], x_ticks[-1]), (0, 100)).round(2)
        top = np.interp(rows[:, 1], (y_ticks[0], y_ticks[-1]), (100, 0)).round(2)
        points = [Point(*map(float, row)) for row in zip(left, top, *rows.T, strict=True)]
        colour, dashes = _LINE_COLOURS[coloured % len(_LINE_COLOURS)], _DASHES[coloured % 4]
        coloured += not line.reference
        few = len(points) <= (1 if line.reference else _MOST_MARKERS)
        style = ("#6b7280", "4 4") if line.reference else (colour, dashes)
        path = " ".join(f"{point.left:g},{point.top:g}" for point in points)
        lines.append(Line(line.name, *style, path, points * few, points[-1]))
    return Plot(lines, _labelled(x_ticks, 0, 100), _labelled(y_ticks, 100, 0))


def round_axis(low: float, high: float) -> tuple[tuple[float, float], list[Tick]]:
    """The ends of a horizontal axis that holds these two values, and its ticks."""
    steps = _round_steps(low, high, whole=False)
    return (steps[0], steps[-1]), _labelled(steps, 0, 100)


def _finite_rows(line: Series) -> Floats:
    rows = np.array([line.x, line.y], dtype=np.float64).T
    return rows[np.isfinite(rows).all(axis=1)]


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


class Bin(NamedTuple):
    low: float
    high: float
    size: int


def bins(values: ArrayLike, low: float, high: float, number: int = 10) -> list[Bin]:
    """Equal bins from `low` to `high`. Values beyond them count in the first and the last."""
    numbers = np.asarray(values, dtype=np.float64)
    inside = numbers[np.isfinite(numbers)].clip(low, high)
    sizes, edges = np.histogram(inside, number, (low, high if high > low else low + 1))
    return [Bin(*ends, int(size)) for ends, size in zip(pairwise(edges), sizes, strict=True)]


WIDTH, HEIGHT, BORDER = 400, 290, 40
LEAST_SPAN = 1.2
"""A team that hardly differs is not stretched to fill the frame."""
MOST_NUMBERED, DOT_WIDTH = 60, 17
_TURNS = np.arange(400)
_SPIRAL = 2 * np.sqrt(_TURNS) * np.exp(2.4j * _TURNS)


class Dot(NamedTuple):
    annotator_id: str
    camp: str
    answers: int
    number: int | None
    """None in a team too large for numbers."""
    left: float
    top: float


def dots(positions: pd.DataFrame) -> list[Dot]:
    """From `Camps.map`. Numbered dots move aside until each can be read."""
    if positions.empty:
        return []
    points = positions[["x", "y"]].to_numpy(np.float64)
    low, high = points.min(axis=0), points.max(axis=0)
    room = np.array([WIDTH, HEIGHT]) - 2 * BORDER
    zoom = (room / np.maximum(high - low, LEAST_SPAN * room / room[0])).min()
    spots = zoom * (points - (low + high) / 2) @ np.array([1, -1j]) + complex(WIDTH, HEIGHT) / 2
    numbered = len(spots) <= MOST_NUMBERED
    for at in range(1, len(spots) if numbered else 0):
        nearest = np.abs((spots[at] + _SPIRAL)[:, None] - spots[:at]).min(axis=1)
        spots[at] += _SPIRAL[np.minimum(nearest, DOT_WIDTH).argmax()]
    people = positions[["annotator_id", "camp", "answers"]].itertuples(index=False)
    return [
        Dot(name, camp, answers, at + 1 if numbered else None, round(spot.real), round(spot.imag))
        for at, ((name, camp, answers), spot) in enumerate(zip(people, spots.tolist(), strict=True))
    ]
