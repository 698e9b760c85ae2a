"""Made-up teams and pools, and a clock that runs a whole campaign through the planner."""

from dataclasses import dataclass, field, fields, replace

import numpy as np

from acal.data.annotations import Votes
from acal.data.questions import Question
from acal.model.perspective import Posterior, fit_perspectives
from acal.routing.budget import budget_left
from acal.routing.delivery import due
from acal.routing.planner import plan
from acal.routing.simulation.crowd import answered, applied, unstarted
from acal.routing.snapshot import Knowledge, PairState, Snapshot, first_of_each

QUESTION = Question("stance", ("for", "against", "unsure"))


def unit(rows):
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


def changed(snapshot, **changes):
    """Like `replace`, and it also takes the parts of the model's knowledge, each by itself."""
    known = {
        part.name: changes.pop(part.name, getattr(snapshot, part.name))
        for part in fields(Knowledge)
    }
    knowledge = Knowledge(**known) if any(part is not None for part in known.values()) else None
    return replace(snapshot, knowledge=knowledge, **changes)


def fresh(items, people, seed=0, **changes):
    """A campaign before its first round, with embeddings and predictions."""
    rng, none = np.random.default_rng(seed), np.zeros(0, dtype=np.int64)
    votes = Votes(
        QUESTION, tuple(map(str, range(items))), tuple(map(str, range(people))), none, none, none
    )
    made_up = {
        "embeddings": unit(rng.normal(size=(items, 16))),
        "label_embeddings": unit(rng.normal(size=(3, 16))),
        "predictions": rng.dirichlet([2, 2, 1], size=items),
    }
    return changed(unstarted(votes), **made_up | changes)


def having(snapshot, pairs, state, labels=None, **columns):
    """The snapshot with more (item, annotator) pairs, and a round behind it."""
    items, people = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
    start = len(snapshot.pairs.item)
    grown = snapshot.with_planned(items, people).pairs
    for name, value in (columns | {"state": state}).items():
        getattr(grown, name)[start:] = value
    snapshot = replace(snapshot, pairs=grown, round=max(snapshot.round, 1))
    if state != PairState.ANSWERED:
        return snapshot
    labels = (
        np.zeros(len(items), dtype=np.int64) if labels is None else np.array(labels, dtype=np.int64)
    )
    return answered(snapshot, start + np.arange(len(items)), labels)


def midway(items, people, density, seed):
    """A campaign in which a random share of all pairs is answered."""
    rng = np.random.default_rng(seed)
    pairs = np.argwhere(rng.random((items, people)) < density)
    labels = rng.choice(3, size=len(pairs), p=[0.55, 0.3, 0.15])
    return having(fresh(items, people, seed), pairs, PairState.ANSWERED, labels)


def modelled(snapshot, model=None):
    """The snapshot with a perspective model, by default of its own votes."""
    model = model or fit_perspectives(snapshot.votes)
    return changed(snapshot, posterior=Posterior(model, snapshot.votes, eligible=snapshot.eligible))


@dataclass
class Outcome:
    snapshot: Snapshot
    finished: str | None = None
    hours: int = 0
    history: list = field(default_factory=list)
    """Each snapshot that led to a change, with its plan."""
    wasted: int = 0
    """Times that somebody found their inbox empty before the last of the budget was planned."""

    @property
    def answers(self):
        return self.snapshot.votes.item_counts().sum(axis=1)

    @property
    def loads(self):
        return self.snapshot.votes.annotator_counts().sum(axis=1)


def run_campaign(snapshot, policy, speeds, seed=0, skip_rate=0.0, most_hours=2000):
    """`speeds(hour)` is how many tasks each person gets through in that hour."""
    rng = np.random.default_rng(seed)
    people = len(snapshot.active)
    habits = rng.dirichlet([3, 2, 1], size=people).cumsum(axis=1)
    idle, campaign = np.full(people, np.inf), Outcome(snapshot)
    for hour in range(most_hours):
        snapshot = replace(snapshot, idle_hours=idle)
        decided = plan(snapshot, policy, rng)
        if decided.picks or decided.take_backs:
            campaign.history.append((snapshot, decided))
        snapshot = applied(snapshot, decided)
        campaign.snapshot, campaign.hours, campaign.finished = snapshot, hour, decided.finished
        if decided.finished:
            break
        state, age = snapshot.pairs.state.copy(), snapshot.pairs.age_hours + 1
        delivered = due(snapshot, policy)
        state[delivered], age[delivered] = PairState.DELIVERED, 1
        owner, wanted = snapshot.pairs.annotator, np.asarray(speeds(hour))
        done = first_of_each(np.flatnonzero(state == PairState.DELIVERED), owner, wanted)
        did = np.bincount(owner[done], minlength=people)
        if budget_left(snapshot, policy) > 0:
            campaign.wasted += int(((wanted > 0) & (did == 0)).sum())
        skipped = rng.random(len(done)) < skip_rate
        state[done[skipped]], done = PairState.SKIPPED, done[~skipped]
        labels = (rng.random((len(done), 1)) > habits[owner[done], :2]).sum(axis=1)
        snapshot = replace(snapshot, pairs=replace(snapshot.pairs, state=state, age_hours=age))
        snapshot = answered(snapshot, done, labels)
        idle = np.where(did > 0, 0, idle + 1)
    return campaign
