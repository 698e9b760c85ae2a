"""Turns held-out scores into calibrated logits, and asks whether they beat the prior at all."""

import numpy as np
from scipy.special import log_softmax

from acal.data.annotations import Floats

_NEEDED_Z = 2.0
FEWEST_ITEMS = 8
_MOST_ITEMS = 20_000


def evidence_weight(
    logits: Floats, shares: Floats, weights: Floats, *, cross_fitted: bool = False
) -> float:
    """From 0 to 1: how sure it is that held-out logits rise and fall with the items' shares.

    Zero unless a one-sided score test passes at about 2%; then James-Stein shrinkage.
    """
    if len(weights) < FEWEST_ITEMS:
        return 0.0
    moved = logits - np.average(logits, axis=0, weights=weights)
    surprise = shares - np.average(shares, axis=0, weights=weights)
    agreement = weights * np.einsum("nk,nk->n", moved, surprise)
    # When each item helps to predict the others, every pair of them is counted twice.
    variance = (2 if cross_fitted else 1) * float(agreement @ agreement)
    score = agreement.sum() / np.sqrt(variance) if variance > 1e-12 else 0.0
    return float(1 - 1 / score**2) if score > _NEEDED_Z else 0.0


def fit_link(
    scores: Floats, shares: Floats, weights: Floats, default: Floats, slack: Floats
) -> Floats:
    """The matrix that turns scores into logits: a regression held within `slack` of `default`."""
    from scipy.optimize import minimize

    every = 1 + len(scores) // _MOST_ITEMS
    scores, shares, weights = scores[::every], shares[::every], weights[::every]
    # Each parameter is measured in its own standard errors, which makes the search quick.
    unit = (0.2 * (weights @ scores**2)[:, None] + slack**-2) ** -0.5

    def loss(flat: Floats) -> tuple[float, Floats]:
        change = flat.reshape(default.shape) * unit
        value, slope = _cross_entropy(scores @ (default + change), shares, weights)
        value += float(np.sum((change / slack) ** 2)) / 2
        return value, ((scores.T @ slope + change / slack**2) * unit).ravel()

    found = minimize(loss, np.zeros(default.size), jac=True, method="L-BFGS-B", tol=1e-6)
    link: Floats = default + found.x.reshape(default.shape) * unit
    return link


def fit_mixture(
    anchor: Floats, parts: Floats, shares: Floats, weights: Floats, default: Floats, slack: float
) -> Floats:
    """Non-negative factors for `parts` (part, item, label), whose sum is added to `anchor`."""
    from scipy.optimize import minimize

    def loss(factors: Floats) -> tuple[float, Floats]:
        value, slope = _cross_entropy(anchor + np.tensordot(factors, parts, 1), shares, weights)
        change = (factors - default) / slack
        return value + float(change @ change) / 2, np.tensordot(parts, slope, 2) + change / slack

    bounds = [(0, None)] * len(default)
    factors: Floats = minimize(loss, default, jac=True, method="L-BFGS-B", bounds=bounds).x
    return factors


def _cross_entropy(logits: Floats, shares: Floats, weights: Floats) -> tuple[float, Floats]:
    logs = log_softmax(logits, axis=1)
    return -float((weights @ (shares * logs)).sum()), weights[:, None] * (np.exp(logs) - shares)
