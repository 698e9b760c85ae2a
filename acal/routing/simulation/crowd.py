"""Annotators who answer as they did in a data set. Only this module sees uncollected labels."""

from collections.abc import Callable
from dataclasses import fields, replace

import numpy as np
from scipy.sparse import csr_array

from acal.data.annotations import Indices, Mask, Votes
from acal.routing.delivery import due
from acal.routing.planner import Plan, plan
from acal.routing.policy import Policy
from acal.routing.random_sample import FEWEST_TASKS
from acal.routing.snapshot import Pairs, PairState, Snapshot, first_of_each

Informed = Callable[[Snapshot], Snapshot]
"""Adds what the latest model makes of the votes so far."""


class Crowd:
    def __init__(self, votes: Votes, speeds: tuple[float, ...], rng: np.random.Generator) -> None:
        self._votes, self._rng = votes, rng
        shape = len(votes.item_ids), len(votes.annotator_ids)
        self._labels = csr_array((votes.label + 1, (votes.item, votes.annotator)), shape=shape)
        self._speeds = rng.permutation(np.resize(np.array(speeds or [1.0]), shape[1]))

    def opening(self) -> Snapshot:
        """The campaign before its first round. People are eligible for what they really rated."""
        return replace(
            unstarted(self._votes),
            active=self._votes.annotator_counts().sum(axis=1) > 0,
            eligible=raters(self._votes),
        )

    def answer_at_once(
        self, snapshot: Snapshot, policy: Policy, count: int, informed: Informed
    ) -> Snapshot:
        """One of the paper's rounds: `count` answers, all planned before any is given."""
        snapshot = applied(snapshot, plan(informed(snapshot), policy, self._rng, size=count))
        return self._answer(snapshot, np.flatnonzero(snapshot.pairs.state == PairState.PLANNED))

    def answer_in_full(
        self, snapshot: Snapshot, policy: Policy, count: int, informed: Informed
    ) -> Snapshot:
        """The oracle: items worth about `count` annotations get all of theirs."""
        each = len(self._votes) / len(self._votes.item_ids)
        chosen = plan(informed(snapshot), policy, self._rng, size=max(round(count / each), 1)).picks
        snapshot = self.reveal(snapshot, np.array([a.item for a in chosen], dtype=np.int64))
        return replace(snapshot, round=snapshot.round + 1)

    def reveal(self, snapshot: Snapshot, items: Indices) -> Snapshot:
        """Collect every annotation of some unlabelled items."""
        votes = self._votes.select(np.isin(self._votes.item, items))
        snapshot = snapshot.with_planned(votes.item, votes.annotator)
        return self._answer(snapshot, np.flatnonzero(snapshot.open))

    def pilot(self, snapshot: Snapshot, items: Indices, budget: int | None) -> Snapshot:
        """Everyone answers these first. A set budget pays for that, and an automatic one not."""
        votes = self._votes.select(np.flatnonzero(np.isin(self._votes.item, items))[:budget])
        snapshot = snapshot.with_planned(votes.item, votes.annotator)
        every = np.ones(len(votes), dtype=bool)
        pairs = replace(snapshot.pairs, pinned=every, charged=every & (budget is not None))
        return self._answer(replace(snapshot, pairs=pairs), np.arange(len(votes)))

    def work_through_inboxes(
        self, snapshot: Snapshot, policy: Policy, count: int, informed: Informed
    ) -> Snapshot:
        """The live loop, until people at their own speeds have given `count` more answers."""
        target = len(snapshot.votes) + count
        while missing := target - len(snapshot.votes):
            snapshot = applied(snapshot, plan(informed(snapshot), policy, self._rng))
            snapshot = snapshot.with_state(due(snapshot, policy), PairState.DELIVERED)
            owners = snapshot.pairs.annotator
            waiting = np.flatnonzero(snapshot.in_state(PairState.DELIVERED))
            if not len(waiting):
                break
            pace = self._speeds * np.isin(np.arange(len(self._speeds)), owners[waiting])
            # The loop comes round for each answer of the fastest. In a long campaign, where a few
            # answers change little, it waits for up to three.
            each = pace.sum() / pace.max()
            answers = min(missing, int(np.clip(len(snapshot.votes) / 50, each, 3 * each)))
            turns = self._rng.multinomial(answers, pace / pace.sum())
            snapshot = self._answer(snapshot, first_of_each(waiting, owners, turns))
        return snapshot

    def _answer(self, snapshot: Snapshot, rows: Indices) -> Snapshot:
        if not len(rows):
            return snapshot
        labels = self._labels[snapshot.pairs.item[rows], snapshot.pairs.annotator[rows]] - 1
        return answered(snapshot, rows, labels)


def raters(votes: Votes) -> Callable[[Indices], Mask] | None:
    """For some items, a mask by item and annotator of who rated them. None if all rated all."""
    if len(votes) == len(votes.item_ids) * len(votes.annotator_ids):
        return None
    shape = len(votes.item_ids), len(votes.annotator_ids)
    rated = csr_array((np.ones(len(votes), dtype=bool), (votes.item, votes.annotator)), shape=shape)
    return lambda items: np.asarray(rated[items].toarray())


def unstarted(votes: Votes) -> Snapshot:
    """A campaign on the items and annotators of these votes, with no answer, limit or model."""
    items, people = len(votes.item_ids), len(votes.annotator_ids)
    numbers, flags = np.zeros(0, dtype=np.int64), np.zeros(0, dtype=bool)
    return Snapshot(
        votes=votes.select(numbers),
        pairs=Pairs(numbers, numbers, numbers, flags, flags, np.zeros(0), flags, flags),
        round=0,
        active=np.ones(people, dtype=bool),
        left_out=np.zeros(people, dtype=bool),
        quota=np.full(people, np.inf),
        room_today=np.full(people, np.inf),
        idle_hours=np.full(people, np.inf),
        groups=None,
        expected_annotators=0,
        routable=np.ones(items, dtype=bool),
        prioritised=np.zeros(items, dtype=bool),
        eligible=None,
        sample_ids=votes.item_ids,
        fewest_sampled=FEWEST_TASKS,
        verdict_percent=0,
        left_to_judge=None,
        sample_on_top=False,
        pool_goal=None,
        embeddings=None,
        label_embeddings=None,
        knowledge=None,
    )


def applied(snapshot: Snapshot, plan: Plan) -> Snapshot:
    """The snapshot once the plan is stored, as the live loop would store it."""
    for state in (PairState.EXPIRED, PairState.WITHDRAWN):
        rows = [take_back.pair for take_back in plan.take_backs if take_back.state == state]
        snapshot = snapshot.with_state(np.array(rows, dtype=np.int64), state)
    if not plan.picks:
        return snapshot
    items, people, random = np.array([(a.item, a.annotator, a.random) for a in plan.picks]).T
    pairs = snapshot.with_planned(items, people, random=random > 0).pairs
    # A pair that is offered again replaces its old entry.
    keys = pairs.item * len(snapshot.active) + pairs.annotator
    keep = ~np.isin(keys, keys[-len(items) :])
    keep[-len(items) :] = True
    pairs = Pairs(*(getattr(pairs, column.name)[keep] for column in fields(Pairs)))
    return replace(snapshot, pairs=pairs, round=snapshot.round + 1)


def answered(snapshot: Snapshot, rows: Indices, labels: Indices) -> Snapshot:
    """The snapshot just after some open pairs have got their labels."""
    pairs, votes, idle_hours = snapshot.pairs, snapshot.votes, snapshot.idle_hours.copy()
    idle_hours[pairs.annotator[rows]] = 0
    votes = replace(
        votes,
        item=np.append(votes.item, pairs.item[rows]),
        annotator=np.append(votes.annotator, pairs.annotator[rows]),
        label=np.append(votes.label, labels),
    )
    snapshot = snapshot.with_state(rows, PairState.ANSWERED)
    return replace(snapshot, votes=votes, idle_hours=idle_hours)
