"""The space of opinion: the points that an item can lie on, and the ways annotators can differ.

A *response* is a matrix by label and (1 + dimension): offsets, then loadings. At position z it
gives label k with probability softmax(offset[k] + loading[k] . z).
"""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np
from scipy.linalg import helmert
from scipy.special import ndtri

from acal.data.annotations import Floats, Vectors
from acal.data.questions import Question

_MOST_DIMENSIONS = 32
_MOST_OFFSETS = 8
MOST_CONTRASTS = 3
_MOST_FREE_DIMENSIONS = 3
_ITEM_SPREAD = 1.0
_OFFSET_SPREAD = 0.7
_LOADING_SPREAD = 0.2
_POINTS = 256


@dataclass(frozen=True, eq=False)
class Space:
    points: Floats
    """By point and dimension: an even cover of the normal distribution of items."""
    habits: Floats
    """Orthonormal responses. An annotator's is the team's plus a weighted sum of these."""

    @cached_property
    def design(self) -> Vectors:
        """By (1 + dimension) and point."""
        return np.vstack([np.ones(len(self.points)), self.points.T]).astype(np.float32)

    @cached_property
    def habit_logits(self) -> Vectors:
        """By habit, label and point."""
        return self.habits.astype(np.float32) @ self.design

    @cached_property
    def habit_products(self) -> Vectors:
        """By pair of habits, and by label and point."""
        flat = self.habit_logits.reshape(len(self.habits), self.habits.shape[1] * len(self.points))
        return (flat[:, None] * flat).reshape(len(flat) ** 2, flat.shape[1])


@dataclass(frozen=True, eq=False)
class Defaults:
    """What is assumed of a question before its answers are seen."""

    habits: Floats
    team: Floats
    """The team's response."""
    spread: Floats
    """By habit: its standard deviation among annotators."""
    contrasts: Floats
    """By contrast and label: the main ways in which label shares differ."""

    @classmethod
    def of(cls, question: Question, counts: Floats) -> Self:
        """`counts` is the number of answers by label."""
        contrasts, sizes = _contrasts(question, counts)
        ordered = question.scale != "nominal"
        shared, views = dimensions(question)
        team = np.zeros((len(counts), 1 + shared + views))
        team[:, 0] = np.log(counts + 0.5) - np.log(counts + 0.5).mean()
        team[:, 1 : 1 + shared] = _ITEM_SPREAD * (contrasts.T * sizes)[:, :shared]
        if not ordered and len(sizes) > shared:
            rest = np.random.default_rng(0).normal(size=(len(sizes) - shared, shared))
            team[:, 1 : 1 + shared] += _ITEM_SPREAD * contrasts[shared:].T @ rest / shared**0.5

        axes = np.eye(1 + shared + views)
        free = [*range(1, 1 + min(shared, _MOST_FREE_DIMENSIONS)), *range(1 + shared, len(axes))]
        terms = [(c, 0, _OFFSET_SPREAD) for c in range(min(len(sizes), _MOST_OFFSETS))]
        terms += [
            (c, d, _LOADING_SPREAD) for c in range(min(len(sizes), MOST_CONTRASTS)) for d in free
        ]
        habits = np.array([np.outer(contrasts[c], axes[d]) for c, d, _ in terms])
        habits = habits.reshape(len(terms), *team.shape)
        spread = np.array([sizes[c] * usual for c, _, usual in terms])
        # With many labels, one more habit stands for all the loadings that have none of their own.
        rest = team * (1 - axes[0])
        rest -= np.tensordot(np.tensordot(habits, rest, 2), habits, 1)
        if (length := np.linalg.norm(rest)) > 1e-6:
            habits = np.concatenate([habits, [rest / length]])
            spread = np.append(spread, _LOADING_SPREAD * length)
        return cls(habits, team, spread, contrasts)


def dimensions(question: Question) -> tuple[int, int]:
    """How many the team shares, and how many views follow those."""
    most = _MOST_DIMENSIONS - 1 if question.scale == "nominal" else _MOST_FREE_DIMENSIONS
    shared = min(max(len(question.labels) - 1, 0), most)
    # A fifth dimension takes twice the points.
    return shared, 2 if shared <= 2 else 1


@cache
def normal_points(dimensions: int, *, coarse: bool = False) -> Floats:
    """Sobol points, with a mean of exactly zero and exactly the identity as covariance."""
    from scipy.stats.qmc import Sobol

    count = _POINTS * (1 if dimensions <= 4 else 2 if dimensions <= 12 else 4) // (1 + coarse)
    points = ndtri(Sobol(dimensions, scramble=False).random(count) + 0.5 / count)
    points -= points.mean(axis=0)
    white: Floats = points @ np.linalg.inv(np.linalg.cholesky(points.T @ points / count)).T
    return white


def _contrasts(question: Question, counts: Floats) -> tuple[Floats, Floats]:
    """Orthonormal contrasts between labels, the weightiest first, and the usual size of each."""
    width = len(counts)
    if question.scale == "nominal" or width < 3:
        rank = np.argsort(np.argsort(-counts, kind="stable"))
        return helmert(width)[:, rank], np.ones(width - 1)
    # On an ordered scale, an item or an annotator mostly moves answers up or down.
    levels = np.linspace(-1, 1, width)
    trends = np.linalg.qr(np.polynomial.legendre.legvander(levels, width - 1))[0].T[1:]
    sizes = np.full(width - 1, 0.6)
    sizes[0] = np.sqrt(0.4 + 2 * levels @ levels)
    return trends, sizes
