"""Which part of a large result a figure shows, so that it stays legible at any size."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from acal.analysis.agreement import Agreement
from acal.analysis.groups import GroupAgreement
from acal.analysis.tables import records
from acal.analysis.win_rates import GroupWinRates, WinRates

MOST_HEAT_MAP_LABELS = 12
MOST_GRID_PEOPLE = 12


class HeatRow(NamedTuple):
    label: str
    cells: list[tuple[int, float | None]]
    """A count, and its share of the row."""


def heat_rows(matrix: ArrayLike, labels: Sequence[str]) -> list[HeatRow]:
    """The rows of the most used labels, in the scale's order."""
    counts = np.asarray(matrix)
    totals = counts.sum(axis=1)
    kept = np.sort(np.argsort(-totals - counts.sum(axis=0), kind="stable")[:MOST_HEAT_MAP_LABELS])
    return [
        HeatRow(
            labels[row],
            [(int(n), n / totals[row] if totals[row] else None) for n in counts[row, kept]],
        )
        for row in kept
    ]


def pair_grid(agreement: Agreement) -> tuple[list[str], dict[tuple[str, str], dict[str, Any]]]:
    """The busiest people, by name, and the row of each pair of them, under both orders."""
    people = sorted(agreement.by_annotator["annotator_id"].head(MOST_GRID_PEOPLE), key=_natural)
    pairs = agreement.pairs
    rows = records(pairs[pairs["first"].isin(people) & pairs["second"].isin(people)])
    cells = {(row["first"], row["second"]): row for row in rows}
    return people, cells | {(second, first): row for (first, second), row in cells.items()}


def solid_pairs(agreement: Agreement) -> pd.DataFrame:
    """The pairs who share enough items for their kappa to mean something, the lowest first."""
    pairs = agreement.pairs
    solid = pairs[~pairs["few_shared"] & pairs["cohen_kappa"].notna()]
    return solid.sort_values("cohen_kappa", kind="stable")


class GroupGrid(NamedTuple):
    attribute: str
    sizes: dict[str, int]
    cells: dict[tuple[str, str], GroupAgreement]


def group_grids(groups: Sequence[GroupAgreement], smallest: int = 1) -> list[GroupGrid]:
    """A grid for each attribute that has two or more groups of at least `smallest` people."""
    grids: dict[str, GroupGrid] = {}
    for group in groups:
        if min(group.annotators) >= smallest:
            grid = grids.setdefault(group.attribute, GroupGrid(group.attribute, {}, {}))
            grid.sizes[group.second] = group.annotators[1]
            grid.cells[group.first, group.second] = grid.cells[group.second, group.first] = group
    return [grid for grid in grids.values() if len(grid.sizes) > 1]


def win_rate_grids(rates: WinRates, smallest: int = 1) -> dict[str, list[GroupWinRates]]:
    """By attribute, where it has two or more groups of at least `smallest` people."""
    grids: dict[str, list[GroupWinRates]] = {}
    for group in rates.groups:
        if group.annotators >= smallest:
            grids.setdefault(group.attribute, []).append(group)
    return {attribute: groups for attribute, groups in grids.items() if len(groups) > 1}


def _natural(name: str) -> tuple[str, int, str]:
    stem = name.rstrip("0123456789")
    return stem.casefold(), len(name), name
