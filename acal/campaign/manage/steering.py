"""Pausing, the pilot, and changes of settings. Each action returns what to tell."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from acal.campaign import pilot
from acal.campaign.campaign import Campaign
from acal.campaign.loop.preview import (
    REPLANNED,
    Preview,
    PreviewRow,
    TakenBack,
    preview,
    undelivered,
)
from acal.campaign.loop.routing import store_pilot
from acal.campaign.settings.fields import CampaignSettings
from acal.campaign.snapshot import bare_snapshot
from acal.campaign.views.pilot import pilot_size, short_pilot
from acal.campaign.workspace.project import AttachedProject
from acal.errors import AcalError, Advice
from acal.numbers import count
from acal.routing.budget import Costing, costing
from acal.store.projects import PilotState

USUAL_PILOT_TASKS = 30


@dataclass(frozen=True)
class Trial:
    """What some changes to the settings would lead to."""

    settings: CampaignSettings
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
    warnings: list[str]

    @property
    def total_answers(self) -> int:
        return self.cost.budget + self.pilot_answers


def pause_routing(project: AttachedProject) -> str:
    with project.locked(), project.store() as store:
        store_pilot(store, project.campaign().progress, project.settings.pilot_tasks)
        store.project.pause()
    return "Routing is paused. What is in the inboxes stays there, and answers are still collected."


def resume_routing(project: AttachedProject) -> str:
    with project.locked(), project.store() as store:
        progress = project.campaign().progress
        store_pilot(store, progress, project.settings.pilot_tasks)
        store.project.resume()
    if progress.pilot == PilotState.RUNNING:
        return Advice("The pilot goes on.", terminal="`acal pilot --end` ends it.")
    return "Routing goes on."


def start_pilot(project: AttachedProject, tasks: str | None = None) -> str:
    """Of this many tasks, as typed; or else as many as the last one had."""
    size = tasks or project.settings.pilot_tasks or USUAL_PILOT_TASKS
    if not _checked(project, {"pilot_tasks": size}).pilot_tasks:
        raise AcalError("A pilot needs at least one task. Give a number, such as 30.")
    return change_settings(project, {"pilot_tasks": size})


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
        settings,
        changed,
        cost,
        pilot.extra_cost(foreseen.after),
        before.progress.pilot != campaign.progress.pilot == PilotState.RUNNING,
        pilot_size(campaign),
        foreseen.next_round,
        foreseen.follows_pilot,
        foreseen.taken_back,
        list(_warnings(before, campaign, cost, foreseen)),
    )


def change_settings(project: AttachedProject, changes: Mapping[str, object]) -> str:
    """What is planned but not yet in an inbox is planned afresh, as the trial showed."""
    project.require_attached()
    with project.locked(), project.store() as store:
        before, campaign = project.campaign(), _changed_campaign(project, changes)
        progress = campaign.progress
        project.workspace.settings_file.change(project.id, changes)
        store_pilot(store, progress, campaign.settings.pilot_tasks)
        if (before.settings, before.progress) != (campaign.settings, progress):
            for row in store.assignments.by_id(undelivered(campaign)):
                store.assignments.take_back(row, *REPLANNED)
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
    is_new = before.progress.pilot != PilotState.RUNNING
    return f"Saved. A pilot of {tasks} {'starts now' if is_new else 'is running'}."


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


def _warnings(
    before: Campaign, campaign: Campaign, cost: Costing, foreseen: Preview
) -> Iterator[str]:
    old, new = before.settings, campaign.settings
    if taken := sum(row.tasks for row in foreseen.taken_back):
        people = count(len({row.annotator for row in foreseen.taken_back}), "annotator")
        yield f"This takes {count(taken, 'task')} back from the inboxes of {people}."
    if foreseen.finished and not before.progress.finished:
        yield f"This ends the campaign. {foreseen.finished}"
    if cost.minimum > cost.budget and new.min_annotations:
        yield (
            f"A budget of {cost.budget:,} cannot cover every task's minimum and the random sample, "
            f"which need {cost.minimum:,}."
        )
    if new.eligibility_field != old.eligibility_field and new.eligibility_field:
        yield from _eligibility_warnings(campaign, new.eligibility_field)
    if cost.spent and old.irr_percent != new.irr_percent:
        yield "This changes which tasks are in the random sample and the test set."
    starting = before.progress.pilot != campaign.progress.pilot == PilotState.RUNNING
    if short := short_pilot(foreseen.after):
        yield short
    elif starting and foreseen.follows_pilot:
        yield "The pilot can give nobody a task yet. It needs tasks, and active people."


def _eligibility_warnings(campaign: Campaign, field: str) -> Iterator[str]:
    if not any(campaign.pool.data_field(field)):
        yield f"No task has the data field {field!r}, so it restricts nothing."
    elif not any(annotator.attribute(field) for annotator in campaign.annotators):
        yield f"Nobody has the attribute {field!r}, so nobody may label the tasks that have it."
