"""The planner's view of a campaign."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from acal.annotations import Floats, Indices, Mask
from acal.campaign.campaign import Campaign
from acal.campaign.collected import Collected
from acal.campaign.embedding import pool_embeddings
from acal.campaign.pool import Pool
from acal.campaign.scores import load_scored
from acal.settings.fields import CampaignSettings
from acal.store.ledger import Ledger
from acal.store.tables import Copy, Inbox, Member, Status, now
from acal.strategies.registry import needs_embeddings
from acal.strategies.snapshot import Pairs, PairState, Snapshot


def pair_rows(collected: Collected) -> pd.DataFrame:
    """The assignments that are the snapshot's pairs, in the order in which they were planned."""
    rows = collected.assignments
    rows = rows[~collected.with_status(Status.IMPORTER)[rows["annotator"].to_numpy()]]
    order = np.lexsort((rows["position"], rows["round"].astype(float).fillna(0)))
    return rows.take(order)


def bare_snapshot(ledger: Ledger, collected: Collected, settings: CampaignSettings) -> Snapshot:
    """Enough to cost the campaign and to deliver, without what only strategies read."""
    rows, members, pool = pair_rows(collected), collected.members, collected.pool
    annotator, state = rows["annotator"].to_numpy(np.int64), rows["state"].to_numpy(np.int64)
    age_hours = np.asarray((now() - rows["since"]).dt.total_seconds() / 3600, dtype=np.float64)
    seen = np.isin(state, (PairState.ANSWERED, PairState.SKIPPED))
    idle_hours = np.full(len(members), np.inf)
    np.minimum.at(idle_hours, annotator[seen], age_hours[seen])
    seen_today = np.bincount(annotator[seen & (age_hours < 24)], minlength=len(members))
    pinned = rows["pinned"].to_numpy(bool)
    # What the manager took from someone is closed to them, as if they had skipped it.
    taken = (state == PairState.WITHDRAWN) & (rows["decided_by"] == "manager").to_numpy(bool)
    pairs = Pairs(
        item=rows["item"].to_numpy(np.int64),
        annotator=annotator,
        state=np.where(taken & ~pinned, PairState.SKIPPED, state),
        random=rows["random"].to_numpy(bool),
        charged=rows["charged"].to_numpy(bool),
        age_hours=age_hours,
        has_draft=_drafts(ledger, rows),
        pinned=pinned,
    )
    return Snapshot(
        votes=collected.votes(collected.questions[0], collected.rated & ~collected.held_out),
        pairs=pairs,
        active=collected.with_status(Status.ACTIVE),
        routable=pool.routable,
        round=ledger.project.round,
        quota=_limits([member.quota for member in members]),
        room_today=_limits([m.daily_cap or settings.daily_cap for m in members]) - seen_today,
        idle_hours=idle_hours,
        groups=_groups(members, settings.balance_by),
        eligible=eligibility(pool, members, settings.eligibility_field),
        prioritised=pool.flag("prioritised"),
    )


def informed(
    campaign: Campaign, snapshot: Snapshot, collected: Collected, settings: CampaignSettings
) -> Snapshot:
    """The snapshot with whatever the model and the embedder have ready."""
    question = collected.questions[0]
    if scored := load_scored(campaign, collected.pool, question):
        snapshot = replace(
            snapshot,
            predictions=scored.probabilities if scored.head.weight > 0 else None,
            leanings=scored.head.leanings(collected.annotator_ids),
            concentration=scored.head.concentration,
        )
    if needs_embeddings(settings.policy):
        vectors, _ = pool_embeddings(campaign, collected.pool)
        labels, labels_ready = campaign.embedder.cached(question.labels)
        if vectors.shape[1] and labels_ready.all():
            snapshot = replace(snapshot, embeddings=vectors, label_embeddings=labels)
    return snapshot


def attribute(member: Member, name: str) -> str:
    return next((v for k, v in member.attributes.items() if k.casefold() == name.casefold()), "")


def _drafts(ledger: Ledger, rows: pd.DataFrame) -> Mask:
    has_draft = np.zeros(len(rows), dtype=bool)
    for copy in ledger.find(Copy, open=True, has_draft=True):
        owner = ledger.get(Inbox, copy.inbox_id).member_id
        has_draft |= ((rows["task_id"] == copy.task_id) & (rows["member_id"] == owner)).to_numpy()
    return has_draft


def _limits(values: Sequence[int | None]) -> Floats:
    return np.array([np.inf if value is None else value for value in values], dtype=float)


def _groups(members: Sequence[Member], name: str | None) -> Indices | None:
    if name is None:
        return None
    values = pd.Series([attribute(member, name).casefold() or None for member in members])
    return pd.factorize(values)[0].astype(np.int64)


def eligibility(
    pool: Pool, members: Sequence[Member], field: str | None
) -> Callable[[Indices], Mask] | None:
    if field is None:
        return None
    kinds, wanted = pd.factorize(pd.Series([_values(v) for v in pool.data_field(field)]))
    offered = [_values(attribute(member, field)) for member in members]
    allowed = np.array(
        [[not values or bool(values & own) for own in offered] for values in wanted], dtype=bool
    ).reshape(len(wanted), len(members))
    return lambda items: allowed[kinds[items]]


def _values(value: object) -> frozenset[str]:
    parts = value if isinstance(value, list) else re.split("[,;]", f"{value or ''}")
    return frozenset(filter(None, (str(part).strip().casefold() for part in parts)))
