"""The longest run of one label in a person's answers, which their overall mix can hide."""

import math
from typing import NamedTuple

import numpy as np

from acal.data.annotations import Floats, Indices, Votes


class Streak(NamedTuple):
    label: int
    rows: Indices
    """Positions among the votes."""
    expected: float
    """How many runs this long the same answers would hold, on average, if they were shuffled."""


def longest_streaks(votes: Votes, times: Floats | None, at_least: int) -> dict[int, Streak]:
    """By annotator, for those who have one. Without `times`, the votes are taken to be in order."""
    order = np.lexsort((np.arange(len(votes)) if times is None else times, votes.annotator))
    person, label = votes.annotator[order], votes.label[order]
    starts = np.flatnonzero(np.diff(person, prepend=-1) | np.diff(label, prepend=-1))
    lengths = np.diff(starts, append=len(order))
    mix, streaks = votes.annotator_counts(), {}
    long = np.flatnonzero(lengths >= at_least)
    for run in long[np.argsort(lengths[long], kind="stable")]:
        start, length = int(starts[run]), int(lengths[run])
        own = mix[person[start]]
        expected = _expected_runs(int(own.sum()), int(own[label[start]]), length)
        streaks[int(person[start])] = Streak(
            int(label[start]), order[start : start + length], expected
        )
    return streaks


def _expected_runs(answers: int, same: int, length: int) -> float:
    """A run can begin at the start or after any other label."""
    chance = math.prod((same - taken) / (answers - taken) for taken in range(length))
    return (answers - same + 1) * chance
