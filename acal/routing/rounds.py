"""One round's picks: ranked by the strategies, within the budget, quotas and eligibility."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from acal.data.annotations import STRATIFIED, Floats, Indices, Mask
from acal.errors import AcalError
from acal.routing.budget import (
    Owed,
    allowance,
    budget,
    kept_for_the_expected,
    owed,
    sample_room,
    spare,
    verdict_tasks,
)
from acal.routing.matching import Bonus, comparable, equal_share, match
from acal.routing.policy import Policy
from acal.routing.random_sample import STAGES, in_test_set
from acal.routing.snapshot import PairState, Snapshot
from acal.routing.strategies.base import (
    AnnotatorStrategy,
    Choice,
    DiminishingStrategy,
    ExploringStrategy,
    SampleStrategy,
    annotator_strategy,
    sample_strategy,
)
from acal.routing.take_backs import away, take_back

# Matching is cubic, so a larger round is matched a block at a time, its best items first.
_BLOCK = 100
# A strategy that allows for answers on their way ranks the items again when half are placed.
_SMALLEST_WAVE = 8
# When a crowd's backlogs are filled at once, a block is matched among so many of them.
_SHORTLIST, _FEWEST_SHORTLISTED, _LARGE_ROUND = 120, 10, 2_000
_PATIENT_HOURS = 24


DecidedBy = Literal["strategy", "availability", "random"]


@dataclass(frozen=True)
class Pick:
    item: int
    annotator: int
    random: bool
    """Belongs to the random sample."""
    decided_by: DecidedBy
    strategy: str
    """The sample and annotator strategies in force, as `entropy/panel`; or `random-sample`."""
    reason: str


class Ranking:
    """The strategies that are in force in one round, with their output checked."""

    def __init__(self, snapshot: Snapshot, policy: Policy, rng: np.random.Generator) -> None:
        self._snapshot, self._policy, self._rng = snapshot, policy, rng
        # The first round is random, unless a model already knows the team.
        self.is_warm_up = snapshot.round == 0 and snapshot.posterior is None
        sampler = sample_strategy(policy.sample_strategy)
        annotator_strategy(policy.annotator_strategy)  # A wrong name should fail in round one too.
        blind = sampler.needs_predictions and snapshot.predictions is None
        by_chance = self.is_warm_up or snapshot.pool_goal is not None
        self.sample_name = "random" if by_chance or blind else policy.sample_strategy
        self.annotator_name = "random" if by_chance else policy.annotator_strategy

    @cached_property
    def sampler(self) -> SampleStrategy:
        return sample_strategy(self.sample_name)(self._snapshot, self._policy)

    @cached_property
    def chooser(self) -> AnnotatorStrategy:
        return annotator_strategy(self.annotator_name)(self._snapshot, self._policy)

    @cached_property
    def item_scores(self) -> Floats:
        return _checked(self.sampler.scores(), self._snapshot.routable.shape, self.sample_name)

    @property
    def diminishing(self) -> bool:
        return isinstance(self.sampler, DiminishingStrategy)

    def item_order(self, snapshot: Snapshot) -> Indices:
        """Every item, the best first, given the plan so far."""
        if isinstance(self.sampler, DiminishingStrategy):
            return self._best_first(self.sampler.scores_after(snapshot.waiting))
        return self._fixed_order

    @cached_property
    def _fixed_order(self) -> Indices:
        return self._best_first(self.item_scores)

    @cached_property
    def _shuffled(self) -> Indices:
        return self._rng.permutation(len(self._snapshot.routable))

    def _best_first(self, scores: Floats) -> Indices:
        return self._shuffled[np.argsort(-scores[self._shuffled], kind="stable")]

    def annotator_scores(self, choice: Choice, backlog: Indices) -> tuple[Floats, Bonus | None]:
        """What `match` takes. The scores hold the bonus for each annotator's next answer."""
        chooser = self.chooser
        scores = _checked(chooser.scores(choice), choice.available.shape, self.annotator_name)
        if not isinstance(chooser, ExploringStrategy) or self._snapshot.posterior is None:
            return comparable(scores, choice.available), None
        first = chooser.bonus(np.arange(len(backlog)), backlog)
        scores = scores + first
        unit = max(np.abs(scores).max(initial=0), first.max(initial=0), 1e-30)

        def bonus(annotators: Indices, earlier: Indices) -> Floats:
            own = chooser.bonus(annotators, backlog[annotators] + earlier)
            return np.asarray((own - first[annotators]) / unit)

        return scores / unit, bonus


def _checked(scores: object, shape: tuple[int, ...], name: str) -> Floats:
    try:
        values = np.asarray(scores, dtype=float)
    except (TypeError, ValueError):
        values = np.zeros(())
    if values.shape not in (shape, shape[-1:]):
        raise AcalError(
            f"The strategy {name} must return numbers of shape {shape}, but returned "
            f"{type(scores).__name__} of shape {values.shape}. Correct its `scores` method."
        )
    return np.broadcast_to(values, shape)


class Round:
    """`snapshot` is the campaign with the picks so far. Strategies see it as it was at first."""

    def __init__(
        self, snapshot: Snapshot, policy: Policy, rng: np.random.Generator, *, one_each: bool
    ) -> None:
        self.policy, self.rng, self.one_each = policy, rng, one_each
        self.snapshot, self.take_backs = take_back(snapshot, policy)
        present = snapshot.active & ~away(snapshot, policy)
        self.present = present if present.any() else snapshot.active
        self.ranking = Ranking(snapshot, policy, rng)
        self.drawn: list[Pick] = []
        self.routed: list[Pick] = []
        self._given = np.zeros(len(snapshot.routable), dtype=np.int64)
        self._just_taken_back = snapshot.open & ~self.snapshot.open

    @cached_property
    def owed(self) -> Owed:
        """Costly on a large pool, so left until there is work to plan; counted down from then."""
        return owed(self.snapshot, self.policy)

    @cached_property
    def left(self) -> int:
        kept = kept_for_the_expected(self.snapshot, self.policy)
        return max(allowance(self.snapshot, self.policy, self.owed) - kept, 0)

    @cached_property
    def spare(self) -> int:
        return max(spare(self.snapshot, self.policy, self.owed), 0)

    def share_left(self) -> Floats:
        """By annotator: what their quota allows, and for the pool's prevalence their equal share.

        Everyone counts equally in it, so an answer of someone who has given many adds little.
        """
        if self.snapshot.pool_goal is None or self.policy.max_load is None:
            return self.snapshot.quota_left
        return np.asarray(np.minimum(self.snapshot.quota_left, self._equal_share - self._load))

    @property
    def _load(self) -> Indices:
        pairs = self.snapshot.pairs
        return self.snapshot.by_annotator(self.snapshot.held & pairs.charged & ~pairs.random)

    @cached_property
    def _equal_share(self) -> float:
        """Nobody waits for those who have not begun, have been idle for a day, or are overdue."""
        snapshot, owed = self.snapshot, np.flatnonzero(self.owed.ordinary)
        overdue = snapshot.pairs.age_hours >= self.policy.expiry_hours
        behind = snapshot.by_annotator(snapshot.in_state(PairState.DELIVERED) & overdue) > 0
        at_work = self.present & ~behind & (snapshot.idle_hours < _PATIENT_HOURS)
        offered = sum(self.free(part).sum(axis=0) for part in snapshot.parts(owed))
        room = np.minimum(offered, np.maximum(snapshot.quota_left, 0))[at_work]
        total = int(self.owed.ordinary.sum())
        if not total or room.sum() < total:
            return np.inf
        return equal_share(self._load[at_work], room, total)

    def picks(self) -> tuple[Pick, ...]:
        """The routed ones in order, with the random sample's scattered among them."""
        places = np.append(
            np.arange(len(self.routed)), self.rng.random(len(self.drawn)) * len(self.routed) - 0.5
        )
        together = self.routed + self.drawn
        return tuple(together[index] for index in np.argsort(places, kind="stable"))

    def free(self, items: Indices) -> Mask:
        """Who may be offered each item. One who let it expire comes after everyone present."""
        snapshot = self.snapshot
        free = snapshot.free(items) & (snapshot.quota_left > 0)
        if self._just_taken_back.any():
            added = len(snapshot.open) - len(self._just_taken_back)
            free &= ~snapshot.grid(items, np.pad(self._just_taken_back, (0, added)))
        expired = snapshot.in_state(PairState.EXPIRED)
        if expired.any():
            fresh = free & ~snapshot.grid(items, expired)
            free = np.where((fresh & self.present).any(axis=1, keepdims=True), fresh, free)
        return free

    def takeable(self, items: Indices, people: Mask, count: int) -> Iterator[Indices]:
        """In order, and in runs, the items that one of the people may be offered."""
        start = 0
        while start < len(items):
            part = next(self.snapshot.parts(items[start : 2 * start + count]))
            start += len(part)
            yield part[(self.free(part) & people).any(axis=1)]

    def has_work_for(self, people: Mask, *, owed_only: bool = False) -> bool:
        if not people.any() or not self.left:
            return False
        wanted = (self.owed.ordinary > 0) | (self.owed.random > 0)
        if self.spare and not owed_only:
            wanted |= self._optional()
        return any(len(run) for run in self.takeable(np.flatnonzero(wanted), people, _BLOCK))

    def draw_sample(self, count: int, only: Mask | bool = True) -> None:
        """Give about `count` answers of the random sample to people drawn at random.

        Backlogs play no part: otherwise the sample would be one of the fastest people. Those who
        have had an equal share of it come last, and not at all while others are expected.
        """
        if count <= 0:
            return
        items = self.rng.permutation(np.flatnonzero(self.owed.random * only))
        room = sample_room(self.snapshot, self.policy)
        begun = self.snapshot.by_item(self.snapshot.closed)[items] > 0
        awaited = sum(verdict_tasks(self.snapshot, self.policy, at)[items] * 1 for at in STAGES)
        items = items[np.lexsort((-awaited, ~begun, ~self.snapshot.prioritised[items]))]
        for run in self.takeable(items, self.snapshot.active, _BLOCK):
            quota, pairs = self.snapshot.quota_left.copy(), []
            for item, free in zip(run.tolist(), self.free(run), strict=True):
                if min(count, self.left) <= 0:
                    break
                free &= (quota > 0) & ((room > 0) | (not self.snapshot.expected_annotators))
                people = self.rng.permutation(np.flatnonzero(free))
                people = people[np.lexsort((room[people] <= 0, ~self.present[people]))]
                people = people[: min(self.owed.random[item], self.left)]
                quota[people] -= 1
                room[people] -= 1
                self.owed.random[item] -= len(people)
                self.left, count = self.left - len(people), count - len(people)
                pairs += [(item, person) for person in people.tolist()]
            reason = "The task is in the random sample, and the person was drawn at random."
            self.drawn += [Pick(*pair, True, "random", "random-sample", reason) for pair in pairs]
            item_column, people_column = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
            self.snapshot = self.snapshot.with_planned(item_column, people_column, random=True)
            if min(count, self.left) <= 0:
                return

    def route(self, count: int, room: Indices, *, need: str = "", only: Mask | None = None) -> None:
        """Assign up to `count` answers, each task's minimum first.

        `room` bounds what each person gets. `need` says why, if it is not for the strategy's sake
        that only they have any.
        """
        room, start = room.copy(), len(self.routed)
        for required in (True, False):
            while True:
                most = min(count - (len(self.routed) - start), self.left)
                most = most if required else min(most, self.spare)
                if most <= 0 or not room.any():
                    break
                repeats = not required and self.ranking.diminishing
                if repeats and most > _SMALLEST_WAVE:
                    most //= 2
                items = self.place(self._queue(required, only), most, room, need)
                self.left -= len(items)
                if required:
                    self.owed.ordinary[items] -= 1
                else:
                    self.spare -= len(items)
                if not len(items) or (self.one_each and not repeats):
                    break

    def place(self, queue: Indices, count: int, room: Indices, need: str) -> Indices:
        """Find a person for the first `count` items that anyone can take, and use up `room`."""
        placed = [queue[:0]]
        np.minimum(room, np.maximum(self.snapshot.quota_left, 0), out=room, casting="unsafe")
        for run in self.takeable(queue, room > 0, count):
            while len(run) and (size := min(count, int(room.sum()), _BLOCK)):
                placed.append(self._match(run[:size], room, need, hurry=count > _LARGE_ROUND))
                run, count = run[size:], count - len(placed[-1])
            if not count or not room.any():
                break
        return np.concatenate(placed)

    def _match(self, items: Indices, room: Indices, need: str, *, hurry: bool) -> Indices:
        free = self.free(items)
        if hurry and len(people := np.flatnonzero(room)) > _SHORTLIST:
            listed = np.isin(np.arange(len(room)), self.rng.permutation(people)[:_SHORTLIST])
            if (
                room[listed].sum() >= 2 * len(items)
                and (free @ (1 * listed)).min() >= _FEWEST_SHORTLISTED
            ):
                free &= listed
        choice = Choice(items, free, self.snapshot.grid(items, self.snapshot.held))
        scores, bonus = self.ranking.annotator_scores(choice, self.snapshot.backlog)
        chosen = match(scores, free, room, self.rng, bonus)
        rows = np.flatnonzero(chosen >= 0)
        items, people = items[rows], chosen[rows]
        whys = self._whys(scores[rows], free[rows], people, room, need)
        for item, person, (decided_by, why) in zip(
            items.tolist(), people.tolist(), whys, strict=True
        ):
            reason = f"This task because {self._why_item(item)}; this person because {why}."
            name = f"{self._how_picked(item)}/{self.ranking.annotator_name}"
            self.routed.append(Pick(item, person, False, decided_by, name, reason))
        room -= np.bincount(people, minlength=len(room))
        self._given[items] += 1
        self.snapshot = self.snapshot.with_planned(items, people)
        return items

    def _whys(
        self, scores: Floats, free: Mask, people: Indices, room: Indices, need: str
    ) -> Iterator[tuple[DecidedBy, str]]:
        own = scores[np.arange(len(people)), people][:, None]
        better = (free & (scores > own + 1e-7)).sum(axis=1)
        worse = (free & (room > 0) & (scores < own - 1e-7)).sum(axis=1)
        new = self._newcomers[people] & (own[:, 0] >= 3)
        for ahead, behind, rivals, is_new in zip(better, worse, free.sum(axis=1), new, strict=True):
            why = "they have no answers to judge by yet" if is_new else self.ranking.chooser.reason
            if self.snapshot.pool_goal:
                yield "random", "they were drawn at random from those with room for it"
            elif self.ranking.is_warm_up:
                yield "random", "the first round is random"
            elif rivals == 1:
                yield "availability", "nobody else could take it"
            elif need and (ahead or not behind):
                yield "availability", need
            elif behind:
                yield "strategy", f"{why} (choice {ahead + 1} of {rivals})"
            elif ahead:
                yield "availability", "the people that the strategy prefers have enough work"
            else:
                yield "random", "they were drawn at random among equals"

    def _how_picked(self, item: int) -> str:
        """Prevalence reads this, to tell the tasks that stand for others from those that do not."""
        goal = self.snapshot.pool_goal
        if self.ranking.sample_name == "random" and self.snapshot.prioritised[item]:
            return "prioritised"
        if self.ranking.sample_name == "random" and self.snapshot.left_to_judge is not None:
            return "not left to the model"
        return STRATIFIED + goal.by if goal and goal.by else self.ranking.sample_name

    def _why_item(self, item: int) -> str:
        if self.snapshot.prioritised[item] and self.owed.ordinary[item]:
            return "it was sent to the front of the queue"
        if np.isnan(self.ranking.item_scores[item]):
            return "it was drawn at random from those not scored yet"
        return self.ranking.sampler.reason

    def _queue(self, required: bool, only: Mask | None) -> Indices:
        wanted = self.owed.ordinary > 0 if required else self._optional()
        if only is not None:
            wanted &= only
        repeats = not required and self.ranking.diminishing
        if self.one_each and not repeats:
            wanted &= self._given == 0
        if not wanted.any():
            return np.flatnonzero(wanted)
        items = self.ranking.item_order(self.snapshot)
        items = items[wanted[items]]
        if not required:
            return items if repeats else items[np.argsort(self._given[items], kind="stable")]
        # Breadth first, so that a short budget leaves as few tasks bare as it can.
        held = self.snapshot.by_item(self.snapshot.held)
        return np.asarray(items[np.lexsort((held[items], ~self.snapshot.prioritised[items]))])

    def _optional(self) -> Mask:
        """Items that have their minimum, and may have more."""
        snapshot, policy = self.snapshot, self.policy
        if snapshot.pool_goal:
            return np.zeros_like(snapshot.routable)
        wanted = snapshot.for_people & (snapshot.by_item(snapshot.held) < policy.max_annotations)
        # Routing must not thin out the people whom the random sample may yet be drawn from.
        drawing = (self.owed.random > 0) | (
            snapshot.by_item(snapshot.open & snapshot.pairs.random) > 0
        )
        wanted &= (self.owed.ordinary == 0) & ~drawing
        wanted &= ~in_test_set(snapshot.sample_ids, policy)
        if policy.stop_width is not None:
            widths, signals = self._widths_and_signals
            # Answers on their way will narrow the interval.
            wanted &= widths / np.sqrt(1 + snapshot.waiting * signals) > policy.stop_width
        if self.ranking.is_warm_up and not self.one_each:
            # With nothing known, no task should get more than its share of the budget.
            share = budget(snapshot, policy) / snapshot.routable.sum()
            wanted &= snapshot.by_item(snapshot.held & snapshot.pairs.charged) < share
        return np.asarray(wanted)

    @cached_property
    def _widths_and_signals(self) -> tuple[Floats, Floats]:
        return self.snapshot.reading.estimate().widths(), self.snapshot.reading.signals()

    @cached_property
    def _newcomers(self) -> Mask:
        return np.asarray(~self.snapshot.votes.annotator_counts().any(axis=1))
