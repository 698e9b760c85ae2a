"""What tables of every layout have in common: items, questions, repeats and final labels."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from acal.errors import Use
from acal.formats.cells import collection, convert, holds_objects, listing, number, tidy
from acal.formats.columns import (
    TEXT,
    TEXT_PREFIX,
    key,
    lookup,
    mean_words,
    named_text_columns,
)
from acal.formats.containers.table import Table, first_row
from acal.formats.labels import DEFAULT_QUESTION
from acal.formats.layout import Layout, Proposal
from acal.formats.layouts.details import detail_columns
from acal.formats.layouts.extract import RESULT, ticks
from acal.formats.layouts.headings import is_bookkeeping, is_id, is_someone
from acal.formats.layouts.identifiers import owned_columns, require_one_text
from acal.formats.layouts.profile import Profile

LARGE_PART = 0.1
"""More repeats than this are too many to be corrections."""


def stated_texts(table: Table, layout: Layout, taken: Collection[str | None]) -> list[str]:
    """The text columns that the user named and the table has, or else those with usual names."""
    free = [name for name in table.columns if name not in taken]
    if not layout.texts:
        # A "content" or a "review" may be a rating.
        rated = [n for n in free if key(n) != "text" and n in TEXT and _is_numbers(table, n)]
        return named_text_columns([name for name in free if name not in rated])
    found = (lookup(table.columns, n) or lookup(free, TEXT_PREFIX + n) for n in layout.texts)
    return [name for name in found if name]


def _is_numbers(table: Table, name: str) -> bool:
    return all(number(tidy(cell)) is not None for cell in table.frame[name].iloc[:50].tolist())


def question_column(profile: Profile, layout: Layout, item: Sequence[str]) -> str | None:
    """The column that names each row's question, unless "question" is the text being judged."""
    table = profile.table
    taken = (*layout.columns(), *item, *stated_texts(table, layout, ()))
    free = [name for name in table.columns if name not in taken]
    name = lookup(free, "question") or lookup(free, "question_name")
    if layout.question_column or name is None or (item and profile.varies(name, item)):
        return layout.question_column or name
    names = pd.Series(profile.values(name), dtype=object)
    is_text = mean_words(names) > 2 or any(text.endswith("?") for text in names)
    return name if len(names) == 1 or not is_text else None


def lists_people(profile: Profile, name: str) -> bool:
    """Whether most of a column's values are people's names."""
    some = profile.values(name)[:100]
    return 2 * sum(cell.count(" ") < 3 and is_someone(cell) for cell in some) > len(some)


def check_repeats(
    profile: Profile, stated: Layout, layout: Layout, unit: Sequence[str], label: str
) -> list[Proposal]:
    """The layout, if few of the answers in `label` repeat an earlier `unit`.

    Otherwise it is in doubt, and comes after the layouts in which another column tells them apart.
    """
    others = [name for name in profile.table.columns if name not in (*layout.columns(), RESULT)]
    answered = profile.filled(label)
    lost, total = profile.repeats(unit, answered), int(answered.sum())
    if lost <= LARGE_PART * total or (stated.rows and stated.items):
        return [Proposal(layout)]
    doubt = f"{lost:,} of the {total:,} rows would be dropped as repeats"
    apart = [
        name
        for name in others
        if not (is_bookkeeping(name) or profile.is_serial(name))
        and not (is_id(name) and not profile.repeats([name]))
        and profile.repeats([*unit, name], answered) <= 0.3 * lost
    ]
    if apart:
        best = min(apart, key=lambda name: len(profile.values(name)))
        doubt += f", but {listing([best])} tells them apart"
        rivals = [replace(layout, items=(*(layout.items or layout.texts), best))]
        if not layout.question_column:
            rivals.append(replace(layout, question_column=best))
            if len(layout.items) == 1 and len(profile.values(unit[0])) < len(profile.values(best)):
                rivals.insert(1, replace(layout, items=(best,), question_column=unit[0]))
        return [Proposal(one, doubt) for one in (*rivals, layout)]
    changed = lost - profile.repeats([*unit, label], answered)
    has_times = not {"created_at", "updated_at"}.isdisjoint(detail_columns(others))
    most = 0 if 2 * lost > total else (0.3 if has_times else 0.2) * total
    are_corrections = changed <= max(5, most)
    return [Proposal(layout, "" if are_corrections or stated.items else doubt)]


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


def question_names(table: Table, column: str | None, default: str) -> pd.Series:
    if column is None:
        return pd.Series([default] * len(table.frame), index=table.frame.index, dtype=object)
    return convert(table.frame[column], lambda value: tidy(value) or DEFAULT_QUESTION)


def label_cell(value: object) -> str:
    """A label, or the ticks in a list of labels."""
    content = collection(value)
    return (
        ticks(content) if isinstance(content, list) and not holds_objects(content) else tidy(value)
    )


def read_labels(profile: Profile, column: str) -> pd.Series:
    (codes, values), table = profile.factorized(column), profile.table
    labels = np.array([*map(label_cell, values), ""], dtype=object)
    cells = pd.Series(labels[codes], index=table.frame.index, dtype=object, copy=False)
    if odd := [label for label in labels if holds_objects(label)]:
        raise table.error(
            first_row(cells.isin(odd)),
            f"{column!r} holds an object, which is no label.",
            Use("Name the path to the answers", answers=...),
        )
    return cells


def row_numbers(table: Table) -> pd.Series:
    numbers = list(map(str, range(1, len(table.frame) + 1)))
    return pd.Series(numbers, index=table.frame.index, dtype=object)


def final_labels(table: Table, ids: pd.Series, questions: pd.Series) -> pd.DataFrame | None:
    if (column := lookup(table.columns, "final_label")) is None:
        return None
    rows = pd.DataFrame({"item_id": ids, "question": questions, "label": table.tidy(column)})
    return rows[(rows["label"] != "") & (ids != "")]
