"""What is measured of a round."""

from typing import Any

import numpy as np

from acal.analysis.evaluation import evaluate_votes
from acal.data.annotations import Indices, Votes
from acal.data.distributions import entropy, js_divergence, soft_labels
from acal.data.questions import SoftLabels
from acal.model.training import Model
from acal.routing.simulation.crowd import raters
from acal.routing.simulation.experiment import Subset

ENTROPY_BANDS = (1 / 3, 2 / 3)
"""The edges between low, medium and high, as shares of the highest possible entropy."""

# With fewer of the team's answers than this, the data cannot say what the whole team thinks.
_NEARLY_COMPLETE = 0.9


def scores(model: Model, part: Subset, scale: SoftLabels, *, personal: bool) -> dict[str, Any]:
    """The keys of `acal evaluate`."""
    votes, name = part.votes, part.votes.question.name
    head, logits = model.heads[name], model.logits(part.texts)[name]
    own = None
    if personal and model.spec.annotator_aware and scale == "shares":
        people = [votes.annotator_ids[person] for person in votes.annotator]
        own = head.personal(logits[votes.item], people)
    team = head.team_with_judges(logits, part.judges)
    return evaluate_votes(votes, team, personal=own, scale=scale).to_dict()


def prior_scores(training: Subset, part: Subset, scale: SoftLabels) -> dict[str, Any]:
    """The scores of always predicting the training items' mean soft label."""
    prior = soft_labels(training.votes.item_counts(), scale).mean(axis=0)
    return evaluate_votes(part.votes, prior, scale=scale).to_dict()


def is_nearly_complete(votes: Votes) -> bool:
    return len(votes) >= _NEARLY_COMPLETE * len(votes.item_ids) * len(votes.annotator_ids)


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


def team_estimate(model: Model, collected: Votes, training: Subset) -> dict[str, float | None]:
    """How near the estimate and the raw votes are to all the votes that the data has.

    Where the team did not rate nearly everything, each item's team is those who did rate it.
    """
    truth, counts, name = (
        training.votes.item_counts(),
        collected.item_counts(),
        collected.question.name,
    )
    logits, eligible = (
        model.logits(training.texts)[name],
        None if is_nearly_complete(training.votes) else raters(training.votes),
    )
    estimate = model.heads[name].posterior(logits, collected, training.judges, eligible).estimate()
    shares, sizes = soft_labels(truth), truth.sum(axis=1, keepdims=True)
    unheard = (truth - counts).any(axis=1)
    covered = estimate.covers(shares)
    foreseen = np.maximum(estimate.mean * sizes - counts, 1e-12)[unheard]
    of_the_rest = js_divergence(soft_labels((truth - counts)[unheard]), soft_labels(foreseen))
    return {
        "estimate_js": float(js_divergence(shares, estimate.mean).mean()),
        "votes_js": float(js_divergence(shares, soft_labels(counts))[counts.any(axis=1)].mean()),
        "unheard_js": float(of_the_rest.mean()) if unheard.any() else None,
        "estimate_coverage": float(covered[unheard].mean()) if unheard.any() else None,
    }
