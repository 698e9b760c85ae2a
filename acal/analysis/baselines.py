"""Equal overlap, in which every item gets the same number of people, drawn at random.

An error is the squared difference between an item's shares and its whole team's, summed over the
labels. JS would flatter any smoothing, since it punishes a counted zero.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import gammaln

from acal.data.annotations import Floats, Indices, Votes

_CONCENTRATIONS = np.geomspace(0.05, 200, 60)


def squared_error(shares: Floats, truth: Floats) -> float:
    return float(((shares - truth) ** 2).sum(axis=1).mean())


def counted_error(disagreement: Floats | float, team: Indices | int, overlap: int) -> float:
    """The error to expect of vote shares, drawn without replacement.

    By item, `disagreement` is one minus the sum of the whole team's squared shares.
    """
    unheard = np.maximum(team - overlap, 0) / np.maximum(team - 1, 1)
    return float(np.mean(disagreement * unheard / overlap))


def smoothed_shares(counts: Indices, team: Indices) -> Floats:
    """Votes count as cast, and one Dirichlet prior for all items predicts the rest of each team."""
    mean = (counts.sum(axis=0) + 0.5) / (counts.sum() + counts.shape[1] / 2)
    patterns, items = np.unique(counts, axis=0, return_counts=True)

    def likelihood(strength: float) -> float:
        labels = (gammaln(patterns + strength * mean) - gammaln(strength * mean)).sum(axis=1)
        return float(
            items @ (labels - gammaln(patterns.sum(axis=1) + strength) + gammaln(strength))
        )

    heard = counts.sum(axis=1, keepdims=True)
    # Lone votes say nothing of how far people agree.
    strength = max(_CONCENTRATIONS, key=likelihood) if heard.max() > 1 else len(mean)
    rest = (counts + strength * mean) / (heard + strength)
    return np.asarray((counts + (team[:, None] - heard) * rest) / team[:, None])


def in_equal_overlap(votes: Votes, answers: int, rng: np.random.Generator) -> Indices:
    """So many of the votes, as rows: one of each item, then a second of each, and so on."""
    rows = rng.permutation(len(votes))
    rows = rows[np.argsort(votes.item[rows], kind="stable")]
    turn = np.arange(len(rows)) - np.searchsorted(votes.item[rows], votes.item[rows])
    return rows[np.argsort(turn + rng.random(len(rows)))[:answers]]


def overlap_needed(error_at: Callable[[int], float], goal: float, guess: float, most: int) -> float:
    """The overlap, from 1 to `most`, at which the error falls to the goal.

    A fraction means that some items get one person more than the rest. An error can be costly to
    find, so the search steps from the guess.
    """
    overlap = int(np.clip(round(guess), 1, most))
    error = error_at(overlap)
    step = 1 if error > goal else -1
    while 1 <= overlap + step <= most:
        following = error_at(overlap + step)
        if (following > goal) != (error > goal):
            return overlap + step * (goal - error) / (following - error)
        overlap, error = overlap + step, following
    return overlap
