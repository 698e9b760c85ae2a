"""A campaign's tally in memory, kept as the live loop keeps it in its database."""

from dataclasses import fields, replace

import numpy as np

from acal.data.annotations import Indices
from acal.routing.plans import Plan
from acal.routing.strategies.snapshot import Pairs, PairState, Snapshot
from acal.routing.strategies.tally import Tally


def no_pairs() -> Pairs:
    numbers, flags = np.zeros(0, dtype=np.int64), np.zeros(0, dtype=bool)
    return Pairs(numbers, numbers, numbers, flags, flags, np.zeros(0), flags, flags)


def applied(snapshot: Snapshot, plan: Plan) -> Snapshot:
    """The snapshot once the plan is stored."""
    tally = Tally(snapshot, snapshot.pairs)
    for state in (PairState.EXPIRED, PairState.WITHDRAWN):
        rows = [take_back.pair for take_back in plan.take_backs if take_back.state == state]
        tally = tally.taking_back(np.array(rows, dtype=np.int64), state)
    if not plan.picks:
        return replace(snapshot, pairs=tally.pairs)
    items, people, random = np.array([(a.item, a.annotator, a.random) for a in plan.picks]).T
    pairs = tally.adding(items, people, PairState.PLANNED).pairs
    pairs.random[-len(items) :] = random
    # A pair that is offered again replaces its old entry.
    keys = pairs.item * len(snapshot.active) + pairs.annotator
    keep = ~np.isin(keys, keys[-len(items) :])
    keep[-len(items) :] = True
    pairs = Pairs(*(getattr(pairs, column.name)[keep] for column in fields(Pairs)))
    return replace(snapshot, pairs=pairs, round=snapshot.round + 1)


def answered(snapshot: Snapshot, rows: Indices, labels: Indices) -> Snapshot:
    """The snapshot once some open pairs have their labels."""
    pairs, votes = snapshot.pairs, snapshot.votes
    states = pairs.state.copy()
    states[rows] = PairState.ANSWERED
    votes = replace(
        votes,
        item=np.append(votes.item, pairs.item[rows]),
        annotator=np.append(votes.annotator, pairs.annotator[rows]),
        label=np.append(votes.label, labels),
    )
    return replace(snapshot, pairs=replace(pairs, state=states), votes=votes)
