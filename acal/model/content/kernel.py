"""The head on frozen embeddings: kernel ridge regression with a logistic link.

Ridge regression gives every item's leave-one-out prediction in closed form, for any penalty. So
the penalty and the link are cross-fitted on all labelled items, and none has to be set aside.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from acal.data.annotations import Floats, Indices, Mask, Vectors
from acal.model.content.components import Components, HeldOut, can_learn
from acal.model.targets import Targets

_SHARPNESS = 2.0
_PENALTIES = 2.0 ** np.arange(-6, 9)
_USUAL_PENALTY = 8
"""A position in `_PENALTIES`."""
_MOST_LANDMARKS = 1280
_FEWEST_LANDMARKS = 384
_MOST_CELLS = 200_000_000
_ROWS_PER_PASS = 4096


@dataclass(frozen=True, eq=False)
class KernelHead:
    landmarks: Vectors
    coefficients: dict[str, Floats]
    """By question: a row for each landmark, then the intercept."""

    def logits(self, fields: Vectors) -> dict[str, Floats]:
        """From embeddings by item, field and dimension."""
        features = _features(fields)
        logits: dict[str, Floats] = {
            name: np.empty((len(fields), c.shape[1])) for name, c in self.coefficients.items()
        }
        for rows in _passes(len(features)):
            similarity = _similarity(features[rows], self.landmarks).astype(float)
            for name, coefficients in self.coefficients.items():
                logits[name][rows] = similarity @ coefficients[:-1] + coefficients[-1]
        return logits


def fit_kernel_head(
    fields: Vectors, targets: Mapping[str, Targets], taught: Mask, seed: int
) -> tuple[KernelHead, dict[str, HeldOut]]:
    """Learn from the `taught` items, and calibrate on all."""
    features = _features(fields)
    chosen = np.flatnonzero(taught)
    most = int(np.clip(_MOST_CELLS // max(len(chosen), 1), _FEWEST_LANDMARKS, _MOST_LANDMARKS))
    exact = len(chosen) <= most
    if not exact:
        chosen = np.sort(np.random.default_rng(seed).choice(chosen, most, replace=False))
    landmarks = features[chosen]

    coefficients, held_out = {}, {}
    ridge: _Ridge | None = None
    for name, target in targets.items():
        weights = target.weights * taught
        if not can_learn(target, weights):
            continue
        if ridge is None or not np.array_equal(ridge.weights, weights):
            ridge = _Ridge(features, weights, landmarks, chosen if exact else None)
        components = Components(target, weights)
        solution, scores, untuned = ridge.fit(components.values)
        link = components.link(scores)
        coefficients[name] = solution @ link[:-1]
        coefficients[name][-1] += link[-1]
        held_out[name] = components.held_out(scores, untuned, link)
    return KernelHead(landmarks, coefficients), held_out


class _Ridge:
    """One eigendecomposition, which serves every penalty and every target with these weights."""

    def __init__(
        self,
        features: Vectors,
        weights: Floats,
        landmarks: Vectors,
        landmark_rows: Indices | None,
    ) -> None:
        self.weights = weights
        self._rows = np.flatnonzero(weights)
        self._others = _similarity(features[weights == 0], landmarks)
        share = (weights[self._rows] / weights.sum()).astype(np.float32)
        self._root = np.sqrt(share * len(share))[:, None]
        self._share = share[:, None]
        design = _similarity(features[self._rows], landmarks)
        self._centre = share @ design
        design -= self._centre
        if landmark_rows is not None:
            own = np.searchsorted(landmark_rows, self._rows)
            gram = design[:, own]
            gram -= (gram @ share)[:, None]
            values, self._basis = eigh(self._root * gram * self._root.T, driver="evd")
            self._values = np.maximum(values, 0)
            dual = self._root * self._basis
            self._to_landmarks = np.zeros((len(landmarks), len(values)), dtype=np.float32)
            self._to_landmarks[own] = dual - self._share * dual.sum(axis=0)
            return
        # Nyström's approximation: the landmarks' span stands for the whole kernel.
        values, vectors = eigh(_similarity(landmarks, landmarks), driver="evd")
        kept = values > 1e-3
        whiten = vectors[:, kept] / np.sqrt(values[kept])
        design = _transformed(design, whiten)
        design *= self._root
        values, vectors = eigh(design.T @ design, driver="evd")
        self._values = np.maximum(values, 1e-3)
        self._basis = _transformed(design, vectors / np.sqrt(self._values))
        self._to_landmarks = whiten @ (vectors * np.sqrt(self._values))

    def fit(self, targets: Floats) -> tuple[Floats, Floats, Floats]:
        """Coefficients and held-out predictions at each column's best penalty; then held-out
        predictions at the usual one."""
        mean = (self._share * targets[self._rows]).sum(axis=0)
        known = (self._root * (targets[self._rows] - mean)).astype(np.float32)
        projected = self._basis.T @ known
        kept = (self._values[:, None] / (self._values[:, None] + _PENALTIES)).astype(np.float32)
        leverage = self._share + np.vstack(
            [self._basis[rows] ** 2 @ kept for rows in _passes(len(known))]
        )
        solution = np.empty((len(self._to_landmarks) + 1, targets.shape[1]))
        scores = np.empty((2, *targets.shape))
        for column in range(targets.shape[1]):
            fitted = self._basis @ (kept * projected[:, [column]])
            missed = (known[:, [column]] - fitted) / np.maximum(1 - leverage, 1e-4)
            best = int(np.argmin(np.einsum("np,np->p", missed, missed)))
            both = [best, _USUAL_PENALTY]
            penalised = self._values[:, None] + _PENALTIES[both].astype(np.float32)
            slopes = self._to_landmarks @ (projected[:, [column]] / penalised)
            intercepts = -self._centre @ slopes
            solution[:, column] = np.append(slopes[:, 0], intercepts[0])
            # Measured from the mean of the other items, which itself leans away from this one.
            own = known[:, [column]] / (1 - self._share)
            scores[:, self._rows, column] = ((own - missed[:, both]) / self._root).T
            scores[:, self.weights == 0, column] = (self._others @ slopes + intercepts).T
        return solution, scores[0], scores[1]


def _features(fields: Vectors) -> Vectors:
    items, count, size = fields.shape
    features = fields.reshape(items, count * size)
    return features / np.float32(np.sqrt(count)) if count > 1 else features


def _similarity(first: Vectors, second: Vectors) -> Vectors:
    """The Gaussian kernel."""
    exponent = first @ second.T
    exponent -= np.einsum("ij,ij->i", first, first)[:, None] / 2
    exponent -= np.einsum("ij,ij->i", second, second) / 2
    exponent *= _SHARPNESS
    similarity: Vectors = np.exp(exponent, out=exponent)
    return similarity


def _transformed(matrix: Vectors, transform: Vectors) -> Vectors:
    """`matrix @ transform`, written over `matrix` to spare memory."""
    result = matrix[:, : transform.shape[1]]
    for rows in _passes(len(matrix)):
        result[rows] = matrix[rows] @ transform
    return result


def _passes(rows: int) -> list[slice]:
    return [slice(begin, begin + _ROWS_PER_PASS) for begin in range(0, rows, _ROWS_PER_PASS)]
