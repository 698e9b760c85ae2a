"""doccano's export, which has a file for each member of the project."""

from collections.abc import Iterator
from typing import Any

from acal.formats.cells import mapping, tidy
from acal.formats.columns import ANNOTATOR
from acal.formats.containers.table import Table
from acal.formats.layout import Layout
from acal.formats.layouts.extract import RESULT, Extract, Tool, span_result
from acal.formats.layouts.reshaping import Row, read_reshaped, sample, unfold

_ANSWERS = ("label", "cats", "entities")


def _fits(table: Table, layout: Layout) -> bool:
    columns = set(table.columns)
    if "id" not in columns or not columns & {"text", "data", "filename"} or layout.annotators:
        return False
    if columns.isdisjoint(_ANSWERS) or any(n in ANNOTATOR or n == "annotators" for n in columns):
        return False
    lists = [c for n in columns & {*_ANSWERS} for c in sample(table, n) if isinstance(c, list)]
    # A label that a list holds twice is two people's votes.
    are_ticks = bool(lists) and all(len(set(map(tidy, cell))) == len(cell) for cell in lists)
    return are_ticks or (not lists and columns == {"id", "text", "label", "Comments"})


def _read(table: Table, layout: Layout) -> Extract:
    table.frame = table.frame.drop(columns=["Comments", "relations"], errors="ignore")
    long = unfold(table, [name for name in _ANSWERS if name in table.frame], _answers)
    if "label" not in long.frame and RESULT not in long.frame:
        long.frame["label"] = ""
    return read_reshaped(long, layout, items=["id"])


def _answers(row: int, *cells: Any) -> Iterator[Row]:
    # Its CSV joins several labels with "#".
    entries = [
        e for cell in cells for e in (cell if isinstance(cell, list) else tidy(cell).split("#"))
    ]
    spans = [(e[0], e[1], e[2]) for e in entries if isinstance(e, list) and len(e) == 3]
    spans += [
        (span.get("start_offset"), span.get("end_offset"), span.get("label"))
        for span in filter(None, map(mapping, entries))
    ]
    labels = [entry for entry in entries if not isinstance(entry, list | dict) and tidy(entry)]
    # Nothing tells a text that was never opened from one with nothing to mark.
    yield ({"label": labels} if labels else {}) | (
        {RESULT: span_result("spans", spans)} if spans else {}
    )


TOOL = Tool("a doccano export", Table, _fits, _read)
