"""The share of items on which more than half of the team would choose a label.

A few answers cannot say that of one item, but they show how items are spread between those on
which nobody would choose the label and those on which everybody would. That spread is fitted as a
smooth curve (Efron's g-modelling), and the people who were not asked are filled in from it.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, log_expit, logit, ndtr, softmax

from acal.analysis.prevalence.estimate import Estimate
from acal.analysis.prevalence.frame import LOTS, indicators, sums
from acal.analysis.prevalence.weights import Weights, effective_size
from acal.data.annotations import Floats, Indices

_STEP = 0.4
_GRID = np.arange(-19, 20) * _STEP
"""An item's log-odds of the label, for the average person."""
_BUMPS = np.exp(-((_GRID[:, None] - np.arange(-4.5, 4.6, 1.5)) ** 2) / 2)
_ENDS = expit(3 * (np.outer(_GRID, [-1, 1]) - 3.5))
_BASIS = np.column_stack([_GRID, _GRID**2, _ENDS, _BUMPS])
# The prior is a bell of unknown place and width, whose log may be off by the bumps. Any number of
# items may be clear cases at either end, as most are for a rare label.
_USUAL = np.array([0, -0.2, 0, 0, *np.zeros(_BUMPS.shape[1])])
_PRECISION = 1 / np.array([2, 0.3, 3, 3, *np.full(_BUMPS.shape[1], 0.7)]) ** 2
# Real spreads have lumps that no smooth curve shows. They err by this share of what is filled in.
_LUMPS = 0.22
# Beyond so many items, the curve's shape is far more in doubt than they are.
_MOST_ITEMS = 10_000
# Leanings are fitted on shares and shrunk. A fit on log-odds gives about this much more.
_UNSHRUNK = 1.3
_RARE, _KEPT_APART = 0.9, 200
_STEEPEST = 4
_TIE = 1e-9


class _Scores(NamedTuple):
    by_item: Floats
    """Their mean is the majority's share, less `slope` times the team's."""
    slope: float
    doubt: float
    """The variance that comes of filling in."""


def majorities(weights: Weights, part: int, team: Floats, shares: Estimate) -> Estimate:
    """By label. `shares` corrects for what the fit misses of people, items and judges."""
    frame, labels = weights.frame, len(shares.value)
    counted = (frame.part == part) & (frame.sample_share > 0)
    votes = frame.votes.select(counted[frame.votes.item] & (team > 0)[frame.votes.annotator])
    answers = np.bincount(votes.item)
    items, is_complete = np.flatnonzero(answers), np.isin(answers, (0, (team > 0).sum())).all()
    if not is_complete and len(items) > _MOST_ITEMS:
        items = np.sort(np.random.default_rng(0).permutation(items)[:_MOST_ITEMS])
        votes = votes.select(np.isin(votes.item, items))
    item, shape = np.searchsorted(items, votes.item), (len(items), len(team))
    share = frame.sample_share[items] / frame.sample_share[items].sum()
    size = effective_size(frame.cluster[items], share)
    lots = indicators(frame.lot[items], LOTS, share * np.sqrt(size / max(size - 1, 1))).T
    asked = sparse.csr_array((np.ones(len(votes)), (item, votes.annotator)), shape)
    leanings = _in_log_odds(weights, part, team, shares.value)

    (rest, slope, doubt), errors = np.zeros((3, labels)), np.zeros_like(shares.errors)
    for label in np.unique(votes.label):
        own = votes.label == label
        chose = sparse.csr_array((np.ones(own.sum()), (item[own], votes.annotator[own])), shape)
        scores, slope[label], doubt[label] = (
            _counted(chose @ team, share)
            if is_complete
            else _filled_in(asked, chose, team, leanings[:, label], share)
        )
        rest[label] = share @ scores
        errors[:LOTS, label] = lots @ (scores - rest[label])
    found = Estimate(rest, errors, doubt, 1 / (share @ share), size).plus(shares, slope)
    # A majority takes more than half of an item's answers, and an item has only one.
    value = np.clip(found.value.round(9), 2 * shares.value - 1, 2 * shares.value).clip(0, 1)
    return replace(found, value=value / max(value.sum(), 1))


def _in_log_odds(weights: Weights, part: int, team: Floats, mix: Floats) -> Floats:
    """By annotator and label: their leaning on any one item."""
    mix, leanings = np.clip(mix, 0.01, 0.99), weights.leanings(part)
    own = np.clip(mix + leanings - team @ leanings, mix / 20, 1 - (1 - mix) / 20)
    # A leaning shows less over many items than on one, as on clear items everyone agrees.
    return np.asarray(_UNSHRUNK * (logit(own) - logit(mix)) / max(weights.disagreement, 0.4))


def _counted(given: Floats, share: Floats) -> _Scores:
    """Where the whole team answered every item. `given` is by item: its share of the team."""
    wins, gaps = given > 0.5 + _TIE, given - share @ given
    slope = _slope(float((share * gaps) @ wins), float(share @ gaps**2))
    return _Scores(wins - slope * given, slope, 0)


def _filled_in(
    asked: sparse.csr_array, chose: sparse.csr_array, team: Floats, leanings: Floats, share: Floats
) -> _Scores:
    """`asked` and `chose` are by item and annotator."""
    # As many items of equal weight as these are worth.
    odds, total = leanings[:, None] + _GRID, 1 / (share @ share)
    rows, merged = _alike(asked, chose)
    asked, chose, share = asked[rows], chose[rows], sums(merged, share)
    worth = share * total
    likelihood = softmax(asked @ log_expit(-odds) + chose @ odds, axis=1)
    curve, pulls = _likeliest_curve(likelihood, worth)
    posterior = likelihood * softmax(_BASIS @ curve)
    posterior /= np.maximum(posterior.sum(axis=1, keepdims=True), 1e-300)

    outcomes = _outcomes(asked, chose @ team, team, expit(odds))
    means = (posterior * outcomes).sum(axis=2)
    moved = worth @ (posterior * (outcomes - means[..., None])) @ _BASIS
    slope = _slope(*(moved[:, 0] + (means - (means @ share)[:, None]) @ (worth * pulls[:, 0])))
    less = np.array([1, -slope])
    # An item also moves the curve, and through that what is filled in for all the others.
    effect = np.linalg.solve(_information(pulls, worth), less @ moved)
    scores = less @ means + (pulls - share @ pulls) @ effect
    lumps = _LUMPS * share @ (means[0] * (1 - means[0]))
    # Until others have answered items that got a rare label, those may be clear cases or slips.
    rarity = min(float(share @ means[1]), 1 - float(share @ means[1]), 1 - _RARE)
    checked = min(one.sum(axis=1) @ (asked.sum(axis=1) > 1) for one in (chose, asked - chose))
    doubt = _PRECISION @ (effect / total) ** 2 + lumps**2 + (rarity / 2) ** 2 / (1 + checked)
    return _Scores(scores[merged], slope, float(doubt))


def _alike(asked: sparse.csr_array, chose: sparse.csr_array) -> tuple[Indices, Indices]:
    """Some items, and which of them stands for each. Of a rare label, most differ only in size."""
    own, is_bare = np.arange(asked.shape[0]), np.diff(chose.indptr) == 0
    if is_bare.mean() > _RARE:
        own = np.where(is_bare, -np.diff(asked.indptr) * _KEPT_APART + own % _KEPT_APART, own)
    _, rows, merged = np.unique(own, return_index=True, return_inverse=True)
    return rows, merged


def _outcomes(asked: sparse.csr_array, given: Floats, team: Floats, chance: Floats) -> Floats:
    """The chance of a majority, and the team's share; each by item and place on the grid."""
    members, given, team = team[team > 0], given[:, None], team[:, None]
    # Between people of equal weight, a tie is half a vote short of a majority.
    needed = (len(members) // 2 + 0.5) / len(members) if np.ptp(members) < _TIE else 0.5 + _TIE
    steepness = team * chance * (1 - chance)
    mean, noise, blur, left = (
        np.maximum(one.sum(axis=0) - asked @ one, 0)
        for one in (team * chance, team * steepness, steepness * _STEP / 3, team)
    )
    wins = ndtr((given + mean - needed) / np.sqrt(noise + blur**2 + 1e-18))
    return np.array([np.where(given > needed, 1, wins * (given + left > needed)), given + mean])


def _likeliest_curve(likelihood: Floats, worth: Floats) -> tuple[Floats, Floats]:
    """The coefficients of the basis, and by item how it pulls on each."""

    def fit(curve: Floats) -> tuple[float, Floats]:
        prior = softmax(_BASIS @ curve)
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
    return curve, pulls


def _information(pulls: Floats, worth: Floats) -> Floats:
    return np.asarray((pulls.T * worth) @ pulls + np.diag(_PRECISION))


def _slope(majority: float, share: float) -> float:
    """How far the majority's share rises with the team's."""
    return float(np.clip(majority / max(share, 1e-9), 0, _STEEPEST))
