"""Annotators who answer as they did in a data set. Only this module sees uncollected labels."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from acal.data.annotations import Indices, Mask, Votes
from acal.routing.delivery import due
from acal.routing.planner import plan
from acal.routing.simulation.bookkeeping import answered, applied, no_pairs
from acal.routing.strategies.policy import Policy
from acal.routing.strategies.snapshot import PairState, Snapshot
from acal.routing.strategies.tally import Tally, first_of_each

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
        return Snapshot(
            self._votes.select(np.zeros(0, dtype=np.int64)),
            no_pairs(),
            active=self._votes.annotator_counts().sum(axis=1) > 0,
            routable=np.ones(len(self._votes.item_ids), dtype=bool),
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
        tally = Tally(snapshot, snapshot.pairs)
        tally = tally.adding(votes.item, votes.annotator, PairState.PLANNED)
        return self._answer(replace(snapshot, pairs=tally.pairs), np.flatnonzero(tally.open))

    def work_through_inboxes(
        self, snapshot: Snapshot, policy: Policy, count: int, informed: Informed
    ) -> Snapshot:
        """The live loop, until people at their own speeds have given `count` more answers."""
        target = len(snapshot.votes) + count
        while missing := target - len(snapshot.votes):
            snapshot = applied(snapshot, plan(informed(snapshot), policy, self._rng))
            states, owners = snapshot.pairs.state.copy(), snapshot.pairs.annotator
            states[due(snapshot, policy)] = PairState.DELIVERED
            snapshot = replace(snapshot, pairs=replace(snapshot.pairs, state=states))
            waiting = np.flatnonzero(states == PairState.DELIVERED)
            if not len(waiting):
                break
            pace = self._speeds * np.isin(np.arange(len(self._speeds)), owners[waiting])
            # The loop comes round again when the fastest has given about three answers.
            answers = min(missing, int(3 * pace.sum() / pace.max()))
            turns = self._rng.multinomial(answers, pace / pace.sum())
            snapshot = self._answer(snapshot, first_of_each(waiting, owners, turns))
        return snapshot

    def _answer(self, snapshot: Snapshot, rows: Indices) -> Snapshot:
        if not len(rows):
            return snapshot
        labels = self._labels[snapshot.pairs.item[rows], snapshot.pairs.annotator[rows]] - 1
        return answered(snapshot, rows, labels)


def raters(votes: Votes) -> Callable[[Indices], Mask]:
    """For some items, a mask by item and annotator of who rated them."""
    shape = len(votes.item_ids), len(votes.annotator_ids)
    rated = csr_array((np.ones(len(votes), dtype=bool), (votes.item, votes.annotator)), shape=shape)
    return lambda items: np.asarray(rated[items].toarray())
