"""The figures of each part of a frame, and the differences between them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from acal.analysis.prevalence.estimate import Estimate
from acal.analysis.prevalence.frame import Frame, indicators
from acal.analysis.prevalence.majority import majorities
from acal.analysis.prevalence.result import FEWEST_ITEMS, Figures, Interval, Part
from acal.analysis.prevalence.weights import Weights
from acal.data.annotations import Floats, Indices, Votes
from acal.data.questions import as_number

_UNKNOWN = Interval(None, None)


@dataclass(frozen=True, eq=False)
class Estimates:
    """Of one part, or the difference between two."""

    labels: tuple[str, ...]
    shares: Estimate
    majority: Estimate
    mean: Estimate
    """It has no figure unless the labels are a scale."""

    def less(self, other: Estimates) -> Estimates:
        return Estimates(
            self.labels,
            self.shares.plus(other.shares, -1),
            self.majority.plus(other.majority, -1),
            self.mean.plus(other.mean, -1),
        )

    @cached_property
    def comparable(self) -> Estimates:
        return replace(self, shares=self.shares.as_shares(), majority=self.majority.as_shares())

    def figures(self, comparisons: int = 1) -> Figures:
        """Of a difference."""
        shares, majority, mean = (
            _intervals(one, np.clip(one.interval(comparisons), -most, most))
            for one, most in ((self.shares, 1), (self.majority, 1), (self.mean, np.inf))
        )
        return _figures(self.labels, shares, majority, mean)


class Survey:
    """Each of `groups` gives every annotator's group, which is told apart from the others."""

    def __init__(self, frame: Frame, groups: Sequence[Indices] = ()) -> None:
        self.frame, self._groups, self._labels = frame, groups, frame.votes.question.labels
        self._numbers, self._ends = _numbers(frame.votes)

    @cached_property
    def weights(self) -> Weights:
        chosen = indicators(self.frame.votes.label, len(self._labels))
        numbers = [] if self._numbers is None else [sparse.csr_array(self._numbers[:, None])]
        return Weights(self.frame, sparse.hstack([chosen, *numbers], format="csr"), self._groups)

    def shares(self, part: int, team: Floats) -> tuple[Estimate, Estimate]:
        """And the mean."""
        found, labels = self.weights.estimate(part, team), len(self._labels)
        # A weight can be below 0, and so can the estimate of a rare label.
        value = np.maximum(found.value[:labels].round(12), 0)
        mean = replace(found[labels:], value=np.clip(found.value[labels:], *self._ends))
        return replace(found[:labels], value=value / value.sum()), mean

    def estimates(self, part: int, team: Floats) -> Estimates:
        shares, mean = self.shares(part, team)
        majority = majorities(self.weights, part, team, shares)
        return Estimates(self._labels, shares, majority, mean)

    def measure(self, part: int, team: Floats) -> tuple[Part, Estimates | None]:
        """`team` is each annotator's weight. A part without answers has no estimates."""
        frame, votes = self.frame, self.frame.votes
        own = votes.select((frame.part == part)[votes.item] & (team > 0)[votes.annotator])
        items, found, unknown = np.unique(own.item), None, [_UNKNOWN] * len(self._labels)
        figures = _figures(self._labels, unknown, unknown, [_UNKNOWN] * (self._numbers is not None))
        if len(own):
            found = self.estimates(part, team)
            figures = _figures(
                self._labels,
                _intervals(found.shares, np.array(found.shares.share_interval())),
                _intervals(found.majority, np.array(found.majority.share_interval())),
                _intervals(found.mean, _mean_interval(found.mean, *self._ends)),
            )
        return Part(
            **vars(figures),
            items=len(items),
            pool=round(frame.weight[frame.part == part].sum()),
            answers=len(own),
            annotators=len(np.unique(own.annotator)),
            thin=len(np.unique(frame.cluster[items])) < FEWEST_ITEMS,
        ), found


def _numbers(votes: Votes) -> tuple[Floats | None, tuple[float, float]]:
    """On a scale: each vote as a number, and the scale's ends."""
    if votes.question.scale == "nominal":
        return None, (0, 0)
    named = [as_number(label) for label in votes.question.labels]
    levels = np.arange(1.0, len(named) + 1) if None in named else np.array(named, dtype=float)
    if bins := votes.question.bins:
        levels = np.array(bins.centres)
    numbers = levels[votes.label] if votes.number is None else votes.number
    ends = numbers.min(initial=levels.min()), numbers.max(initial=levels.max())
    return np.asarray(numbers, dtype=np.float64), (float(ends[0]), float(ends[1]))


def _mean_interval(mean: Estimate, low: float, high: float) -> Floats:
    """As that of a share of the scale's length, so that it is never empty or off the scale."""
    length = (high - low) or 1
    value, errors = (mean.value - low) / length, mean.errors / length
    share = replace(mean, value=value, errors=errors, doubt=mean.doubt / length**2)
    return low + length * np.array(share.share_interval())


def _intervals(found: Estimate, ends: Floats) -> list[Interval]:
    rows = zip(found.value.tolist(), *ends.tolist(), strict=True)
    return [Interval(value, (low, high)) for value, low, high in rows]


def _figures(
    labels: tuple[str, ...], shares: list[Interval], majority: list[Interval], mean: list[Interval]
) -> Figures:
    return Figures(
        shares=dict(zip(labels, shares, strict=True)),
        majority=dict(zip(labels, majority, strict=True)),
        mean=next(iter(mean), None),
    )
