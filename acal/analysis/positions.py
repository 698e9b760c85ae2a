"""Where each annotator stands, by a factor analysis of the answers that allows for missing ones.

An answer is the annotator's habit, plus their loadings times the item's hidden factors, plus
noise. The length of the loadings says how closely the annotator follows the items. Positions are
divided by it, so that people who are merely noisier stand with those whom they agree with.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from acal.analysis import distances
from acal.data.annotations import Floats, Indices, Votes

MOST_FACTORS = 4
MOST_LABELS = 8
"""Rarer labels of an unordered question count as one."""
ITERATIONS = 40
NOISE_PRIOR_ANSWERS = 5
LEAST_NOISE = 0.02
SHARED_SIGNAL = 0.5
OPPOSED = 0.5
"""The cosine to the usual view below which the flat map would stretch too far."""


@dataclass(frozen=True, eq=False)
class Positions:
    """A row for each annotator."""

    leaning: Floats
    """Which labels they favour, whatever the item."""
    view: Floats
    """Which of the items' factors they follow more, or less, than the team does."""
    explained: Floats
    """The share of the variation in their answers that follows the items."""

    @property
    def whole(self) -> Floats:
        return np.hstack([self.leaning, self.view])


def answer_features(votes: Votes) -> Floats:
    """Votes x features, of unit variance, with 0 where blind clicking would be on average."""
    labels = len(votes.question.labels)
    if votes.question.scale == "nominal":
        rank = np.argsort(np.argsort(-np.bincount(votes.label, minlength=labels), kind="stable"))
        width = min(labels, MOST_LABELS)
        contrasts = np.linalg.eigh(np.eye(width) - 1 / width)[1][:, 1:]
        by_label = contrasts[np.minimum(rank, width - 1)]
    else:
        by_label = distances.positions(votes.question)[:, None]
    features = (by_label - by_label.mean(axis=0))[votes.label]
    return np.asarray(features / (np.sqrt(features.var(axis=0).mean()) or 1))


def locate(item: Indices, annotator: Indices, features: Floats) -> Positions:
    """Fit by variational EM. Items and annotators are numbered without gaps."""
    items, annotators, width = int(item.max()) + 1, int(annotator.max()) + 1, features.shape[1]
    factors = min(MOST_FACTORS, max(annotators // 2, 1))

    def by_annotator(values: Floats) -> sparse.csr_array:
        return sparse.csr_array((values, (annotator, item)), shape=(annotators, items))

    seen = by_annotator(np.ones(len(item)))
    given = [by_annotator(column) for column in features.T]
    answers = np.bincount(annotator).astype(np.float64)
    totals = np.column_stack([np.bincount(annotator, column) for column in features.T])
    squares = np.bincount(annotator, (features**2).sum(axis=1))

    # Each annotator's vector holds the habit first, and then the loadings.
    habit, loadings = slice(width), slice(width, None)
    vector = np.hstack(
        [totals / answers[:, None], _first_guess(item, annotator, features, factors)]
    )
    moment = _outer(vector)
    centre, spread = vector.mean(axis=0), 0.2 * np.eye(width + factors)
    noise = np.full(annotators, 0.5)
    for _ in range(ITERATIONS):
        weighted = moment / noise[:, None, None]
        doubt = np.linalg.inv(np.eye(factors) + _sum(seen.T, weighted[:, loadings, loadings]))
        pull = np.stack([part.T @ (vector[:, loadings] / noise[:, None]) for part in given], axis=2)
        factor = doubt @ (pull - _sum(seen.T, weighted[:, loadings, habit]))

        design = np.zeros_like(moment)
        design[:, habit, habit] = answers[:, None, None] * np.eye(width)
        design[:, loadings, habit] = _sum(seen, factor)
        design[:, habit, loadings] = design[:, loadings, habit].transpose(0, 2, 1)
        design[:, loadings, loadings] = _sum(
            seen, factor @ factor.transpose(0, 2, 1) + width * doubt
        )
        target = np.hstack([totals, sum(part @ factor[:, :, at] for at, part in enumerate(given))])

        prior = np.linalg.inv(spread)
        covariance = np.linalg.inv(prior + design / noise[:, None, None])
        vector = np.einsum("aij,aj->ai", covariance, prior @ centre + target / noise[:, None])
        moment = covariance + _outer(vector)
        centre = vector.mean(axis=0)
        spread = moment.mean(axis=0) - np.outer(centre, centre) + 1e-4 * np.eye(len(centre))

        missed = squares - 2 * (vector * target).sum(axis=1) + (moment * design).sum(axis=(1, 2))
        usual = missed.sum() / answers.sum()
        noise = (missed + NOISE_PRIOR_ANSWERS * usual) / (answers + NOISE_PRIOR_ANSWERS) / width
        noise = np.maximum(noise, LEAST_NOISE)

    return _positions(vector[:, habit], _shared(vector[:, loadings], noise), noise)


def _positions(habit: Floats, loadings: Floats, noise: Floats) -> Positions:
    followed = np.maximum(np.linalg.norm(loadings, axis=1, keepdims=True), 1e-9)
    # A habit is bounded, so the strictest would bunch at its end; this stretches them out again.
    leaning = np.arcsinh(habit / np.sqrt(habit.shape[1]) / followed)
    view = loadings / followed
    usual = loadings.sum(axis=0) / max(float(np.linalg.norm(loadings.sum(axis=0))), 1e-9)
    along = view @ usual[:, None]
    # So would the most outspoken on a sphere. It is flattened, but for those who oppose the rest.
    view = (view - along * usual) / np.maximum(along, OPPOSED) + np.minimum(
        along - OPPOSED, 0
    ) * usual
    return Positions(leaning, view, 1 - noise / (followed[:, 0] ** 2 + noise))


def _first_guess(item: Indices, annotator: Indices, features: Floats, factors: int) -> Floats:
    """One factor that all share, and the leading directions in which they part from each other."""
    annotators, width = int(annotator.max()) + 1, features.shape[1]
    mean = np.column_stack([np.bincount(item, column) for column in features.T])
    apart = features - (mean / np.bincount(item)[:, None])[item]
    cells = np.repeat(annotator, width), (item[:, None] * width + np.arange(width)).ravel()
    matrix = sparse.csr_array((apart.ravel(), cells))
    own = np.bincount(annotator, (apart**2).sum(axis=1))[:, None] + 1
    basis = np.random.default_rng(0).normal(size=(annotators, factors - 1))
    for _ in range(30 if factors > 1 else 0):
        basis = np.linalg.qr(matrix @ (matrix.T @ (basis / np.sqrt(own))) / np.sqrt(own))[0]
    return np.hstack([np.full((annotators, 1), 0.7), 0.3 * np.sqrt(annotators) * basis])


def _shared(loadings: Floats, noise: Floats) -> Floats:
    """Each annotator's loadings, less the factors that hardly anyone else follows.

    A spare factor can fit one person's blind clicks, and they would then seem to have a view.
    """
    own = _outer(loadings) / noise[:, None, None]
    others = own.sum(axis=0) - own + SHARED_SIGNAL * np.eye(loadings.shape[1])
    return loadings - SHARED_SIGNAL * np.linalg.solve(others, loadings[:, :, None])[:, :, 0]


def _outer(vectors: Floats) -> Floats:
    return vectors[:, :, None] * vectors[:, None, :]


def _sum(members: sparse.csr_array, matrices: Floats) -> Floats:
    """For each row of `members`, the sum of the matrices that it marks."""
    total: Floats = members @ matrices.reshape(len(matrices), -1)
    return total.reshape(-1, *matrices.shape[1:])
