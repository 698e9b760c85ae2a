"""Pausing and resuming routing, and changing its settings. Each action returns what to tell."""

from collections.abc import Mapping
from dataclasses import dataclass

from acal.campaign.campaign import Campaign, ordered_questions
from acal.campaign.collected import load_collected
from acal.campaign.snapshot import bare_snapshot
from acal.routing.assignments import OPEN, move
from acal.routing.pilot import PILOT, pilot_running
from acal.routing.planning import PreviewRow, preview
from acal.settings.fields import CampaignSettings
from acal.store.tables import Assignment
from acal.strategies.budget import Costing, costing
from acal.strategies.snapshot import PairState


@dataclass(frozen=True)
class Trial:
    """What some changes to the settings would lead to."""

    settings: CampaignSettings
    changed: dict[str, tuple[object, object]]
    """The old and the new value."""
    cost: Costing
    next_round: list[PreviewRow]
    warnings: list[str]


def pause_routing(campaign: Campaign) -> str:
    with campaign.exclusively(), campaign.ledger() as ledger:
        ledger.project.paused = ledger.project.paused or "The manager paused routing."
    return "Routing is paused. What is in the inboxes stays there, and answers are still collected."


def resume_routing(campaign: Campaign) -> str:
    """During a pilot, this ends the pilot."""
    with campaign.exclusively(), campaign.ledger() as ledger:
        ledger.project.paused = None
        if not pilot_running(ledger.project, campaign.settings):
            return "Routing goes on."
        ledger.project.pilot_done = True
        # Pinned work never expires, so an absent person's would hold the campaign open.
        for row in ledger.find(Assignment, strategy=PILOT, state=OPEN):
            row.pinned = False
    return "The pilot is over, and routing begins."


def try_settings(campaign: Campaign, changes: Mapping[str, object]) -> Trial:
    """Changes nothing."""
    before, settings = campaign.settings, _checked(campaign, changes)
    with campaign.ledger() as ledger:
        collected = load_collected(campaign, ledger, settings)
        cost = costing(bare_snapshot(ledger, collected, settings), settings.policy)
    changed = {
        name: (getattr(before, name), getattr(settings, name))
        for name in changes
        if getattr(before, name) != getattr(settings, name)
    }
    warnings = []
    if cost.minimum > cost.budget and settings.min_annotations:
        warnings.append(
            f"A budget of {cost.budget:,} cannot cover every task's minimum and the random sample, "
            f"which need {cost.minimum:,}."
        )
    if cost.spent and changed.keys() & {"irr_percent", "seed"}:
        warnings.append("This changes which tasks are in the random sample and the test set.")
    return Trial(settings, changed, cost, preview(campaign, settings, ahead=True), warnings)


def change_settings(campaign: Campaign, changes: Mapping[str, object]) -> str:
    """What is planned but not yet in an inbox is planned afresh, as the trial showed."""
    _checked(campaign, changes)
    with campaign.exclusively(), campaign.ledger() as ledger:
        campaign.workspace.settings_file.change(campaign.id, changes)
        loose = ledger.find(Assignment, state=PairState.PLANNED, pinned=False)
        move(loose, PairState.WITHDRAWN)
        for row in loose:
            row.reason = "The settings changed before it was delivered."
    return "Saved. The next round uses the new settings."


def _checked(campaign: Campaign, changes: Mapping[str, object]) -> CampaignSettings:
    settings = campaign.workspace.settings_file.campaign(campaign.id, changes)
    with campaign.ledger() as ledger:
        ordered_questions(campaign.config(ledger), settings)
    return settings
