"""The share of items on which more than half of the team would choose a label.

A few answers cannot say that of one item, but they show how items are spread between those on
which nobody would choose the label and those on which everybody would. That spread is fitted as a
smooth curve (Efron's g-modelling), and the people who were not asked are filled in from it.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.special import expit, log_expit, log_softmax, logit, ndtr, softmax

from acal.analysis.prevalence.estimate import Estimate
from acal.analysis.prevalence.frame import LOTS, indicators
from acal.analysis.prevalence.weights import Weights, effective_size
from acal.data.annotations import Floats

_STEP = 0.4
_GRID = np.arange(-15, 16) * _STEP
"""An item's log-odds of the label, for the average person."""
_BUMPS = np.exp(-((_GRID[:, None] - np.arange(-4.5, 4.6, 1.5)) ** 2) / 2)
_BASIS = np.column_stack([_GRID, _GRID**2, _BUMPS])
# The prior is a bell of unknown place and width, whose log may be off by the bumps.
_USUAL = np.array([0, -0.2, *np.zeros(_BUMPS.shape[1])])
_PRECISION = 1 / np.array([2, 0.3, *np.full(_BUMPS.shape[1], 0.7)]) ** 2
_MOST_FITTED, _AT_ONCE = 5_000, 20_000
_STEEPEST = 4
# Real spreads have lumps that no smooth curve shows. They err by this share of what is filled in.
_LUMPS = 0.22


def majorities(weights: Weights, part: int, team: Floats, shares: Estimate) -> Estimate:
    """By label. `shares` corrects for what the fit misses of people, items and judges."""
    frame = weights.frame
    votes = frame.votes
    votes = votes.select(
        (frame.sample_share * (frame.part == part) > 0)[votes.item] & (team > 0)[votes.annotator]
    )
    items, item = np.unique(votes.item, return_inverse=True)
    share = frame.sample_share[items] / frame.sample_share[items].sum()
    asked = sparse.csr_array(
        (np.ones(len(votes)), (item, votes.annotator)), (len(items), len(team))
    )
    mix, leanings = np.clip(shares.value, 0.01, 0.99), weights.leanings()
    leanings = logit(np.clip(mix + leanings - team @ leanings, mix / 20, 1 - (1 - mix) / 20))
    leanings = (leanings - logit(mix)) / max(weights.disagreement, 0.4)

    rest = np.zeros((2, len(mix)))
    errors, slope = np.zeros_like(shares.errors), np.zeros(len(mix))
    size = effective_size(frame.cluster[items], share)
    lots = indicators(frame.lot[items], LOTS, share * np.sqrt(size / max(size - 1, 1))).T
    for label in np.unique(votes.label):
        own = votes.label == label
        chose = sparse.csr_array(
            (np.ones(own.sum()), (item[own], votes.annotator[own])), asked.shape
        )
        scores, slope[label], doubt = _Spread(
            asked, chose, team, leanings[:, label], share
        ).scores()
        rest[:, label] = share @ scores, doubt
        errors[:LOTS, label] = lots @ (scores - rest[0, label])
    found = Estimate(rest[0], errors, rest[1], 1 / (share @ share), size).plus(shares, slope)
    # A majority takes more than half of an item's answers, and an item has only one.
    value = np.clip(
        found.value, np.maximum(2 * shares.value - 1, 0), np.minimum(2 * shares.value, 1)
    )
    return replace(found, value=value / max(value.sum(), 1))


class _Spread:
    """Of one label. `asked` and `chose` are by item and annotator."""

    def __init__(
        self,
        asked: sparse.csr_array,
        chose: sparse.csr_array,
        team: Floats,
        leanings: Floats,
        share: Floats,
    ) -> None:
        self._asked, self._chose, self._team = asked, chose, team
        self._odds = leanings[:, None] + _GRID
        # As many items of equal weight as these are worth.
        self._worth = share / (share @ share)

    def scores(self) -> tuple[Floats, float, float]:
        """By item: a score whose mean is the majority's share less `slope` times the team's.

        Then that slope, and the variance that comes of the curve's shape being unknown.
        """
        curve, total = self._curve(), self._worth.sum()
        prior = softmax(_BASIS @ curve) @ _BASIS
        means, pulls = np.zeros((len(self._worth), 2)), np.zeros((len(self._worth), len(curve)))
        moved = np.zeros((len(curve), 2))
        for rows, likelihood, outcomes in self._in_runs():
            posterior = softmax(likelihood + _BASIS @ curve, axis=1)
            pulls[rows] = posterior @ _BASIS - prior
            for at, outcome in enumerate(outcomes):
                means[rows, at] = (posterior * outcome).sum(axis=1)
                gaps = posterior * (outcome - means[rows, at, None])
                moved[:, at] += self._worth[rows] @ gaps @ _BASIS
        rise = moved[0] + (self._worth * pulls[:, 0]) @ (means - self._worth @ means / total)
        slope = float(np.clip(rise[0] / max(rise[1], 1e-9), 0, _STEEPEST))
        less = np.array([1, -slope])
        effect = np.linalg.solve(_information(pulls, self._worth), moved @ less)
        pulls -= _PRECISION * (curve - _USUAL) / total
        lumps = _LUMPS * self._worth @ (means[:, 0] * (1 - means[:, 0]))
        doubt = float((_PRECISION @ effect**2 + lumps**2) / total**2)
        return means @ less + pulls @ effect, slope, doubt

    def _in_runs(self) -> Iterator[tuple[slice, Floats, tuple[Floats, Floats]]]:
        """By item and place on the grid: the chance of a majority, and the team's share."""
        team, chance = self._team[:, None], expit(self._odds)
        slope = team * chance * (1 - chance)
        members = team[team > 0]
        # Between people of equal weight, a tie is half a vote short of a majority.
        needed = (len(members) // 2 + 0.5) / len(members) if np.ptp(members) < 1e-12 else 0.5 + 1e-9
        for start in range(0, len(self._worth), _AT_ONCE):
            rows = slice(start, start + _AT_ONCE)
            asked, given = self._asked[rows], self._chose[rows] @ team
            mean, noise, blur, left = (
                np.maximum(one.sum(axis=0) - asked @ one, 0)
                for one in (team * chance, team * slope, slope * _STEP / 3, team)
            )
            wins = ndtr((given + mean - needed) / np.sqrt(noise + blur**2 + 1e-18))
            wins = np.where(given > needed, 1, wins * (given + left > needed))
            yield rows, self._likelihood(rows), (wins, given + mean)

    def _likelihood(self, rows: slice) -> Floats:
        return np.asarray(
            self._asked[rows] @ log_expit(-self._odds) + self._chose[rows] @ self._odds
        )

    def _curve(self) -> Floats:
        """The likeliest coefficients of the basis. `scores` mends a fit to part of the items."""
        rows = slice(None, None, -(-len(self._worth) // _MOST_FITTED))
        likelihood = softmax(self._likelihood(rows), axis=1)
        worth = self._worth[rows] * self._worth.sum() / self._worth[rows].sum()

        def fit(curve: Floats) -> tuple[float, Floats]:
            prior = np.exp(log_softmax(_BASIS @ curve))
            evidence = np.maximum(likelihood @ prior, 1e-300)
            pulls = likelihood @ (prior[:, None] * _BASIS) / evidence[:, None] - prior @ _BASIS
            return worth @ np.log(evidence) - _PRECISION @ (curve - _USUAL) ** 2 / 2, pulls

        curve = _USUAL
        best, pulls = fit(curve)
        for _ in range(50):
            rise = worth @ pulls - _PRECISION * (curve - _USUAL)
            step = np.linalg.solve(_information(pulls, worth), rise)
            while step @ rise > 1e-3 and (tried := fit(curve + step))[0] < best:
                step /= 2
            if step @ rise <= 1e-3:
                break
            curve, (best, pulls) = curve + step, tried
        return curve


def _information(pulls: Floats, worth: Floats) -> Floats:
    return np.asarray((pulls.T * worth) @ pulls + np.diag(_PRECISION))
