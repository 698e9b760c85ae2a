"""Whom a judge speaks for, and whom it fails.

Beating an annotator in the alternative annotator test only means being nearer to the majority.
Here a judge speaks for someone if it matches their answers as well as their colleagues do.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

from acal.analysis import distances
from acal.analysis.evaluation import ENOUGH_ANSWERS
from acal.analysis.figure import Z
from acal.analysis.replacement import hard_labels, label_values
from acal.data.annotations import Floats, Indices, Votes

SPEAKS_FOR, FAILS, UNCLEAR, TOO_FEW = "speaks for", "fails", "unclear", "too few answers"


def representation(
    votes: Votes, probabilities: Floats, group: Indices, groups: int
) -> pd.DataFrame:
    """A row for each group. `group` has each annotator's, or -1.

    `match` is how often the judge gives their label, or on a scale how near it comes, from 0 to
    1. `colleagues_match` is the same for another annotator of the item, from any group.
    """
    question, counts = votes.question, votes.item_counts()
    near = 1 - (
        distances.nominal(len(question.labels))
        if question.scale == "nominal"
        else distances.linear(label_values(question))
    )
    votes = votes.select(group[votes.annotator] >= 0)
    own = group[votes.annotator]
    by_judge = near[hard_labels(probabilities, question)[votes.item], votes.label]
    by_others = ((counts @ near)[votes.item, votes.label] - 1) / (counts.sum(axis=1) - 1)[
        votes.item
    ]
    answers = np.bincount(own, minlength=groups)
    match, colleagues = (
        np.bincount(own, values, groups) / np.where(answers > 0, answers, np.nan)
        for values in (by_judge, by_others)
    )
    lead = match - colleagues
    # A group's answers to one item rise and fall together, so they count as one observation.
    cells, cell = np.unique(own * len(counts) + votes.item, return_inverse=True)
    strays = np.bincount(cell, by_judge - by_others - lead[own])
    error = np.sqrt(np.bincount(cells // len(counts), strays**2, groups)) / np.maximum(answers, 1)
    items = np.bincount(cells // len(counts), minlength=groups)
    verdict = np.select(
        [items < ENOUGH_ANSWERS, lead > -1e-9, lead < -Z * error],
        [TOO_FEW, SPEAKS_FOR, FAILS],
        UNCLEAR,
    )
    return pd.DataFrame(
        {"answers": answers, "match": match, "colleagues_match": colleagues, "verdict": verdict}
    )
