"""What long and wide tables have in common: items, question names and final labels."""

from collections.abc import Collection, Sequence

import pandas as pd

from acal.errors import AcalError, Use
from acal.formats.cells import collection, convert, listing, tidy
from acal.formats.columns import (
    ITEM,
    TEXT_PREFIX,
    key,
    keys,
    lookup,
    mean_words,
    named_text_columns,
)
from acal.formats.containers.table import UNNAMED, Table
from acal.formats.labels import DEFAULT_QUESTION
from acal.formats.layout import Layout
from acal.formats.layouts.extract import ticks
from acal.formats.layouts.identifiers import owned_columns, require_one_text

LARGE_PART = 0.1
"""More repeats than this are too many to be corrections."""

ABOUT_ONE_ROW = keys(
    "id index row annotation_id assignment_id created_at updated_at answered_at annotated_at "
    "submitted_at timestamp datetime date time lead_time notes note comment comments rationale"
)


def item_columns(table: Table, layout: Layout, free: Collection[str]) -> list[str]:
    if layout.items:
        return [ITEM.named(table.name, free, name) for name in layout.items]
    return [found] if (found := ITEM.find(table.name, free)) else []


def refuse_false_repeats(
    table: Table, pairs: pd.DataFrame, items: Sequence[str], others: Collection[str]
) -> None:
    """Refuse to count rows once if there are many, and one of `others` tells them apart.

    `pairs` has the item, annotator and question of the table's rows, or blanks for no answer.
    """
    others = [n for n in others if key(n) not in ABOUT_ONE_ROW and not n.startswith(UNNAMED)]
    if not others:
        return
    answered = (pairs != "").all(axis="columns").to_numpy()
    if (repeats := pairs[answered].duplicated().sum()) <= LARGE_PART * answered.sum():
        return
    left = {}
    for name in others:
        cells = table.tidy(name)
        remaining = pairs.assign(other=cells)[answered].duplicated().sum()
        if remaining <= 0.7 * repeats:
            left[name] = remaining, cells.nunique()
    if left:
        best = min(left, key=left.__getitem__)
        raise AcalError(
            f"{table.name}: {repeats:,} of the {answered.sum():,} rows would be dropped as "
            f"repeats, but {listing(sorted(left, key=left.__getitem__), 3)} tells them apart. If "
            "it names the question, rename it 'question'. If the rows are corrections, remove "
            "that column.",
            Use("If it is part of the item, read the file", item_column=[*items, best]),
        )


def stated_texts(table: Table, layout: Layout, taken: Collection[str | None]) -> list[str]:
    """The text columns that the user named and the table has, or else those with usual names."""
    free = [name for name in table.columns if name not in taken]
    if not layout.texts:
        return named_text_columns(free)
    found = (lookup(table.columns, n) or lookup(free, TEXT_PREFIX + n) for n in layout.texts)
    return [name for name in found if name]


def read_items(
    table: Table, ids: pd.Series, columns: Collection[str], texts: Collection[str]
) -> pd.DataFrame:
    """Those of `columns` that describe the item rather than one answer."""
    items = owned_columns(table.frame, ids, columns)
    for name in texts:
        # A "comment" that differs from row to row is the annotator's, and not the text.
        if name not in items and name.lower() != "comment":
            require_one_text(table, ids, name)
            filled = table.tidy(name) != ""
            first = table.frame[name][filled].set_axis(pd.Index(ids[filled]))
            items[name] = first[~first.index.duplicated()].astype(object)
    return items


def question_column(table: Table, ids: pd.Series, taken: Collection[str | None]) -> str | None:
    """The column that names each row's question, unless "question" is the text being judged."""
    free = [name for name in table.columns if name not in taken]
    name = lookup(free, "question") or lookup(free, "question_name")
    if name is None or name not in owned_columns(table.frame, ids, [name]):
        return name
    names = table.tidy(name)
    is_text = mean_words(names) > 2 or names.str.endswith("?").any()
    return name if names.nunique() == 1 or not is_text else None


def question_names(table: Table, column: str | None, default: str) -> pd.Series:
    if column is None:
        return pd.Series([default] * len(table.frame), index=table.frame.index, dtype=object)
    return convert(table.frame[column], lambda value: tidy(value) or DEFAULT_QUESTION)


def label_cell(value: object) -> str:
    """A label, or the ticks in a list of labels."""
    content = collection(value)
    return ticks(content) if isinstance(content, list) else tidy(value)


def final_labels(table: Table, ids: pd.Series, questions: pd.Series) -> pd.DataFrame | None:
    if (column := lookup(table.columns, "final_label")) is None:
        return None
    rows = pd.DataFrame({"item_id": ids, "question": questions, "label": table.tidy(column)})
    return rows[(rows["label"] != "") & (ids != "")]
