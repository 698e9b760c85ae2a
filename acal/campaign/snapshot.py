"""The planner's view of a campaign."""

import re
from collections.abc import Callable, Collection, Sequence

import numpy as np
import pandas as pd

from acal.caching import cached_for_latest
from acal.campaign.campaign import Campaign
from acal.campaign.pool import Pool
from acal.data.annotations import Floats, Indices, Mask
from acal.data.questions import NO, YES, Question
from acal.routing.snapshot import Pairs, PairState, Snapshot
from acal.store.annotators import Annotator, Status
from acal.store.assignments import DONE, MANAGER, State
from acal.store.rows import now

_UNASKED = Question("", (NO, YES))
"""What the planner is given where the config asks no question. It has no votes."""


@cached_for_latest
def pair_rows(campaign: Campaign) -> pd.DataFrame:
    """The assignments that are the snapshot's pairs, in the order in which they were planned."""
    rows = campaign.assignments
    rows = rows[~campaign.with_status(Status.IMPORTER)[rows["annotator"].to_numpy()]]
    order = np.lexsort((rows["position"], rows["round"].astype(float).fillna(0)))
    return rows.take(order)


def urgent_pairs(campaign: Campaign) -> Mask:
    """By pair: assigned by hand or sent to the front, and so served before all else."""
    rows = pair_rows(campaign)
    by_hand = (rows["pinned"] & (rows["decided_by"] == MANAGER)).to_numpy(bool)
    return np.asarray(by_hand | campaign.pool.flag("prioritised")[rows["item"]])


def bare_snapshot(campaign: Campaign, drafted: Collection[tuple[int, int]] = ()) -> Snapshot:
    """Enough to cost the campaign and to deliver, without what only strategies read.

    `drafted` has the task and annotator ids of the pairs with a draft.
    """
    settings, progress = campaign.settings, campaign.progress
    rows, annotators, pool = pair_rows(campaign), campaign.annotators, campaign.pool
    annotator, state = rows["annotator"].to_numpy(np.int64), rows["state"].to_numpy(np.int64)
    age_hours = np.asarray((now() - rows["since"]).dt.total_seconds() / 3600, dtype=np.float64)
    seen = np.isin(state, DONE)
    idle_hours = np.full(len(annotators), np.inf)
    np.minimum.at(idle_hours, annotator[seen], age_hours[seen])
    seen_today = np.bincount(annotator[seen & (age_hours < 24)], minlength=len(annotators))
    pairs = Pairs(
        item=rows["item"].to_numpy(np.int64),
        annotator=annotator,
        # To routing, a barred pair is as closed as a skipped one.
        state=np.where(state == State.BARRED, PairState.SKIPPED, state),
        random=rows["random"].to_numpy(bool),
        charged=rows["charged"].to_numpy(bool),
        age_hours=age_hours,
        has_draft=_drafts(rows, drafted),
        pinned=rows["pinned"].to_numpy(bool),
    )
    question = campaign.question() if campaign.questions else _UNASKED
    snapshot = Snapshot(
        votes=campaign.votes(question, campaign.rated & ~campaign.held_out),
        pairs=pairs,
        round=progress.round,
        active=campaign.working,
        left_out=campaign.left_out,
        quota=_limits([annotator.quota for annotator in annotators]),
        room_today=_limits([a.daily_cap or settings.daily_cap for a in annotators]) - seen_today,
        idle_hours=idle_hours,
        groups=_groups(annotators, settings.balance_by),
        expected_annotators=progress.expected_annotators,
        routable=pool.routable,
        prioritised=pool.flag("prioritised"),
        eligible=eligibility(pool, annotators, settings.eligibility_field),
        sample_ids=pool.sample_ids,
        fewest_sampled=progress.fewest_sampled,
        verdict_percent=campaign.verdict_percent,
        left_to_judge=campaign.left_to_judge,
        sample_on_top=progress.sample_on_top,
        pool_goal=None,
        embeddings=None,
        label_embeddings=None,
        knowledge=None,
    )
    if campaign.policy.goal == "tasks":
        return snapshot
    # Imported here: it needs scipy, which would slow every other command.
    from acal.campaign.prevalence import aimed

    return aimed(snapshot, campaign)


def _drafts(rows: pd.DataFrame, drafted: Collection[tuple[int, int]]) -> Mask:
    has_draft = np.zeros(len(rows), dtype=bool)
    for task_id, annotator_id in drafted:
        pair = (rows["task_id"] == task_id) & (rows["annotator_id"] == annotator_id)
        has_draft |= pair.to_numpy()
    return has_draft


def _limits(values: Sequence[int | None]) -> Floats:
    return np.array([np.inf if value is None else value for value in values], dtype=float)


def _groups(annotators: Sequence[Annotator], name: str | None) -> Indices | None:
    if name is None:
        return None
    values = pd.Series([annotator.attribute(name).casefold() or None for annotator in annotators])
    return pd.factorize(values)[0].astype(np.int64)


def eligibility(
    pool: Pool, annotators: Sequence[Annotator], field: str | None
) -> Callable[[Indices], Mask] | None:
    if field is None:
        return None
    kinds, wanted = pd.factorize(pd.Series([_values(v) for v in pool.data_field(field)]))
    offered = [_values(annotator.attribute(field)) for annotator in annotators]
    allowed = np.array(
        [[not values or bool(values & own) for own in offered] for values in wanted], dtype=bool
    ).reshape(len(wanted), len(annotators))
    return lambda items: allowed[kinds[items]]


def _values(value: object) -> frozenset[str]:
    parts = value if isinstance(value, list) else re.split("[,;]", f"{value or ''}")
    return frozenset(filter(None, (str(part).strip().casefold() for part in parts)))
