"""Mechanical Turk's batch results: a row per assignment, with `Input.` and `Answer.` columns."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from acal.formats.cells import convert, mapping, tidy
from acal.formats.columns import ANNOTATOR, key, keys, lookup
from acal.formats.containers.table import Table
from acal.formats.layout import Layout
from acal.formats.layouts.extract import RESULT, Extract, Tool, span_result
from acal.formats.layouts.fields import only, read_fields
from acal.formats.layouts.reshaping import Row, unfold

_NUMBERED = re.compile(r"((?:input|answer)\..*?)[-_.]?(\d+)", re.IGNORECASE)
_REMARKS = keys("comment comments feedback submit submit_button")


def _fits(table: Table, layout: Layout) -> bool:
    inputs = _own(table, "input")
    if not _own(table, "answer") or len(layout.annotators) > 1:
        return False
    if lookup(table.columns, "HITId"):
        return True
    # Published results often lack the ids. An item in several rows still shows what they are.
    has_people = layout.may_be_anonymous or any(name in ANNOTATOR for name in table.columns)
    return bool(inputs) and (has_people or any(table.frame[inputs].astype(str).duplicated()))


def _read(table: Table, layout: Layout) -> Extract:
    for name, mark in (("AssignmentStatus", "rejected"), ("Reject", ".+")):
        if column := lookup(table.columns, name):
            rejected = table.tidy(column).str.fullmatch(mark, case=False)
            table = table.without(rejected, "rejected assignment")
    filled = [
        name
        for name in table.columns
        if (key(name) == "hitid" or name in ANNOTATOR) and table.tidy(name).ne("").any()
    ]
    hit, worker = lookup(filled, "HITId"), lookup(filled, "WorkerId")
    worker = worker or (None if layout.annotators else ANNOTATOR.find(table.name, filled))
    seconds = lookup(table.columns, "WorkTimeInSeconds")
    times = {"lead_time": table.frame[seconds]} if seconds else {}
    table = only(table, layout, [hit, worker, *_own(table, "input"), *_own(table, "answer")])
    table.frame = table.frame.assign(**times)
    if not any(lookup(table.columns, name) for name in (*layout.labels, layout.question or "")):
        table = _Form(table).unfolded()
        if slots := _slots(table):
            table = _unfold_slots(table, slots, hit)
    answers = _own(table, "answer")
    fields = [name for name in answers if key(name.partition(".")[2]) not in _REMARKS]
    inputs = _own(table, "input")
    found = read_fields(table, layout, item=hit, annotator=worker, fields=fields, inputs=inputs)
    found.items = found.items.drop(columns=answers, errors="ignore")
    return found


def _own(table: Table, kind: str) -> list[str]:
    return [name for name in table.columns if name.lower().startswith(f"{kind}.")]


class _Form:
    """Crowd HTML forms give a true or false for each option, in columns or in one JSON cell."""

    def __init__(self, table: Table) -> None:
        self.table, self.columns = table, _own(table, "answer")
        self.options: dict[str, set[str]] = defaultdict(set)
        self.multiple: set[str] = set()

    def unfolded(self) -> Table:
        long = unfold(self.table, self.columns, self)
        for group, options in self.options.items():
            # No tick answers a set of checkboxes, but skips a set of radio buttons.
            if group not in self.multiple and len(options) > 1:
                long.frame[group] = convert(long.frame[group], lambda ticked: ticked or None)
        return long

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
            if (spans := _entities(option, cell)) is not None:
                answer.setdefault(RESULT, []).extend(span_result(group, spans))
            elif "." in group and option != "on" and tidy(cell).lower() in ("true", "false"):
                ticked = answer[group] if isinstance(answer.get(group), list) else []
                answer[group] = ticked + [option] * (tidy(cell).lower() == "true")
                self.options[group].add(option)
                self.multiple.update([group] * (len(answer[group]) > 1))
            else:
                answer[name] = cell
        yield answer


def _entities(field: str, cell: object) -> list[tuple[Any, ...]] | None:
    """The spans of a `crowd-entity-annotation`."""
    if field != "entities" or not isinstance(cell, list):
        return None
    spans = [tuple(map(mapping(span).get, ("startOffset", "endOffset", "label"))) for span in cell]
    return None if any(None in span for span in spans) else spans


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


def _unfold_slots(table: Table, slots: dict[str, dict[str, str]], hit: str | None) -> Table:
    used = [name for columns in slots.values() for name in columns.values()]

    def answers(row: int, *cells: Any) -> Iterator[Row]:
        cell = dict(zip(used, cells, strict=True))
        for slot, columns in slots.items():
            yield {"slot": slot} | {stem: cell[name] for stem, name in columns.items()}

    long = unfold(table, used, answers)
    if hit:
        long.frame[hit] = long.tidy(hit) + " | " + long.tidy("slot")
    del long.frame["slot"]
    return long


TOOL = Tool("MTurk batch results", Table, _fits, _read)
