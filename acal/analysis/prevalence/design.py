"""What some annotations record of how their items came to be answered."""

from __future__ import annotations

import numpy as np
import pandas as pd

from acal.analysis.prevalence.frame import Frame
from acal.analysis.samples import headline_rows
from acal.analysis.slices import item_slicing, item_values, spelled
from acal.data.annotations import POOL_WEIGHT, Annotations, Floats, Indices, Judges, Mask
from acal.errors import AcalError, Use
from acal.numbers import listing

STRATIFIED = "random by "
"""With a column's name, this is the sample strategy of items drawn within each of its values."""
_BY_CHANCE = ("random/", "random-sample", "pilot", STRATIFIED)


def frame_of(
    annotations: Annotations, question: str, judges: Judges | None, cluster: str | None
) -> tuple[Frame, Indices]:
    """The frame, and the position that each of its votes has among the question's rows."""
    votes, rows, items = annotations.votes(question), annotations.rows(question), annotations.items
    asked = [name for name in ("round", "created_at") if name in rows]
    order = rows[asked].reset_index(drop=True).sort_values(asked, na_position="first").index
    order = order.to_numpy(np.int64) if asked else np.arange(len(rows))
    weight = _pool_weights(items)
    # A question that was put only for some items speaks only of those.
    answered = np.bincount(votes.item, minlength=len(items)) > 0
    if not answered.all():
        weight *= answered | ~items.index.isin(annotations.answers()["item_id"])
    strata, none = stratified_by(annotations), np.zeros(len(items), dtype=np.int64)
    frame = Frame(
        votes.select(order),
        weight,
        item_slicing(items[strata]).part if strata else none,
        _clusters(items, cluster),
        _chosen(rows.take(order), votes.item[order], len(items)),
        judges and judges.for_items(votes.item_ids),
        none,
    )
    return frame, order


def stratified_by(annotations: Annotations) -> str | None:
    """The column whose values were sampled apart, most lately."""
    names = (
        annotations.table["strategy"].dropna().unique() if "strategy" in annotations.table else []
    )
    columns = [
        n.removeprefix(STRATIFIED).rpartition("/")[0] for n in names if n.startswith(STRATIFIED)
    ]
    return spelled(columns[-1], annotations.items) if columns else None


def records_design(rows: pd.DataFrame) -> bool:
    has_strategy = "strategy" in rows and bool(
        item_values(rows["strategy"].drop_duplicates()).notna().any()
    )
    return has_strategy or headline_rows(rows, None) is not None


def _chosen(rows: pd.DataFrame, item: Indices, items: int) -> Mask:
    """Where nothing is recorded, the answered items are taken for a random part of the pool."""
    chosen = np.zeros(items, dtype=bool)
    if not records_design(rows):
        return chosen
    answered, first = np.unique(item, return_index=True)
    chosen[answered] = True
    if "strategy" in rows:
        strategies = rows["strategy"].iloc[first].astype("string").fillna("")
        chosen[answered] = ~strategies.str.startswith(_BY_CHANCE).to_numpy(bool)
    if (random := headline_rows(rows, None)) is not None:
        chosen[item[random]] = False
    return chosen


def _pool_weights(items: pd.DataFrame) -> Floats:
    if POOL_WEIGHT not in items:
        return np.ones(len(items))
    given = item_values(items[POOL_WEIGHT])
    weights = pd.to_numeric(given.fillna("1"), errors="coerce").to_numpy(float, na_value=np.nan)
    if (wrong := ~(np.isfinite(weights) & (weights > 0))).any():
        raise AcalError(
            f"Item {items.index[wrong][0]} has {given[wrong].iloc[0]!r} as its {POOL_WEIGHT}, "
            "which says how many items of the pool it stands for. Make it a number above 0."
        )
    return np.array(weights)


def _clusters(items: pd.DataFrame, name: str | None) -> Indices:
    """An item with no value is a cluster of its own."""
    if name is None:
        return np.arange(len(items))
    if (column := spelled(name, items)) is None:
        raise AcalError(
            f"The items have no column {name!r} to cluster by. They have: "
            f"{listing(list(items)) or 'none'}.",
            Use("If it is a column of another table, name that", items=...),
        )
    codes = pd.factorize(item_values(items[column]))[0]
    return pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0].astype(np.int64)
