"""JSON and JSON Lines."""

import json
import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from acal.errors import AcalError, Note
from acal.formats.columns import ROLES
from acal.formats.containers.file import File
from acal.formats.containers.table import Table, from_records
from acal.formats.limits import MAX_CELL_LENGTH, MAX_NESTING, check_cell, check_shape

OPENING = re.compile(r'\s*(?:\{\s*["}]|\[\s*(?:[{\["]|\]\s*\Z))')

_SPACE = re.compile(r"\s*")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_WRAPPERS = ("tasks", "data", "items", "annotations", "records", "rows", "results")


@dataclass(frozen=True)
class Document:
    """Parsed JSON. JSON Lines is a list."""

    name: str
    value: Any
    notes: list[Note] = field(default_factory=list)

    def records(self) -> list[Any]:
        """The list that the document is, wraps or keys by id; a lone object is a list of one."""
        if isinstance(self.value, list):
            return self.value
        lists = [self.value[k] for k in _WRAPPERS if isinstance(self.value.get(k), list)]
        if isinstance(self.value.get("data"), dict) or "text" in self.value:
            return [self.value]
        if len(lists) == 1:
            return list(lists[0])
        is_keyed = set(map(type, self.value.values())) in ({dict}, {list})
        if not is_keyed or any(name in role for name in self.value for role in ROLES):
            return [self.value]
        return [
            {"id": name} | (entry if isinstance(entry, dict) else {"labels": entry})
            for name, entry in self.value.items()
        ]

    @cached_property
    def table(self) -> Table:
        records = [{"text": entry} if isinstance(entry, str) else entry for entry in self.records()]
        for number, record in enumerate(records, 1):
            if not isinstance(record, dict):
                raise AcalError(
                    f"{self.name}, row {number}: expected an object such as "
                    '{"item_id": "1", "annotator_id": "a", "label": "yes"}. Mend or remove it.'
                )
        return replace(from_records(self.name, records), notes=self.notes)


def read_json(file: File) -> Document:
    with file.binary() as packed:
        opened = 0
        while block := packed.read(1 << 24):
            opened += block.count(b"{") + block.count(b"[")
            check_shape(f"{file.name}, counting each object and list as a row,", opened, 1)
    with file.text() as stream:
        return parse_json(file.name, stream.read())


def parse_json(name: str, text: str) -> Document:
    try:
        values = _values(text)
        _check_limits(name, values)
    except RecursionError:
        raise AcalError(
            f"{name} is nested deeper than the limit of {MAX_NESTING} levels. Flatten it."
        ) from None
    except ValueError as error:
        at = getattr(error, "pos", 0)
        raise AcalError(
            f"{name} is not valid JSON: {error}, at {text[max(at - 10, 0) : at + 20]!r}. "
            "Mend it there, or export it again."
        ) from error
    if _ESCAPED_SURROGATE.search(text):
        # Half an emoji, left by a tool that cut a text short, cannot be stored as UTF-8.
        values = json.loads(_SURROGATE.sub("\ufffd", json.dumps(values, ensure_ascii=False)))
    return Document(name, values[0] if len(values) == 1 else values)


def _values(text: str) -> list[Any]:
    # Not strict: a typed line break or tab inside a string means what it says.
    decoder = json.JSONDecoder(strict=False)
    values: list[Any] = []
    position = 0
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        value, position = decoder.raw_decode(text, space.end())
        values.append(value)
    return values


def _check_limits(name: str, level: list[Any]) -> None:
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            if type(parent) in (dict, list)
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) in (dict, list) or (type(child) is str and len(child) > MAX_CELL_LENGTH)
        ]
        check_cell(name, max((len(child) for child in level if type(child) is str), default=0))
        if not level:
            return
    raise RecursionError
