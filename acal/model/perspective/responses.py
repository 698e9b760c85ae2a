"""From annotators' habits to the chance of each answer at each point, and back.

Tables are float32, by annotator, label and point.
"""

import numpy as np

from acal.data.annotations import Floats, Vectors
from acal.model.perspective.space import Space

_SETTLING_STEPS = 6
_LARGEST_CORRECTION = 6


def chances(logits: Vectors) -> Vectors:
    """The softmax over the second axis. No chance is quite zero."""
    odds: Vectors = logits - logits.max(axis=1, keepdims=True)
    np.exp(np.maximum(odds, -25, out=odds), out=odds)
    odds /= odds.sum(axis=1, keepdims=True)
    return odds


def mean_logits(space: Space, team: Floats, habits: Floats) -> Vectors:
    responses = (team + np.tensordot(habits, space.habits, 1)).astype(np.float32)
    flat = responses.reshape(-1, team.shape[1]) @ space.design
    return flat.reshape(len(habits), len(team), len(space.points))


def expected_habits(space: Space, table: Vectors) -> Vectors:
    """By annotator, habit and point: the habit's logit, averaged over their chances."""
    expected: Vectors = np.einsum("akq,hkq->ahq", table, space.habit_logits)
    return expected


def hedge(space: Space, doubt: Floats, expected: Vectors) -> Vectors:
    """What to add to the mean logits so that their softmax is close to the mean of the softmax.

    This is the tilted bound of Knowles and Minka (2011). `doubt` is the habits' covariance.
    """
    covariance = doubt.astype(np.float32)
    shape = len(doubt), *space.habit_logits.shape[1:]
    tilt: Vectors = (covariance.reshape(len(doubt), -1) @ space.habit_products / 2).reshape(shape)
    tilt -= np.einsum("ahq,hkq->akq", covariance @ expected, space.habit_logits)
    return np.clip(tilt, -_LARGEST_CORRECTION, _LARGEST_CORRECTION, out=tilt)


def answer_table(space: Space, team: Floats, habits: Floats, doubt: Floats) -> Vectors:
    """The chances of annotators whose habits are known only so well."""
    logits = mean_logits(space, team, habits)
    tilt = np.zeros_like(logits)
    for _ in range(_SETTLING_STEPS if doubt.any() else 0):
        expected = expected_habits(space, chances(logits + tilt))
        tilt += (hedge(space, doubt, expected) - tilt) / 2
    return chances(logits + tilt)


def score_and_information(
    space: Space, counts: Vectors, table: Vectors, expected: Vectors
) -> tuple[Floats, Floats]:
    """By annotator: the gradient of their answers' log-likelihood in their habits, and minus its
    Hessian. `counts` spreads each answer over the points where its item may lie."""
    size, width = len(counts), len(space.habits)
    seen = counts.sum(axis=1, keepdims=True)
    foreseen = (table * seen).reshape(size, -1)
    flat = space.habit_logits.reshape(width, foreseen.shape[1])
    score = (counts.reshape(size, -1) - foreseen) @ flat.T
    information = (foreseen @ space.habit_products.T).reshape(size, width, width)
    information -= (expected * seen) @ expected.transpose(0, 2, 1)
    return score.astype(float), information.astype(float)
