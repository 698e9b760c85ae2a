"""A result's rows: for people, as a table that a terminal and a page each draw, and as JSON."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, Generic, Literal, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from acal.analysis.figure import Figure, as_text, interval

Row = TypeVar("Row")
Record = dict[str, Any]
Tone = Literal["good", "caution", "plain"]

MOST_HEAT_MAP_LABELS = 12
LONGEST_TEXT = 420


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""
    """Small print, for which a terminal has no room."""
    reason: str | None = None
    """Why the figure is undefined."""
    tag: str = ""
    tone: Tone = "good"
    """Of the tag."""
    weight: Literal["", "faint", "strong"] = ""
    """That of a row's first cell holds for the whole row."""


class Pair(NamedTuple):
    first: str
    second: str
    is_thin: bool
    """They share too few items to be judged."""


class WithInterval(NamedTuple):
    estimate: Figure
    is_share: bool = False


class Gauge(NamedTuple):
    """A figure on a track from 0 to 1."""

    figure: Figure


class Meter(NamedTuple):
    share: float | None
    colour: int = 0
    """A position among the colours that the page gives."""


Content = str | Cell | Pair | WithInterval | Gauge | Meter


@dataclass(frozen=True)
class Column(Generic[Row]):
    title: str
    cell: Callable[[Row], Content]
    kind: Literal["number", "words", "picture"] = "number"
    is_minor: bool = False
    """A narrow screen leaves it out."""


@dataclass(frozen=True)
class ResultTable(Generic[Row]):
    """The first column names the row. Cells are made only for the rows that are drawn."""

    rows: Sequence[Row]
    columns: Sequence[Column[Row]]

    def beside(self, *columns: Column[Row]) -> ResultTable[Row]:
        return replace(self, columns=[*self.columns, *columns])

    def as_text(self) -> tuple[list[str], list[list[str]]]:
        """The header and the rows, without pictures. A last column holds tags and reasons."""
        columns = [column for column in self.columns if column.kind != "picture"]
        lines = []
        for row in self.rows:
            cells = [_as_words(column.cell(row)) for column in columns]
            remarks = dict.fromkeys(remark for cell in cells for remark in (cell.tag, cell.reason))
            lines.append([*(cell.text for cell in cells), " ".join(filter(None, remarks))])
        return [*(column.title for column in columns), ""], lines


def _as_words(content: Content) -> Cell:
    match content:
        case str():
            return Cell(content)
        case Pair(first, second, _):
            return Cell(f"{first}, {second}")
        case WithInterval(estimate, is_share):
            return Cell(with_interval(estimate, is_share), reason=estimate.reason)
        case Cell():
            return content if content.text else Cell(content.tag)
    return Cell("")


def with_interval(estimate: Figure, is_share: bool = False) -> str:
    value = as_text(estimate.value, is_share, 3)
    return f"{value} ({interval(estimate, is_share, 3)})" if estimate.ci else value


def figure_columns(
    title: str, figure: Callable[[Row], Figure], is_share: bool = False
) -> list[Column[Row]]:
    """A figure with its interval, and the same as a picture."""
    scale = f"From 0 to {'100%' if is_share else 1}, with the 95% interval"
    return [
        Column(title, lambda row: WithInterval(figure(row), is_share)),
        Column(scale, lambda row: Gauge(figure(row)), "picture", is_minor=True),
    ]


def records(table: pd.DataFrame) -> list[Record]:
    """A table's rows as JSON holds them, with None for what is undefined."""
    columns = [
        [None if value != value else value for value in table[name].tolist()] for name in table
    ]
    names = [str(name) for name in table]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def as_json(value: Any) -> Any:
    """A part of a result. Its own `to_dict` decides its keys, or else its fields do."""
    if isinstance(value, pd.DataFrame):
        return records(value)
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if is_dataclass(value):
        return fields_as_json(value)
    if isinstance(value, dict):
        return {key: as_json(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(part) for part in value]
    return value.tolist() if isinstance(value, np.ndarray) else value


def fields_as_json(result: Any, *names: str) -> Record:
    """The named attributes, or all the fields of a dataclass."""
    chosen = names or (field.name for field in fields(result))
    return {name: as_json(getattr(result, name)) for name in chosen}


class HeatRow(NamedTuple):
    label: str
    cells: list[tuple[int, float | None]]
    """A count, and its share of the row."""


def heat_rows(matrix: ArrayLike, labels: Sequence[str]) -> list[HeatRow]:
    """The rows of the most used labels, in the scale's order."""
    counts = np.asarray(matrix)
    totals = counts.sum(axis=1)
    kept = np.sort(np.argsort(-totals - counts.sum(axis=0), kind="stable")[:MOST_HEAT_MAP_LABELS])
    return [
        HeatRow(
            labels[row],
            [(int(n), n / totals[row] if totals[row] else None) for n in counts[row, kept]],
        )
        for row in kept
    ]


def shortened(text: str) -> str:
    """Both ends of a long text: in a dialogue, what is judged comes last."""
    half = LONGEST_TEXT // 2
    return text if len(text) <= LONGEST_TEXT else f"{text[:half]} [\u2026] {text[-half:]}"
