"""What a Label Studio result holds, as far as that can be told without its config."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from acal.data.controls import CONTROL_TYPES
from acal.data.controls.base import Control, Value
from acal.data.tags import written

Result = list[dict[str, Any]]
"""An annotation's or a prediction's `result`, as Label Studio stores it."""
Parts = Sequence[Mapping[str, Any]]
Chosen = Mapping[str, Sequence[Value]]

UNKNOWN_PLACE = {"start": None}
"""Of an answer about some region, where a flat export does not say which."""

_REGION_KEYS = frozenset(
    {
        "start",
        "globalOffsets",
        "x",
        "points",
        "rle",
        "imageDataURL",
        "ranges",
        "sequence",
        "vertices",
    }
)
_BY_KEY = {control.value_key: control for control in CONTROL_TYPES.values()}


class Span(NamedTuple):
    """Offsets count characters, and `end` is the first one outside."""

    control: str
    target: str
    label: str
    start: int
    end: int
    text: str


class RegionAnswer(NamedTuple):
    """What one control was given for one region or page."""

    control: str
    kind: type[Control]
    values: list[Value]
    place: Mapping[str, Any]
    words: str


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
    """The labelled stretches of text, by the offsets as saved. One with two labels comes twice."""
    for part in result:
        value = _value(part)
        labels = value.get("labels", value.get("hypertextlabels"))
        if not isinstance(labels, list):
            continue
        extent = _html_offsets(value) or value
        start, end = extent.get("start"), extent.get("end")
        is_timed = "original_length" in part or "channel" in value
        if isinstance(start, int) and isinstance(end, int) and 0 <= start < end and not is_timed:
            names = written(part.get("from_name")), written(part.get("to_name"))
            for label in labels:
                yield Span(*names, written(label), start, end, written(value.get("text") or ""))


def marks_html(result: Parts) -> Iterator[str]:
    """The controls whose regions lie in HTML."""
    return (written(part.get("from_name")) for part in result if _html_offsets(_value(part)))


def place_of(value: Mapping[str, Any]) -> dict[str, Any]:
    """Where a region lies, without what was said of it. Empty for an answer about the task."""
    if _REGION_KEYS.isdisjoint(value):
        return {}
    said = {"text", "datetime", *_BY_KEY}
    return {key: x for key, x in value.items() if key not in said and not key.endswith("labels")}


def region_answers(result: Parts) -> Iterator[RegionAnswer]:
    """Those whose region is known."""
    regions = _regions(result)
    for part in result:
        value = _value(part)
        region = value if place_of(value) else regions.get(str(part.get("id")), {})
        place = dict(_html_offsets(region) or place_of(region))
        if part.get("item_index") is not None:
            place["page"] = part["item_index"]
        for key in _BY_KEY.keys() & value.keys() if place and place != UNKNOWN_PLACE else ():
            if values := _BY_KEY[key].compact(value[key]):
                words = region["text"] if isinstance(region.get("text"), str) else ""
                name = written(part.get("from_name"))
                yield RegionAnswer(name, _BY_KEY[key], values, place, written(words))


def about_the_task(result: Parts) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """The control and value of each part that is not about one region or one page."""
    for part in result:
        value, name = part.get("value"), part.get("from_name")
        is_whole = isinstance(value, Mapping) and _REGION_KEYS.isdisjoint(value)
        is_whole = is_whole and not (part.get("id") and str(part["id"]) in _regions(result))
        if is_whole and isinstance(name, str) and part.get("item_index") is None:
            yield name, part["value"]


def _regions(result: Parts) -> dict[str, Mapping[str, Any]]:
    """By id. All the parts that have one id are about one region, even if they omit its place."""
    named = ((str(part["id"]), _value(part)) for part in result if part.get("id"))
    return {name: value for name, value in named if not _REGION_KEYS.isdisjoint(value)}


def _value(part: Mapping[str, Any]) -> Mapping[str, Any]:
    value = part.get("value")
    return value if isinstance(value, Mapping) else {}


def _html_offsets(value: Mapping[str, Any]) -> Mapping[str, Any]:
    """In HTML, `start` and `end` are paths to nodes."""
    offsets = value.get("globalOffsets")
    return offsets if isinstance(offsets, dict) and not isinstance(value.get("start"), int) else {}
