"""Where a campaign stands: its counts, what needs attention, what is not counted, and its pace."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import chain
from typing import Literal

import numpy as np
import pandas as pd

from acal.analysis.precision import TeamPrecision
from acal.campaign.ask import ask_problems
from acal.campaign.campaign import Campaign
from acal.campaign.flags import flag_problems, flagged_checks
from acal.campaign.forecast import budget_warnings
from acal.campaign.handover import handover_notes, handover_problems
from acal.campaign.learning.embeddings import skipped_images
from acal.campaign.learning.versions import ModelState, model_state
from acal.campaign.pilot import short_pilot
from acal.campaign.plan import campaign_precision
from acal.campaign.practice import team_not_passed
from acal.campaign.results import describe_unknown, held_back_notes
from acal.campaign.snapshot import bare_snapshot
from acal.campaign.team.work import Workload, team_workloads
from acal.campaign.workspace import AttachedProject
from acal.data.annotations import Indices, Mask
from acal.data.questions import Question
from acal.errors import Action, Change, Do, Note
from acal.numbers import count, listing
from acal.routing.budget import Costing, allowance, costing, shortfall
from acal.routing.snapshot import PairState, Snapshot
from acal.store.annotators import Status
from acal.store.assignments import PILOT, State
from acal.store.projects import PilotState, Project
from acal.store.rows import now
from acal.store.store import Store
from acal.store.tasks import Decision

CampaignState = Literal["waiting", "pilot", "running", "paused", "finished"]
NO_TASKS = Note("There are no tasks.", Do("Import some", Action.IMPORT_TASKS))
_STALLED_AFTER = timedelta(minutes=3)
_IDLE_HOURS = 24
_WINDOW = timedelta(days=7)
_FEWEST_ANSWERS = 10
_UNITS = {"day": timedelta(days=1), "hour": timedelta(hours=1), "minute": timedelta(minutes=1)}
_FURTHEST_FORECAST = 3
"""Until a whole day has been seen, with its night, a forecast reaches this many times as far."""
_ACTIVITY_COLUMNS = 14


@dataclass(frozen=True)
class TaskCounts:
    total: int
    labelled: int
    discarded: int
    random_sample: int
    without_text: list[int]
    exhausted: list[int]


@dataclass(frozen=True)
class BudgetCounts:
    total: int
    spent: int
    open: int
    minimum: int
    """What every task's minimum and the random sample cost together."""


@dataclass(frozen=True)
class CampaignStatus:
    """The field names are the keys of the status in JSON."""

    project: int
    title: str
    state: CampaignState
    reason: Note | None
    round: int
    annotations: int
    unmirrored: int
    tasks: TaskCounts
    budget: BudgetCounts
    answers_per_day: float | None
    expected_finish: datetime | None
    annotators: list[Workload]
    model: ModelState
    last_pass: datetime | None
    last_error: Note | None
    attention: list[Note]
    notes: list[Note]
    """What needs no action: what is not counted, and what this config or server cannot do."""
    precision: TeamPrecision | None
    """None while it is too early to say, where the goal is the pool, and unless asked for."""


def campaign_status(project: AttachedProject, *, with_precision: bool = False) -> CampaignStatus:
    campaign, poll_seconds = project.campaign(), project.workspace.deployment.poll_seconds
    snapshot, undecided = bare_snapshot(campaign), campaign.pool.tasks["decision"].isna().to_numpy()
    cost = costing(snapshot, campaign.policy)
    cost = replace(cost, exhausted=cost.exhausted[undecided[cost.exhausted]])
    (state, reason), pace = _state(campaign), recent_pace(campaign)
    left, annotators = max(cost.budget - cost.spent, 0), team_workloads(project, campaign)
    wants_precision = with_precision and campaign.policy.goal == "tasks"
    precision = campaign_precision(campaign, project.models) if wants_precision else None
    with project.store() as store:
        row = store.project
        attention = chain(
            store.recovery.notices(),
            _job_problems(row, poll_seconds),
            data_problems(campaign),
            filter(None, [short_pilot(campaign)]),
            ask_problems(store),
            handover_problems(campaign),
            budget_warnings(campaign, cost),
            flag_problems(campaign),
            _task_problems(campaign, cost),
            _short_tasks(campaign, snapshot),
            _team_problems(store, campaign, snapshot),
            _answer_problems(store),
        )
        notes = [*scope_notes(campaign), *_budget_notes(campaign), *campaign.config.limits]
        notes += [*handover_notes(campaign, snapshot), *flagged_checks(store, campaign)]
        if row.backend_problem:
            # Label Studio refuses the backend by default, and the campaign does not need it.
            notes.append(without_backend(row.backend_problem))
        return CampaignStatus(
            project=project.id,
            title=campaign.progress.title,
            state=state,
            reason=reason,
            round=campaign.progress.round,
            annotations=int(campaign.rated.sum()),
            unmirrored=store.answers.count_unmirrored(),
            tasks=_task_counts(campaign, cost),
            budget=BudgetCounts(cost.budget, cost.spent, cost.open, cost.minimum),
            answers_per_day=pace.per("day") if pace else None,
            expected_finish=pace.finish(left) if pace and state == "running" else None,
            annotators=annotators,
            model=model_state(campaign, project.models),
            last_pass=row.passed_at,
            last_error=row.error,
            attention=[
                *(() if row.detached_at else attention),
                *skipped_images(campaign, project.models),
            ],
            notes=list(map(Note, notes)),
            precision=precision,
        )


def is_unstarted(campaign: Campaign) -> bool:
    """Paused before anything was routed, as the dashboard's set-up leaves a project."""
    return bool(campaign.progress.paused) and not campaign.has_begun


def _state(campaign: Campaign) -> tuple[CampaignState, Note | None]:
    progress = campaign.progress
    if is_unstarted(campaign):
        return "paused", Note("The campaign has not been started.", Do("Start it", Action.RESUME))
    if progress.paused:
        return "paused", Note(progress.paused)
    if not campaign.pool.routable.any():
        return "waiting", next(flag_problems(campaign), NO_TASKS)
    if progress.finished:
        return "finished", Note(progress.finished)
    if not campaign.working.any():
        return "waiting", Note("Nobody is active.", Do("Add people", Action.ADD_ANNOTATORS))
    return ("pilot" if progress.pilot == PilotState.RUNNING else "running"), None


def _task_counts(campaign: Campaign, cost: Costing) -> TaskCounts:
    pool = campaign.pool
    discarded = (pool.tasks["decision"] == Decision.DISCARDED).to_numpy(bool)
    return TaskCounts(
        total=int(pool.in_use.sum()),
        labelled=len(np.unique(campaign.column("item")[campaign.rated])),
        discarded=int((discarded & ~pool.flag("deleted")).sum()),
        random_sample=cost.sample_tasks,
        without_text=_studio_ids(campaign, pool.in_use & pool.blank),
        exhausted=_studio_ids(campaign, cost.exhausted),
    )


def _studio_ids(campaign: Campaign, items: Mask | Indices) -> list[int]:
    ids: list[int] = campaign.pool.tasks["studio_id"].to_numpy()[items].tolist()
    return ids


# What needs attention


def loop_problem(project: Project, poll_seconds: float) -> Note | None:
    patience = _STALLED_AFTER + timedelta(seconds=poll_seconds)
    if project.error:
        return project.error.after("The last pass of the loop failed.")
    if not project.passed_at or now() - project.passed_at > patience:
        return Note(
            "The loop is not running.",
            Do("Start it", Action.START_SERVER),
            Do("If REDIS_URL is set, start a worker too", Action.START_WORKER),
        )
    return None


def without_backend(problem: Note) -> Note:
    """Why Label Studio did not take the ML backend, and what follows from that."""
    return problem.after("The ML backend is not connected. Routing works without it, by polling.")


def data_problems(campaign: Campaign) -> Iterator[Note]:
    pool = campaign.pool
    if blank := _studio_ids(campaign, pool.in_use & pool.blank):
        yield Note(
            f"Tasks that show nothing are not routed: {listing(blank)}. Edit or delete them."
        )
    if unknown := campaign.unknown_labels():
        yield Note(describe_unknown(unknown))


def _job_problems(project: Project, poll_seconds: float) -> Iterator[Note]:
    if problem := loop_problem(project, poll_seconds):
        yield problem
    if project.training_error:
        yield project.training_error.after("The model's work failed.")


def _task_problems(campaign: Campaign, cost: Costing) -> Iterator[Note]:
    pool = campaign.pool
    if (refused := pool.in_use & pool.tasks["problem"].notna().to_numpy(bool)).any():
        ids = listing(_studio_ids(campaign, refused))
        yield Note(pool.tasks["problem"][refused].iloc[0]).after(
            f"Tasks that cannot be copied to an inbox: {ids}. Edit their data."
        )
    if exhausted := _studio_ids(campaign, cost.exhausted):
        yield Note(
            f"Tasks that everyone skipped, or that nobody is eligible for: {listing(exhausted)}.",
            Do("Add people, or decide them", Action.ADJUDICATE),
        )
    field = campaign.settings.eligibility_field
    if field and len(pool) and not any(pool.data_field(field)):
        yield Note(
            f"No task has the data field {field!r}, so the eligibility rule restricts nothing.",
            Change("Correct the eligibility field", "eligibility_field"),
        )


def _short_tasks(campaign: Campaign, snapshot: Snapshot) -> Iterator[Note]:
    """Routing makes up for answers that are left out, until it runs out of budget or people."""
    if not (campaign.progress.finished and campaign.left_out.any()):
        return
    policy = campaign.policy
    short = shortfall(snapshot, policy)
    otherwise = shortfall(replace(snapshot, left_out=np.zeros_like(snapshot.left_out)), policy)
    # A task of the random sample may have had further answers, by routing.
    has_panel = snapshot.by_item(snapshot.held) >= max(
        policy.irr_annotators, policy.min_annotations
    )
    lacking = (short.ordinary > otherwise.ordinary) | (short.random > otherwise.random) & ~has_panel
    if not lacking.any():
        return
    ids = listing(_studio_ids(campaign, lacking))
    cause = f"Tasks with too few answers, since someone's are left out: {ids}."
    if not snapshot.takers(np.flatnonzero(lacking), snapshot.quota_left > 0).any():
        fix = "Add people, or raise a quota"
        yield Note(f"{cause} Nobody is left to ask.", Do(fix, Action.EDIT_ANNOTATOR))
    # With budget left, the next round gives them out.
    elif allowance(snapshot, policy, short) <= 0:
        yield Note(cause, Change("Raise the budget to have them labelled again", "budget"))


def _team_problems(store: Store, campaign: Campaign, snapshot: Snapshot) -> Iterator[Note]:
    pairs, annotators = snapshot.pairs, campaign.annotators
    waiting = pairs.annotator[
        (pairs.state == PairState.DELIVERED) & (pairs.age_hours > _IDLE_HOURS)
    ]
    idle = [annotators[p].email for p in np.unique(waiting) if snapshot.idle_hours[p] > _IDLE_HOURS]
    if idle:
        yield Note(f"Idle for over a day with work waiting: {listing(idle)}. Remind or pause them.")
    if stopped := sorted(store.annotators.get(one).email for one in store.checks.stopped()):
        yield Note(
            f"Stopped for failing attention checks: {listing(stopped)}. Their answers still count.",
            Do("Resume them, or leave them out", Action.LEAVE_OUT),
        )
    if emails := [one.email for one in team_not_passed(store)]:
        yield Note(
            f"Paused, as they did not pass the practice: {listing(emails)}.",
            Do("Resume them to let them in", Action.LIST_ANNOTATORS),
        )
    if invited := [one.email for one in annotators if one.status == Status.INVITED]:
        yield Note(
            f"Not yet signed up in Label Studio: {listing(invited)}.",
            Do("See how they get in", Action.ADD_ANNOTATORS),
        )
    for inbox in store.inboxes.all():
        if inbox.problem:
            owner = store.inboxes.owner(inbox.id).email
            yield Note(inbox.problem).after(f"The inbox of {owner}:")
    for inbox_id in sorted({copy.inbox_id for copy in store.copies.foreign()}):
        yield Note(
            f"The inbox of {store.inboxes.owner(inbox_id).email} holds tasks that acal did "
            "not put there, and their answers are not collected. Import into the main project."
        )


def _answer_problems(store: Store) -> Iterator[Note]:
    if stuck := store.answers.refused_mirrors():
        yield Note(stuck[0].mirror_problem or "").after(
            f"Answers that are stored but not yet in the main project: {len(stuck):,}. They are "
            "tried again each minute."
        )
    if edited := store.answers.tasks_edited_by_others():
        tasks = [task.studio_id for task in store.tasks.by_id(edited)]
        yield Note(
            "An account other than the author's changed an answer on these tasks: "
            f"{listing(tasks)}. Each task's history keeps both results."
        )


# Which answers are not counted


def scope_notes(campaign: Campaign, question: Question | None = None) -> Iterator[Note]:
    """Said wherever figures count fewer answers than were given."""
    left_out = campaign.left_out & ~campaign.with_status(Status.ERASING)
    if dropped := int((campaign.given & left_out[campaign.column("annotator")]).sum()):
        emails = [campaign.annotators[at].email for at in np.flatnonzero(left_out)]
        yield Note(
            f"Left out of training, figures and exports: {listing(emails)}, "
            f"with {count(dropped, 'answer')}."
        )
    if set_aside := int((campaign.judged & ~campaign.rated).sum()):
        yield Note(f"Not counted: {count(set_aside, 'answer')} on discarded or deleted tasks.")
    yield from held_back_notes(campaign)
    if question is not None:
        answers = int(campaign.rated.sum())
        labelled = int((campaign.rated & (campaign.labels(question) >= 0)).sum())
        if labelled < answers:
            yield Note(
                f"Of {count(answers, 'answer')}, {labelled:,} have a label for {question.name}."
            )


def _budget_notes(campaign: Campaign) -> Iterator[Note]:
    rows = campaign.assignments
    in_pilot = (rows["strategy"] == PILOT) & (rows["state"] == State.ANSWERED) & ~rows["charged"]
    if free := int((in_pilot & (rows["round"] >= campaign.progress.first_round)).sum()):
        yield Note(f"The budget does not count {count(free, 'answer')} given in a pilot.")


# The pace


@dataclass(frozen=True)
class Pace:
    """Minutes of work say nothing about a day, so nothing is scaled up."""

    answers: int
    span: timedelta

    @property
    def unit(self) -> str:
        """The longest that has been observed whole."""
        return next((name for name, length in _UNITS.items() if self.span >= length), "minute")

    def per(self, unit: str) -> float:
        return self.answers / max(self.span / _UNITS[unit], 1)

    def finish(self, answers_left: int) -> datetime | None:
        spans = answers_left / self.answers
        if self.unit != "day" and spans > _FURTHEST_FORECAST:
            return None
        return now() + timedelta(days=min(spans * (self.span / _UNITS["day"]), 36_500))

    @property
    def rate(self) -> str:
        rate = self.per(self.unit)
        return f"{rate:,.{0 if rate >= 10 else 1}f}"

    @property
    def measure(self) -> str:
        return f"answers {'an' if self.unit == 'hour' else 'a'} {self.unit}"

    def __str__(self) -> str:
        return f"{self.rate} {self.measure}"


def recent_pace(campaign: Campaign) -> Pace | None:
    start = max(now() - _WINDOW, campaign.progress.started_at)
    times = campaign.answers["created_at"][campaign.given]
    recent = times[times >= start]
    return Pace(len(recent), now() - recent.min()) if len(recent) >= _FEWEST_ANSWERS else None


def activity(campaign: Campaign) -> tuple[str, list[tuple[str, int]]]:
    """Answers in each of the last days; or hours, or minutes, while the campaign is that young."""
    times = campaign.answers["created_at"][campaign.given]
    if times.empty:
        return "day", []
    local = now().astimezone()
    fitting = (u for u in ("minute", "hour") if local - times.min() < _ACTIVITY_COLUMNS * _UNITS[u])
    unit = next(fitting, "day")
    step, form = _UNITS[unit], "%d %b" if unit == "day" else "%H:%M"
    starts = pd.date_range(
        end=pd.Timestamp(local).floor(step), periods=_ACTIVITY_COLUMNS, freq=step
    )
    column = ((times - starts[0]) // step).to_numpy(np.int64).clip(max=_ACTIVITY_COLUMNS - 1)
    counts = np.bincount(column[column >= 0], minlength=_ACTIVITY_COLUMNS).tolist()
    return unit, list(zip(starts.strftime(form), counts, strict=True))
