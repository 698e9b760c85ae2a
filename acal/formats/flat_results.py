"""The cells of a flat Label Studio export, put back together as the results that they came from.

The export writes a single choice or a single typed text bare, even one about a region, and any
other value as it is. A control with several values, one for each region, gets a list of them.
"""

from typing import Any

import pandas as pd

from acal.data.controls import CONTROL_TYPES
from acal.data.results import UNKNOWN_PLACE, Result, place_of
from acal.data.tags import Tag
from acal.errors import AcalError, Note, Use
from acal.formats.cells import convert, structure, tidy
from acal.formats.columns import ITEM, lookup
from acal.formats.containers.table import Table
from acal.formats.layout import Layout

WITH_CONFIG = Use("Or give the labelling config", label_config=...)

_TYPES = {control.value_key: tag for tag, control in CONTROL_TYPES.items()}
_TYPES |= {name: name for name in ("datetime", "ranker")}
_Places = list[dict[str, Any]]
"""Where one answer's regions lie, and their words, in the order of its cells."""


def results_of(
    table: Table, controls: dict[str, str], columns: list[str], layout: Layout
) -> list[Result]:
    """By row. `controls` are those of the `columns` to read, each with the type of a bare cell."""
    tags, found = tags_by_column(columns, layout), []
    for name, kind in controls.items():
        tag = tags.get(name)
        nested = tag.is_set("allownested") if tag else _holds_paths(table.tidy(name))
        column = _column(table, name, kind, nested)
        if nested and not tag and _fits_regions(table, name, columns):
            raise AcalError(
                f"{table.name}: cannot tell whether {name!r} holds a nested choice, or a choice "
                "for each region. Use Label Studio's JSON export.",
                WITH_CONFIG,
            )
        if not all(place_of(part["value"]) for parts in column for part in parts):
            beside = [n for n in tags if tags[n].targets == tag.targets] if tag else columns
            if tag.is_about_regions if tag else any(map(_is_about_regions, column)):
                column = _on_regions(table, name, column, _places(table, beside))
            elif not tag and not layout.labels and kind == "choices" and len(controls) > 1:
                _require_one_reading(table, name, column, list(controls))
        found.append(column)
    return [[part for own in row for part in own] for row in zip(*found, strict=True)]


def tags_by_column(columns: list[str], layout: Layout) -> dict[str, Tag]:
    tags = [tag for tag in layout.config.root.walk() if tag.targets] if layout.config else []
    return {found: tag for tag in tags if (found := lookup(columns, tag.name))}


def task_ids(table: Table) -> pd.Series:
    return table.tidy(ITEM.named(table.name, table.columns, "id"))


def entries(cell: object) -> list[Any]:
    content = structure(cell)
    values = content if isinstance(content, list) else [content]
    return [value for value in values if isinstance(value, dict | list) or tidy(value)]


def type_of(value: dict[str, Any]) -> str:
    """Of the part that has this value; empty if it is no part's."""
    if marked := [name for name in value if name.endswith("labels") and len(value) > 1]:
        return marked[0]
    known = [_TYPES[name] for name in value if name in _TYPES]
    known += ["textarea"] * isinstance(value.get("text"), list)
    if known and (len(value) == 1 or place_of(value)):
        return known[0]
    return "region" if "original_width" in value else ""


def _column(table: Table, control: str, bare_type: str, nested: bool = False) -> list[Result]:
    def parts(cell: object) -> Result:
        values, found = entries(cell), []
        is_path = nested and values and all(isinstance(value, str) for value in values)
        for value in [values] if is_path else values:
            kind = type_of(value) if isinstance(value, dict) else bare_type
            if kind:
                own = value if isinstance(value, dict) else _value(kind, value)
                found.append({"from_name": control, "type": kind, "value": own})
        return found

    return convert(table.frame[control], parts).tolist()


def _value(kind: str, bare: object) -> dict[str, Any]:
    if kind == "textarea":
        return {"text": [bare]}
    field = next((field for field, tag in _TYPES.items() if tag == kind), "choices")
    chosen = bare if isinstance(bare, list) else tidy(bare)
    return {field: [chosen] if field == "choices" else chosen}


def _holds_paths(cells: pd.Series) -> bool:
    """A nested choice is a list too, but always one, and its first step is never a later one."""
    paths = [structure(cell) for cell in cells.unique() if cell]
    lists = [p for p in paths if isinstance(p, list) and p and all(isinstance(s, str) for s in p)]
    later = {step for path in lists for step in path[1:]}
    return 0 < len(lists) == len(paths) and later.isdisjoint(path[0] for path in lists)


def _fits_regions(table: Table, name: str, columns: list[str]) -> bool:
    """Whether each list in a column has several values, and its row as many regions."""
    regions = zip(*(_column(table, other, "") for other in columns), strict=True)
    counts = (sum(bool(place_of(p["value"])) for parts in row for p in parts) for row in regions)
    sizes = (len(entries(cell)) for cell in table.frame[name])
    return all(1 < size <= count for size, count in zip(sizes, counts, strict=True) if size)


def _is_about_regions(parts: Result) -> bool:
    return len(parts) > 1 or bool(parts and place_of(parts[0]["value"]))


def _places(table: Table, columns: list[str]) -> list[_Places]:
    """By row. It has none if its controls list different regions, as their order is then lost."""
    rows: list[list[_Places]] = [[] for _ in table.frame.index]
    for name in columns:
        for row, parts in zip(rows, _column(table, name, ""), strict=True):
            values = [p["value"] for p in parts if p["type"].endswith(("labels", "region"))]
            places = [place_of(v) | {"text": v.get("text")} for v in values if place_of(v)]
            if places and places not in row:
                row.append(places)
    return [row[0] if len(row) == 1 else [] for row in rows]


def _on_regions(
    table: Table, name: str, column: list[Result], places: list[_Places]
) -> list[Result]:
    """Bare values come in the order of the regions, which settles them if every region has one."""
    found, lost = [], 0
    for parts, known in zip(column, places, strict=True):
        own = known if len(known) == len(parts) else [UNKNOWN_PLACE] * len(parts)
        found.append(list(parts))
        for at, (part, place) in enumerate(zip(parts, own, strict=True)):
            if not place_of(part["value"]):
                found[-1][at] = part | {"value": place | part["value"]}
                lost += place is UNKNOWN_PLACE and part["type"] != "textarea"
    if lost:
        table.notes.append(
            Note(
                f"{table.name} does not say which region {lost:,} of the answers in {name!r} are "
                "about, so they are not measured. Label Studio's JSON export does say."
            )
        )
    return found


def _require_one_reading(
    table: Table, name: str, column: list[Result], controls: list[str]
) -> None:
    """A choice beside a single region may be about either, which matters if the regions differ."""
    rows = zip(task_ids(table), column, _places(table, controls), strict=True)
    given = [(task, parts[0]["type"], own) for task, parts, own in rows if parts]
    if all(kind == "choices" and len(own) == 1 for _, kind, own in given):
        regions = {(task, str(own)) for task, _, own in given}
        if len(regions) > len({task for task, _ in regions}):
            raise AcalError(
                f"{table.name}: cannot tell whether {name!r} is about the whole task, or about "
                "the one region that each person marked. Use Label Studio's JSON export.",
                Use("If it is about the task, read the file", label_column=controls),
                WITH_CONFIG,
            )
