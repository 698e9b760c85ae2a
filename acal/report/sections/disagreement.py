"""Which labels meet, and the items on which people differ most."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from acal.data.annotations import Annotations
from acal.metrics.agreement import Agreement
from acal.metrics.breakdown import records
from acal.report.charts import bins
from acal.report.parts import Chapter, Section
from acal.report.selections import contested_first, shortened

CONTESTED_ITEMS = 8


class ContestedItem(NamedTuple):
    item_id: str
    fields: list[tuple[str, str]]
    entropy: float
    counts: list[int]


def values(chapter: Chapter) -> dict[str, Any]:
    agreement, everything = chapter.agreement, chapter.everything
    overlapping = everything.by_item[everything.by_item["answers"] > 1]
    evenest = min(len(agreement.question.labels), overlapping["answers"].to_numpy().max(initial=2))
    return {
        "agreement": agreement if agreement.pair_count else everything,
        "entropies": bins(overlapping["entropy"], 0, np.log(max(evenest, 2))),
        "contested": _contested(
            chapter.annotations, everything, overlapping[overlapping["entropy"] > 0]
        ),
        "noun": "items" if chapter.annotations.media_columns else "texts",
    }


def _contested(
    annotations: Annotations, agreement: Agreement, split: pd.DataFrame
) -> list[ContestedItem]:
    if len(split):
        split = split.iloc[contested_first(np.array(split["counts"].tolist()), agreement.question)]
    return [
        ContestedItem(
            row["item_id"], _fields(annotations, row["item_id"]), row["entropy"], row["counts"]
        )
        for row in records(split.head(CONTESTED_ITEMS))
    ]


def _fields(annotations: Annotations, item: str) -> list[tuple[str, str]]:
    """Its texts, and its links without their queries, which may hold a key."""
    fields = []
    for name in (*annotations.text_columns, *annotations.media_columns):
        text = annotations.items.at[item, name] if name in annotations.items else None
        if isinstance(text, str) and text:
            is_link = name in annotations.media_columns
            fields.append((name, shortened(text.partition("?")[0] if is_link else text)))
    return fields


SECTION = Section(Chapter, 30, values)
