"""Which labels meet, and the items on which people differ most."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from acal.analysis.estimates import Estimator, contested_first
from acal.analysis.tables import shortened
from acal.data.annotations import Annotations
from acal.web.report.charts import bins
from acal.web.report.parts import Chapter, Section

CONTESTED_ITEMS = 8


class ContestedItem(NamedTuple):
    item_id: str
    fields: list[tuple[str, str]]
    shares: dict[Hashable, float]
    """The team's, as estimated, of the three likeliest labels."""
    counts: list[int]


def values(chapter: Chapter) -> dict[str, Any]:
    agreement, everything = chapter.agreement, chapter.everything
    overlapping = everything.by_item[everything.by_item["answers"] > 1]
    evenest = min(len(agreement.question.labels), overlapping["answers"].to_numpy().max(initial=2))
    return {
        "agreement": agreement if agreement.pair_count else everything,
        "entropies": bins(overlapping["entropy"], 0, np.log(max(evenest, 2))),
        "contested": _contested(chapter.annotations, chapter.estimator),
        "noun": "items" if chapter.annotations.media_columns else "texts",
    }


def _contested(annotations: Annotations, estimator: Estimator) -> list[ContestedItem]:
    first, votes = contested_first(estimator).head(CONTESTED_ITEMS), estimator.votes
    counts = votes.item_counts()[pd.Index(votes.item_ids).get_indexer(first.index)]
    return [
        ContestedItem(str(item), _fields(annotations, str(item)), shares.nlargest(3).to_dict(), own)
        for (item, shares), own in zip(first.iterrows(), counts.tolist(), strict=True)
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
