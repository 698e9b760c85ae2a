"""The tasks' own columns, under names that no column of an export has."""

import re

import pandas as pd

from acal.data.annotations import Annotations
from acal.data.items import DATA_PREFIX
from acal.formats.cells import as_text
from acal.formats.columns import key, keys
from acal.formats.layouts.details import detail_columns

_TAKEN = keys(
    "item_id annotator_id label text question question_name start end span_text rationale "
    "final_label task worker annotations entropy mean sd group grouping annotators marked_by share "
    "skipped skip is_skipped was_cancelled cancelled annotation labels "
    "gender sex age race ethnicity education nationality"
)
_LIKE_OURS = re.compile(r"(annotator|rater|worker|coder|count|share|estimate)[\W_]|text\.", re.I)


def own_data(annotations: Annotations) -> pd.DataFrame:
    """By item: all but the texts, and an `item_id` that the export gives anyway."""
    items = annotations.items.drop(columns=list(annotations.text_columns))
    if "item_id" in items:
        given = pd.Series(items.index, items.index, dtype=object)
        if (sources := source_ids(annotations)) is not None:
            given = sources
        own = items["item_id"].reindex(given.index)
        if list(map(as_text, own)) == list(map(as_text, given)):
            items = items.drop(columns="item_id")
    return items


def data_columns(annotations: Annotations) -> pd.DataFrame:
    """`own_data` as columns to put beside the answers. Whole numbers stay whole beside a blank."""
    items = own_data(annotations)
    typed = {name: _typed(column) for name, column in items.items()}
    names: list[str] = []
    for name in map(str, items.columns):
        while _could_be_mistaken(name) or name in names:
            name = DATA_PREFIX + name
        names.append(name)
    return pd.DataFrame(typed, index=items.index).set_axis(names, axis="columns")


def source_ids(annotations: Annotations) -> pd.Series | None:
    """By answered item: the id that it had before it was imported."""
    parts = [t for t in (annotations.table, annotations.unlabelled) if t is not None]
    known = [part[["item_id", "source_id"]] for part in parts if "source_id" in part]
    if not known:
        return None
    return pd.concat(known).drop_duplicates("item_id").set_index("item_id")["source_id"]


def _could_be_mistaken(name: str) -> bool:
    return key(name) in _TAKEN or bool(detail_columns([name]) or _LIKE_OURS.match(name))


def _typed(column: pd.Series) -> pd.Series:
    if column.dtype != object:
        return column
    kind = pd.api.types.infer_dtype(column, skipna=True)
    if kind == "integer" and column.dropna().abs().max() < 2**63:
        return column.astype("Int64")
    return column.astype("boolean") if kind == "boolean" else column.infer_objects()
