"""What is measured of a round."""

from typing import Any

import numpy as np

from acal.annotations import Indices, Votes
from acal.metrics.distributions import SoftLabelScale, entropy, js_divergence, soft_labels
from acal.metrics.evaluation import evaluate_votes
from acal.model.training import Model
from acal.simulation.experiment import Part

ENTROPY_BANDS = (1 / 3, 2 / 3)
"""The edges between low, medium and high, as shares of the highest possible entropy."""

# With fewer of the team's answers than this, the data cannot say what the whole team thinks.
_NEARLY_COMPLETE = 0.9


def scores(model: Model, part: Part, scale: SoftLabelScale, *, personal: bool) -> dict[str, Any]:
    """The keys of `acal evaluate`."""
    votes, name = part.votes, part.votes.question.name
    head, logits = model.heads[name], model.logits(part.texts)[name]
    own = None
    if personal and model.spec.annotator_aware and scale == "shares":
        people = [votes.annotator_ids[person] for person in votes.annotator]
        own = head.personal(logits[votes.item], people)
    return evaluate_votes(votes, head.team(logits), personal=own, scale=scale).to_dict()


def prior_scores(training: Part, part: Part, scale: SoftLabelScale) -> dict[str, Any]:
    """The scores of always predicting the training items' mean soft label."""
    prior = soft_labels(training.votes.item_counts(), scale).mean(axis=0)
    return evaluate_votes(part.votes, prior, scale=scale).to_dict()


def largest_share(annotators: Indices) -> float:
    return float(np.bincount(annotators).max() / len(annotators))


def entropy_alignment(collected: Votes, everything: Votes) -> dict[str, float]:
    """The shares of labelled items in a higher and a lower entropy band than their full labels."""
    counts = collected.item_counts()
    labelled = counts.any(axis=1)
    edges = np.log(counts.shape[1]) * np.array(ENTROPY_BANDS)
    band, true_band = (
        np.digitize(entropy(soft_labels(table[labelled])), edges)
        for table in (counts, everything.item_counts())
    )
    return {
        "entropy_too_high": float((band > true_band).mean()),
        "entropy_too_low": float((band < true_band).mean()),
    }


def team_estimate(model: Model, collected: Votes, training: Part) -> dict[str, float | None]:
    """JS to the whole team's votes: of the model's estimate, and of the raw votes where any."""
    truth = training.votes.item_counts()
    if truth.sum() < _NEARLY_COMPLETE * len(truth) * len(collected.annotator_ids):
        return {"estimate_js": None, "votes_js": None}
    counts, shares = collected.item_counts(), soft_labels(truth)
    estimate = model.estimate(training.texts, collected).mean
    return {
        "estimate_js": float(js_divergence(shares, estimate).mean()),
        "votes_js": float(js_divergence(shares, soft_labels(counts))[counts.any(axis=1)].mean()),
    }
