"""The pilot: everyone labels the same few tasks, and then routing pauses.

A pilot starts with a change of the setting `pilot_tasks`. This module has its end, the pairs that
the loop plans for it, and how far it has come.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from acal.caching import cached_for_latest
from acal.campaign.campaign import Campaign, Progress
from acal.campaign.results import campaign_annotations
from acal.campaign.snapshot import eligibility, pair_rows, urgent_pairs
from acal.campaign.workspace import AttachedProject
from acal.data.annotations import Annotations, Indices, Mask
from acal.errors import AcalError, Action, Change, Do, Note
from acal.numbers import count
from acal.store.assignments import HELD, LAPSED, OPEN, PILOT, Offer, State
from acal.store.projects import PilotState
from acal.store.store import Store


def store_pilot(store: Store, progress: Progress, size: int) -> None:
    """Store the pilot's state as `progress` has it, and the size that was acted on."""
    if store.project.pilot == PilotState.RUNNING and progress.pilot == PilotState.DONE:
        # Pinned work never expires, so an absent person's would hold the campaign open.
        store.assignments.unpin_pilot()
    store.project.set_pilot(progress.pilot, progress.pilot_round, size)


def end_pilot(project: AttachedProject) -> str:
    with project.locked(), project.store() as store:
        progress, size = project.campaign().progress, project.settings.pilot_tasks
        if progress.pilot == PilotState.NONE:
            raise AcalError("No pilot is running, so nothing was changed.")
        if progress.pilot == PilotState.DONE:
            return "The pilot is over."
        store_pilot(store, progress, size)
        store_pilot(store, replace(progress, pilot=PilotState.DONE), size)
        paused = store.project.paused
    return "The pilot is over, and routing " + ("stays paused." if paused else "begins.")


def pilot_size(campaign: Campaign) -> int:
    """The setting, as far as there are tasks."""
    wanted = campaign.settings.pilot_tasks
    return min(wanted, int(campaign.pool.routable.sum()) or wanted)


def is_at_pilot(campaign: Campaign) -> bool:
    """Running, or complete and waiting for the manager."""
    return campaign.progress.pilot in (PilotState.RUNNING, PilotState.REVIEW)


def pilot_items(campaign: Campaign) -> Mask:
    """By item: a task of the latest pilot."""
    rows = _pilot_rows(campaign)
    return np.isin(np.arange(len(campaign.pool)), rows["item"][~rows["state"].isin(LAPSED)])


def pilot_offers(campaign: Campaign) -> list[Offer]:
    """The running pilot's pairs that are still to be planned. A set budget includes them."""
    items, _, within_quotas = _unplanned(campaign)
    return [
        Offer(
            campaign.pool.task_id(items[row]),
            campaign.annotators[annotator].id,
            strategy=PILOT,
            decided_by=PILOT,
            reason="Everyone labels the pilot's tasks.",
            pinned=True,
            charged=campaign.settings.budget is not None,
        )
        for row, annotator in np.argwhere(within_quotas)[: _budget_left(campaign)]
    ]


def displaced(campaign: Campaign) -> list[int]:
    """The ids of the open assignments that the running pilot has no place for. Urgent ones stay."""
    rows, (items, wanted) = pair_rows(campaign), _wanted(campaign)
    rows = rows[rows["state"].isin(OPEN) & ~urgent_pairs(campaign)]
    row, annotator = np.nonzero(wanted)
    pairs = rows["item"] * wanted.shape[1] + rows["annotator"]
    belongs = pairs.isin(items[row] * wanted.shape[1] + annotator)
    belongs &= rows["id"].isin(_pilot_rows(campaign)["id"])
    return rows["id"][~belongs].tolist()


def extra_cost(campaign: Campaign) -> int:
    """The answers of all pilots, a running one whole, that an automatic budget does not count."""
    rows = campaign.assignments
    given = (rows["strategy"] == PILOT) & rows["state"].isin(HELD) & ~rows["charged"]
    given &= rows["round"] >= campaign.progress.first_round
    coming = pilot_offers(campaign) if campaign.progress.pilot == PilotState.RUNNING else []
    return int(given.sum()) + sum(not offer.charged for offer in coming)


def is_complete(campaign: Campaign) -> bool:
    """Whether the running pilot has its answers, nothing more to wait for, and no shortfall."""
    rows = _pilot_rows(campaign)
    states, people = rows["state"], rows["annotator"][rows["state"] == State.ANSWERED].nunique()
    # The first stranger to arrive would otherwise complete it alone, and pause all the others.
    fewest = campaign.policy.irr_annotators if campaign.progress.expected_annotators else 1
    return people >= fewest and not (
        states.isin(OPEN).any() or pilot_offers(campaign) or any(_shortfall(campaign))
    )


class _Shortfall(NamedTuple):
    """What keeps a pilot from being completed."""

    beyond_budget: int
    """The answers that the budget cannot pay for."""
    beyond_quotas: int
    """The tasks for which nobody has quota left."""


def _shortfall(campaign: Campaign) -> _Shortfall:
    """Of the running pilot, once other work has made way for it."""
    rows = campaign.assignments
    making_way = rows["id"].isin(displaced(campaign))
    campaign = replace(campaign, assignments=rows[~making_way])
    items, wanted, within_quotas = _unplanned(campaign)
    left, begun = _budget_left(campaign), pilot_items(campaign)[items]
    return _Shortfall(
        beyond_budget=0 if left is None else max(int(within_quotas.sum()) - left, 0),
        beyond_quotas=int((wanted.any(axis=1) & ~within_quotas.any(axis=1) & ~begun).sum()),
    )


def short_pilot(campaign: Campaign) -> Note | None:
    """Why the running pilot cannot be completed as things stand, if it cannot."""
    if campaign.progress.pilot != PilotState.RUNNING:
        return None
    short, tasks = _shortfall(campaign), count(pilot_size(campaign), "task")
    smaller = Change("Or make the pilot smaller", "pilot_tasks")
    if short.beyond_budget:
        return Note(
            f"A pilot of {tasks} needs {count(short.beyond_budget, 'answer')} more than the budget "
            "allows, and stays incomplete without them.",
            Change("Raise the budget", "budget"),
            smaller,
        )
    if short.beyond_quotas:
        return Note(
            f"Nobody has quota left for {short.beyond_quotas:,} of the pilot's {tasks}, and it "
            "stays incomplete without them.",
            Do("Raise a quota", Action.EDIT_ANNOTATOR),
            Do("Or add people", Action.ADD_ANNOTATORS),
            smaller,
        )
    return None


@dataclass(frozen=True)
class PilotProgress:
    state: PilotState
    tasks: int
    answers: int
    waiting_for: dict[str, int]
    """How many of its tasks each annotator still has."""
    unassigned: int
    """The answers that it lacks budget for."""

    def __str__(self) -> str:
        still = sum(self.waiting_for.values()) + self.unassigned
        return f"{self.answers:,} of {self.answers + still:,} answers on {self.tasks:,} tasks"


def pilot_progress(campaign: Campaign) -> PilotProgress:
    items, rows = pilot_items(campaign), campaign.assignments
    running = campaign.progress.pilot == PilotState.RUNNING
    holders = rows["annotator"][rows["state"].isin(OPEN) & items[rows["item"]] & running]
    short = _shortfall(campaign) if running else _Shortfall(0, 0)
    return PilotProgress(
        campaign.progress.pilot,
        pilot_size(campaign) if any(short) else int(items.sum()),
        int((campaign.rated & items[campaign.column("item")]).sum()),
        {campaign.annotators[at].email: n for at, n in enumerate(np.bincount(holders)) if n},
        short.beyond_budget,
    )


@cached_for_latest
def pilot_annotations(campaign: Campaign) -> Annotations:
    """Everyone answers a pilot's tasks, so routing biases nothing, and all of them count."""
    whole = campaign_annotations(campaign)
    ids = [campaign.pool.item_ids[item] for item in np.flatnonzero(pilot_items(campaign))]
    tables = {
        name: table[table["item_id"].isin(ids)].drop(columns="random", errors="ignore")
        for name in ("table", "unlabelled", "spans")
        if (table := getattr(whole, name)) is not None
    }
    return replace(whole, items=whole.items[whole.items.index.isin(ids)], **tables)


def _pilot_rows(campaign: Campaign) -> pd.DataFrame:
    rows = campaign.assignments
    return rows[(rows["strategy"] == PILOT) & (rows["round"] >= campaign.progress.pilot_round)]


def _budget_left(campaign: Campaign) -> int | None:
    rows, budget = campaign.assignments, campaign.settings.budget
    charged = int((rows["state"].isin(HELD) & rows["charged"]).sum())
    return None if budget is None else max(budget - charged, 0)


def _unplanned(campaign: Campaign) -> tuple[Indices, Mask, Mask]:
    """The pilot's items, who is still to be given each, and those of them whose quota allows it."""
    rows, annotators = campaign.assignments, campaign.annotators
    items, wanted = _wanted(campaign)
    taken = rows[~rows["state"].isin(LAPSED) & rows["item"].isin(items)]
    wanted[np.searchsorted(items, taken["item"]), taken["annotator"]] = False
    load = np.bincount(rows["annotator"][rows["state"].isin(HELD)], minlength=len(annotators))
    quota_left = np.array([np.inf if one.quota is None else one.quota for one in annotators]) - load
    return items, wanted, wanted & (np.cumsum(wanted, axis=0) <= quota_left)


def _wanted(campaign: Campaign) -> tuple[Indices, Mask]:
    """The pilot's items, in order, and who is to label each."""
    pool, rows = campaign.pool, campaign.assignments
    seen = np.isin(np.arange(len(pool)), rows["item"][~rows["state"].isin((*OPEN, *LAPSED))])
    # Those already chosen stay. Then come tasks that nobody has seen, and last the random
    # sample's, so that it stays random.
    rank = np.random.default_rng(campaign.settings.seed).random(len(pool))
    rank += seen + 2 * campaign.random_sample - 5 * pilot_items(campaign)
    candidates = np.flatnonzero(pool.routable)
    items = np.sort(candidates[np.argsort(rank[candidates])[: campaign.settings.pilot_tasks]])
    wanted = np.tile(campaign.working, (len(items), 1))
    if eligible := eligibility(pool, campaign.annotators, campaign.settings.eligibility_field):
        wanted &= eligible(items)
    return items, wanted
