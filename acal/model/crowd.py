"""A crowd is rows of logit offsets, one a person. Its distribution is the mean of theirs."""

import numpy as np

from acal.annotations import Floats, Indices

CROWD_SIZE = 128
_CELLS_PER_PASS = 500_000


def softmax(logits: Floats) -> Floats:
    odds = unnormalised(logits)
    odds /= row_sums(odds)
    return odds


def unnormalised(logits: Floats) -> Floats:
    """Exponentials of the logits, at most 1 and never 0."""
    # Reducing over a short last axis is slow, so go by columns.
    highest = np.maximum.reduce(list(logits.T))
    odds: Floats = np.exp(np.maximum(logits - highest[:, None], -60))
    return odds


def row_sums(values: Floats) -> Floats:
    return values @ np.ones((values.shape[1], 1))


def mix(logits: Floats, crowd: Floats) -> Floats:
    """For each row, the mean over the crowd of softmax(logits + offsets)."""
    shares, people = unnormalised(logits), unnormalised(crowd)
    step = max(1, _CELLS_PER_PASS // len(people))
    for begin in range(0, len(shares), step):
        part = shares[begin : begin + step]
        part *= np.reciprocal(part @ people.T) @ people
    return shares / len(people)


def unmix(shares: Floats, crowd: Floats) -> Floats:
    """The logits that `mix` turns into these shares."""
    wanted = np.log(np.maximum(shares, 1e-12))
    logits: Floats = wanted - crowd.mean(axis=0)
    open_rows: Indices = np.arange(len(logits))
    for _ in range(100):
        error = wanted[open_rows] - np.log(mix(logits[open_rows], crowd))
        logits[open_rows] += 1.5 * error
        open_rows = open_rows[row_sums(error**2)[:, 0] > 1e-6]
        if not len(open_rows):
            break
    return logits


def representatives(crowd: Floats, weights: Floats) -> Floats:
    """A small, unweighted crowd with the same mean, drawn evenly along the main difference."""
    if not crowd.any():
        return np.zeros((1, crowd.shape[1]))
    if len(crowd) <= CROWD_SIZE and np.all(weights == weights[0]):
        return crowd
    mean = np.average(crowd, axis=0, weights=weights)
    axis = np.linalg.eigh((crowd - mean).T * weights @ (crowd - mean))[1][:, -1]
    order = np.argsort(crowd @ axis, kind="stable")
    places = (np.arange(CROWD_SIZE) + 0.5) / CROWD_SIZE * weights.sum()
    chosen = crowd[order[np.searchsorted(np.cumsum(weights[order]), places)]]
    recentred: Floats = chosen - chosen.mean(axis=0) + mean
    return recentred


def normal_crowd(covariance: Floats, size: int = CROWD_SIZE) -> Floats:
    """Fixed draws with a mean of exactly zero and exactly this covariance."""
    width = len(covariance)
    pairs = max(size // 2, width)
    white = np.linalg.qr(np.random.default_rng(0).normal(size=(pairs, width)))[0] * np.sqrt(pairs)
    half = white @ np.linalg.cholesky(covariance).T
    return np.concatenate([half, -half])
