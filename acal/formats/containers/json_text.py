"""JSON and JSON Lines."""

import json
import re
from dataclasses import dataclass
from typing import Any

from acal.errors import AcalError
from acal.formats.containers.encoding import File
from acal.formats.containers.table import Table, from_records
from acal.formats.limits import MAX_NESTING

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

    def records(self) -> list[Any]:
        """The list that the document is or wraps; a lone object is a list of one."""
        if isinstance(self.value, list):
            return self.value
        lists = [self.value[k] for k in _WRAPPERS if isinstance(self.value.get(k), list)]
        is_task = isinstance(self.value.get("data"), dict)
        return lists[0] if len(lists) == 1 and not is_task else [self.value]

    def table(self) -> Table:
        records = [{"text": entry} if isinstance(entry, str) else entry for entry in self.records()]
        for number, record in enumerate(records, 1):
            if not isinstance(record, dict):
                raise AcalError(
                    f"{self.name}, row {number}: expected an object such as "
                    '{"item_id": "1", "annotator_id": "a", "label": "yes"}. Mend or remove it.'
                )
        return from_records(self.name, records)


def read_json(file: File) -> Document:
    with file.text() as stream:
        text = stream.read()
    try:
        values = _values(text)
        _check_nesting(values)
    except RecursionError:
        raise AcalError(
            f"{file.name} is nested deeper than the limit of {MAX_NESTING} levels. Flatten it."
        ) from None
    except ValueError as error:
        raise AcalError(
            f"{file.name} is not valid JSON: {error}. Mend it there, or export it again."
        ) from error
    if _ESCAPED_SURROGATE.search(text):
        # Half an emoji, left by a tool that cut a text short, cannot be stored as UTF-8.
        values = json.loads(_SURROGATE.sub("\ufffd", json.dumps(values, ensure_ascii=False)))
    return Document(file.name, values[0] if len(values) == 1 else values)


def _values(text: str) -> list[Any]:
    # Not strict: a typed line break or tab inside a string means what it says.
    decoder = json.JSONDecoder(strict=False)
    values: list[Any] = []
    position = 0
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        value, position = decoder.raw_decode(text, space.end())
        values.append(value)
    return values


def _check_nesting(level: list[Any]) -> None:
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            if type(parent) in (dict, list)
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) in (dict, list)
        ]
        if not level:
            return
    raise RecursionError
