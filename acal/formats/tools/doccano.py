"""doccano's export, which has a file for each member of the project."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from acal.errors import AcalError, Note
from acal.formats.cells import listing, mapping, tidy
from acal.formats.columns import is_person, is_surely_annotators
from acal.formats.containers.table import Table
from acal.formats.layout import Layout
from acal.formats.layouts.extract import RESULT, Extract, Tool, span_result
from acal.formats.layouts.reshaping import Row, read_reshaped, sample, unfold

_SHOWN = ("text", "data", "filename")
_ANSWERS = ("label", "cats", "entities")
_DRAWINGS = ("bbox", "segmentation")
_OWN = {"id", *_SHOWN, *_ANSWERS, "relations", "Comments"}


def _fits(table: Table, layout: Layout) -> bool:
    """It writes `id`, the text, any metadata, the answers and, since 1.8, `Comments`."""
    columns = table.columns
    if len(columns) < 3 or columns[0] != "id" or columns[1] not in _SHOWN or layout.annotators:
        return False
    answers = [cell for n in (*_ANSWERS, *_DRAWINGS) if n in columns for cell in sample(table, n)]
    if not {*_ANSWERS, *_DRAWINGS} & set(columns) or not table.tidy("id").is_unique:
        return False
    if any(is_person(n) or is_surely_annotators(n) for n in columns):
        return False
    is_bare = set(columns) <= _OWN
    if not all(isinstance(cell, list) for cell in answers):
        # Alone, a CSV with further columns is as likely to be a sheet with one for each person.
        return ("label", "Comments") in pairwise(columns) and (is_bare or layout.may_be_anonymous)
    # A label that a list holds twice is two people's votes.
    if any(len(set(map(tidy, cell))) < len(cell) for cell in answers):
        return False
    has_spans = any(_span(entry) for cell in answers for entry in cell)
    is_own = "Comments" in columns or has_spans or (is_bare and layout.may_be_anonymous)
    return is_own and (bool(answers) or is_bare or layout.may_be_anonymous)


def _read(table: Table, layout: Layout) -> Extract:
    used = [name for name in _ANSWERS if name in table.frame]
    if not used:
        raise AcalError(
            f"{table.name} is doccano's export of boxes or outlines, which are not read. Give the "
            "export of a project with labels or spans."
        )
    if "relations" in table.frame and sample(table, "relations"):
        table.notes.append(Note(f"{table.name}: relations are not read, only their spans."))
    if metadata := [name for name in table.columns if name not in _OWN]:
        table.notes.append(Note(f"doccano's metadata are not answers: {listing(metadata)}."))

    def answers(row: int, *cells: Any) -> Iterator[Row]:
        entries = [entry for cell in cells for entry in _entries(cell)]
        labels = [entry for entry in entries if not _span(entry)]
        if any(isinstance(label, list | dict) for label in labels):
            raise table.error(
                row, "an answer is neither a label nor a span of text. Export the project again."
            )
        spans = list(filter(None, map(_span, entries)))
        # Nothing tells a text that was never opened from one with nothing to mark.
        yield ({"label": labels} if labels else {}) | (
            {RESULT: span_result("spans", spans)} if spans else {}
        )

    table.frame = table.frame.drop(columns=["Comments", "relations"], errors="ignore")
    long = unfold(table, used, answers)
    if "label" not in long.frame and RESULT not in long.frame:
        long.frame["label"] = ""
    return read_reshaped(long, layout, items=["id"])


def _entries(cell: object) -> list[Any]:
    if isinstance(cell, list | dict):
        return cell if isinstance(cell, list) else [cell]
    # Its CSV joins several labels with "#", but "C#" is one.
    parts = tidy(cell).split("#")
    return parts if all(parts) else [tidy(cell)] * bool(tidy(cell))


def _span(entry: object) -> tuple[Any, ...] | None:
    if isinstance(entry, list) and list(map(type, entry)) == [int, int, str]:
        return tuple(entry)
    ends = tuple(map(mapping(entry).get, ("start_offset", "end_offset", "label")))
    return None if None in ends else ends


TOOL = Tool("a doccano export", Table, _fits, _read)
