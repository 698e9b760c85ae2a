"""Prodigy's examples, as `prodigy db-out` writes them."""

import re
from collections.abc import Iterator
from typing import Any

from acal.data.questions import NO, YES
from acal.errors import Note
from acal.formats.cells import convert, mapping, tidy
from acal.formats.containers.table import Table
from acal.formats.labels import DEFAULT_QUESTION, label_key
from acal.formats.layout import Layout
from acal.formats.layouts.extract import RESULT, Extract, Tool, span_result
from acal.formats.layouts.reshaping import Row, read_reshaped, unfold

_USED = ["answer", "accept", "options", "label", "spans", "_view_id", "_input_hash", "_task_hash"]
_MACHINERY = ["tokens", "config", "versions", "score", "priority", "_is_binary"]
_UNNAMED_SESSION = re.compile(r"(.*\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d)?")


def _fits(table: Table, layout: Layout) -> bool:
    return {"_input_hash", "answer"} <= set(table.columns)


def _read(table: Table, layout: Layout) -> Extract:
    frame = table.frame.drop(columns=_MACHINERY, errors="ignore")
    table.frame = frame.assign(**{name: None for name in _USED if name not in frame})
    # On a card with options or a marker, `answer` only says whether the card was submitted.
    is_binary = table.frame["options"].isna() & ~table.tidy("_view_id").str.endswith("_manual")
    decision = table.frame["answer"] = convert(table.tidy("answer"), label_key)
    is_void = (decision != "accept") & ~(is_binary & (decision == "reject"))
    table = table.without(is_void, "ignored or rejected card")
    if is_void.any():
        table.notes.append(
            Note(f"{table.name}: ignored or rejected cards are left out: {is_void.sum():,}.")
        )
    sessions = [name for name in ("_annotator_id", "_session_id") if name in table.frame]
    named = (n for n in sessions if not all(map(_UNNAMED_SESSION.fullmatch, table.tidy(n))))
    annotator = next(named, None)
    long = unfold(table, _USED, _answers)
    found = read_reshaped(long, layout, items=["_input_hash"], annotator=annotator)
    found.unread_questions = []
    found.items = found.items.drop(columns=["answer", "_task_hash", *sessions], errors="ignore")
    if not layout.labels:
        found.columns["labels"] = ("answer",) if is_binary.all() else ("accept",)
    return found


def _answers(row: int, *cells: Any) -> Iterator[Row]:
    decision, accepted, options, label, spans, view, text_hash, task_hash = cells
    answer: Row = {"_input_hash": text_hash, "_task_hash": task_hash, "answer": decision}
    is_manual = tidy(view).endswith("_manual")
    if is_manual or (options and isinstance(spans, list)):
        marked = map(mapping, spans if isinstance(spans, list) else ())
        ends = ((span.get("start"), span.get("end"), span.get("label")) for span in marked)
        answer[RESULT] = span_result("spans", ends)
    if options:
        answer |= {"question": DEFAULT_QUESTION, "label": accepted}
    elif not is_manual:
        answer |= {
            "question": label or DEFAULT_QUESTION,
            "label": YES if decision == "accept" else NO,
        }
        if spans:
            # Each suggested span is a card of its own.
            answer["_input_hash"] = task_hash
    yield answer


TOOL = Tool("Prodigy examples", Table, _fits, _read)
