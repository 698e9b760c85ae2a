"""Distributions over labels, one to a row. Logarithms are natural."""

import numpy as np
from numpy.typing import ArrayLike

from acal.data.annotations import Floats
from acal.data.questions import SoftLabels

SMALLEST_PROBABILITY = 1e-12
"""Cross-entropy reads anything less as this, so that one confident miss is not infinite."""


def soft_labels(counts: ArrayLike, scale: SoftLabels = "shares") -> Floats:
    """Vote counts as shares, or as the softmax that the ACAL paper's code scores against.

    A row with no votes is uniform.
    """
    weights = np.asarray(counts, dtype=np.float64)
    if scale == "softmax":
        weights = np.exp(weights - weights.max(axis=-1, keepdims=True))
    elif scale != "shares":
        raise ValueError(f"The scale of soft labels is 'shares' or 'softmax', not {scale!r}.")
    totals = weights.sum(axis=-1, keepdims=True)
    uniform = np.full_like(weights, 1 / max(weights.shape[-1], 1))
    shares: Floats = np.divide(weights, totals, out=uniform, where=totals > 0)
    return shares


def entropy(probabilities: ArrayLike) -> Floats:
    """Shannon entropy: 0 for certainty, log(labels) for an even split."""
    p = np.asarray(probabilities, dtype=np.float64)
    nats: Floats = 0.0 - (p * np.log(np.where(p > 0, p, 1.0))).sum(axis=-1)
    return nats


def js_divergence(first: ArrayLike, second: ArrayLike) -> Floats:
    """Jensen-Shannon divergence (not its square root): 0 for equal rows, at most log 2."""
    p, q = np.asarray(first, dtype=np.float64), np.asarray(second, dtype=np.float64)
    nats: Floats = np.maximum(entropy((p + q) / 2) - (entropy(p) + entropy(q)) / 2, 0.0)
    return nats


def cross_entropy(target: ArrayLike, predicted: ArrayLike) -> Floats:
    """The mean surprise of `predicted` at labels drawn from `target`."""
    logs = np.log(np.maximum(np.asarray(predicted, dtype=np.float64), SMALLEST_PROBABILITY))
    nats: Floats = 0.0 - (np.asarray(target, dtype=np.float64) * logs).sum(axis=-1)
    return nats


def margin(probabilities: Floats) -> Floats:
    """The lead of the likeliest label over the second. Lower is less sure."""
    ranked = np.sort(probabilities, axis=-1)
    return np.asarray(ranked[..., -1] - (ranked[..., -2] if ranked.shape[-1] > 1 else 0))


def least_confident(probabilities: Floats) -> Floats:
    """The chance that the likeliest label is not the answer. Higher is less sure."""
    return np.asarray(1 - probabilities.max(axis=-1))
