"""Each item once, with its texts and its own data."""

from collections.abc import Sequence

import pandas as pd

from acal.data.label_config import LabelConfig
from acal.data.tabulation import DATA_PREFIX, item_table
from acal.errors import AcalError, Note, Use
from acal.formats.assembly.merging import ANSWER_KEY, discarded_items, overlay
from acal.formats.assembly.results import task_data
from acal.formats.cells import as_text, convert, listing
from acal.formats.columns import (
    PER_FILE,
    find_text_columns,
    key,
    keys,
    lookup,
    media_columns,
    named_text_columns,
    readable,
    unmark_texts,
)
from acal.formats.containers.table import UNNAMED, Table
from acal.formats.layout import Layout
from acal.formats.layouts.extract import Extract
from acal.formats.layouts.identifiers import gist
from acal.formats.layouts.tabular import LARGE_PART

_ABOUT_THE_FILE = keys("id index row version exported_at notes note comment comments")


def merge_items(extracts: Sequence[Extract], notes: list[Note]) -> pd.DataFrame:
    """All items in order of appearance. Later files overrule earlier ones, but not with blanks."""
    merged = extracts[0].items
    for place, extract in enumerate(extracts[1:], 1):
        items = extract.items
        shared = merged.index.intersection(items.index)
        common = [name for name in items.columns if name in merged and len(shared)]
        texts = named_text_columns(common)
        for column in common:
            old, new = (convert(table.loc[shared, column], as_text) for table in (merged, items))
            old, new = (convert(cells[old != new], gist) for cells in (old, new))
            differing = old.index[((old != new) & (old != "") & (new != "")).to_numpy(dtype=bool)]
            is_most = len(differing) * 2 > len(shared)
            if is_most and column in texts:
                raise AcalError(
                    f"{extract.name} uses the ids of an earlier file for other texts, as with item "
                    f"{differing[0]}. Give each text its own id, or read the files separately.",
                    PER_FILE,
                )
            if is_most and key(column) not in _ABOUT_THE_FILE and not column.startswith(UNNAMED):
                _refuse_false_repeats(extracts[:place], extract, column)
            if len(differing) and column in texts:
                notes.append(
                    Note(f"{extract.name} has a newer text for the items {listing(differing)}.")
                )
        merged = overlay(merged, items)
    return merged[~merged.index.isin(discarded_items(extracts))]


def _refuse_false_repeats(earlier: Sequence[Extract], extract: Extract, column: str) -> None:
    if "annotation_id" in extract.answers:
        return
    before = pd.MultiIndex.from_frame(pd.concat([other.answers[ANSWER_KEY] for other in earlier]))
    if pd.MultiIndex.from_frame(extract.answers[ANSWER_KEY]).isin(before).mean() > LARGE_PART:
        own = [*extract.columns.get("items", ()), column]
        raise AcalError(
            f"The answers in {extract.name} would replace those of an earlier file as repeats, but "
            f"{column!r} tells them apart. If it is no part of the item, remove it.",
            Use("Otherwise read the files", item_column=own),
        )


def describe_items(
    items: pd.DataFrame,
    extracts: Sequence[Extract],
    table: Table | None,
    layout: Layout,
    notes: list[Note],
) -> tuple[pd.DataFrame, tuple[str, ...], dict[str, str]]:
    """The items as strings, their text columns, and their media columns with the kind of each."""
    source = ", ".join(dict.fromkeys(extract.name for extract in extracts))
    if table is not None:
        source, items = table.name, _with_table(items, table, notes)
        items = items[~items.index.isin(discarded_items(extracts))]
    items, marked = unmark_texts(items)
    stated = [name for name in extracts[0].texts if name in items]
    media = media_columns(items)
    if config := layout.config:
        items, stated = _as_shown(items, config)
        media = {field.path: field.kind for field in config.media_fields if field.path in items}
    given = layout.texts or stated or marked
    found = [] if config and media and not given else find_text_columns(source, items, given)
    columns = {}
    for name, column in items.items():
        bare = str(name).removeprefix(DATA_PREFIX)
        cells = convert(column, readable if name in found else as_text).astype(str)
        columns[name if bare in items or name in found else bare] = cells
    index = pd.Index(items.index, dtype=str, name="item_id")
    media = {n if n in columns else n.removeprefix(DATA_PREFIX): kind for n, kind in media.items()}
    return pd.DataFrame(columns, index=items.index).set_axis(index), tuple(found), media


def _with_table(items: pd.DataFrame, table: Table, notes: list[Note]) -> pd.DataFrame:
    notes.extend(table.notes)
    absent = items.index[~items.index.isin(table.frame.index)]
    if len(absent) == len(items):
        raise AcalError(
            f"{table.name} has none of the annotated items: its ids are like "
            f"{listing(table.frame.index[:3])}, theirs like {listing(absent[:3])}.",
            Use("Name the right table and its ids", items=..., item_column=...),
        )
    if len(absent):
        notes.append(
            Note(f"{table.name} lacks {len(absent):,} of the items: {listing(absent, 3)}.")
        )
    return overlay(overlay(table.frame[[]], items), table.frame)


def _as_shown(items: pd.DataFrame, config: LabelConfig) -> tuple[pd.DataFrame, list[str]]:
    shown = item_table(config, task_data(items))
    paths = [field.path for field in config.text_fields]
    absent = [path for path in paths if not shown[path].any()]
    kept = (path if path not in absent else lookup(items.columns, path) for path in paths)
    return shown.drop(columns=[p for p in absent if p not in items]), list(filter(None, kept))
