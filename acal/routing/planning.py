"""Asks the planner what should happen next, and stores that as intent."""

import logging
import time
from dataclasses import dataclass, replace

import numpy as np

from acal.annotations import Indices
from acal.campaign.campaign import Campaign
from acal.campaign.collected import Collected, load_collected
from acal.campaign.scores import scores_stamp
from acal.campaign.snapshot import bare_snapshot, informed, pair_rows
from acal.routing.assignments import Offer, move, store_offers
from acal.routing.pilot import pilot_offers, pilot_running, step_pilot
from acal.routing.sync.inboxes import read_copies
from acal.settings.fields import CampaignSettings
from acal.store.ledger import Ledger
from acal.store.tables import Assignment, Copy, Inbox
from acal.strategies.delivery import due
from acal.strategies.planner import plan
from acal.strategies.plans import Plan
from acal.strategies.snapshot import PairState, Snapshot

_log = logging.getLogger(__name__)

# With nothing changed, only the clock can alter a plan: by expiry, or by a daily cap.
_REPLAN_SECONDS = 30


@dataclass(frozen=True)
class PreviewRow:
    task: int
    annotator: str
    text: str
    random: bool
    decided_by: str
    reason: str


def plan_work(campaign: Campaign, ledger: Ledger, thorough: bool) -> None:
    project, settings = ledger.project, campaign.settings
    stamp = (
        ledger.revisions(),
        project.paused,
        project.pilot_done,
        settings,
        scores_stamp(campaign),
    )
    last = campaign.remember("planned", stamp, list[float])
    if last and not thorough and time.monotonic() - last[0] < _REPLAN_SECONDS:
        return
    if not project.paused:
        if pilot_running(project, settings):
            step_pilot(ledger, load_collected(campaign, ledger), settings)
        else:
            _plan_round(campaign, ledger, settings)
        ledger.commit()
    _release_due(campaign, ledger, settings)
    last[:] = [time.monotonic()]


def preview(
    campaign: Campaign, settings: CampaignSettings, *, ahead: bool = False
) -> list[PreviewRow]:
    """The next round under these settings, as if what is not yet delivered were planned afresh.

    If none is due, `ahead` gives the one that will be once the inboxes have been worked off.
    """
    with campaign.ledger() as ledger:
        collected = load_collected(campaign, ledger, settings)
        if pilot_running(ledger.project, settings):
            offers = pilot_offers(collected, settings)
        else:
            snapshot = _snapshot(campaign, ledger, collected, settings)
            pairs = snapshot.pairs
            loose = (pairs.state == PairState.PLANNED) & ~pairs.pinned
            state = np.where(loose, PairState.WITHDRAWN, pairs.state)
            worked_off = np.where(state == PairState.DELIVERED, PairState.ANSWERED, state)
            for imagined in (state, worked_off) if ahead else (state,):
                trial = replace(snapshot, pairs=replace(pairs, state=imagined))
                if offers := _offers(collected, _plan(trial, settings)):
                    break
    pool, emails = collected.pool, {member.id: member.email for member in collected.members}
    items = pool.positions([offer.task_id for offer in offers])
    return [
        PreviewRow(
            int(pool.item_ids[item]),
            emails[offer.member_id],
            " ".join(pool.texts[item]),
            offer.random,
            offer.decided_by,
            offer.reason,
        )
        for item, offer in zip(items, offers, strict=True)
    ]


def _plan_round(campaign: Campaign, ledger: Ledger, settings: CampaignSettings) -> None:
    collected = load_collected(campaign, ledger)
    decided = _plan(_snapshot(campaign, ledger, collected, settings), settings)
    expiring = [release.pair for release in decided.released if release.state == PairState.EXPIRED]
    if copies := _open_copies(ledger, _assignments(ledger, collected, np.array(expiring, int))):
        read_copies(campaign, ledger, copies)
        collected = load_collected(campaign, ledger)
        decided = _plan(_snapshot(campaign, ledger, collected, settings), settings)
    released = np.array([release.pair for release in decided.released], dtype=np.int64)
    for row, release in zip(
        _assignments(ledger, collected, released), decided.released, strict=True
    ):
        move([row], release.state)
        row.reason = release.reason
    if decided.assignments:
        ledger.project.round += 1
        store_offers(ledger, _offers(collected, decided))
    if decided.assignments or decided.released:
        counts = ledger.project.round, len(decided.assignments), len(decided.released)
        _log.info("Project %s: round %s; %s assigned, %s taken back.", campaign.id, *counts)
    if decided.finished and not ledger.project.finished:
        _log.info("Project %s is finished. %s", campaign.id, decided.finished)
    ledger.project.finished = decided.finished


def _release_due(campaign: Campaign, ledger: Ledger, settings: CampaignSettings) -> None:
    collected = load_collected(campaign, ledger)
    snapshot = bare_snapshot(ledger, collected, settings)
    chosen = due(snapshot, settings.policy)
    if ledger.project.paused:
        chosen = chosen[snapshot.pairs.pinned[chosen]]
    move(_assignments(ledger, collected, chosen), PairState.DELIVERED)
    ledger.commit()


def _snapshot(
    campaign: Campaign, ledger: Ledger, collected: Collected, settings: CampaignSettings
) -> Snapshot:
    return informed(campaign, bare_snapshot(ledger, collected, settings), collected, settings)


def _plan(snapshot: Snapshot, settings: CampaignSettings) -> Plan:
    return plan(snapshot, settings.policy, np.random.default_rng([settings.seed, snapshot.round]))


def _offers(collected: Collected, decided: Plan) -> list[Offer]:
    return [
        Offer(
            collected.pool.task_id(choice.item),
            collected.members[choice.annotator].id,
            choice.strategy,
            choice.decided_by,
            choice.reason,
            choice.random,
        )
        for choice in decided.assignments
    ]


def _assignments(ledger: Ledger, collected: Collected, pairs: Indices) -> list[Assignment]:
    """The rows of these pairs of a snapshot, in the same order."""
    ids = pair_rows(collected)["id"].iloc[pairs].tolist() if len(pairs) else []
    rows = {row.id: row for row in ledger.find(Assignment, id=ids)}
    return [rows[row_id] for row_id in ids]


def _open_copies(ledger: Ledger, assignments: list[Assignment]) -> list[Copy]:
    owners = {inbox.id: inbox.member_id for inbox in ledger.find(Inbox)}
    pairs = {(row.task_id, row.member_id) for row in assignments}
    copies = ledger.find(Copy, open=True, task_id={row.task_id for row in assignments})
    return [copy for copy in copies if (copy.task_id, owners[copy.inbox_id]) in pairs]
