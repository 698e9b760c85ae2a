"""The ways to read a file that is in doubt, each tried before it is offered."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from acal.data.annotations import Annotations
from acal.errors import AcalError, Option, Use
from acal.formats.cells import as_text
from acal.formats.containers.table import Table
from acal.formats.layout import DoubtError, Layout
from acal.formats.layouts.extract import ANSWER_COLUMNS
from acal.numbers import one_line

_MOST_OFFERED, _MOST_TRIED = 4, 10
_ROWS, _COLUMNS, _CHARACTERS = 5, 10, 24
_MOST_NAMED = 24
"""Past so many columns, a reading is offered without naming them if that gives the same."""


@dataclass(frozen=True)
class Reading:
    options: dict[str, Option]
    """The keywords of `read` that choose it."""
    summary: str
    """The line on how the files are then read, with its counts of items, people and answers."""
    first_answers: list[list[str]]
    """The item, annotator, question and label of each."""


class UnclearLayoutError(AcalError):
    """A file that could be read in several ways, or in none that is sure."""

    problem: str
    first_rows: list[list[str]]
    """The header, and the rows under it."""
    readings: Sequence[Reading]

    def aligned_rows(self) -> list[str]:
        return _aligned(self.first_rows)


def unclear(
    doubt: DoubtError, stated: Layout, read: Callable[[Layout], Annotations]
) -> UnclearLayoutError:
    """The doubt, with those of its layouts that do give answers."""
    found: dict[str, Reading] = {}
    untried, failures = list(doubt.layouts), []
    for _ in range(_MOST_TRIED):
        if not untried or len(found) == _MOST_OFFERED:
            break
        layout = untried.pop(0)
        layout = replace(
            layout, items=layout.items or layout.texts[len(stated.texts) :], texts=stated.texts
        )
        try:
            reading = _reading(layout, stated, read)
        except DoubtError as further:
            untried += further.layouts
        except AcalError as failure:
            failures.append(failure.note)
        else:
            if reading:
                found.setdefault(repr((reading.summary, reading.first_answers)), reading)
    readings = list(found.values())
    own = [
        *doubt.note.fixes,
        Use("Name its columns", item_column=..., annotator_column=..., label_column=...),
        Use("If each person has a file, give all the files, or read one", annotator_per_file=True),
    ]
    offers = [Use(f"\n{one.summary} Choose this", **one.options) for one in readings]
    rows = _first_rows(doubt.table)
    shown = "\n".join(_aligned(rows))
    problem = doubt.note.cause
    if failures and not readings:
        problem += f" The likeliest reading fails: {failures[0].cause}"
        own = [*failures[0].fixes, *own]
    error = UnclearLayoutError(f"{problem} It begins:\n\n{shown}\n\n", *(offers or own))
    error.problem, error.first_rows, error.readings = problem, rows, readings
    return error


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [f"  {'  '.join(map(str.ljust, row, widths))}".rstrip() for row in rows]


def _reading(
    layout: Layout, stated: Layout, read: Callable[[Layout], Annotations]
) -> Reading | None:
    """None if no two people would have answered one item."""
    annotations = read(layout)
    if len(annotations.annotators) < 2 or not annotations.answers()["item_id"].duplicated().any():
        return None
    if len(layout.columns()) > _MOST_NAMED:
        brief = replace(stated, rows=layout.rows)
        with suppress(AcalError):
            layout = brief if read(brief).table.equals(annotations.table) else layout
    given = stated.options()
    options = {name: v for name, v in layout.options().items() if given.get(name) != v}
    return Reading(options, annotations.read_as, first_answers(annotations))


def first_answers(annotations: Annotations) -> list[list[str]]:
    return [list(row) for row in annotations.table[list(ANSWER_COLUMNS)].head(_ROWS).to_numpy()]


def _first_rows(table: Table) -> list[list[str]]:
    """The header and a few rows, cut short, with nothing that a terminal would obey."""

    def cell(value: object) -> str:
        text = one_line(as_text(value)[: _CHARACTERS + 1])
        return text if len(text) <= _CHARACTERS else text[: _CHARACTERS - 1] + "…"

    rows = [table.columns, *table.frame.head(_ROWS).to_numpy(dtype=object).tolist()]
    return [[*map(cell, row[:_COLUMNS]), *["…"] * (len(row) > _COLUMNS)] for row in rows]
