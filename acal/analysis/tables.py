"""Where the disagreement lies: by label, by item and by annotator."""

from __future__ import annotations

from typing import Any

import pandas as pd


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
