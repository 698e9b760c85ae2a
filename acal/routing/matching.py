"""Gives items to people so that the scores sum highest and nobody gets more than their room."""

from bisect import bisect_left
from collections.abc import Callable

import numpy as np

from acal.data.annotations import Floats, Indices, Mask

Bonus = Callable[[Indices, Indices], Floats]
"""For some columns: what is added to a row's score there, after so many earlier rows."""

_TIE_BREAK = 1e-9
_FIRST_PICK = 1e-3


def comparable(scores: Floats, available: Mask) -> Floats:
    """The scores within [-3, 3], with infinities and NaN beyond the others."""
    finite = np.isfinite(scores)
    largest = np.abs(scores).max(where=finite & available, initial=0)
    beyond = np.where(scores > 0, 3.0, -3.0)
    # Scores that are zero but for rounding must stay tied.
    return np.where(finite, scores / max(largest, 1e-6), beyond)


def match(
    scores: Floats,
    available: Mask,
    room: Indices,
    rng: np.random.Generator,
    bonus: Bonus | None = None,
) -> Indices:
    """For each row a column, or -1. Places as many rows as possible, then maximises the sum.

    `scores` are `comparable`. Where sums tie, earlier rows get the better columns: when people's
    speeds fix their loads, that is all the say a strategy with fixed favourites has. Any ties left
    break at random.
    """
    allowed = available & (room > 0)
    weights = np.linspace(1 + _FIRST_PICK, 1, len(scores))[:, None]
    worth = np.where(allowed, weights * scores + _TIE_BREAK * rng.random(scores.shape), -np.inf)
    best = np.where(allowed.any(axis=1), worth.argmax(axis=1), -1)
    if bonus is None and (np.bincount(best[best >= 0], minlength=len(room)) <= room).all():
        return best

    from scipy.optimize import linear_sum_assignment

    counts = _useful_seats(worth, room)
    if bonus:
        # A favourite's later seats may be worth less than the first of anyone else.
        some = 1 + 4 * len(worth) // max(np.count_nonzero(allowed.any(axis=0)), 1)
        counts = np.maximum(counts, np.minimum(np.minimum(room, some), allowed.sum(axis=0)))
    seats = np.repeat(np.arange(len(room)), counts)
    by_seat = worth[:, seats]
    if bonus:
        by_seat += bonus(seats, np.arange(len(seats)) - np.searchsorted(seats, seats))
    # Leaving a row out costs more than any rearrangement of the others could gain.
    penalty = -8.0 * len(worth)
    rows, taken = linear_sum_assignment(np.maximum(by_seat, penalty), maximize=True)
    chosen = np.full(len(worth), -1)
    chosen[rows] = np.where(allowed[rows, seats[taken]], seats[taken], -1)
    return chosen


def _useful_seats(worth: Floats, room: Indices) -> Indices:
    """By column. No row need look past the favourites that could seat every row between them."""
    order = np.argsort(-worth, axis=1)
    seats = room[order]
    within = (np.cumsum(seats, axis=1) - seats < len(worth)) & np.isfinite(
        np.take_along_axis(worth, order, axis=1)
    )
    return np.minimum(room, np.bincount(order[within], minlength=len(room)))


def level_shares(backlog: Indices, room: Indices, total: int, rng: np.random.Generator) -> Indices:
    """Share out at most `total` within each person's room, the shortest backlogs first."""
    person = np.repeat(np.arange(len(room)), room)
    level = backlog[person] + np.arange(len(person)) - np.repeat(np.cumsum(room) - room, room)
    first = np.argsort(level + rng.random(len(level)))[: max(total, 0)]
    return np.bincount(person[first], minlength=len(room))


def equal_share(load: Indices, room: Floats, total: int) -> int:
    """The level to which some people's loads must rise, within their room, to take on `total`."""
    levels = range(int(load.max()) + total + 1)
    return bisect_left(levels, total, key=lambda level: np.clip(level - load, 0, room).sum())
