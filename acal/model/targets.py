"""What the content models learn of one question: a distribution and a weight for each item.

Where the team parts, what each side says is put to them as one more question.
"""

from dataclasses import dataclass, replace

import numpy as np

from acal.data.annotations import Floats, Mask, Votes
from acal.data.distributions import soft_labels
from acal.data.questions import Question
from acal.model.perspective import Perspectives, Posterior, sides
from acal.model.spec import ModelSpec

_VOTE_OVERLAP = 0.15
"""Votes on one item repeat each other this much, so the tenth adds less than the first."""
_LEAST_VARIANCE = 0.05
_SCALING_STEPS = 10
_LEAST_SHARE = 0.005
"""Or a label that a history lacks would be made up from rounding errors."""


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
    covariance: Floats
    """Of the items' logits."""


def with_sides(question: Question, count: int) -> list[Question]:
    """The question, and then one for each side. No config gives a name with a line break."""
    names = (f"{question.name}\nside {number + 1}" for number in range(count))
    return [question, *(replace(question, name=name) for name in names)]


def make_targets(
    votes: Votes, spec: ModelSpec, model: Perspectives, reserved: Mask
) -> dict[Question, Targets]:
    """For the team and then its sides. `model` knows nothing of the `reserved` items, which get
    targets, but move no prior."""
    bias = Posterior(model, votes).voters_bias() if spec.minds_annotators else 0.0
    targets = [_targets(votes, bias, spec, model, reserved)]
    for side in sides(model):
        own = votes.select(np.isin(votes.annotator_ids, side)[votes.annotator])
        targets.append(_targets(own, 0.0, spec, model, reserved))
    return dict(zip(with_sides(votes.question, len(targets) - 1), targets, strict=True))


def _targets(
    votes: Votes, bias: Floats | float, spec: ModelSpec, model: Perspectives, reserved: Mask
) -> Targets:
    """`bias` is how far the expected answer of each item's voters is from the team's."""
    counts = votes.item_counts().astype(float)
    sizes = counts.sum(axis=1)
    observed = soft_labels(counts, spec.soft_labels)
    graded, weights = soft_labels(counts) - bias, np.minimum(sizes, 1)
    if spec.minds_annotators:
        weights = sizes / (1 + _VOTE_OVERLAP * (sizes - 1))
    shares = graded if spec.soft_labels == "shares" else observed
    totals = np.maximum((weights * ~reserved) @ shares, 0) + 0.5
    if not counts.any():
        totals = model.team_table.mean(axis=1).astype(float) if model.answers.any() else totals
    loadings = model.team[:, 1:]
    covariance = loadings @ loadings.T + _LEAST_VARIANCE * np.eye(len(loadings))
    return Targets(shares, graded, weights, observed, totals / totals.sum(), covariance)


def with_earlier(own: Targets, earlier: Targets) -> Targets:
    """With a history's items after its own. Those may have been milder or harsher on the whole,
    so their labels are scaled to be as common as its own, and they teach only how items differ."""
    factors = np.ones(len(own.prior))

    def scaled(shares: Floats) -> Floats:
        shares = np.maximum(shares, _LEAST_SHARE) * factors
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    for _ in range(_SCALING_STEPS):
        totals = earlier.weights @ scaled(earlier.shares) + 0.5
        factors *= own.prior / (totals / totals.sum())
    return replace(
        own,
        shares=np.vstack([own.shares, scaled(earlier.shares)]),
        graded=np.vstack([own.graded, scaled(earlier.graded)]),
        weights=np.append(own.weights, earlier.weights),
        observed=np.vstack([own.observed, earlier.observed]),
    )
