"""The pilot: everyone labels the same few tasks, and then routing pauses."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from acal.campaign.campaign import Campaign
from acal.campaign.snapshot import eligibility, pair_rows, urgent_pairs
from acal.data.annotations import Indices, Mask
from acal.routing.random_sample import in_random_sample
from acal.store.assignments import HELD, LAPSED, OPEN, PILOT, Offer, State
from acal.store.projects import PilotState


class Shortfall(NamedTuple):
    """What keeps a pilot from being completed."""

    beyond_budget: int
    """The answers that the budget cannot pay for."""
    beyond_quotas: int
    """The tasks for which nobody has quota left."""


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


def pilot_shortfall(campaign: Campaign) -> Shortfall:
    """Of the running pilot, once other work has made way for it."""
    rows = campaign.assignments
    making_way = rows["id"].isin(displaced(campaign))
    campaign = replace(campaign, assignments=rows[~making_way])
    items, wanted, within_quotas = _unplanned(campaign)
    left, begun = _budget_left(campaign), pilot_items(campaign)[items]
    return Shortfall(
        beyond_budget=0 if left is None else max(int(within_quotas.sum()) - left, 0),
        beyond_quotas=int((wanted.any(axis=1) & ~within_quotas.any(axis=1) & ~begun).sum()),
    )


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
    """Whether the running pilot has an answer, nothing more to wait for, and no shortfall."""
    states = _pilot_rows(campaign)["state"]
    return bool((states == State.ANSWERED).any()) and not (
        states.isin(OPEN).any() or pilot_offers(campaign) or any(pilot_shortfall(campaign))
    )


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
    rank += (
        seen + 2 * in_random_sample(pool.sample_ids, campaign.policy) - 5 * pilot_items(campaign)
    )
    candidates = np.flatnonzero(pool.routable)
    items = np.sort(candidates[np.argsort(rank[candidates])[: campaign.settings.pilot_tasks]])
    wanted = np.tile(campaign.working, (len(items), 1))
    if eligible := eligibility(pool, campaign.annotators, campaign.settings.eligibility_field):
        wanted &= eligible(items)
    return items, wanted
