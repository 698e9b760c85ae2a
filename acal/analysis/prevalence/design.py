"""What some annotations record of how their items came to be answered."""

from __future__ import annotations

import numpy as np
import pandas as pd

from acal.analysis.prevalence.frame import Frame
from acal.analysis.samples import headline_rows
from acal.analysis.slices import item_slicing, item_values, slicing_columns, spelled
from acal.data.annotations import (
    DRAWN_WEIGHT,
    POOL_WEIGHT,
    STRATIFIED,
    Annotations,
    Floats,
    Indices,
    Judges,
    Mask,
)
from acal.errors import AcalError, Use
from acal.numbers import listing

_BY_CHANCE = ("random/", "random-sample", "pilot", STRATIFIED)
_NEGLIGIBLE = 0.005


def frame_of(
    annotations: Annotations,
    question: str,
    judges: Judges | None,
    cluster: str | None,
    campaign: Indices | None = None,
) -> tuple[Frame, Indices]:
    """The frame, and the position that each of its votes has among the question's rows.

    `campaign` is by item, where the annotations are those of two.
    """
    votes, rows, items = annotations.votes(question), annotations.rows(question), annotations.items
    asked = [name for name in ("round", "created_at") if name in rows]
    times = rows[asked].reset_index(drop=True)
    order = np.asarray(times.sort_values(asked, na_position="first").index, dtype=np.int64)
    weight = _weights(items, POOL_WEIGHT)
    # A question that was put only for some items speaks only of those.
    answered = np.bincount(votes.item, minlength=len(items)) > 0
    if not answered.all():
        weight *= answered | ~items.index.isin(annotations.answers()["item_id"])
    strata, none = stratified_by(annotations), np.zeros(len(items), dtype=np.int64)
    side = (none if campaign is None else campaign)[votes.item[order]]
    picked = [_how_picked(rows, order[side == at], votes.item, len(items)) for at in (0, 1)]
    chosen, set_aside = np.any(picked, axis=0)
    frame = Frame(
        votes.select(order),
        weight,
        _weights(items, DRAWN_WEIGHT),
        pd.factorize(2 * (item_slicing(items[strata]).part if strata else none) + set_aside)[0],
        _clusters(items, cluster),
        chosen,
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
    column = spelled(columns[-1], annotations.items) if columns else None
    return column if column and slicing_columns(annotations.items[[column]], ()) else None


def records_design(rows: pd.DataFrame) -> bool:
    has_strategy = "strategy" in rows and bool(
        item_values(rows["strategy"].drop_duplicates()).notna().any()
    )
    return has_strategy or headline_rows(rows, None) is not None


def _how_picked(rows: pd.DataFrame, order: Indices, item: Indices, items: int) -> tuple[Mask, Mask]:
    """By item: whether it was chosen, and whether it stands only for itself.

    Where nothing is recorded, the answered items are taken for a random part of the pool.
    """
    chosen, in_sample = np.zeros((2, items), dtype=bool)
    rows, item = rows.filter(["strategy", "random"]).take(order), item[order]
    if not records_design(rows):
        return chosen, in_sample
    answered, first = np.unique(item, return_index=True)
    chosen[answered], when = True, np.full(items, np.inf)
    when[answered] = first
    if "strategy" in rows:
        strategies = rows["strategy"].iloc[first].astype("string").fillna("")
        chosen[answered] = ~strategies.str.startswith(_BY_CHANCE).to_numpy(bool)
    if (random := headline_rows(rows, None)) is not None:
        in_sample[item[random]] = True
    chosen &= ~in_sample
    # The random sample is of the whole pool, but later draws are of what had no answer by then.
    drawn = np.isfinite(when) & ~chosen & ~in_sample
    before = when < (np.median(when[drawn]) if drawn.sum() > in_sample.sum() else 0)
    return chosen, before & ~drawn & ((chosen & before).sum() > _NEGLIGIBLE * items)


def _weights(items: pd.DataFrame, column: str) -> Floats:
    if column not in items:
        return np.ones(len(items))
    given = item_values(items[column])
    weights = pd.to_numeric(given.fillna("1"), errors="coerce").to_numpy(float, na_value=np.nan)
    if (wrong := ~(np.isfinite(weights) & (weights > 0))).any():
        raise AcalError(
            f"Item {items.index[wrong][0]} has {given[wrong].iloc[0]!r} as its {column}, "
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
