"""The latest pilot: how far it has come, and its own answers."""

from dataclasses import dataclass, replace

import numpy as np

from acal.caching import cached_for_latest
from acal.campaign.campaign import Campaign
from acal.campaign.pilot import Shortfall, pilot_items, pilot_shortfall
from acal.campaign.results import campaign_annotations
from acal.data.annotations import Annotations
from acal.errors import Advice
from acal.numbers import count
from acal.store.assignments import OPEN
from acal.store.projects import PilotState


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
    short = pilot_shortfall(campaign) if running else Shortfall(0, 0)
    return PilotProgress(
        campaign.progress.pilot,
        pilot_size(campaign) if any(short) else int(items.sum()),
        int((campaign.rated & items[campaign.column("item")]).sum()),
        {campaign.annotators[at].email: n for at, n in enumerate(np.bincount(holders)) if n},
        short.beyond_budget,
    )


def short_pilot(campaign: Campaign) -> Advice | None:
    """Why the running pilot cannot be completed as things stand, if it cannot."""
    if campaign.progress.pilot != PilotState.RUNNING:
        return None
    short, tasks = pilot_shortfall(campaign), count(pilot_size(campaign), "task")
    if short.beyond_budget:
        return Advice(
            f"A pilot of {tasks} needs {count(short.beyond_budget, 'answer')} more than the budget "
            "allows, and stays incomplete without them.",
            terminal="Raise budget, or lower pilot_tasks.",
            browser="Raise the budget, or make the pilot smaller.",
            page="settings#budget",
        )
    if short.beyond_quotas:
        return Advice(
            f"Nobody has quota left for {short.beyond_quotas:,} of the pilot's {tasks}, and it "
            "stays incomplete without them.",
            terminal="Raise a quota, add people, or lower pilot_tasks.",
            browser="Raise a quota, add people, or make the pilot smaller.",
            page="annotators",
        )
    return None


def pilot_size(campaign: Campaign) -> int:
    """The setting, as far as there are tasks."""
    wanted = campaign.settings.pilot_tasks
    return min(wanted, int(campaign.pool.routable.sum()) or wanted)


def is_at_pilot(campaign: Campaign) -> bool:
    """Running, or complete and waiting for the manager."""
    return campaign.progress.pilot in (PilotState.RUNNING, PilotState.REVIEW)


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
