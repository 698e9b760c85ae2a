"""A tool's form as a table: a row for each submission, and a column for each field."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from acal.errors import AcalError, Note
from acal.formats.cells import collection, convert, holds_objects, listing
from acal.formats.columns import key, lookup, named_text_columns
from acal.formats.containers.table import Table
from acal.formats.layout import Layout
from acal.formats.layouts.extract import RESULT, TICK_SEPARATOR, Extract
from acal.formats.layouts.identifiers import ids_from_texts
from acal.formats.layouts.reshaping import read_reshaped

_NO_TICK = "<no tick>"


def read_fields(
    table: Table,
    layout: Layout,
    *,
    item: str | None,
    annotator: str | None,
    fields: Sequence[str],
    inputs: Sequence[str] = (),
    texts: Sequence[str] = (),
) -> Extract:
    """Each field is a question, unless it holds objects. An empty list is "no" to every option.

    `inputs` are the item's own data, with a prefix as in "Input.text". Without an `item` column,
    they tell the items apart.
    """
    frame, labels, unread = table.frame.copy(deep=False), [], []
    for name in fields:
        cells = convert(frame[name], lambda c: c if isinstance(c, list) else collection(c))
        if any(map(holds_objects, cells.tolist())):
            unread.append(name)
            continue
        labels.append(name)
        if any(is_empty := [cell == [] for cell in cells.tolist()]):
            frame[name] = cells.mask(np.array(is_empty), _NO_TICK)
    if unread:
        problem = f"{table.name}: drawings and other objects are not read: {listing(unread)}."
        if not (labels or layout.labels or RESULT in frame):
            raise AcalError(f"{problem} Give a file with choices, ratings or spans of text.")
        table.notes.append(Note(problem))
        frame = frame.drop(columns=[name for name in unread if key(name) not in layout.names()])
    if not (labels or layout.labels or RESULT in frame):
        frame, labels = frame.assign(label=""), ["label"]
    bare = {name.replace(":", ".").partition(".")[2]: name for name in inputs}
    texts = texts or [bare[name] for name in named_text_columns(list(bare))]
    shown = layout.texts or texts or inputs
    for row, parts in frame[RESULT].dropna().items() if RESULT in frame else ():
        for part in parts:
            if not _is_span(part["value"]):
                raise table.error(row, "a span lacks its start, its end or its label. Mend it.")
            part["to_name"] = shown[0] if len(shown) == 1 else part["to_name"]
    if item is None:
        frame["item_id"] = ids_from_texts(frame, inputs)
    found = read_reshaped(
        replace(table, frame=frame),
        layout,
        items=[item or "item_id"],
        annotator=annotator,
        labels=labels,
    )
    found.answers["label"] = found.answers["label"].replace(_NO_TICK, TICK_SEPARATOR)
    found.items = found.items.drop(columns=[*fields, "item_id"], errors="ignore")
    if item is None and not layout.items:
        found.columns["items"] = tuple(inputs)
    return replace(found, texts=tuple(texts))


def only(table: Table, layout: Layout, columns: Collection[str | None]) -> Table:
    """The table without the tool's bookkeeping: these columns, and any that the user named."""
    named = layout.names()
    kept = [name for name in table.columns if name in columns or key(name) in named]
    return replace(table, frame=table.frame[kept])


def respelt(table: Table, names: Collection[str]) -> Table:
    """The table with these columns as the tool spells them, should someone have retyped them."""
    found = {column: name for name in names if (column := lookup(table.columns, name))}
    return replace(table, frame=table.frame.rename(columns=found))


def _is_span(value: dict[str, Any]) -> bool:
    label = collection(value["labels"][0])
    has_ends = isinstance(value["start"], int) and isinstance(value["end"], int)
    return has_ends and label != "" and not holds_objects(label)
