"""One question's targets as numbers that a regression can learn, and the way back to logits."""

from dataclasses import dataclass

import numpy as np

from acal.data.annotations import Floats
from acal.model.content.calibration import fit_link
from acal.model.targets import Targets

_LINK_SLACK = 0.5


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
