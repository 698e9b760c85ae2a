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
    """As a share of the scale's length, so that its interval is never empty or off the scale.

    It has no figure unless the labels are a scale.
    """
    length: float

    def less(self, other: Estimates) -> Estimates:
        return Estimates(
            self.labels,
            self.shares.plus(other.shares, -1),
            self.majority.plus(other.majority, -1),
            self.mean.plus(other.mean, -1),
            self.length,
        )

    @cached_property
    def comparable(self) -> Estimates:
        shares, majority, mean = (
            one.as_shares() for one in (self.shares, self.majority, self.mean)
        )
        return replace(self, shares=shares, majority=majority, mean=mean)

    def figures(self, comparisons: int = 1) -> Figures:
        """Of a difference."""
        shares, majority, mean = (
            _intervals(one, np.clip(one.interval(comparisons), -1, 1), times)
            for one, times in ((self.shares, 1), (self.majority, 1), (self.mean, self.length))
        )
        return _figures(self.labels, shares, majority, mean)


class Survey:
    """Each of `groups` gives every annotator's group, which is told apart from the others."""

    def __init__(self, frame: Frame, groups: Sequence[Indices] = ()) -> None:
        self.frame, self._groups, self._labels = frame, groups, frame.votes.question.labels
        self._numbers, (self._low, high) = _numbers(frame.votes)
        self._length = (high - self._low) or 1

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
        mean = found[labels:].rescaled(1 / self._length, -self._low / self._length)
        mean = replace(mean, value=np.clip(mean.value, 0, 1))
        return replace(found[:labels], value=value / value.sum()), mean

    def estimates(self, part: int, team: Floats) -> Estimates:
        shares, mean = self.shares(part, team)
        majority = majorities(self.weights, part, team, shares)
        return Estimates(self._labels, shares, majority, mean, self._length)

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
                _intervals(
                    found.mean, np.array(found.mean.share_interval()), self._length, self._low
                ),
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


def _intervals(found: Estimate, ends: Floats, times: float = 1, plus: float = 0) -> list[Interval]:
    rows = (np.vstack([found.value, ends]) * times + plus).T.tolist()
    return [Interval(value, (low, high)) for value, low, high in rows]


def _figures(
    labels: tuple[str, ...], shares: list[Interval], majority: list[Interval], mean: list[Interval]
) -> Figures:
    return Figures(
        shares=dict(zip(labels, shares, strict=True)),
        majority=dict(zip(labels, majority, strict=True)),
        mean=next(iter(mean), None),
    )
