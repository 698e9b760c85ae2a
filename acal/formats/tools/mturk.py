"""Mechanical Turk's batch results: a row per assignment, with `Input.` and `Answer.` columns."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from acal.errors import Note
from acal.formats.cells import mapping, tidy
from acal.formats.columns import key, keys, lookup, named_text_columns
from acal.formats.containers.table import Table
from acal.formats.layout import Layout
from acal.formats.layouts.extract import Extract, Tool
from acal.formats.layouts.reshaping import Row, read_reshaped, unfold

_OWN = re.compile(r"(input|answer)\.(.+)", re.IGNORECASE)
_NUMBERED = re.compile(r"((?:input|answer)\..*?)[-_.]?(\d+)", re.IGNORECASE)
_REMARKS = keys("comment comments feedback submit submit_button")


def _fits(table: Table, layout: Layout) -> bool:
    names = set(map(key, table.columns))
    return keys("hit_id worker_id") <= names and bool(_own(table, "answer"))


def _read(table: Table, layout: Layout) -> Extract:
    column = {key(name): name for name in table.columns}
    for name, mark in (("assignmentstatus", "rejected"), ("reject", ".+")):
        if name in column:
            rejected = table.tidy(column[name]).str.fullmatch(mark, case=False)
            table = table.without(rejected, "rejected assignment")
    if count := table.left_out["rejected assignment"]:
        table.notes.append(Note(f"{table.name}: rejected assignments are left out: {count:,}."))
    items, worker = [column["hitid"]], column["workerid"]
    kept = [
        n
        for n in table.columns
        if n in (*items, worker) or _OWN.fullmatch(n) or key(n) in layout.names()
    ]
    frame = table.frame[kept]
    if seconds := lookup(table.columns, "WorkTimeInSeconds"):
        frame = frame.assign(lead_time=table.frame[seconds])
    table = replace(table, frame=frame)
    if not any(lookup(table.columns, name) for name in (*layout.labels, layout.question or "")):
        table = unfold(table, _own(table, "answer"), _Form(_own(table, "answer")))
        if slots := _slots(table):
            table, items = _unfold_slots(table, slots), [*items, "slot"]
    labels = [n for n in _own(table, "answer") if key(n.partition(".")[2]) not in _REMARKS]
    found = read_reshaped(table, layout, items=items, annotator=worker, labels=labels)
    found.items = found.items.drop(columns=_own(table, "answer"), errors="ignore")
    inputs = {name.partition(".")[2]: name for name in _own(table, "input")}
    return replace(found, texts=tuple(inputs[name] for name in named_text_columns(list(inputs))))


def _own(table: Table, kind: str) -> list[str]:
    return [name for name in table.columns if name.lower().startswith(f"{kind}.")]


class _Form:
    """Crowd HTML forms give a true or false for each option, in columns or in one JSON cell."""

    def __init__(self, columns: list[str]) -> None:
        self.columns = columns

    def __call__(self, row: int, *cells: Any) -> Iterator[Row]:
        fields: Row = {}
        for name, cell in zip(self.columns, cells, strict=True):
            if key(name) == "answertaskanswers" and isinstance(cell, list) and cell:
                fields |= _flattened("Answer", mapping(cell[0]))
            else:
                fields[name] = cell or None if isinstance(cell, dict) else cell
        answer: Row = {}
        for name, cell in fields.items():
            group, _, option = name.rpartition(".")
            if "." in group and option != "on" and tidy(cell).lower() in ("true", "false"):
                ticked = answer[group] if isinstance(answer.get(group), list) else []
                answer[group] = ticked + [option] * (tidy(cell).lower() == "true")
            else:
                answer[name] = cell
        yield answer


def _flattened(name: str, value: object) -> Row:
    if not isinstance(value, dict):
        return {name: value}
    return {k: v for part in value for k, v in _flattened(f"{name}.{part}", value[part]).items()}


def _slots(table: Table) -> dict[str, dict[str, str]]:
    """In a HIT of several items, Answer.label2 is about Input.text2: the columns of each number."""
    slots: dict[str, dict[str, str]] = defaultdict(dict)
    for found in filter(None, map(_NUMBERED.fullmatch, table.columns)):
        slots[found[2]][found[1]] = found[0]
    stems = {frozenset(columns) for columns in slots.values()}
    is_regular = len(stems) == 1 < len(slots) and len({s[0].lower() for s in min(stems)}) == 2
    return slots if is_regular else {}


def _unfold_slots(table: Table, slots: dict[str, dict[str, str]]) -> Table:
    used = [name for columns in slots.values() for name in columns.values()]

    def answers(row: int, *cells: Any) -> Iterator[Row]:
        cell = dict(zip(used, cells, strict=True))
        for slot, columns in slots.items():
            yield {"slot": slot} | {stem: cell[name] for stem, name in columns.items()}

    return unfold(table, used, answers)


TOOL = Tool("MTurk batch results", Table, _fits, _read)
