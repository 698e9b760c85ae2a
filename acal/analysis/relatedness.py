"""Whether a person's answers move with anything: their colleagues', a model's, or the text.

Each person's own label mix is taken out first, so being strict or lenient changes nothing, and
moving against the others counts as much as moving with them.
"""

from __future__ import annotations

from statistics import NormalDist

import numpy as np

from acal.analysis import distances
from acal.analysis.distributions import soft_labels
from acal.data.annotations import Floats, Indices, Vectors, Votes

_SHRINKAGE = 3
"""An item's other answers are averaged with this many neutral ones."""
_TEXT_DIRECTIONS = 10
_MOST_TEXTS = 500
_FEWEST_SHARED = 10


class Relatedness:
    def __init__(self, votes: Votes, predictions: Floats | None) -> None:
        self._votes = votes
        question = votes.question
        nominal = question.scale == "nominal"
        self._places = (
            np.eye(len(question.labels)) if nominal else distances.positions(question)[:, None]
        )
        placed = self._places[votes.label]
        # How each answer departs from its author's habit.
        self._departure = placed - _means(votes.annotator, placed)
        others = np.bincount(votes.item)[votes.item] - 1
        by_others = _sums(votes.item, self._departure)[votes.item] - self._departure
        hints = [by_others / (others + _SHRINKAGE)[:, None]]
        known = others > 0
        if predictions is not None:
            predicted = predictions[votes.item] @ self._places
            hints.append(predicted - _means(votes.annotator, predicted))
            known = known | (np.abs(hints[1]) > 1e-9).any(axis=1)
        self.compared: Indices = np.bincount(
            votes.annotator[known], minlength=len(votes.annotator_ids)
        )
        """For each person, the answers that there is something to compare with."""
        self._hint = self._blend(hints)
        self.z = self._z(votes.annotator[known], votes.label[known], self._hint[known])
        """For each person, standard errors between their answers and blind ones of the same mix."""

    def follows_a_pattern(self, person: int, risk: float) -> bool:
        """Whether the others' answers predict theirs in any way, which `z` can miss: someone who
        swaps two of three labels moves with the team as much as against it."""
        rows = np.flatnonzero(self._votes.annotator == person)
        return self._predicts(_directions(self._hint[rows]), rows, risk)

    def follows_a_colleague(self, person: int, risk: float) -> bool:
        """Whether they move with or against any one colleague, as members of a minority do."""
        votes = self._votes
        answer = np.full(len(votes.item_ids), -1)
        own = votes.annotator == person
        answer[votes.item[own]] = votes.label[own]
        rows = (answer[votes.item] >= 0) & ~own
        colleague = votes.annotator[rows]
        enough = np.bincount(colleague, minlength=len(votes.annotator_ids)) >= _FEWEST_SHARED
        if not enough.any():
            return False
        z = self._z(colleague, answer[votes.item[rows]], self._departure[rows])[enough]
        return bool(np.abs(z).max() > NormalDist().inv_cdf(1 - risk / 2 / len(z)))

    def follows_the_text(self, person: int, embeddings: Vectors, risk: float) -> bool:
        """Whether the main directions of their texts' embeddings predict their answers."""
        votes = self._votes
        rows = np.flatnonzero(votes.annotator == person)
        rows = rows[np.isfinite(embeddings[votes.item[rows]]).all(axis=1)][-_MOST_TEXTS:]
        if len(rows) < 2 * _TEXT_DIRECTIONS:
            return False
        texts = _directions(embeddings[votes.item[rows]].astype(np.float64))
        return self._predicts(texts[:, : min(_TEXT_DIRECTIONS, len(rows) // 5)], rows, risk)

    def _predicts(self, directions: Floats, rows: Indices, risk: float) -> bool:
        """Pillai's test of any linear link between these directions and the labels of `rows`."""
        answers = _directions(np.eye(len(self._places))[self._votes.label[rows]])
        degrees = directions.shape[1] * answers.shape[1]
        if not degrees:
            return False
        chi_squared = (len(rows) - 1) * ((directions.T @ answers) ** 2).sum()
        # Wilson and Hilferty: the cube root of a chi-squared is close to normal.
        spread = 2 / (9 * degrees)
        z = ((chi_squared / degrees) ** (1 / 3) - 1 + spread) / spread**0.5
        return bool(z > NormalDist().inv_cdf(1 - risk))

    def _blend(self, hints: list[Floats]) -> Floats:
        """The mix of colleagues and model that best predicts the whole team's answers."""
        if len(hints) == 1:
            return hints[0]
        columns = np.stack([hint.ravel() for hint in hints], axis=1)
        weights = np.linalg.lstsq(columns, self._departure.ravel())[0]
        blend: Floats = (columns @ weights).reshape(self._departure.shape)
        return blend

    def _z(self, group: Indices, label: Indices, hint: Floats) -> Floats:
        """Each group's covariance of answer and hint, over its spread were the answers shuffled."""
        groups, labels = len(self._votes.annotator_ids), len(self._places)
        counts = np.bincount(group * labels + label, minlength=groups * labels).reshape(groups, -1)
        mix = soft_labels(counts)[group]
        favour = (hint - _means(group, hint)) @ self._places.T
        favour -= (mix * favour).sum(axis=1, keepdims=True)
        total = np.bincount(group, favour[np.arange(len(label)), label], groups)
        variance = np.bincount(group, (mix * favour**2).sum(axis=1), groups)
        z: Floats = total / np.sqrt(np.where(variance > 1e-12, variance, np.inf))
        return z


def _sums(group: Indices, values: Floats) -> Floats:
    return np.stack([np.bincount(group, column) for column in values.T], axis=1, dtype=np.float64)


def _means(group: Indices, values: Floats) -> Floats:
    """For each row, the mean of its group."""
    if not len(group):
        return values
    means: Floats = _sums(group, values)[group] / np.bincount(group)[group, None]
    return means


def _directions(rows: Floats) -> Floats:
    """Orthonormal principal components, the strongest first."""
    components, strengths, _ = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    present: Floats = components[:, strengths > 1e-6]
    return present
