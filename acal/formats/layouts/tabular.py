"""What long and wide tables have in common: items, question names and final labels."""

from collections.abc import Collection

import pandas as pd

from acal.formats.cells import convert, structure, tidy
from acal.formats.columns import TEXT_PREFIX, Choices, lookup
from acal.formats.containers.table import Table
from acal.formats.layouts.extract import DEFAULT_QUESTION, ticks
from acal.formats.layouts.identifiers import owned_columns, require_one_text
from acal.formats.text_columns import mean_words, named_text_columns


def stated_texts(table: Table, choices: Choices, taken: Collection[str | None]) -> list[str]:
    """The text columns that the user named and the table has, or else those with usual names."""
    free = [name for name in table.columns if name not in taken]
    if not choices.texts:
        return named_text_columns(free)
    found = (lookup(table.columns, n) or lookup(free, TEXT_PREFIX + n) for n in choices.texts)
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
    content = structure(value)
    return ticks(content) if isinstance(content, list) else tidy(value)


def final_labels(table: Table, ids: pd.Series, questions: pd.Series) -> pd.DataFrame | None:
    if (column := lookup(table.columns, "final_label")) is None:
        return None
    rows = pd.DataFrame({"item_id": ids, "question": questions, "label": table.tidy(column)})
    return rows[(rows["label"] != "") & (ids != "")]
