"""The whole pool, of which the annotated items may be a sample."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from acal.data.annotations import DRAWN_WEIGHT, POOL_WEIGHT, Annotations, Indices
from acal.errors import AcalError, Note, Use
from acal.formats.assembly.merging import overlay
from acal.formats.cells import as_text, convert, listing, tidy
from acal.formats.containers.opening import Input, open_content
from acal.formats.layout import Layout
from acal.formats.layouts.identifiers import read_ids
from acal.formats.tasks import open_texts, task_file


def with_pool(
    annotations: Annotations,
    source: Input,
    id_columns: str | Sequence[str] | None,
    encoding: str | None = None,
) -> Annotations:
    """With the table's columns, and its rows that are no item yet as items without an answer.

    Items are found by the ids that they were imported with, or by their texts. Their own ids count
    only where they have no others, since task ids can equal a table's ids by accident.
    """
    layout = Layout(items=(id_columns,) if isinstance(id_columns, str) else tuple(id_columns or ()))
    content = open_content(source, (), encoding) if encoding else open_texts(source, layout.names())
    file, items = task_file(content, layout), annotations.items
    table = file.items([])
    ids = read_ids(table, file.id_column) if file.id_column else pd.Series("", table.frame.index)
    kept = ~ids.duplicated() | (ids == "")
    pool, ids = table.frame[kept].drop(columns=file.id_column or []), ids[kept]
    ways = [(annotations.imported_ids().reindex(items.index), ids)]
    for text in annotations.text_columns[:1]:
        ways += [(items[text], pool[n]) for n in pool if file.kinds.get(str(n)) == "text"]
    found = [_rows(*way) for way in ways]
    if (found[0] < 0).all():
        found.append(_rows(items.index.to_series(), ids))
    rows = max(found, key=lambda one: int((one >= 0).sum()))
    if len(items) and (rows < 0).all():
        raise AcalError(
            f"{table.name} has none of the annotated items, by id or by text. Theirs are like "
            f"{listing(annotations.imported_ids()[:3].tolist() or items.index[:3])}.",
            Use("Name the right table and its ids", items=..., item_column=...),
        )
    names = ids.to_numpy(object, copy=True)
    if not (ids.to_numpy()[rows] == items.index)[rows >= 0].all() or (ids == "").any():
        names = ("row " + pool.index.astype(str)).to_numpy(object, copy=True)
    names[rows[rows >= 0]] = items.index[rows >= 0]
    cells = {name: convert(column, as_text) for name, column in pool.items()} | {"item_id": ids}
    whole = pd.DataFrame(cells).set_axis(pd.Index(names, dtype=str, name="item_id"))
    notes = list(table.notes)
    if len(absent := items.index[rows < 0]):
        notes.append(
            Note(f"{table.name} lacks {len(absent):,} of the items: {listing(absent, 3)}.")
        )
    own = items.rename(columns={POOL_WEIGHT: DRAWN_WEIGHT}) if len(whole) > len(items) else items
    return replace(annotations, items=overlay(own, whole), notes=(*annotations.notes, *notes))


def _rows(own: pd.Series, theirs: pd.Series) -> Indices:
    """By item: its row, or -1. Values that come again are paired in order."""
    both = []
    for values in (own, theirs):
        values = convert(values.astype(object).where(values.notna(), ""), tidy)
        both.append(
            pd.MultiIndex.from_arrays([values, values.groupby(values.to_numpy()).cumcount()])
        )
    rows = both[1].get_indexer(both[0])
    return np.where(both[0].get_level_values(0) == "", -1, rows)
