"""Decides what happens next, as a pure function of the campaign, and stores that as intent.

The invariant: after a pass, an annotator's stream serves only their delivered assignments,
urgent ones first, and these keep to every limit that the manager has set. That holds in a pause
and in a pilot too.
"""

import logging
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from acal.campaign import pilot
from acal.campaign.campaign import Campaign
from acal.campaign.learning.embeddings import pool_embeddings
from acal.campaign.learning.scores import load_scored
from acal.campaign.models import Models
from acal.campaign.pilot import store_pilot
from acal.campaign.snapshot import bare_snapshot, pair_rows, urgent_pairs
from acal.data.annotations import Mask
from acal.routing.budget import owed
from acal.routing.delivery import due, held_back
from acal.routing.planner import Plan, plan
from acal.routing.policy import Policy
from acal.routing.snapshot import PairState, Snapshot, inform
from acal.routing.strategies.base import needs_embeddings
from acal.routing.take_backs import beyond_limits
from acal.store.assignments import OPEN, PILOT, Offer, State
from acal.store.inboxes import Copy
from acal.store.projects import PilotState
from acal.store.store import Store

_log = logging.getLogger(__name__)

Drafted = Collection[tuple[int, int]]
"""The task and annotator ids of the pairs that have a draft."""


class NewState(NamedTuple):
    state: State
    reason: str


@dataclass(frozen=True)
class Routing:
    """The planner's picks and take-backs, in the store's ids."""

    offers: list[Offer] = field(default_factory=list)
    take_backs: dict[int, NewState] = field(default_factory=dict)
    """By the id of the assignment."""
    finished: str | None = None


def decide(campaign: Campaign, models: Models, drafted: Drafted) -> Routing:
    snapshot, progress = bare_snapshot(campaign, drafted), campaign.progress
    if not progress.halted:
        return _in_ids(campaign, _plan(campaign, _informed(snapshot, campaign, models)))
    routing = _in_ids(campaign, _plan_halted(campaign, snapshot))
    if progress.paused:
        return replace(routing, finished=progress.finished)
    # Other work waits for the instructions that the pilot will mend.
    kept = pair_rows(campaign)["id"][snapshot.pairs.has_draft]
    waiting = set(pilot.displaced(campaign)) - set(kept.tolist())
    take_backs = dict.fromkeys(waiting, NewState(State.WITHDRAWN, "A pilot comes first."))
    take_backs |= routing.take_backs
    # The pilot's offers wait a pass for the others, which draw on the same quotas and budget.
    offers = routing.offers or pilot.pilot_offers(imagined(campaign, take_backs))
    return Routing(offers, take_backs)


def store_routing(store: Store, campaign: Campaign, routing: Routing) -> None:
    project, progress = store.project, campaign.progress
    store_pilot(store, progress, campaign.settings.pilot_tasks)
    for row in store.assignments.by_id(list(routing.take_backs)):
        store.assignments.take_back(row, *routing.take_backs[row.id])
    if any(offer.strategy != PILOT for offer in routing.offers):
        project.round += 1
    store.assignments.plan(routing.offers)
    for task in store.tasks.by_id({one.task_id for one in routing.offers if one.strategy == PILOT}):
        task.pilot = True
    for task in store.tasks.by_id(_served_priorities(campaign)):
        task.prioritised = False
    if routing.offers or routing.take_backs:
        counts = project.round, len(routing.offers), len(routing.take_backs)
        _log.info("Project %s: round %s; %s assigned, %s taken back.", project.id, *counts)
    if routing.finished and not project.finished:
        _log.info("Project %s is finished. %s", project.id, routing.finished)
    project.finished = routing.finished
    piloting = progress.pilot == PilotState.RUNNING and not progress.paused
    if piloting and pilot.is_complete(imagined(campaign, routing.take_backs)):
        project.review_pilot()


def copies_to_expire(store: Store, routing: Routing) -> list[Copy]:
    expiring = [key for key, one in routing.take_backs.items() if one.state == State.EXPIRED]
    pairs = {(row.task_id, row.annotator_id) for row in store.assignments.by_id(expiring)}
    return [
        copy
        for copy in store.copies.of_tasks({task_id for task_id, _ in pairs})
        if copy.open and (copy.task_id, store.inboxes.owner(copy.inbox_id).id) in pairs
    ]


def deliveries(campaign: Campaign, drafted: Drafted) -> tuple[list[int], list[int]]:
    """The ids of the assignments that go into the inboxes, in order, and of those that come out."""
    snapshot, urgent = bare_snapshot(campaign, drafted), urgent_pairs(campaign)
    going_in = due(snapshot, campaign.policy, urgent)
    if campaign.progress.paused:
        going_in = going_in[urgent[going_in]]
    filled = snapshot.with_state(going_in, PairState.DELIVERED)
    coming_out = held_back(filled, campaign.policy, urgent)
    ids = pair_rows(campaign)["id"].to_numpy()
    return ids[going_in].tolist(), ids[coming_out].tolist()


def imagined(campaign: Campaign, changes: Mapping[int, NewState]) -> Campaign:
    """The campaign as it would be with these assignments, by id, in other states."""
    rows = campaign.assignments
    states = rows["id"].map({key: int(change.state) for key, change in changes.items()})
    return replace(
        campaign, assignments=rows.assign(state=states.fillna(rows["state"]).astype(int))
    )


def _informed(snapshot: Snapshot, campaign: Campaign, models: Models) -> Snapshot:
    """The snapshot with whatever the model and the embedder have ready."""
    if not campaign.questions:
        return snapshot
    question = campaign.question()
    if scored := load_scored(models, campaign.pool, question):
        snapshot = inform(snapshot, scored.head, scored.logits, campaign.judges.on(question))
    if needs_embeddings(campaign.policy):
        embedder = models.embedder_of(campaign)
        vectors, _ = pool_embeddings(embedder, campaign.pool)
        labels, labels_ready = embedder.cached(question.labels)
        if vectors.shape[1] and labels_ready.all():
            snapshot = replace(snapshot, embeddings=vectors, label_embeddings=labels)
    return snapshot


def _plan(campaign: Campaign, snapshot: Snapshot, policy: Policy | None = None) -> Plan:
    rng = np.random.default_rng([campaign.settings.seed, snapshot.round])
    return plan(snapshot, policy or campaign.policy, rng)


def _plan_halted(campaign: Campaign, snapshot: Snapshot) -> Plan:
    """The limits still hold, and tasks sent to the front still go out. Nothing expires."""
    wanted = _owed_priorities(snapshot, campaign.policy)
    if not wanted.any():
        return Plan(take_backs=beyond_limits(snapshot, campaign.policy))
    whole = _plan(campaign, snapshot, campaign.policy.model_copy(update={"expiry_hours": np.inf}))
    return Plan(tuple(pick for pick in whole.picks if wanted[pick.item]), whole.take_backs)


def _owed_priorities(snapshot: Snapshot, policy: Policy) -> Mask:
    prioritised = snapshot.prioritised
    if not prioritised.any():
        return prioritised
    debt = owed(snapshot, policy)
    return np.asarray(prioritised & (debt.ordinary + debt.random > 0))


def _served_priorities(campaign: Campaign) -> list[int]:
    """The tasks that were sent to the front, and have had all that they were due."""
    pool, rows = campaign.pool, campaign.assignments
    served = pool.flag("prioritised") & np.isin(
        np.arange(len(pool)), rows["item"][rows["state"] == State.ANSWERED]
    )
    if served.any():
        served[rows["item"][rows["state"].isin(OPEN)]] = False
        served &= ~_owed_priorities(bare_snapshot(campaign), campaign.policy)
    return list(map(pool.task_id, np.flatnonzero(served)))


def _in_ids(campaign: Campaign, decided: Plan) -> Routing:
    offers = [
        Offer(
            campaign.pool.task_id(pick.item),
            campaign.annotators[pick.annotator].id,
            pick.strategy,
            pick.decided_by,
            pick.reason,
            pick.random,
        )
        for pick in decided.picks
    ]
    ids = pair_rows(campaign)["id"].tolist() if decided.take_backs else []
    take_backs = {
        ids[one.pair]: NewState(State(one.state), one.reason) for one in decided.take_backs
    }
    return Routing(offers, take_backs, decided.finished)
