"""Changing a campaign's settings, and trying a change first.

A preview is worked out by the code of the pass itself, and stores nothing.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from acal.campaign.campaign import Campaign
from acal.campaign.forecast import budget_warnings
from acal.campaign.loop.routing import Drafted, NewState, decide, deliveries, imagined
from acal.campaign.models import Models
from acal.campaign.pilot import extra_cost, pilot_size, short_pilot, store_pilot
from acal.campaign.settings.fields import CampaignSettings
from acal.campaign.snapshot import bare_snapshot
from acal.campaign.workspace import AttachedProject
from acal.errors import AcalError, Note
from acal.numbers import count
from acal.routing.budget import Costing, costing
from acal.store.assignments import OPEN, PILOT, Offer, State
from acal.store.projects import PilotState

USUAL_PILOT_TASKS = 30
_REPLANNED = NewState(State.WITHDRAWN, "The settings changed before it was delivered.")
_OVER_THE_CAP = "It is over the daily cap, and comes back when there is room."


def change_settings(project: AttachedProject, changes: Mapping[str, object]) -> str:
    """What is planned but not yet in an inbox is planned afresh, as the trial showed."""
    project.require_attached()
    with project.locked(), project.store() as store:
        before, campaign = project.campaign(), _changed_campaign(project, changes)
        progress = campaign.progress
        project.workspace.settings_file.change(project.id, changes)
        store_pilot(store, progress, campaign.settings.pilot_tasks)
        if (before.settings, before.progress) != (campaign.settings, progress):
            for row in store.assignments.by_id(_undelivered(campaign)):
                store.assignments.take_back(row, *_REPLANNED)
    campaign = project.campaign()
    if short := short_pilot(campaign):
        return short.after("Saved.")
    if progress.pilot != PilotState.RUNNING:
        return "Saved. The next round uses the new settings."
    if "pilot_tasks" not in changes:
        return "Saved. The pilot goes on, and the round after it uses the new settings."
    tasks = count(pilot_size(campaign), "task")
    if progress.paused:
        return f"Saved. A pilot of {tasks} runs once you resume routing."
    state = "starts now" if _starts_pilot(before, campaign) else "is running"
    return f"Saved. A pilot of {tasks} {state}."


def start_pilot(project: AttachedProject, tasks: str | None = None) -> str:
    """Of this many tasks, as typed; or else as many as the last one had."""
    size = tasks or project.settings.pilot_tasks or USUAL_PILOT_TASKS
    if not _checked(project, {"pilot_tasks": size}).pilot_tasks:
        raise AcalError("A pilot needs at least one task. Give a number, such as 30.")
    return change_settings(project, {"pilot_tasks": size})


def _changed_campaign(project: AttachedProject, changes: Mapping[str, object]) -> Campaign:
    campaign = project.campaign(_checked(project, changes))
    if (
        campaign.settings.seed != project.settings.seed
        and campaign.assignments["round"].notna().any()
    ):
        raise AcalError(
            "The seed cannot change once work has been assigned. That would draw another random "
            "sample, and test the model on tasks that it has learned from."
        )
    # Naming the size asks for a pilot, even if the last one had the same.
    asked = "pilot_tasks" in changes and campaign.settings.pilot_tasks
    if asked and campaign.progress.pilot != PilotState.RUNNING:
        return replace(campaign, progress=campaign.progress.with_new_pilot())
    return campaign


def _checked(project: AttachedProject, changes: Mapping[str, object]) -> CampaignSettings:
    return project.workspace.settings_file.campaign(project.id, changes)


def _starts_pilot(before: Campaign, after: Campaign) -> bool:
    return before.progress.pilot != after.progress.pilot == PilotState.RUNNING


def _undelivered(campaign: Campaign) -> list[int]:
    """The ids of the assignments that a change of settings has planned afresh."""
    rows = campaign.assignments
    return rows["id"][(rows["state"] == State.PLANNED) & ~rows["pinned"]].tolist()


@dataclass(frozen=True)
class PreviewRow:
    task: int
    annotator: str
    text: str
    random: bool
    decided_by: str
    reason: str


@dataclass(frozen=True)
class TakenBack:
    """Tasks that would leave someone's inbox, for one reason."""

    annotator: str
    tasks: int
    reason: str


@dataclass(frozen=True)
class Preview:
    next_round: list[PreviewRow]
    taken_back: list[TakenBack]
    after: Campaign
    """With the take-backs made."""
    finished: str | None
    """Why the campaign would be over, if it would."""
    follows_pilot: bool
    """The next round comes only once the running pilot is over."""


def preview(
    campaign: Campaign, models: Models, drafted: Drafted, *, ahead: bool = False
) -> Preview:
    """As if what is not yet delivered were planned afresh.

    If no round is due, `ahead` gives the one that will be once a pause is lifted, or else once
    a pilot is over and the inboxes have been worked off too.
    """
    campaign = imagined(campaign, dict.fromkeys(_undelivered(campaign), _REPLANNED))
    routing = decide(campaign, models, drafted)
    after = imagined(campaign, routing.take_backs)
    reasons = {key: change.reason for key, change in routing.take_backs.items()}
    reasons |= dict.fromkeys(deliveries(after, drafted)[1], _OVER_THE_CAP)
    offers = routing.offers
    resumed = replace(after, progress=replace(after.progress, paused=None))
    if ahead and not offers and after.progress.paused:
        offers = decide(resumed, models, drafted).offers
    follows_pilot = ahead and not offers and after.progress.pilot == PilotState.RUNNING
    if ahead and not offers:
        offers = decide(_worked_off(resumed), models, ()).offers
    return Preview(
        _rows(campaign, offers),
        _taken_back(campaign, reasons, routing.offers),
        after,
        routing.finished,
        follows_pilot,
    )


def _worked_off(campaign: Campaign) -> Campaign:
    """With what is in the inboxes answered, and all of a running pilot."""
    rows, progress = campaign.assignments, campaign.progress
    done = rows["state"] == State.DELIVERED
    if progress.pilot == PilotState.RUNNING:
        done |= rows["state"].isin(OPEN) & (rows["strategy"] == PILOT)
        campaign = replace(campaign, progress=replace(progress, pilot=PilotState.DONE))
    return imagined(campaign, dict.fromkeys(rows["id"][done], NewState(State.ANSWERED, "")))


def _rows(campaign: Campaign, offers: list[Offer]) -> list[PreviewRow]:
    pool, emails = campaign.pool, {one.id: one.email for one in campaign.annotators}
    items = pool.positions([offer.task_id for offer in offers])
    return [
        PreviewRow(
            int(pool.item_ids[item]),
            emails[offer.annotator_id],
            " ".join(pool.texts[item]),
            offer.random,
            offer.decided_by,
            offer.reason,
        )
        for item, offer in zip(items, offers, strict=True)
    ]


def _taken_back(
    campaign: Campaign, reasons: dict[int, str], offers: list[Offer]
) -> list[TakenBack]:
    rows, emails = campaign.assignments, {one.id: one.email for one in campaign.annotators}
    rows = rows[(rows["state"] == State.DELIVERED) & rows["id"].isin(reasons)]
    offered_again = {(offer.task_id, offer.annotator_id) for offer in offers}
    counts = Counter(
        (emails[annotator_id], reasons[key])
        for key, task_id, annotator_id in rows[["id", "task_id", "annotator_id"]]
        .to_numpy()
        .tolist()
        if (task_id, annotator_id) not in offered_again
    )
    return [TakenBack(email, tasks, reason) for (email, reason), tasks in sorted(counts.items())]


@dataclass(frozen=True)
class Trial:
    """What some changes to the settings would lead to."""

    changed: dict[str, tuple[object, object]]
    """The old and the new value."""
    cost: Costing
    pilot_answers: int
    """What pilots cost on top of the budget. A set budget includes them."""
    starts_pilot: bool
    pilot_tasks: int
    next_round: list[PreviewRow]
    follows_pilot: bool
    """The next round comes only once the running pilot is over."""
    taken_back: list[TakenBack]
    warnings: list[Note]

    @property
    def total_answers(self) -> int:
        return self.cost.budget + self.pilot_answers


def try_settings(project: AttachedProject, changes: Mapping[str, object]) -> Trial:
    """Changes nothing."""
    before, campaign = project.campaign(), _changed_campaign(project, changes)
    settings, cost = campaign.settings, costing(bare_snapshot(campaign), campaign.policy)
    with project.store() as store:
        foreseen = preview(campaign, project.models, store.copies.drafted_pairs(), ahead=True)
    changed = {
        name: (getattr(before.settings, name), getattr(settings, name))
        for name in changes
        if getattr(before.settings, name) != getattr(settings, name)
    }
    return Trial(
        changed,
        cost,
        extra_cost(foreseen.after),
        _starts_pilot(before, campaign),
        pilot_size(campaign),
        foreseen.next_round,
        foreseen.follows_pilot,
        foreseen.taken_back,
        list(map(Note, _warnings(before, campaign, cost, foreseen))),
    )


def _warnings(
    before: Campaign, campaign: Campaign, cost: Costing, foreseen: Preview
) -> Iterator[str]:
    old, new = before.settings, campaign.settings
    if taken := sum(row.tasks for row in foreseen.taken_back):
        people = count(len({row.annotator for row in foreseen.taken_back}), "annotator")
        yield f"This takes {count(taken, 'task')} back from the inboxes of {people}."
    if foreseen.finished and not before.progress.finished:
        yield f"This ends the campaign. {foreseen.finished}"
    yield from budget_warnings(campaign, cost)
    if new.eligibility_field != old.eligibility_field and new.eligibility_field:
        yield from _eligibility_warnings(campaign, new.eligibility_field)
    if cost.spent and old.irr_percent != new.irr_percent:
        yield "This changes which tasks are in the random sample and the test set."
    if short := short_pilot(foreseen.after):
        yield short
    elif _starts_pilot(before, campaign) and foreseen.follows_pilot:
        yield "The pilot can give nobody a task yet. It needs tasks, and active people."


def _eligibility_warnings(campaign: Campaign, field: str) -> Iterator[str]:
    if not any(campaign.pool.data_field(field)):
        yield f"No task has the data field {field!r}, so it restricts nothing."
    elif not any(annotator.attribute(field) for annotator in campaign.annotators):
        yield f"Nobody has the attribute {field!r}, so nobody may label the tasks that have it."
