"""What a Label Studio result holds, as far as that can be told without its config."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from acal.data.controls import CONTROL_TYPES
from acal.data.controls.base import Value
from acal.data.tags import written

Result = list[dict[str, Any]]
"""An annotation's or a prediction's `result`, as Label Studio stores it."""
Parts = Sequence[Mapping[str, Any]]
Chosen = Mapping[str, Sequence[Value]]

_REGION_KEYS = frozenset({"start", "x", "points", "rle", "ranges", "sequence", "vertices"})
_BY_KEY = {control.value_key: control for control in CONTROL_TYPES.values()}


class Span(NamedTuple):
    """Offsets count characters, and `end` is the first one outside."""

    control: str
    target: str
    label: str
    start: int
    end: int
    text: str


def chosen_values(result: Parts) -> dict[str, list[Value]]:
    """The answers about the whole task, by control: small enough to keep beside every result."""
    chosen: dict[str, list[Value]] = {}
    for name, value in about_the_task(result):
        for key in _BY_KEY.keys() & value.keys():
            if (values := _BY_KEY[key].compact(value[key])) is not None:
                chosen[name] = values
    return chosen


def rationales(result: Parts) -> dict[str, str]:
    """What was typed about the whole task, by `TextArea`. Each entry is a line."""
    typed = {}
    for name, value in about_the_task(result):
        entries = value.get("text") or []
        lines = map(written, entries if isinstance(entries, list) else [entries])
        if text := "\n".join(lines).strip():
            typed[name] = text
    return typed


def spans(result: Parts) -> Iterator[Span]:
    """The labelled stretches of plain text. One with two labels comes twice."""
    for part in result:
        value = part.get("value")
        if not isinstance(value, Mapping) or not isinstance(value.get("labels"), list):
            continue
        start, end = value.get("start"), value.get("end")
        is_timed = "original_length" in part or "channel" in value
        if isinstance(start, int) and isinstance(end, int) and 0 <= start < end and not is_timed:
            names = written(part.get("from_name")), written(part.get("to_name"))
            for label in value["labels"]:
                yield Span(*names, written(label), start, end, written(value.get("text") or ""))


def about_the_task(result: Parts) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """The control and value of each part that is not about one region or one page."""
    for part in result:
        value, name = part.get("value"), part.get("from_name")
        is_whole = isinstance(value, Mapping) and _REGION_KEYS.isdisjoint(value)
        if is_whole and isinstance(name, str) and part.get("item_index") is None:
            yield name, part["value"]
