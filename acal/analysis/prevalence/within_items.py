"""How much each answer counts within its item, where the team falls into two camps.

Routing asks a camp twice on just the items where that camp is unsure. An item's plain mean then
leans to what unsure people say, and no effect of a person shows that. So each item's answers are
post-stratified by camp, as far as the camps are seen to differ.

The camps are rough, and are found from other items than those they weight. Found from the same
answers, they would split any team by its labels, and pull every item towards an even split.
"""

import numpy as np
import pandas as pd

from acal.analysis.prevalence.frame import shares_within, sums
from acal.caching import cached_for_latest
from acal.data.annotations import Floats, Indices, Votes

_FOLDS = 4
_STEPS = 20
_CAUTION = 10
"""A bias costs more than noise, so the camps' difference counts as if it were this much more."""


@cached_for_latest
def shares_of_item(votes: Votes) -> Floats:
    """By vote. They sum to 1 in each item."""
    even = shares_within(votes.item, np.ones(len(votes)))
    if len(np.unique(votes.annotator[even < 1])) < _FOLDS:
        return even
    has_voted = np.bincount(votes.annotator) > 0
    camp, camp_share = np.zeros(len(votes), dtype=np.int64), np.ones(len(votes))
    # By id, so that the order of a file's rows changes nothing.
    folds = pd.util.hash_array(np.array(votes.item_ids, dtype=object)) % _FOLDS
    for fold in range(_FOLDS):
        own = (folds == fold)[votes.item]
        by_person = _camps(votes.select(~own & (even < 1)), len(has_voted))
        camp[own] = by_person[votes.annotator[own]]
        camp_share[own] = np.bincount(by_person[has_voted], minlength=2)[camp[own]]
    cell = 2 * votes.item + camp
    stratified = shares_within(votes.item, camp_share / np.bincount(cell)[cell])
    difference = _CAUTION * _difference(votes, cell)
    return even + (stratified - even) * difference / (1 + difference)


def _camps(votes: Votes, people: int) -> Indices:
    """By annotator, 0 or 1: their sign on the axis along which people's answers covary most."""
    cells, cell = np.unique(_label_cells(votes.item, votes), return_inverse=True)
    item = cells // len(votes.question.labels)
    mean = shares_within(item, np.bincount(cell).astype(float))
    # Each person's own variance, without which the busiest would make the axis.
    own = sums(votes.annotator, 1 - 2 * mean[cell] + sums(item, mean**2)[votes.item], people)
    axis = np.random.default_rng(0).normal(size=people)
    for _ in range(_STEPS):
        by_cell = sums(cell, axis[votes.annotator])
        by_cell -= mean * sums(item, by_cell)[item]
        by_vote = by_cell[cell] - sums(item, mean * by_cell)[votes.item]
        axis = sums(votes.annotator, by_vote, people) / (own + 1)
        axis /= np.abs(axis).max() or 1
    return (axis > 0).astype(np.int64)


def _difference(votes: Votes, cell: Indices) -> float:
    """The variance between an item's camps over that within them, less two standard errors."""

    def pairs(group: Indices) -> Floats:
        """By item: the pairs of answers that share a group."""
        others = np.bincount(group := np.unique(group, return_inverse=True)[1])[group] - 1
        return sums(votes.item, others)

    alike, agreeing = pairs(cell), pairs(_label_cells(cell, votes))
    across = pairs(votes.item) - alike, pairs(_label_cells(votes.item, votes)) - agreeing
    if not (alike.any() and across[0].any()):
        return 0
    (within, within_errors), (between, errors) = (
        _disagreement(*counts) for counts in ((alike, agreeing), across)
    )
    gap = between - within - 2 * np.linalg.norm(errors - within_errors)
    return float(max(gap, 0) / max(within, 1e-6))


def _disagreement(pairs: Floats, agreeing: Floats) -> tuple[float, Floats]:
    """The share of these pairs that differ, and how far each item moves it."""
    share = agreeing.sum() / pairs.sum()
    return float(1 - share), (share * pairs - agreeing) / pairs.sum()


def _label_cells(group: Indices, votes: Votes) -> Indices:
    return group * len(votes.question.labels) + votes.label
