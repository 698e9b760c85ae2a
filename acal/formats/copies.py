"""Copies of one sheet, each filled in by another person: the answers are where they differ."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from acal.formats.cells import convert
from acal.formats.columns import (
    ANNOTATOR,
    ITEM,
    LABEL,
    is_free_text,
    key,
    mean_words,
    media_columns,
    named_text_columns,
)
from acal.formats.containers.json_text import Document
from acal.formats.containers.table import UNNAMED, Table
from acal.formats.detecting import known_tool
from acal.formats.layout import Layout
from acal.formats.layouts.details import detail_columns
from acal.formats.layouts.identifiers import wording
from acal.formats.layouts.tabular import ABOUT_ONE_ROW
from acal.formats.layouts.wide import annotator_columns


def with_filled_columns(contents: Sequence[Table | Document], layout: Layout) -> Layout:
    """The choices with those columns as labels, if the files are such copies."""
    tables = [content for content in contents if isinstance(content, Table)]
    if len(tables) < max(2, len(contents)) or not layout.may_be_anonymous:
        return layout
    first, names = tables[0], tables[0].columns
    if layout.labels or layout.annotators or layout.question or known_tool(first, layout):
        return layout
    are_alike = all(t.columns == names and len(t.frame) == len(first.frame) for t in tables)
    is_wide = not layout.per_file and annotator_columns(first, [])
    if not are_alike or is_wide or any(name in ANNOTATOR for name in names):
        return layout
    # Ids may have been numbered again, so the longest text is tried first.
    words = {name: mean_words(first.frame[name]) for name in names}
    by_length = sorted(names, key=lambda name: -words[name])
    shared = next((name for name in by_length if _lists_the_same(tables, name)), None)
    if shared is None:
        return layout
    aligned = [
        table.frame.set_axis(convert(table.frame[shared], wording)).sort_index() for table in tables
    ]
    prose = [name for name in by_length[:1] if mean_words(first.frame[name]) >= 3]
    for name in named_text_columns(names) or prose:
        texts = [convert(frame[name], wording) for frame in aligned]
        # Ids alone do not show that the rows line up.
        if not texts[0].is_unique or any((own != texts[0]).mean() > 0.2 for own in texts):
            return layout
    aside = {*detail_columns(names).values(), *media_columns(first.frame), *layout.texts}
    filled = [
        name
        for name in sorted(names, key=lambda name: name not in LABEL)
        if not (name in aside or name in ITEM or name.startswith(UNNAMED) or name in layout.items)
        and key(name) not in ABOUT_ONE_ROW
        and _holds_answers([frame[name] for frame in aligned])
    ]
    is_keyed = layout.items or named_text_columns(names) or any(name in ITEM for name in names)
    return replace(layout, labels=tuple(filled), items=layout.items if is_keyed else (shared,))


def _lists_the_same(tables: Sequence[Table], name: str) -> bool:
    columns = [convert(table.frame[name], wording) for table in tables]
    return columns[0].is_unique and all(set(column) == set(columns[0]) for column in columns)


def _holds_answers(columns: list[pd.Series]) -> bool:
    cells = [convert(column, wording) for column in columns]
    numbers_the_rows = len(cells[0]) > 11 and all(column.is_unique for column in cells)
    is_signature = all(column.nunique() == 1 for column in cells)
    differs = not all(column.equals(cells[0]) for column in cells)
    return differs and not (numbers_the_rows or is_signature or any(map(is_free_text, columns)))
