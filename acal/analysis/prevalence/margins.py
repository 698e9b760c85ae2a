"""How far a campaign's shares may still be off, which is what its goal is held to."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from acal.analysis.prevalence.design import frame_of
from acal.analysis.prevalence.survey import Survey
from acal.analysis.slices import Slicing
from acal.data.annotations import Annotations, Floats, Indices, Judges, Mask


@dataclass(frozen=True, eq=False)
class Margins:
    parts: tuple[str, ...]
    margin: Floats
    """By part: half the width of the widest interval that is shown for a share."""
    part: Indices
    chosen: Mask
    """These two are by item. One that was chosen says little of the others."""


def measure_margins(
    annotations: Annotations,
    question: str,
    judges: Judges | None,
    by: Slicing | None,
    item_ids: tuple[str, ...],
) -> Margins:
    """Over `item_ids`. One that is not in the annotations has no part."""
    frame, _ = frame_of(annotations, question, judges, None)
    parts = by.parts if by else ("",)
    survey = Survey(frame.cut(by.part, len(parts)) if by else frame)
    voters, margin = frame.votes.annotator_counts().any(axis=1), np.full(len(parts), 0.5)
    for part in np.unique(survey.frame.part[frame.votes.item]):
        low, high = survey.shares(part, voters / voters.sum())[0].share_interval()
        margin[part] = (high - low).max() / 2
    at = annotations.items.index.get_indexer(pd.Index(item_ids))
    return Margins(
        parts, margin, np.append(survey.frame.part, -1)[at], np.append(frame.chosen, False)[at]
    )
