"""Label Studio's JSON-MIN, CSV and TSV exports, in which answers and task data look alike.

Each answer's cells are put back together as the result that they came from.
"""

from dataclasses import replace
from typing import Any

import pandas as pd

from acal.data.controls import CONTROL_TYPES
from acal.errors import Note
from acal.formats.cells import convert, listing, structure, tidy
from acal.formats.columns import (
    ANNOTATOR,
    LABEL,
    find_text_columns,
    is_free_text,
    key,
    keys,
    lookup,
    media_columns,
)
from acal.formats.containers.table import Table
from acal.formats.layout import Layout
from acal.formats.layouts.details import typed_details
from acal.formats.layouts.extract import RESULT, Extract, Tool
from acal.formats.layouts.identifiers import author, owned_columns, read_ids, read_key, require_ids
from acal.formats.layouts.tabular import item_columns, read_items, stated_texts

_OWN = keys("id annotator annotation_id created_at updated_at lead_time agreement")
_TYPES = {control.value_key: tag for tag, control in CONTROL_TYPES.items()}
_TYPES |= {name: name for name in ("datetime", "ranker")}


def _fits(table: Table, layout: Layout) -> bool:
    has_own = keys("id annotator annotation_id") <= set(map(key, table.columns))
    return has_own and len(layout.annotators) < 2


def _read(table: Table, layout: Layout) -> Extract:
    column = {key(name): name for name in table.columns}
    item = item_columns(table, replace(layout, items=layout.items or ("id",)), table.columns)
    ids = read_key(table, item)
    who = ANNOTATOR.named(table.name, table.columns, (*layout.annotators, "annotator")[0])
    authors = convert(table.frame[who], lambda cell: author(structure(cell)))
    table.frame = table.frame.assign(**{who: authors})
    people = read_ids(table, who)
    annotations = read_ids(table, column["annotationid"])
    answered = (annotations != "") | ((people != "") & (key(who) == "annotator"))
    require_ids(table, ids, answered, "task id")
    require_ids(table, people, answered, "annotator")
    rest = [n for n in table.columns if key(n) not in _OWN and n != who and [n] != item]
    texts = stated_texts(table, layout, [n for n in table.columns if n not in rest])
    # A free-text control may be called "review" or "comment" too.
    texts = [n for n in texts if layout.texts or key(n) == "text"]
    controls, undecided = _controls(table, ids, answered, rest, texts, layout)
    times = (name for name in ("created_at", "updated_at", "lead_time") if key(name) in column)
    details = {name: table.frame[column[key(name)]] for name in times}
    if "item_id" in rest and not layout.items:
        details["source_id"] = table.frame["item_id"]
    parts = [
        convert(table.frame[name], lambda cell, n=name, k=kind: _parts(n, k, cell))  # type: ignore[misc]
        for name, kind in controls.items()
    ]
    results = [[part for own in row for part in own] for row in zip(*parts, strict=True)]
    answers = typed_details(table.name, pd.DataFrame(details, index=ids.index), table.notes).assign(
        item_id=ids, annotator_id=people, question="", label="", annotation_id=annotations
    )
    answers[RESULT] = pd.Series(results, index=ids.index, dtype=object)
    return Extract(
        table.name,
        answers.assign(row=ids.index)[answered].reset_index(drop=True),
        read_items(table, ids, [name for name in rest if name not in controls], texts),
        {},
        unread_questions=undecided,
        notes=table.notes,
        left_out=table.left_out,
        columns={"items": tuple(item), "annotators": (who,), "labels": tuple(controls)},
    )


def _controls(
    table: Table,
    ids: pd.Series,
    answered: pd.Series,
    rest: list[str],
    texts: list[str],
    layout: Layout,
) -> tuple[dict[str, str], list[str]]:
    """The columns that hold answers, each with the type of a bare cell; and those that might."""
    if layout.labels:
        return {LABEL.named(table.name, rest, n): "choices" for n in layout.labels}, []
    tags = [tag for tag in layout.config.root.walk() if tag.targets] if layout.config else []
    if configured := {found: tag.kind for tag in tags if (found := lookup(rest, tag.name))}:
        return configured, []
    asked = lookup(rest, layout.question or "")
    owned = owned_columns(table.frame, ids, rest)
    # In one person's export a wordy label is the item's alone, and may be its only prose.
    labels = [name for name in owned.columns if name in LABEL]
    prose = find_text_columns(table.name, owned.drop(columns=labels))
    shown = (*(texts or prose), *media_columns(owned), "item_id")
    sure, typed, undecided = [], [], []
    for name in rest:
        cells = table.tidy(name)
        values = [structure(cell) for cell in cells.unique()]
        if name == asked or any(_parts(name, "", value) for value in values):
            sure.append(name)
        elif name in shown or (cells[~answered] != "").any() or _holds_structures(values):
            continue
        elif is_free_text(owned.get(name, cells)):
            typed += [] if name in owned and (cells[answered] != "").all() else [name]
        elif name in LABEL or _varies(cells[answered], ids[answered]):
            sure.append(name)
        elif (cells != "").any():
            undecided.append(name)
    if not sure and len(undecided) == 1:
        table.notes.append(Note(f"{table.name}: the labels are taken from {listing(undecided)}."))
        sure, undecided = undecided, []
    if not sure and (undecided or not typed):
        raise LABEL.missing(table.name, undecided or table.columns)
    if typed:
        table.notes.append(
            Note(f"{table.name}: {listing(typed)} holds free text, read as the rationale.")
        )
    controls = dict.fromkeys(sorted(sure, key=lambda name: name not in LABEL), "choices")
    return controls | dict.fromkeys(typed, "textarea"), undecided


def _holds_structures(values: list[object]) -> bool:
    return any(isinstance(value, list | dict) for value in values)


def _varies(cells: pd.Series, ids: pd.Series) -> bool:
    return cells[cells != ""].nunique() > 1 and bool((cells.groupby(ids).nunique() > 1).any())


def _parts(control: str, bare_type: str, cell: object) -> list[dict[str, Any]]:
    """The export writes one choice or one typed text bare, and any other value as it is."""
    content = structure(cell)
    values = content if isinstance(content, list) and _holds_structures(content) else [content]
    parts = []
    for value in values:
        if isinstance(value, dict):
            kind = _type_of(value)
        elif (kind := bare_type if tidy(value) else "") == "textarea":
            value = {"text": [value]}
        elif kind:
            field = next((field for field, tag in _TYPES.items() if tag == kind), "choices")
            chosen = value if isinstance(value, list) else tidy(value)
            value = {field: [chosen] if field == "choices" else chosen}
        if kind:
            parts.append({"from_name": control, "type": kind, "value": value})
    return parts


def _type_of(value: dict[str, Any]) -> str:
    if marked := [name for name in value if name.endswith("labels") and len(value) > 1]:
        return marked[0]
    if "original_width" in value:
        return "region"
    if value.keys() <= {"text", "start", "end"} and isinstance(value.get("text"), list):
        return "textarea"
    known = [_TYPES[name] for name in value if name in _TYPES]
    return known[0] if known and (len(value) == 1 or "start" in value) else ""


TOOL = Tool("a flat Label Studio export", Table, _fits, _read)
