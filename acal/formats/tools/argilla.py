"""Argilla's records: nested as in `to_json`, flat as on the Hugging Face Hub, or from version 1."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import islice, zip_longest
from typing import Any

from acal.errors import AcalError, Note
from acal.formats.cells import collection, listing, mapping, tidy
from acal.formats.containers.table import Table
from acal.formats.layout import Layout
from acal.formats.layouts.extract import RESULT, Extract, Tool, span_result
from acal.formats.layouts.fields import read_fields
from acal.formats.layouts.reshaping import Row, sample, structured_columns, unfold

_FLAT = (".responses", ".responses.users", ".responses.status")
_RESPONSE = {"value", "user_id"}
_MACHINERY = r"status$|_server_id$|vectors$|suggestions$|(inserted|updated)_at$|.*[.-]suggestion"
_WITH_STATUS = (
    "For exactly the submitted responses, save `dataset.records.to_list(flatten=True)` as JSON."
)


def _fits(table: Table, layout: Layout) -> bool:
    return bool(_response_columns(table))


def _response_columns(table: Table) -> list[str]:
    if {"fields", "responses"} <= set(table.columns) and (
        "_server_id" in table.frame or any(set(r) >= _RESPONSE for r in _first_responses(table))
    ):
        return ["fields", "responses"]
    if any(name.endswith(_FLAT[0]) and f"{name}.users" in table.frame for name in table.columns):
        return [name for name in table.columns if name.endswith(_FLAT)]
    return [
        name
        for name in structured_columns(table)
        for cell in sample(table, name)[:1]
        if isinstance(cell, list) and cell and set(mapping(cell[0])) == {*_RESPONSE, "status"}
    ]


def _read(table: Table, layout: Layout) -> Extract:
    used = _response_columns(table)
    pending = _pending_rows(table) if "responses" in used else set()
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
            if row in pending:
                table.left_out["pending response"] += 1
                continue
            if not set(response) >= _RESPONSE:
                raise table.error(
                    row, f"a response to {question!r} lacks its value or user_id. Export it again."
                )
            user, value = tidy(response.get("user_id")), response.get("value")
            answer = by_user.setdefault(user, fields | {"user_id": user})
            entries = value if isinstance(value, list) else [value]
            if spans := [span for entry in entries for span in _spans(mapping(entry))]:
                answer.setdefault(RESULT, []).extend(span_result(question, spans))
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
    return read_fields(long, layout, item="id", annotator="user_id", fields=labels)


def _pending_rows(table: Table) -> set[Hashable]:
    """`to_json` drops each response's status, and keeps only the record's.

    A record is completed once it has enough submitted responses. Those on a pending one could all
    be drafts.
    """
    if all("status" in response for response in _first_responses(table)):
        return set()
    problem = f"{table.name} does not say which responses are drafts or were discarded"
    statuses = table.frame["status"].items() if "status" in table.frame else ()
    pending = {row for row, status in statuses if tidy(status) == "pending"}
    if len(pending) == len(table.frame):
        raise AcalError(f"{problem}, and none of its records is completed. {_WITH_STATUS}")
    which = "those on completed records count" if len(pending) else "they all count"
    table.notes.append(Note(f"{problem}, so {which}. {_WITH_STATUS}"))
    return pending


def _first_responses(table: Table) -> list[Row]:
    records = ({"responses": collection(cell)} for cell in table.frame["responses"])
    return list(islice((given for record in records for _, given in _responses(record)), 100))


def _spans(entry: Row) -> list[tuple[Any, ...]]:
    """On the Hub, version 1 has a list of starts, one of ends and one of labels."""
    parts = tuple(map(entry.get, ("start", "end", "label")))
    if all(isinstance(part, list) for part in parts):
        return list(zip_longest(*map(entry.__getitem__, ("start", "end", "label"))))
    return [parts] if "start" in entry else []


def _responses(record: Row) -> Iterator[tuple[str, Row]]:
    given = record.get("responses", record)
    for response in map(mapping, given if isinstance(given, list) else ()):
        # The server lists a person's response to all the questions.
        values = mapping(response.get("values"))
        yield from ((name, response | mapping(value)) for name, value in values.items())
    for name, cell in mapping(given).items():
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
