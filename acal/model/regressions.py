"""Kernel ridge regression on embeddings, and what it shares with the regression on words.

Each learns a question's targets as `Components`, and a link turns its scores back into logits.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from acal.data.annotations import Floats, Indices, Mask, Vectors
from acal.model.calibration import fit_link
from acal.model.targets import Targets

PENALTIES = 2.0 ** np.arange(-6, 9)
USUAL_PENALTY = 4.0
_LINK_SLACK = 0.5

_SHARPNESS = 2.0
_LIKENESS_WEIGHT = 2.0
_MOST_LANDMARKS = 1280
_FEWEST_LANDMARKS = 384
_MOST_CELLS = 200_000_000
_ROWS_PER_PASS = 4096


@dataclass(frozen=True, eq=False)
class HeldOut:
    """By item: changes to the prior's logits that its own votes had no part in."""

    calibrated: Floats
    untuned: Floats
    """Nothing was tuned for these, so they can serve as evidence."""


class Components:
    """The directions in which items differ, from most to least, with equal noise in each."""

    def __init__(self, target: Targets, weights: Floats, most: int | None = None) -> None:
        prior = (target.prior + 0.01) / (target.prior + 0.01).sum()
        root = np.sqrt(prior)
        response = (np.diag(prior) - np.outer(prior, prior)) / root
        variances, directions = np.linalg.eigh(response.T @ target.covariance @ response)
        directions = directions[:, :0:-1][:, :most]
        self.values: Floats = target.graded @ (directions / root[:, None])
        self._target = target
        self._strengths = variances[:0:-1][:most] / variances[-1]
        self._to_logits = directions.T / root
        self._to_logits *= _spread(target.shares, weights) / _spread(target.graded, weights)

    def link(self, scores: Floats) -> Floats:
        """The matrix that turns held-out `scores` into logits. Its last row is the intercept."""
        target = self._target
        scores = np.column_stack([scores, np.ones(len(scores))])
        default = np.vstack([self._to_logits, np.log(target.prior)])
        slack = _LINK_SLACK * np.append(np.linalg.norm(self._to_logits, axis=1), 2)[:, None]
        return fit_link(scores, target.shares, target.weights, default, slack)

    def held_out(self, scores: Floats, untuned: Floats, link: Floats) -> HeldOut:
        calibrated = scores @ link[:-1] + link[-1] - np.log(self._target.prior)
        return HeldOut(calibrated, untuned * self._strengths @ self._to_logits)


def can_learn(target: Targets, weights: Floats) -> bool:
    return np.count_nonzero(weights) >= 3 and len(target.prior) >= 2


def _spread(shares: Floats, weights: Floats) -> float:
    centred = shares - np.average(shares, axis=0, weights=weights)
    return float(np.sqrt((weights @ centred**2).sum())) + 1e-9


@dataclass(frozen=True, eq=False)
class KernelHead:
    """Kernel ridge regression on frozen embeddings.

    It gives every item's leave-one-out prediction in closed form, for any penalty. So the penalty
    and the link are cross-fitted on all labelled items, and none has to be set aside.
    """

    landmarks: Vectors
    coefficients: dict[str, Floats]
    """By question: a row for each landmark, then the intercept."""

    def logits(self, fields: Vectors) -> dict[str, Floats]:
        """From embeddings by item, field and dimension."""
        # A head that an earlier release saved has no columns for the fields' likeness.
        features = _flattened(fields)[:, : self.landmarks.shape[1]]
        logits: dict[str, Floats] = {
            name: np.empty((len(fields), c.shape[1])) for name, c in self.coefficients.items()
        }
        for rows in _passes(len(features)):
            similarity = gaussian_kernel(features[rows], self.landmarks).astype(float)
            for name, coefficients in self.coefficients.items():
                logits[name][rows] = similarity @ coefficients[:-1] + coefficients[-1]
        return logits


def fit_kernel_head(
    fields: Vectors, targets: Mapping[str, Targets], taught: Mask, seed: int
) -> tuple[KernelHead, dict[str, HeldOut]]:
    """Learn from the `taught` items, and calibrate on all."""
    features = _flattened(fields)
    chosen = np.flatnonzero(taught)
    most = int(np.clip(_MOST_CELLS // max(len(chosen), 1), _FEWEST_LANDMARKS, _MOST_LANDMARKS))
    exact = len(chosen) <= most
    if not exact:
        chosen = np.sort(np.random.default_rng(seed).choice(chosen, most, replace=False))
    landmarks = features[chosen]

    coefficients, held_out = {}, {}
    ridge: KernelRidge | None = None
    for name, target in targets.items():
        weights = target.weights * taught
        if not can_learn(target, weights):
            continue
        if ridge is None or not np.array_equal(ridge.weights, weights):
            ridge = KernelRidge(features, weights, landmarks, chosen if exact else None)
        components = Components(target, weights)
        solution, scores, untuned = ridge.fit(components.values)
        link = components.link(scores)
        coefficients[name] = solution @ link[:-1]
        coefficients[name][-1] += link[-1]
        held_out[name] = components.held_out(scores, untuned, link)
    return KernelHead(landmarks, coefficients), held_out


class KernelRidge:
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
        self._others = gaussian_kernel(features[weights == 0], landmarks)
        share = (weights[self._rows] / weights.sum()).astype(np.float32)
        self._root = np.sqrt(share * len(share))[:, None]
        self._share = share[:, None]
        design = gaussian_kernel(features[self._rows], landmarks)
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
        values, vectors = eigh(gaussian_kernel(landmarks, landmarks), driver="evd")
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
        kept = (self._values[:, None] / (self._values[:, None] + PENALTIES)).astype(np.float32)
        leverage = self._share + np.vstack(
            [self._basis[rows] ** 2 @ kept for rows in _passes(len(known))]
        )
        solution = np.empty((len(self._to_landmarks) + 1, targets.shape[1]))
        scores = np.empty((2, *targets.shape))
        for column in range(targets.shape[1]):
            fitted = self._basis @ (kept * projected[:, [column]])
            missed = (known[:, [column]] - fitted) / np.maximum(1 - leverage, 1e-4)
            best = int(np.argmin(np.einsum("np,np->p", missed, missed)))
            both = [best, int(np.searchsorted(PENALTIES, USUAL_PENALTY))]
            penalised = self._values[:, None] + PENALTIES[both].astype(np.float32)
            slopes = self._to_landmarks @ (projected[:, [column]] / penalised)
            intercepts = -self._centre @ slopes
            solution[:, column] = np.append(slopes[:, 0], intercepts[0])
            # Measured from the mean of the other items, which itself leans away from this one.
            own = known[:, [column]] / (1 - self._share)
            scores[:, self._rows, column] = ((own - missed[:, both]) / self._root).T
            scores[:, self.weights == 0, column] = (self._others @ slopes + intercepts).T
        return solution, scores[0], scores[1]


def _flattened(fields: Vectors) -> Vectors:
    """The fields side by side, then how like the next each is, as a reply is like its question."""
    items, count, size = fields.shape
    features = fields.reshape(items, count * size)
    if count < 2:
        return features
    likeness = np.einsum("nfd,nfd->nf", fields[:, :-1], fields[:, 1:])
    likeness *= np.sqrt(_LIKENESS_WEIGHT / (count - 1))
    return np.hstack([features / np.float32(np.sqrt(count)), likeness])


def gaussian_kernel(first: Vectors, second: Vectors) -> Vectors:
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
