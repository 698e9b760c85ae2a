"""All that the planner knows about a campaign. Items and annotators are positions in `votes`.

No field has a default, so that neither the live loop nor the simulator can forget one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from functools import cached_property
from itertools import compress

import numpy as np

from acal.data.annotations import Floats, Indices, Judges, Mask, Vectors, Votes
from acal.model.heads import Head
from acal.model.perspective import Posterior, fit_perspectives

# The most cells of an (items, annotators) mask to hold at once.
_CELLS = 2_000_000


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

    @property
    def loose(self) -> Mask:
        """Neither pinned nor begun, so routing may take it back."""
        return ~self.pinned & ~self.has_draft


@dataclass(frozen=True, eq=False)
class Knowledge:
    """What a trained model makes of the votes. The snapshot's properties describe each field."""

    predictions: Floats | None
    leanings: Floats | None
    posterior: Posterior


@dataclass(frozen=True, eq=False)
class PoolGoal:
    """What the margin takes, as projected from the answers so far."""

    minimums: Indices
    """By item: the answers that it is to have. Nothing is asked beyond these."""
    by: str | None
    """The column for each of whose values the margin must hold."""
    margin: float
    """The widest so far, in points."""
    unmet: tuple[str, ...]
    too_few: tuple[str, ...]
    """The values whose margin is not reached, and those that one answer a task cannot reach."""


@dataclass(frozen=True, eq=False)
class Snapshot:
    votes: Votes
    """Collected labels for the routing question that strategies may learn from."""
    pairs: Pairs
    round: int
    """Rounds planned so far."""

    active: Mask
    """By annotator: may be given work."""
    left_out: Mask
    """By annotator: their answers are paid for, but count for no item. They are never active."""
    quota: Floats
    """By annotator: the most answers wanted of them in all; infinite for no limit."""
    room_today: Floats
    """By annotator: how many more answers their daily cap allows; infinite for no cap."""
    idle_hours: Floats
    """By annotator: since their last answer or skip; infinite if they never gave one."""
    groups: Indices | None
    """By annotator: their group, or -1. None unless groups are balanced."""
    expected_annotators: int
    """How many are still to arrive. Their share of the budget and of the sample waits for them."""

    routable: Mask
    """By item: has text, and is neither deleted nor discarded."""
    prioritised: Mask
    """By item: sent to the front of the queue."""
    eligible: Callable[[Indices], Mask] | None
    """For some items, an (items, annotators) mask of who may label them. None if anyone may."""

    sample_ids: Sequence[str]
    """By item: what its place in the random sample goes by."""
    fewest_sampled: int
    """The size to which a small pool's default sample is made up."""
    verdict_percent: float
    """The part of the pool on which a judge is tested; 0 without one. It is drawn first."""
    left_to_judge: Mask | None
    """By item: gets no answers but the random sample's. None unless the manager arranged that."""
    sample_on_top: bool
    """An automatic budget pays for the random sample on top of three answers a task."""
    pool_goal: PoolGoal | None
    """None where the goal is each task's split."""

    embeddings: Vectors | None
    """By item: unit vectors, or zeros where not yet embedded."""
    label_embeddings: Vectors | None
    knowledge: Knowledge | None
    """None until there is a model, and so are the next three."""

    @property
    def predictions(self) -> Floats | None:
        """By item and label; NaN where not yet scored. None while the prior is as good."""
        return self.knowledge.predictions if self.knowledge else None

    @property
    def leanings(self) -> Floats | None:
        """By annotator and label: the model's logit offsets; zeros for the average person."""
        return self.knowledge.leanings if self.knowledge else None

    @property
    def posterior(self) -> Posterior | None:
        """The perspective model's reading of the votes.

        `errors_and_values(items, annotators=None)` gives by item the squared error to expect of
        its estimate of the team's shares; and by item and annotator, how much of that their answer
        would remove, or zero if they have given it. `learning_values(annotators, waiting)` gives
        what an answer adds to that by making its author better known, after `waiting` more.
        """
        return self.knowledge.posterior if self.knowledge else None

    @cached_property
    def reading(self) -> Posterior:
        """`posterior`; and until there is one, that of a model that has learned nothing yet."""
        if self.posterior is not None:
            return self.posterior
        votes, heard = self.votes, self.votes.annotator_counts().any(axis=1)
        team = list(compress(votes.annotator_ids, self.active | heard))
        model = fit_perspectives(votes.select(votes.item[:0]), team=team)
        return Posterior(model, votes, eligible=self.eligible)

    @cached_property
    def for_people(self) -> Mask:
        """By item: routable, and not left to a judge."""
        return self.routable if self.left_to_judge is None else self.routable & ~self.left_to_judge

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

    @property
    def pinned_or_prioritised(self) -> Mask:
        return self.pairs.pinned | self.prioritised[self.pairs.item]

    @cached_property
    def backlog(self) -> Indices:
        """By annotator: their open pairs."""
        return self.by_annotator(self.open)

    @cached_property
    def waiting(self) -> Indices:
        """By item: answers that are held, but that are not among the votes."""
        read = np.bincount(self.votes.item, minlength=len(self.routable))
        return np.asarray(np.maximum(self.by_item(self.held) - read, 0))

    @cached_property
    def quota_left(self) -> Floats:
        """By annotator: how many more pairs they may be given; negative when over their quota."""
        return np.asarray(np.floor(self.quota) - self.by_annotator(self.held))

    def in_state(self, state: PairState) -> Mask:
        return np.asarray(self.pairs.state == int(state))

    def counted(self, rows: Mask) -> Mask:
        """Less the pairs of annotators who are left out, which count for no item."""
        return rows & ~self.left_out[self.pairs.annotator] if self.left_out.any() else rows

    def by_item(self, rows: Mask) -> Indices:
        items = self.pairs.item[self.counted(rows)]
        return np.bincount(items, minlength=len(self.routable))

    def by_annotator(self, rows: Mask) -> Indices:
        return np.bincount(self.pairs.annotator[rows], minlength=len(self.active))

    def grid(self, items: Indices, rows: Mask) -> Mask:
        """Some counted pairs as an (items, annotators) mask. `items` has no repeats."""
        place = np.full(len(self.routable), -1)
        place[items] = np.arange(len(items))
        hits = np.flatnonzero(self.counted(rows) & (place >= 0)[self.pairs.item])
        grid = np.zeros((len(items), len(self.active)), dtype=bool)
        grid[place[self.pairs.item[hits]], self.pairs.annotator[hits]] = True
        return grid

    def free(self, items: Indices) -> Mask:
        """Who is active, eligible, and has not been asked, as an (items, annotators) mask."""
        free = ~self.grid(items, self.closed) & self.active
        if self.eligible is not None and len(items):
            free &= self.eligible(items)
        return free

    def takers(self, items: Indices, among: Mask) -> Indices:
        """How many of some people are free for each item. `items` has no repeats."""
        among = among & self.active
        if self.eligible is None:
            asked = self.by_item(self.closed & among[self.pairs.annotator])
            return np.asarray(among.sum() - asked[items])
        counts = [np.count_nonzero(self.free(part) & among, axis=1) for part in self.parts(items)]
        return np.concatenate([np.zeros(0, dtype=np.int64), *counts])

    def parts(self, items: Indices) -> Iterator[Indices]:
        """The items, in runs small enough for a mask over all annotators."""
        step = max(_CELLS // max(len(self.active), 1), 1)
        return (items[start : start + step] for start in range(0, len(items), step))

    def with_state(self, positions: Indices, state: PairState) -> Snapshot:
        """With some of the pairs in another state."""
        if not len(positions):
            return self
        states = self.pairs.state.copy()
        states[positions] = state
        return replace(self, pairs=replace(self.pairs, state=states))

    def with_planned(
        self, items: Indices, annotators: Indices, *, random: Mask | bool = False
    ) -> Snapshot:
        no = np.zeros(len(items), dtype=bool)
        states, ages = np.full(len(items), int(PairState.PLANNED)), np.zeros(len(items))
        new = Pairs(items, annotators, states, no | random, ~no, ages, no, no)
        columns = {
            column.name: np.append(getattr(self.pairs, column.name), getattr(new, column.name))
            for column in fields(Pairs)
        }
        return replace(self, pairs=Pairs(**columns))


def inform(
    snapshot: Snapshot, head: Head, logits: Floats, judges: Judges | None = None
) -> Snapshot:
    """With what a model knows. `logits` has a row for each item, of NaN where it is not scored.

    Nothing is fitted: the snapshot's votes are read with the annotators as they were last fitted.
    """
    votes = snapshot.votes
    judges = judges and judges.for_items(votes.item_ids)
    team = [*head.members, *compress(votes.annotator_ids, snapshot.active)]
    sources = head.sources(logits, votes.item_ids, judges)
    knowledge = Knowledge(
        predictions=head.team_with_judges(logits, judges) if head.weight or judges else None,
        leanings=head.leanings(votes.annotator_ids) if head.perspectives.habits.any() else None,
        posterior=Posterior(
            head.perspectives, votes, sources, team=team, eligible=snapshot.eligible
        ),
    )
    return replace(snapshot, knowledge=knowledge)


def first_of_each(positions: Indices, owners: Indices, allowed: Indices | Floats) -> Indices:
    """Keep the first `allowed[owner]` of each owner's positions, in the order given."""
    owner = owners[positions]
    order = np.argsort(owner, kind="stable")
    place = np.empty(len(owner), dtype=np.int64)
    place[order] = np.arange(len(owner)) - np.searchsorted(owner[order], owner[order])
    return np.asarray(positions[place < allowed[owner]])
