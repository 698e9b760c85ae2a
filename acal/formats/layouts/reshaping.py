"""For layouts that are a long table in disguise: unfold the rows, and say which columns count.

The user's options then work as on any long table.
"""

from collections.abc import Callable, Collection, Iterable, Sequence, Sized
from dataclasses import replace
from typing import Any

import pandas as pd

from acal.errors import AcalError, Use
from acal.formats.cells import collection, convert, frame_of
from acal.formats.columns import is_free_text, key, lookup
from acal.formats.containers.table import Table
from acal.formats.layout import Layout
from acal.formats.layouts.extract import RESULT, Extract
from acal.formats.layouts.long import known_proposals, read_long
from acal.formats.layouts.profile import Profile
from acal.formats.layouts.tables import spelt, the_one
from acal.formats.layouts.tabular import label_cell
from acal.formats.limits import check_shape

Row = dict[str, Any]

_SAMPLE = 100


def structured_columns(table: Table) -> list[str]:
    """A quick look for the columns that may hold lists."""
    columns = table.frame.head(_SAMPLE).to_numpy(dtype=object).T.tolist()
    return [
        name
        for name, cells in zip(table.columns, columns, strict=True)
        if any(c[:1] in ("[", "{") if isinstance(c, str) else isinstance(c, Sized) for c in cells)
    ]


def sample(table: Table, column: str) -> list[Any]:
    """The first filled cells, as lists and objects where they hold those."""
    cells = table.frame[column].head(50 * _SAMPLE).dropna().tolist()
    filled = (cell for cell in cells if not isinstance(cell, str) or cell not in ("", "[]"))
    return [collection(cell) for cell, _ in zip(filled, range(_SAMPLE), strict=False)]


def unfold(table: Table, used: Sequence[str], answers: Callable[..., Iterable[Row]]) -> Table:
    """A row for each answer, beside the columns that are not `used`.

    `answers` is given a row's number and then its `used` cells. A row with none stays, as an item.
    """
    places, rows = [], []
    columns = (map(collection, table.frame[name].tolist()) for name in used)
    for place, cells in enumerate(zip(table.frame.index, *columns, strict=True)):
        found = list(answers(*cells)) or [{}]
        rows += found
        places += [place] * len(found)
    check_shape(table.name, len(rows), len(table.columns) - len(used) + len(set().union(*rows)))
    outer = table.frame.drop(columns=list(used)).iloc[places]
    inner = frame_of(rows).set_axis(outer.index)
    taken = set(map(key, inner.columns))
    outer = outer.rename(columns=lambda name: f"outer.{name}" if key(name) in taken else name)
    return replace(table, frame=pd.concat([outer, inner], axis="columns"))


def read_reshaped(
    table: Table,
    layout: Layout,
    *,
    items: Collection[str] = (),
    annotator: str | None = None,
    labels: Collection[str] = (),
) -> Extract:
    """Read a long table from these columns, unless the user named others."""
    asked = lookup(table.columns, layout.question or "")
    if not layout.labels and not asked and len(labels) > 1:
        table, labels = _without_free_text(table, labels)
    if not labels and RESULT not in table.frame:
        labels = [name for name in ("label",) if name in table.frame]
    stated = replace(
        layout,
        items=layout.items or tuple(items),
        annotators=layout.annotators or ((annotator,) if annotator else ()),
        labels=layout.labels or ((asked,) if asked else tuple(labels)),
    )
    if layout.rows not in (None, "answers"):
        raise AcalError(f"{table.name} has a row per answer.", Use("Read it", rows=None))
    stated = replace(spelt(table, replace(stated, rows="answers")), rows=layout.rows)
    profile = Profile(table)
    found = read_long(profile, the_one(table, known_proposals(profile, stated), stated))
    # These tools leave a question blank when it was not answered.
    found.questions = {name: replace(q, conditional=True) for name, q in found.questions.items()}
    return found


def _without_free_text(table: Table, labels: Collection[str]) -> tuple[Table, list[str]]:
    """Typed answers become the rationale. Timings and the like are questions only on request."""
    typed = [name for name in labels if is_free_text(table.frame[name])]
    kept = []
    for name in (name for name in labels if name not in typed):
        cells = convert(table.frame[name], label_cell)
        distinct = cells[cells != ""].nunique()
        if 0 < distinct <= max(101, (cells != "").sum() / 10):
            kept.append(name)
    if typed and kept:
        lines = zip(*(table.tidy(name).tolist() for name in typed), strict=True)
        rationale = ["\n".join(filter(None, parts)) for parts in lines]
        table = replace(table, frame=table.frame.drop(columns=typed).assign(rationale=rationale))
    return table, kept or list(labels)
