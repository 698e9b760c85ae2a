"""Where the disagreement lies: by label, by item and by annotator."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """A table's rows as JSON holds them, with None for what is undefined."""
    columns = [
        [None if value != value else value for value in table[name].tolist()] for name in table
    ]
    names = [str(name) for name in table]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


LONGEST_TEXT = 420


def shortened(text: str) -> str:
    """Both ends of a long text: in a dialogue, what is judged comes last."""
    half = LONGEST_TEXT // 2
    return text if len(text) <= LONGEST_TEXT else f"{text[:half]} [\u2026] {text[-half:]}"


MOST_HEAT_MAP_LABELS = 12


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
