"""The optional pilot: everyone labels the same few tasks, and then routing pauses."""

import numpy as np

from acal.annotations import Indices
from acal.campaign.collected import Collected
from acal.campaign.snapshot import eligibility
from acal.routing.assignments import LAPSED, OPEN, Offer, store_offers
from acal.settings.fields import CampaignSettings
from acal.store.ledger import Ledger
from acal.store.tables import Project, Status, Task
from acal.strategies.random_sample import in_random_sample
from acal.strategies.snapshot import PairState

PILOT = "pilot"
_PAUSED = "The pilot is complete. Look at its agreement, mend the instructions, then resume."


def pilot_running(project: Project, settings: CampaignSettings) -> bool:
    return settings.pilot_tasks > 0 and not project.pilot_done


def step_pilot(ledger: Ledger, collected: Collected, settings: CampaignSettings) -> None:
    offers, rows = pilot_offers(collected, settings), collected.assignments
    for item in _pilot_items(collected, settings):
        ledger.get(Task, collected.pool.task_id(item)).pilot = True
    store_offers(ledger, offers)
    states = rows["state"][rows["strategy"] == PILOT]
    if not offers and (states == PairState.ANSWERED).any() and not states.isin(OPEN).any():
        ledger.project.pilot_done, ledger.project.paused = True, _PAUSED


def pilot_offers(collected: Collected, settings: CampaignSettings) -> list[Offer]:
    """The pilot's pairs that are still to be planned. A set budget includes them."""
    rows, members = collected.assignments, collected.members
    items = _pilot_items(collected, settings)
    wanted = np.tile(collected.with_status(Status.ACTIVE), (len(items), 1))
    if eligible := eligibility(collected.pool, members, settings.eligibility_field):
        wanted &= eligible(items)
    # What the manager took back by hand stays taken back.
    taken = rows[~rows["state"].isin(LAPSED) | (rows["decided_by"] == "manager")]
    taken = taken[taken["item"].isin(items)]
    wanted[np.searchsorted(items, taken["item"]), taken["annotator"]] = False
    held = rows[rows["state"].isin((*OPEN, PairState.ANSWERED))]
    load = np.bincount(held["annotator"], minlength=len(members))
    quota_left = np.array([np.inf if m.quota is None else m.quota for m in members]) - load
    wanted &= np.cumsum(wanted, axis=0) <= quota_left
    offers = [
        Offer(
            collected.pool.task_id(items[row]),
            members[annotator].id,
            strategy=PILOT,
            decided_by=PILOT,
            reason="Everyone labels the pilot's tasks.",
            pinned=True,
            charged=settings.budget is not None,
        )
        for row, annotator in np.argwhere(wanted)
    ]
    if settings.budget is None:
        return offers
    return offers[: max(settings.budget - int(held["charged"].sum()), 0)]


def _pilot_items(collected: Collected, settings: CampaignSettings) -> Indices:
    pool = collected.pool
    # Tasks already chosen stay; the random sample's come last, so that it stays random.
    rank = np.random.default_rng(settings.seed).random(len(pool))
    rank += in_random_sample(pool.item_ids, settings.policy) - 3.0 * pool.flag("pilot")
    candidates = np.flatnonzero(pool.routable)
    return np.sort(candidates[np.argsort(rank[candidates])[: settings.pilot_tasks]])
