"""Decides who labels what next. A person's backlog is their inbox and the work planned to follow.

1. Take back work that cannot be done: undelivered work first, drafts and the random sample last.
2. Let work expire, if someone who is keeping up can take it.
3. Plan a round when a backlog is below one inbox. A round has half an inbox for each person, or
   less on a small budget. The random sample takes up to half, or three quarters while a verdict on
   a judge waits for it. The test set gets no extra answers.
4. Top up anyone who is still short, even beyond `max_load`.
5. Fill each inbox that is half empty, within the daily cap.

Someone who let work expire and has done nothing since is away. They keep a few tasks to come back
to, and are drawn for the random sample only if too few others can be.

Precedence: budget, personal quota, eligibility, nobody idle, `max_load`, strategy.
"""

import math
from dataclasses import dataclass

import numpy as np

from acal.data.annotations import Indices, Mask
from acal.numbers import listing
from acal.routing.budget import budget, budget_left, costing, sample_due, shortfall, verdict_due
from acal.routing.delivery import STARTER_DEPTH, due, inbox_depths
from acal.routing.matching import level_shares
from acal.routing.policy import Policy
from acal.routing.rounds import Pick, Round
from acal.routing.snapshot import Pairs, PairState, PoolGoal, Snapshot
from acal.routing.take_backs import TakeBack, take_back

# Backlogs hold a small enough part of the budget that the model can steer the rest.
_BACKLOGS_IN_A_BUDGET = 6


@dataclass(frozen=True)
class Plan:
    """Apply the take-backs first. No pair is both taken back and picked."""

    picks: tuple[Pick, ...] = ()
    """In the order of delivery."""
    take_backs: tuple[TakeBack, ...] = ()
    finished: str | None = None
    """Why the campaign is over, if it is."""


def plan(
    snapshot: Snapshot, policy: Policy, rng: np.random.Generator, *, size: int | None = None
) -> Plan:
    """What to take back and what to assign now; an empty plan while everyone has enough to do.

    With `size`, plan one round of that many answers whatever the backlogs, as the paper does for
    annotators who answer at once. They are on distinct items, unless the sample strategy allows for
    answers on their way.
    """
    if not snapshot.active.any() or not snapshot.routable.any():
        return Plan(take_backs=take_back(snapshot, policy)[1])

    work = Round(snapshot, policy, rng, one_each=size is not None)
    taken, present = work.take_backs, work.present
    if size is None:
        depth = _backlog_depths(work)
        _keep_backlogs_full(work, depth)
        _remember_the_absent(work, depth)
        taken += tuple(_share_out_the_last(work, depth, snapshot.pairs))
    else:
        work.draw_sample(size // 2)
        _route_within_load(work, size - len(work.drawn), np.full(len(present), size) * present)
        missing = size - len(work.drawn) - len(work.routed)
        work.route(missing, missing * present, need="the others have had their share")
    return Plan(work.picks(), taken, _finished(work))


def _backlog_depths(work: Round) -> Indices:
    """By annotator: a backlog below this is low. It is filled to 1.5 times, and at most twice."""
    backlogs = _BACKLOGS_IN_A_BUDGET * int(work.present.sum())
    affordable = budget(work.snapshot, work.policy) // backlogs
    return np.minimum(inbox_depths(work.snapshot, work.policy), max(affordable, STARTER_DEPTH))


def _keep_backlogs_full(work: Round, depth: Indices) -> None:
    depth = depth * work.present
    step = (depth + 1) // 2
    if work.snapshot.prioritised.any():
        _serve_the_prioritised(work, depth)
    if not work.has_work_for(_room(work, depth) > 0):
        return
    size = int(step.sum())
    filling = max(size, int(_room(work, depth + step).sum()))
    awaited = verdict_due(work.snapshot, work.policy, filling)
    work.draw_sample(awaited or sample_due(work.snapshot, work.policy, size))
    # Everyone takes part in the round, or speed alone would decide who gets what.
    affordable = work.left - int(_room(work, depth).sum())
    _route_within_load(work, min(size - len(work.drawn), affordable), _room(work, 2 * depth))
    _top_up(work, np.where(_room(work, depth) > 0, depth + step, 0))
    # If only the random sample is left, it cannot wait for other work to be mixed with.
    while work.has_work_for(_room(work, np.minimum(depth, 1)) > 0):
        before = work.left
        work.draw_sample(size)
        if work.left == before:
            break


def _serve_the_prioritised(work: Round, depth: Indices) -> None:
    """They wait for no round. A full backlog takes one more, up to three inboxes."""
    short, wanted = shortfall(work.snapshot, work.policy), work.snapshot.prioritised
    if (wanted & (short.random > 0)).any():
        work.draw_sample(int(work.owed.random[wanted].sum()), wanted)
    if not (wanted & (short.ordinary > 0)).any():
        return
    urgent = wanted & (work.owed.ordinary > 0)
    _route_within_load(work, int(work.owed.ordinary[urgent].sum()), _room(work, 2 * depth), urgent)
    if (urgent := urgent & (work.owed.ordinary > 0)).any():
        level = np.maximum(2 * depth, work.snapshot.backlog) + (depth > 0)
        waiting = int(work.owed.ordinary[urgent].sum())
        room = _room(work, np.minimum(level, 3 * depth))
        work.route(waiting, room, need="it could not wait for room in a backlog", only=urgent)


def _route_within_load(work: Round, count: int, room: Indices, only: Mask | None = None) -> None:
    if count <= 0:
        return
    if work.policy.max_load is not None:
        load = work.snapshot.by_annotator(work.snapshot.held & work.snapshot.pairs.charged)
        fair = (load[work.present].sum() + count) / work.present.sum()
        room = np.clip(math.ceil(work.policy.max_load * fair) - load, 0, room)
    work.route(count, room, only=only)


def _top_up(work: Round, level: Indices, only: Mask | None = None) -> None:
    """Raise backlogs to a level, evenly if the budget is short."""
    level = level.copy()
    while (room := _room(work, level)).any() and work.left:
        supply = min(work.left, int(work.owed.ordinary.sum()) + work.spare)
        shares = level_shares(work.snapshot.backlog, room, supply, work.rng)
        if not shares.any():
            return
        promised = work.snapshot.backlog + shares
        work.route(supply, shares, need="they were running out of work", only=only)
        level[work.snapshot.backlog < promised] = 0


def _remember_the_absent(work: Round, depth: Indices) -> None:
    """People who stayed away need something to come back to, as long as that delays nobody."""
    level = np.minimum(depth, STARTER_DEPTH) * ~work.present
    if not _room(work, level).any():
        return
    items = np.flatnonzero(work.owed.ordinary)
    theirs_alone = np.zeros_like(work.snapshot.routable)
    willing = work.present & (work.snapshot.quota_left > 0)
    theirs_alone[items] = work.snapshot.takers(items, willing) == 0
    if theirs_alone.any():
        _top_up(work, level, theirs_alone & (work.owed.ordinary > 0))
    others = depth * work.present
    if work.left > others.sum() and not _room(work, np.minimum(others, 1)).all(where=others > 0):
        _top_up(work, level * (work.snapshot.backlog == 0))


def _share_out_the_last(work: Round, depth: Indices, pairs: Pairs) -> list[TakeBack]:
    """With no new work for them, people about to run out take over others' undelivered work.

    Only `pairs` can move, which were there before this round.
    """
    room = _room(work, (depth // 2 + 1) * (depth > 0) * work.present)
    known = len(pairs.item)
    movable = work.snapshot.in_state(PairState.PLANNED)[:known] & ~pairs.random & ~pairs.pinned
    movable &= ~pairs.has_draft & (room == 0)[pairs.annotator]
    if not room.any() or not movable.any():
        return []
    delivering = due(work.snapshot, work.policy)
    movable[delivering[delivering < known]] = False
    rows = np.flatnonzero(movable)[::-1]
    rows = rows[np.argsort(-work.snapshot.backlog[pairs.annotator[rows]], kind="stable")]
    rows = rows[np.sort(np.unique(pairs.item[rows], return_index=True)[1])]
    need = "they had run out of work, and took this over from a longer backlog"
    moved = rows[np.isin(pairs.item[rows], work.place(pairs.item[rows], len(rows), room, need))]
    work.snapshot = work.snapshot.with_state(moved, PairState.WITHDRAWN)
    reason = "It went to someone who had run out of work."
    return [TakeBack(row, PairState.WITHDRAWN, reason) for row in moved.tolist()]


def _room(work: Round, level: Indices) -> Indices:
    """By annotator: how much it takes to reach a level of backlog, as far as their share allows."""
    room = np.minimum(level - work.snapshot.backlog, work.share_left())
    return np.asarray(np.maximum(room, 0), dtype=np.int64)


def _finished(work: Round) -> str | None:
    snapshot, active = work.snapshot, work.snapshot.active
    if snapshot.open.any() or work.has_work_for(work.present):
        return None
    if snapshot.expected_annotators and budget_left(snapshot, work.policy) > 0:
        return None
    # The absent are waited for only where they alone can give what a task is owed.
    if work.has_work_for(active, owed_only=True):
        return None
    if snapshot.pool_goal:
        return _margin_reached(snapshot.pool_goal, snapshot, work.policy)
    bare = snapshot.routable & (snapshot.by_item(snapshot.answered) == 0)
    people = snapshot.for_people
    kinds = {"without an answer": people, "with only a model's label": ~people}
    counts = {kind: int((bare & tasks).sum()) for kind, tasks in kinds.items()}
    rest = "".join(f" Tasks {kind}: {size:,}." for kind, size in counts.items() if size)
    if budget_left(snapshot, work.policy) <= 0:
        whole = costing(snapshot, work.policy).budget
        return f"The budget of {whole:,} answers is spent.{rest}"
    if (snapshot.quota_left[active] <= 0).all():
        return f"Everyone has reached their quota.{rest}"
    if work.policy.stop_width is not None:
        return f"Every task's estimate is tight enough, or it can get no more answers.{rest}"
    return f"Every task has all the answers that the policy and the team can give it.{rest}"


def _margin_reached(goal: PoolGoal, snapshot: Snapshot, policy: Policy) -> str:
    if not goal.unmet:
        each = f" for each {goal.by}" if goal.by else ""
        return f"The margin of {policy.margin:g} points is reached{each}."
    where = f" for {listing(goal.unmet)}" if goal.by else ""
    short = f"The margin{where} is {goal.margin:.1f} points, and not yet {policy.margin:g}"
    if (
        policy.budget is not None
        and (snapshot.held & snapshot.pairs.charged).sum() >= policy.budget
    ):
        return f"The budget of {policy.budget:,} answers is spent. {short}."
    if (snapshot.quota_left[snapshot.active] <= 0).all():
        return f"Everyone has reached their quota. {short}."
    if goal.too_few:
        return f"{short}: that takes more tasks."
    return f"{short}. Everyone counts equally, so it takes more from those who gave few answers."
