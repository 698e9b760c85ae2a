"""What the text models learn of one question: a distribution and a weight for each item."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from acal.annotations import Floats, Mask, Votes
from acal.metrics.distributions import soft_labels
from acal.model.crowd import mix, representatives
from acal.model.effects import Ballots, fit_effects
from acal.model.spec import ModelSpec

_VOTE_OVERLAP = 0.15
"""Votes on one item repeat each other this much, so the tenth adds less than the first."""


@dataclass(frozen=True, eq=False)
class Targets:
    """Arrays by item have a row for each item of the votes; unlabelled ones weigh nothing."""

    shares: Floats
    """What the team would say, unbiased for who voted, so a share can dip below zero."""
    graded: Floats
    """`shares`, or the plain vote shares where a softmax has flattened their differences."""
    weights: Floats
    observed: Floats
    """The votes' own soft labels, which validation JS is measured against."""
    prior: Floats
    leanings: Floats
    covariance: Floats
    """Of the items' logits."""


def make_targets(
    votes: Votes, spec: ModelSpec, team: Mapping[str, float], reserved: Mask
) -> Targets:
    """The `reserved` items get targets, but move neither the prior nor the leanings."""
    aware = spec.annotator_aware and spec.soft_labels == "shares"
    taught = Ballots(votes.select(~reserved[votes.item]))
    effects = fit_effects(taught, with_leanings=aware)
    counts = votes.item_counts().astype(float)
    sizes = counts.sum(axis=1)
    observed = soft_labels(counts, spec.soft_labels)
    graded, weights = soft_labels(counts), np.minimum(sizes, 1)
    if aware and len(taught.items):
        weights = sizes / (1 + _VOTE_OVERLAP * (sizes - 1))
        known = {name: position for position, name in enumerate(votes.annotator_ids)}
        members = with_newcomer(effects.leanings)[[known.get(name, -1) for name in team]]
        crowd = representatives(members, np.fromiter(team.values(), float))
        fitted = [effects.items]
        if reserved[votes.item].any():
            fitted.append(effects.of_other_items(Ballots(votes.select(reserved[votes.item]))))
        for items in fitted:
            # Each vote is moved by how far its author's expected answer is from the team's.
            voters = items.ballots.expected(items.logits, effects.leanings) / items.ballots.sizes
            graded[items.ballots.items] += mix(items.logits, crowd) - voters
    shares = graded if spec.soft_labels == "shares" else observed
    totals = np.maximum((weights * ~reserved) @ shares, 0) + 0.5
    return Targets(
        shares,
        graded,
        weights,
        observed,
        totals / totals.sum(),
        effects.leanings,
        effects.items.covariance,
    )


def with_newcomer(leanings: Floats) -> Floats:
    """The leanings with a last row of zeros, so that position -1 is the average person."""
    return np.vstack([leanings, np.zeros(leanings.shape[1])])
