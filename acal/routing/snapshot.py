"""All that the planner knows about a campaign. Items and annotators are positions in `votes`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from functools import cached_property
from typing import Protocol

import numpy as np

from acal.data.annotations import Floats, Indices, Mask, Vectors, Votes


class PairState(IntEnum):
    PLANNED = 0
    DELIVERED = 1
    ANSWERED = 2
    SKIPPED = 3
    EXPIRED = 4
    WITHDRAWN = 5


@dataclass(frozen=True, eq=False)
class Pairs:
    """Parallel arrays, with one entry for each (item, annotator) pair with a past."""

    item: Indices
    annotator: Indices
    state: Indices
    random: Mask
    """Drawn for the random sample."""
    charged: Mask
    """Counts against the budget when open or answered; answers older than the campaign do not."""
    age_hours: Floats
    """Since it was planned, or, once delivered, since delivery."""
    has_draft: Mask
    pinned: Mask
    """Assigned by hand or for the pilot, so it never expires or moves."""


class TeamPosterior(Protocol):
    """The perspective model's reading of the snapshot's votes."""

    def errors_and_values(
        self, items: Indices, annotators: Indices | None = None
    ) -> tuple[Floats, Floats]:
        """By item, the expected JS divergence between its estimate and the full team; and by item
        and annotator, how much of that their answer would remove, or zero if they have given it."""

    def learning_values(self, annotators: Indices, waiting: Indices) -> Floats:
        """What an answer adds to that by making its author better known, after `waiting` more."""


@dataclass(frozen=True, eq=False)
class Snapshot:
    votes: Votes
    """Collected labels for the routing question that strategies may learn from."""
    pairs: Pairs
    active: Mask
    """By annotator: may be given work."""
    routable: Mask
    """By item: has text, and is neither deleted nor discarded."""
    round: int = 0
    """Rounds planned so far."""
    quota: Floats | None = None
    """By annotator: the most answers wanted of them in all; infinite for no limit."""
    room_today: Floats | None = None
    """By annotator: how many more answers their daily cap allows; infinite for no cap."""
    idle_hours: Floats | None = None
    """By annotator: since their last answer or skip; infinite if they never gave one."""
    groups: Indices | None = None
    """By annotator: their group, or -1."""
    eligible: Callable[[Indices], Mask] | None = None
    """For some items, an (items, annotators) mask of who may label them."""
    prioritised: Mask | None = None
    """By item: sent to the front of the queue."""
    embeddings: Vectors | None = None
    """By item: unit vectors, or zeros where not yet embedded."""
    label_embeddings: Vectors | None = None
    predictions: Floats | None = None
    """By item and label; NaN where not yet scored. None while the model cannot beat the prior."""
    leanings: Floats | None = None
    """By annotator and label: the model's logit offsets; zeros for the average person."""
    concentration: float | None = None
    """How many votes a prediction is worth, as the Dirichlet prior of an item's distribution."""
    posterior: TeamPosterior | None = None
    """None until there is a model."""
    left_out: Mask | None = None
    """By annotator: their answers are paid for, but count for no item. They are never active."""
    sample_ids: Sequence[str] | None = None
    """By item: what its place in the random sample goes by, where that is not its id."""


# The most cells of an (items, annotators) mask to hold at once.
_CELLS = 2_000_000


@dataclass(frozen=True, eq=False)
class Tally:
    """A snapshot, and its pairs as they would stand after the plan so far."""

    snapshot: Snapshot
    pairs: Pairs

    @cached_property
    def answered(self) -> Mask:
        return self.in_state(PairState.ANSWERED)

    @cached_property
    def open(self) -> Mask:
        return self.in_state(PairState.PLANNED) | self.in_state(PairState.DELIVERED)

    @cached_property
    def held(self) -> Mask:
        """Answered, or on the way to it."""
        return self.answered | self.open

    @cached_property
    def closed(self) -> Mask:
        """Pairs that cannot be offered."""
        return self.held | self.in_state(PairState.SKIPPED)

    @cached_property
    def backlog(self) -> Indices:
        """By annotator: their open pairs."""
        return self.by_annotator(self.open)

    @cached_property
    def waiting(self) -> Indices:
        """By item: answers that are held, but that are not among the snapshot's votes."""
        read = np.bincount(self.snapshot.votes.item, minlength=len(self.snapshot.routable))
        return np.asarray(np.maximum(self.by_item(self.held) - read, 0))

    @cached_property
    def quota_left(self) -> Floats:
        """By annotator: how many more pairs they may be given; negative when over their quota."""
        quota = self.snapshot.quota
        limit = np.inf if quota is None else np.floor(quota)
        return np.asarray(limit - self.by_annotator(self.held))

    def in_state(self, state: PairState) -> Mask:
        return np.asarray(self.pairs.state == int(state))

    def counted(self, rows: Mask) -> Mask:
        """Less the pairs of annotators who are left out, which count for no item."""
        left_out = self.snapshot.left_out
        if left_out is None or not left_out.any():
            return rows
        return rows & ~left_out[self.pairs.annotator]

    def by_item(self, rows: Mask) -> Indices:
        items = self.pairs.item[self.counted(rows)]
        return np.bincount(items, minlength=len(self.snapshot.routable))

    def by_annotator(self, rows: Mask) -> Indices:
        return np.bincount(self.pairs.annotator[rows], minlength=len(self.snapshot.active))

    def grid(self, items: Indices, rows: Mask) -> Mask:
        """Some counted pairs as an (items, annotators) mask. `items` has no repeats."""
        place = np.full(len(self.snapshot.routable), -1)
        place[items] = np.arange(len(items))
        hits = np.flatnonzero(self.counted(rows) & (place >= 0)[self.pairs.item])
        grid = np.zeros((len(items), len(self.snapshot.active)), dtype=bool)
        grid[place[self.pairs.item[hits]], self.pairs.annotator[hits]] = True
        return grid

    def free(self, items: Indices) -> Mask:
        """Who is active, eligible, and has not been asked, as an (items, annotators) mask."""
        free = ~self.grid(items, self.closed) & self.snapshot.active
        if self.snapshot.eligible is not None and len(items):
            free &= self.snapshot.eligible(items)
        return free

    def takers(self, items: Indices, among: Mask) -> Indices:
        """How many of some people are free for each item. `items` has no repeats."""
        among = among & self.snapshot.active
        if self.snapshot.eligible is None:
            asked = self.by_item(self.closed & among[self.pairs.annotator])
            return np.asarray(among.sum() - asked[items])
        counts = [np.count_nonzero(self.free(part) & among, axis=1) for part in self.parts(items)]
        return np.concatenate([np.zeros(0, dtype=np.int64), *counts])

    def parts(self, items: Indices) -> Iterator[Indices]:
        """The items, in runs small enough for a mask over all annotators."""
        step = max(_CELLS // max(len(self.snapshot.active), 1), 1)
        return (items[start : start + step] for start in range(0, len(items), step))

    def taking_back(self, positions: Indices, state: PairState) -> Tally:
        if not len(positions):
            return self
        states = self.pairs.state.copy()
        states[positions] = state
        return Tally(self.snapshot, replace(self.pairs, state=states))

    def adding(
        self, items: Indices, annotators: Indices, state: PairState, *, random: bool = False
    ) -> Tally:
        no = np.zeros(len(items), dtype=bool)
        states, ages = np.full(len(items), int(state)), np.zeros(len(items))
        new = Pairs(items, annotators, states, no | random, ~no, ages, no, no)
        columns = {
            column.name: np.append(getattr(self.pairs, column.name), getattr(new, column.name))
            for column in fields(Pairs)
        }
        return Tally(self.snapshot, Pairs(**columns))


def first_of_each(positions: Indices, owners: Indices, allowed: Indices | Floats) -> Indices:
    """Keep the first `allowed[owner]` of each owner's positions, in the order given."""
    owner = owners[positions]
    order = np.argsort(owner, kind="stable")
    place = np.empty(len(owner), dtype=np.int64)
    place[order] = np.arange(len(owner)) - np.searchsorted(owner[order], owner[order])
    return np.asarray(positions[place < allowed[owner]])
