"""A manager's adjustments to a running campaign: a pause, other settings, or a pilot's start.

Each action returns what to tell. A change can be previewed first, by the code of the pass itself,
and that stores nothing.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from acal.campaign.campaign import Campaign
from acal.campaign.forecast import budget_warnings
from acal.campaign.loop.routing import NewState, Routing, decide, deliveries, imagined
from acal.campaign.pilot import extra_cost, pilot_size, short_pilot, store_pilot
from acal.campaign.pool_sample import is_sample
from acal.campaign.settings.fields import GOAL_SETTINGS, CampaignSettings
from acal.campaign.snapshot import bare_snapshot
from acal.campaign.workspace import AttachedProject
from acal.errors import AcalError, Action, Do, Note
from acal.numbers import count
from acal.routing.budget import Costing, costing
from acal.store.assignments import OPEN, PILOT, Offer, State
from acal.store.projects import PilotState

USUAL_PILOT_TASKS = 30
_REPLANNED = NewState(State.WITHDRAWN, "The settings changed before it was delivered.")
_OVER_THE_CAP = "It is over the daily cap, and comes back when there is room."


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
        return Note("The pilot goes on.", Do("End it", Action.END_PILOT))
    return "Routing goes on."


def change_settings(project: AttachedProject, changes: Mapping[str, object]) -> str:
    """What is planned but not yet in an inbox is planned afresh, as the preview showed."""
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
        saved = "Saved. The next round uses the new settings."
        if changes.keys() & GOAL_SETTINGS and is_sample(campaign):
            again = Do("If the goal needs more of them, import it again", Action.IMPORT_TASKS)
            return Note(f"{saved} The tasks are a sample of a file's rows.", again)
        return saved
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
    """What some changes to the settings would lead to."""

    changed: dict[str, tuple[object, object]]
    """The old and the new value."""
    cost: Costing
    is_projected: bool
    """For the pool, the cost is an estimate, and no limit."""
    pilot_answers: int
    """What pilots cost on top of the budget. A set budget includes them."""
    starts_pilot: bool
    pilot_tasks: int
    next_round: list[PreviewRow]
    follows_pilot: bool
    """The next round comes only once the running pilot is over."""
    free_seats: int
    """Whoever takes one is given tasks then, so they are in no round that is shown."""
    taken_back: list[TakenBack]
    warnings: list[Note]

    @property
    def total_answers(self) -> int:
        return self.cost.budget + self.pilot_answers


def next_round(project: AttachedProject) -> list[PreviewRow]:
    """What a pass would assign now, if what is not yet delivered were planned afresh."""
    campaign = _replanned(project.campaign())
    return _rows(campaign, decide(campaign, project.models, ()).offers)


def try_settings(project: AttachedProject, changes: Mapping[str, object]) -> Preview:
    """If no round is due, it shows the one that will be once a pause is lifted, or else once a
    pilot is over and the inboxes have been worked off too."""
    before, campaign = project.campaign(), _changed_campaign(project, changes)
    with project.store() as store:
        drafted = store.copies.drafted_pairs()
    replanned = _replanned(campaign)
    routing = decide(replanned, project.models, drafted)
    after, offers = imagined(replanned, routing.take_backs), routing.offers
    resumed = replace(after, progress=replace(after.progress, paused=None))
    if not offers and after.progress.paused:
        offers = decide(resumed, project.models, drafted).offers
    follows_pilot = not offers and after.progress.pilot == PilotState.RUNNING
    offers = offers or decide(_worked_off(resumed), project.models, ()).offers
    old, new = dict(before.settings), dict(campaign.settings)
    shown = Preview(
        changed={name: (old[name], new[name]) for name in changes if old[name] != new[name]},
        cost=costing(bare_snapshot(campaign), campaign.policy),
        is_projected=campaign.settings.goal == "pool",
        pilot_answers=extra_cost(after),
        starts_pilot=_starts_pilot(before, campaign),
        pilot_tasks=pilot_size(campaign),
        next_round=_rows(campaign, offers),
        follows_pilot=follows_pilot,
        free_seats=campaign.progress.expected_annotators,
        taken_back=_taken_back(replanned, routing, deliveries(after, drafted)[1]),
        warnings=[],
    )
    ending = None if before.progress.finished else routing.finished
    return replace(shown, warnings=list(map(Note, _warnings(shown, after, ending))))


def _replanned(campaign: Campaign) -> Campaign:
    return imagined(campaign, dict.fromkeys(_undelivered(campaign), _REPLANNED))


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


def _taken_back(campaign: Campaign, routing: Routing, held_back: list[int]) -> list[TakenBack]:
    reasons = {key: change.reason for key, change in routing.take_backs.items()}
    reasons |= dict.fromkeys(held_back, _OVER_THE_CAP)
    rows, emails = campaign.assignments, {one.id: one.email for one in campaign.annotators}
    rows = rows[(rows["state"] == State.DELIVERED) & rows["id"].isin(reasons)]
    offered_again = {(offer.task_id, offer.annotator_id) for offer in routing.offers}
    counts = Counter(
        (emails[person], reasons[key])
        for key, task, person in rows[["id", "task_id", "annotator_id"]].to_numpy().tolist()
        if (task, person) not in offered_again
    )
    return [TakenBack(email, tasks, reason) for (email, reason), tasks in sorted(counts.items())]


def _warnings(shown: Preview, after: Campaign, ending: str | None) -> Iterator[str]:
    if taken := sum(row.tasks for row in shown.taken_back):
        people = count(len({row.annotator for row in shown.taken_back}), "annotator")
        yield f"This takes {count(taken, 'task')} back from the inboxes of {people}."
    if ending:
        yield f"This ends the campaign. {ending}"
    yield from budget_warnings(after, shown.cost)
    if "eligibility_field" in shown.changed and (field := after.settings.eligibility_field):
        if not any(after.pool.data_field(field)):
            yield f"No task has the data field {field!r}, so it restricts nothing."
        elif not any(annotator.attribute(field) for annotator in after.annotators):
            yield f"Nobody has the attribute {field!r}, so nobody may label the tasks that have it."
    if shown.cost.spent and "irr_percent" in shown.changed:
        yield "This changes which tasks are in the random sample and the test set."
    if short := short_pilot(after):
        yield short
    elif shown.starts_pilot and shown.follows_pilot and not shown.free_seats:
        yield "The pilot can give nobody a task yet. It needs tasks, and active people."
