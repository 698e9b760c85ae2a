"""Turns held-out scores into calibrated logits, and asks whether they beat the prior at all."""

from collections.abc import Sequence

import numpy as np
from scipy.special import log_softmax

from acal.data.annotations import Floats, Mask
from acal.model.targets import Targets

FEWEST_ITEMS = 8
_MOST_ITEMS = 20_000
_MIXTURE_SLACK = 0.25


def evidence_weight(
    logits: Floats, target: Targets, rows: Mask, *, cross_fitted: bool = False
) -> float:
    """From 0 to 1: how sure it is that held-out logits rise and fall with the shares of `rows`.

    Zero unless a one-sided score test passes; then James-Stein shrinkage. The level is 5%, or 2%
    for logits that are not `cross_fitted`, since these very items picked the network's state.
    """
    rows = rows & (target.weights > 0)
    logits, shares, weights = logits[rows], target.shares[rows], target.weights[rows]
    if len(weights) < FEWEST_ITEMS:
        return 0.0
    moved = logits - np.average(logits, axis=0, weights=weights)
    surprise = shares - np.average(shares, axis=0, weights=weights)
    agreement = weights * np.einsum("nk,nk->n", moved, surprise)
    # When each item helps to predict the others, every pair of them is counted twice.
    variance = (2 if cross_fitted else 1) * float(agreement @ agreement)
    score = agreement.sum() / np.sqrt(variance) if variance > 1e-12 else 0.0
    return float(1 - 1 / score**2) if score > (1.65 if cross_fitted else 2.0) else 0.0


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


def fit_mixture(parts: Floats, target: Targets, usual: Sequence[float]) -> list[float]:
    """Non-negative factors, held near the `usual` ones, for `parts` (part, item, label), whose
    sum is added to the prior's logits."""
    from scipy.optimize import minimize

    rows, anchor = target.weights > 0, np.log(target.prior)
    parts, shares, weights = parts[:, rows], target.shares[rows], target.weights[rows]

    def loss(factors: Floats) -> tuple[float, Floats]:
        value, slope = _cross_entropy(anchor + np.tensordot(factors, parts, 1), shares, weights)
        change = (factors - np.array(usual)) / _MIXTURE_SLACK
        pull = change / _MIXTURE_SLACK
        return value + float(change @ change) / 2, np.tensordot(parts, slope, 2) + pull

    bounds = [(0, None)] * len(usual)
    found = minimize(loss, np.array(usual), jac=True, method="L-BFGS-B", bounds=bounds)
    return [float(factor) for factor in found.x]


def _cross_entropy(logits: Floats, shares: Floats, weights: Floats) -> tuple[float, Floats]:
    logs = log_softmax(logits, axis=1)
    return -float((weights @ (shares * logs)).sum()), weights[:, None] * (np.exp(logs) - shares)
