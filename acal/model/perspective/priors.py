"""Where an item probably lies before anyone answers it, going by what models predict of it.

A *source* is one model's probabilities by item and label, with NaN where it has none. An item's
position is a linear function of its sources plus noise that is about normal. The slopes are
learned from people's answers, and those of a source that tells nothing shrink to nothing.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from acal.data.annotations import Floats, Mask, Vectors
from acal.model.perspective.shape import bumps, normal_shape, refitted

Sources = Mapping[str, Floats]

_FLOOR = 0.005
_MOST_EXPLAINED = 15.0
_LEAST_INFORMATION = 0.02
_MOST_CONTRASTS = 5
_MOST_DIMENSIONS = 4
_DRIFT_VARIANCE = 0.25
"""Of the mean position of a campaign's items, around that of its history's."""


@dataclass(frozen=True, eq=False)
class ItemPrior:
    names: tuple[str, ...]
    centres: Floats
    """By source and label: the mean of its log-probabilities."""
    slopes: Floats
    """By source, label and dimension."""
    explained: Floats
    """The covariance of the prior means of items that have every source."""
    drift: Floats
    """The mean position of the items. It is zero unless there is a history."""
    shape: Floats = field(default_factory=normal_shape)
    """How the items' spread departs from the normal distribution."""

    def features(self, sources: Sources, items: int) -> Floats:
        """By item, source and label; zeros where a source is silent."""
        features = np.zeros((items, *self.centres.shape))
        for row, name in enumerate(self.names):
            if name in sources:
                features[:, row] = np.nan_to_num(centred_logs(sources[name]) - self.centres[row])
        return features

    def presence(self, features: Floats) -> Floats:
        """By item: how much it has of the sources, each counting by its slopes."""
        worth = (self.slopes**2).sum(axis=(1, 2))
        return np.asarray(features.any(axis=2) @ worth / max(worth.sum(), 1e-12))

    def stretched(self, normal_points: Floats) -> Floats:
        """Points that cover all items, from points that cover the standard normal."""
        return np.asarray(normal_points @ self._spread(0.5))

    def log_weights(self, features: Floats, points: Floats, drifts: Mask | bool = True) -> Vectors:
        """By item and stretched point, up to a constant for each item."""
        means = np.tensordot(features, self.slopes, 2) + np.multiply.outer(drifts, self.drift)
        presence, wide = self.presence(features)[:, None], self._spread(-1)
        narrowing = np.eye(len(wide)) - wide
        slopes = means @ wide + presence * means @ narrowing
        own = np.hstack([slopes, -presence / 2, np.ones_like(presence)])
        squares = np.einsum("qd,qd->q", points @ narrowing, points)
        shared = np.vstack([points.T, squares, bumps(points) @ self.shape])
        return own.astype(np.float32) @ shared.astype(np.float32)

    def _spread(self, power: float) -> Floats:
        """A power of the covariance of all items' positions."""
        values, vectors = np.linalg.eigh(self.explained)
        return np.asarray(vectors * (1 + values.clip(0, _MOST_EXPLAINED)) ** power @ vectors.T)


class PriorFit:
    """Learns an item prior by Newton steps on the likelihood of the answers."""

    def __init__(
        self, sources: Sources, current: Mask, contrasts: Floats, dimensions: int, lone: float
    ) -> None:
        """`current` marks the items that are not the history's. `lone` is the share of the answers
        that are the only one on their item, and so say nothing of how items are spread."""
        labels = contrasts.shape[1]
        centres = np.zeros((len(sources), labels))
        for row, source in enumerate(sources.values()):
            if (known := ~np.isnan(source[:, 0])).any():
                centres[row] = centred_logs(source[known]).mean(axis=0)
        slopes, zeros = np.zeros((*centres.shape, dimensions)), np.zeros(dimensions)
        self.prior = ItemPrior(tuple(sources), centres, slopes, np.diag(zeros), zeros)
        self._current, self._lone = current, lone
        self._features = features = self.prior.features(sources, len(current))
        self._gram = np.tensordot(features, features, (0, 0))
        present = features.any(axis=2).sum(axis=0)
        self._units = np.sqrt(
            present / np.maximum((features**2).sum(axis=(0, 2)), 1e-6 * present + 1e-9)
        )
        free = [
            np.outer(contrast, axis)
            for contrast in contrasts[:_MOST_CONTRASTS]
            for axis in np.eye(dimensions)[:_MOST_DIMENSIONS]
        ]
        self._free = np.array(free).reshape(len(free), labels, dimensions)
        # For each source: its trust, then the slopes by which it departs from plain trust.
        self._weights = np.zeros((len(sources), 1 + len(free)))
        self._variances = np.tile([1, 0.1], (len(sources), 1))

    def log_weights(self, points: Floats) -> Vectors:
        return self.prior.log_weights(self._features, points, self._current)

    def step(self, loadings: Floats, points: Floats, moves: Vectors) -> float:
        """`moves` is how far each item's answers move its weights. Returns the step's size."""
        shift, scores = (
            (moves @ terms.astype(np.float32)).astype(float) for terms in (points, bumps(points))
        )
        shape = refitted(self.prior.shape, (1 - self._lone) * scores)
        self.prior = before = replace(self.prior, shape=shape)
        if not self._current.all():
            own = shift[self._current]
            precision = own.T @ own + np.eye(own.shape[1]) * (
                _LEAST_INFORMATION * len(own) + 1 / _DRIFT_VARIANCE
            )
            gradient = own.sum(axis=0) - before.drift / _DRIFT_VARIANCE
            drift = before.drift + np.linalg.solve(precision, gradient) / 2
            self.prior = replace(before, drift=drift)
        moved = self._step_slopes(loadings, shift) if self._features.any() else 0
        return moved + float(np.linalg.norm(self.prior.drift - before.drift))

    def _step_slopes(self, loadings: Floats, shift: Floats) -> float:
        features, units = self._features, self._units
        sources, width = self._weights.shape
        left, sizes, right = np.linalg.svd(loadings, full_matrices=False)
        plain = left * np.sqrt(sizes / max(sizes[0], 1e-9)) @ right
        basis = np.concatenate([[plain], self._free])
        gradient = np.einsum("skd,fkd,s->sf", np.tensordot(features, shift, (0, 0)), basis, units)
        # The variance of the score is the information in an item's answers.
        seen = shift[features.any(axis=(1, 2))]
        information = seen.T @ seen / len(seen) + _LEAST_INFORMATION * np.eye(seen.shape[1])
        hessian = np.einsum(
            "sktl,fkd,gld->sftg", self._gram, basis @ information, basis, optimize=True
        )
        hessian *= np.outer(units, units)[:, None, :, None]

        kind = np.eye(2)[np.minimum(np.arange(width), 1)]
        ridge = 1 / (self._variances @ kind.T).ravel()
        doubt = np.linalg.inv(hessian.reshape(len(ridge), -1) + np.diag(ridge))
        step = 0.7 * doubt @ (gradient.ravel() - ridge * self._weights.ravel())
        step /= max(1, 2 * np.linalg.norm(step))
        self._weights += step.reshape(sources, width)
        # MacKay's update of each source's two variances.
        learned = (1 - np.diag(doubt) * ridge).reshape(sources, width) @ kind
        squares = self._weights**2 @ kind + np.array([0.02, 0.002])
        self._variances = np.clip(squares / (learned + 0.5), 1e-4, 10)

        prior = replace(self.prior, slopes=np.tensordot(self._weights * units[:, None], basis, 1))
        means = np.tensordot(features, prior.slopes, 2)
        explained = means.T @ means / max(prior.presence(features).sum(), 1)
        self.prior = replace(prior, explained=explained)
        return float(np.linalg.norm(step))


def centred_logs(probabilities: Floats) -> Floats:
    logs = np.log(probabilities + _FLOOR)
    return np.asarray(logs - logs.mean(axis=1, keepdims=True))
