"""Argilla's records: nested as in `to_json`, flat as on the Hugging Face Hub, or from version 1."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from acal.errors import Note
from acal.formats.cells import listing, mapping, tidy
from acal.formats.containers.table import Table
from acal.formats.layout import Layout
from acal.formats.layouts.extract import RESULT, Extract, Tool, span_result
from acal.formats.layouts.reshaping import Row, read_reshaped, sample, structured_columns, unfold

_FLAT = (".responses", ".responses.users", ".responses.status")
_MACHINERY = r"status$|_server_id$|vectors$|suggestions$|(inserted|updated)_at$|.*[.-]suggestion"


def _fits(table: Table, layout: Layout) -> bool:
    return bool(_response_columns(table))


def _response_columns(table: Table) -> list[str]:
    if {"fields", "responses"} <= set(table.columns):
        return ["fields", "responses"]
    if flat := [name for name in table.columns if name.endswith(_FLAT)]:
        return flat
    return [
        name
        for name in structured_columns(table)
        for cell in sample(table, name)[:1]
        if isinstance(cell, list)
        and cell
        and set(mapping(cell[0])) == {"user_id", "value", "status"}
    ]


def _read(table: Table, layout: Layout) -> Extract:
    used = _response_columns(table)
    frame = table.frame.loc[:, ~table.frame.columns.str.match(_MACHINERY)]
    table.frame = frame if "id" in frame else frame.assign(id=range(1, len(frame) + 1))
    given: dict[str, set[frozenset[str]]] = defaultdict(set)

    def answers(row: int, *cells: Any) -> Iterator[Row]:
        record = dict(zip(used, cells, strict=True))
        fields = mapping(record.pop("fields", None))
        by_user: dict[str, Row] = {}
        for question, response in _responses(record):
            if response.get("status") in ("draft", "discarded"):
                table.left_out["draft or discarded response"] += 1
                continue
            user, value = tidy(response.get("user_id")), response.get("value")
            answer = by_user.setdefault(user, fields | {"user_id": user})
            entries = value if isinstance(value, list) else [value]
            if spans := [span for span in map(mapping, entries) if "start" in span]:
                ends = ((span["start"], span.get("end"), span.get("label")) for span in spans)
                answer.setdefault(RESULT, []).extend(span_result(question, ends))
            elif entries:
                answer[question] = value
                given[question].add(frozenset(tidy(mapping(e).get("value", e)) for e in entries))
        yield from by_user.values() or [fields]

    long = unfold(table, used, answers)
    # In a ranking, everyone lists the same options.
    if rankings := [q for q, sets in given.items() if len(sets) == 1 and len(min(sets)) > 1]:
        long.notes.append(Note(f"{table.name}: rankings are not read: {listing(rankings)}."))
    labels = [question for question in given if question not in rankings]
    long.frame = long.frame.reindex(columns=list(dict.fromkeys([*long.columns, "user_id"])))
    return read_reshaped(long, layout, items=["id"], annotator="user_id", labels=labels)


def _responses(record: Row) -> Iterator[tuple[str, Row]]:
    for name, cell in mapping(record.get("responses", record)).items():
        if name.endswith(_FLAT[0]):
            question = name.removesuffix(_FLAT[0])
            lists = (
                part if isinstance(part := record.get(question + end), list) else []
                for end in _FLAT
            )
            for value, user, status in zip_longest(*lists):
                yield question, {"value": value, "user_id": user, "status": status}
        elif isinstance(cell, list) and not name.endswith(_FLAT):
            yield from ((name, mapping(response)) for response in cell)


TOOL = Tool("Argilla records", Table, _fits, _read)
