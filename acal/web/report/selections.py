"""Which part of a large result a figure shows, so that it stays legible at any size."""

from __future__ import annotations

from typing import Any

import pandas as pd

from acal.analysis.agreement import Agreement
from acal.analysis.tables import records
from acal.analysis.win_rates import GroupWinRates, WinRates

MOST_GRID_PEOPLE = 12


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
