"""Where a campaign stands. The field names are the keys of `acal status --json`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from acal.analysis.precision import TeamPrecision
from acal.campaign.campaign import Campaign
from acal.campaign.forecast import budget_warnings
from acal.campaign.learning.embeddings import skipped_images
from acal.campaign.learning.versions import ModelState, model_state
from acal.campaign.links import annotator_links
from acal.campaign.pilot import short_pilot
from acal.campaign.plan import campaign_precision
from acal.campaign.results import describe_unknown
from acal.campaign.snapshot import bare_snapshot
from acal.campaign.workspace import AttachedProject
from acal.data.annotations import Mask
from acal.data.questions import Question
from acal.errors import Advice
from acal.numbers import count, listing
from acal.routing.budget import Costing, allowance, costing, shortfall
from acal.routing.snapshot import PairState, Snapshot, Tally
from acal.store.annotators import Status
from acal.store.assignments import PILOT, State
from acal.store.projects import PilotState, Project
from acal.store.rows import now
from acal.store.store import Store
from acal.store.tasks import Decision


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
class Workload:
    email: str
    status: str
    answered: int
    skipped: int
    in_inbox: int
    planned: int
    last_answer: datetime | None
    link: str | None


@dataclass(frozen=True)
class CampaignStatus:
    project: int
    title: str
    state: str
    """`waiting`, `pilot`, `running`, `paused` or `finished`."""
    reason: str | None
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
    last_error: str | None
    attention: list[str]
    notes: list[str]
    """What is not counted, and what cannot be done with this labelling config."""
    precision: TeamPrecision | None = None
    """None while it is too early to say, and where it was not asked for."""


def campaign_status(project: AttachedProject, *, with_precision: bool = False) -> CampaignStatus:
    campaign, workspace = project.campaign(), project.workspace
    snapshot, undecided = bare_snapshot(campaign), campaign.pool.tasks["decision"].isna().to_numpy()
    cost = costing(snapshot, campaign.policy)
    cost = replace(cost, exhausted=cost.exhausted[undecided[cost.exhausted]])
    (state, reason), pace = _state(campaign), recent_pace(campaign)
    left, poll_seconds = max(cost.budget - cost.spent, 0), workspace.deployment.poll_seconds
    precision = campaign_precision(campaign, project.models) if with_precision else None
    with project.store() as store:
        links = annotator_links(workspace, store)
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
            annotators=_workloads(campaign, links),
            model=model_state(campaign, project.models),
            last_pass=store.project.passed_at,
            last_error=store.project.error,
            attention=needs_attention(store, campaign, snapshot, cost, poll_seconds)
            + skipped_images(campaign, project.models),
            notes=[*scope_notes(campaign), *budget_notes(campaign), *campaign.config.limits],
            precision=precision,
        )


def is_unstarted(campaign: Campaign) -> bool:
    """Paused before anything was routed, as the dashboard's set-up leaves a project."""
    return bool(campaign.progress.paused) and not campaign.has_begun


def _state(campaign: Campaign) -> tuple[str, str | None]:
    progress = campaign.progress
    if is_unstarted(campaign):
        return "paused", Advice(
            "The campaign has not been started.", terminal="Start it with `acal resume`."
        )
    if progress.paused:
        return "paused", progress.paused
    if not campaign.pool.routable.any():
        return "waiting", Advice(
            "There are no tasks.",
            terminal="Add some with `acal import FILE`.",
            browser="Import some.",
            page="import",
        )
    if progress.finished:
        return "finished", progress.finished
    if not campaign.working.any():
        return "waiting", Advice(
            "Nobody is active.",
            terminal="Add people with `acal annotators add EMAIL`.",
            browser="Add people.",
            page="annotators#add",
        )
    return ("pilot" if progress.pilot == PilotState.RUNNING else "running"), None


def _task_counts(campaign: Campaign, cost: Costing) -> TaskCounts:
    pool = campaign.pool
    studio_ids = pool.tasks["studio_id"].to_numpy()
    discarded = (pool.tasks["decision"] == Decision.DISCARDED).to_numpy(bool) & ~pool.flag(
        "deleted"
    )
    return TaskCounts(
        total=int(pool.in_use.sum()),
        labelled=len(np.unique(campaign.column("item")[campaign.rated])),
        discarded=int(discarded.sum()),
        random_sample=cost.sample_tasks,
        without_text=studio_ids[pool.in_use & pool.blank].tolist(),
        exhausted=studio_ids[cost.exhausted].tolist(),
    )


def _workloads(campaign: Campaign, links: dict[int, str]) -> list[Workload]:
    rows, size = campaign.assignments, len(campaign.annotators)
    cells = rows["annotator"].to_numpy(np.int64) * len(State) + rows["state"].to_numpy(np.int64)
    counts = np.bincount(cells, minlength=size * len(State)).reshape(size, len(State))
    importers = campaign.column("annotator")[campaign.imported]
    counts[importers, State.ANSWERED] = np.bincount(importers, minlength=size)[importers]
    latest = campaign.answers.groupby("annotator")["created_at"].max()
    return [
        Workload(
            email=annotator.email,
            status=annotator.status,
            answered=int(counts[position, State.ANSWERED]),
            skipped=int(counts[position, State.SKIPPED]),
            in_inbox=int(counts[position, State.DELIVERED]),
            planned=int(counts[position, State.PLANNED]),
            last_answer=latest[position].to_pydatetime() if position in latest.index else None,
            link=links.get(annotator.id),
        )
        for position, annotator in enumerate(campaign.annotators)
    ]


_WINDOW = timedelta(days=7)


_FEWEST_ANSWERS = 10


_UNITS = {"day": timedelta(days=1), "hour": timedelta(hours=1), "minute": timedelta(minutes=1)}


_FURTHEST_FORECAST = 3
"""Until a whole day has been seen, with its night, a forecast reaches this many times as far."""


_ACTIVITY_COLUMNS = 14


@dataclass(frozen=True)
class Pace:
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

    def __str__(self) -> str:
        rate, article = self.per(self.unit), "an" if self.unit == "hour" else "a"
        return f"{rate:,.{0 if rate >= 10 else 1}f} answers {article} {self.unit}"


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


_STALLED_AFTER = timedelta(minutes=3)


_IDLE_HOURS = 24


_FIXED_IN_THE_BROWSER = {
    "LABEL_STUDIO_": ("Check the connection.", "../setup/connect"),
    "`acal rekey`": ("Take new pseudonyms before you publish.", "export#pseudonyms"),
    "`acal tasks restore`": ("Restore them.", "tasks?view=discarded"),
}
"""A stored message has only the terminal's wording. By what that names: the browser's fix."""


def needs_attention(
    store: Store, campaign: Campaign, snapshot: Snapshot, cost: Costing, poll_seconds: float
) -> list[str]:
    if store.project.detached_at:
        return []
    return [
        *map(_with_its_page, store.recovery.notices()),
        *_loop(store.project, poll_seconds),
        *data_problems(campaign),
        *filter(None, [short_pilot(campaign)]),
        *_tasks(campaign, cost),
        *_left_short(campaign, snapshot),
        *_annotators(store, campaign, snapshot),
        *_answers(store),
    ]


def data_problems(campaign: Campaign) -> Iterator[str]:
    pool = campaign.pool
    if blank := pool.tasks["studio_id"][pool.in_use & pool.blank].tolist():
        yield f"Tasks that show nothing are not routed: {listing(blank)}. Edit or delete them."
    if unknown := campaign.unknown_labels():
        yield describe_unknown(unknown)


def loop_problem(project: Project, poll_seconds: float) -> str | None:
    patience = _STALLED_AFTER + timedelta(seconds=poll_seconds)
    if project.error:
        return _with_its_page(f"The last pass of the loop failed. {project.error}")
    if not project.passed_at or now() - project.passed_at > patience:
        return Advice(
            "The loop is not running.",
            terminal="Start `acal up`, and with REDIS_URL, `acal worker` too.",
            browser="If this lasts, ask whoever runs the server to check its workers and its log.",
        )
    return None


def _loop(project: Project, poll_seconds: float) -> Iterator[str]:
    if problem := loop_problem(project, poll_seconds):
        yield problem
    if project.training_error:
        yield f"The model's work failed. {project.training_error}"
    if project.backend_problem:
        yield f"{project.backend_problem} Routing works without it, by polling."


def _tasks(campaign: Campaign, cost: Costing) -> Iterator[str]:
    pool = campaign.pool
    studio_ids = pool.tasks["studio_id"].to_numpy()
    yield from budget_warnings(campaign, cost)
    if len(refused := np.flatnonzero(pool.in_use & pool.tasks["problem"].notna().to_numpy(bool))):
        yield (
            f"Tasks that cannot be copied to an inbox: {listing(studio_ids[refused].tolist())}. "
            f"Edit their data. {pool.tasks['problem'].iloc[refused[0]]}"
        )
    if len(cost.exhausted):
        yield Advice(
            "Tasks that everyone skipped, or that nobody is eligible for: "
            f"{listing(studio_ids[cost.exhausted].tolist())}.",
            terminal="Decide them, or add people.",
            browser="Decide them, or add people.",
            page="adjudication",
        )
    field = campaign.settings.eligibility_field
    if field and len(pool) and not any(pool.data_field(field)):
        yield Advice(
            f"No task has the data field {field!r}, so the eligibility rule restricts nothing.",
            terminal="Correct eligibility_field.",
            browser="Correct the eligibility field.",
            page="settings#eligibility_field",
        )


def _left_short(campaign: Campaign, snapshot: Snapshot) -> Iterator[str]:
    """Routing makes up for answers that are left out, until it runs out of budget or people."""
    if not (campaign.progress.finished and campaign.left_out.any()):
        return
    policy, tally = campaign.policy, Tally(snapshot, snapshot.pairs)
    short = shortfall(tally, policy)
    otherwise = shortfall(Tally(replace(snapshot, left_out=None), snapshot.pairs), policy)
    # A task of the random sample may have had further answers, by routing.
    has_panel = tally.by_item(tally.held) >= max(policy.irr_annotators, policy.min_annotations)
    lacking = (short.ordinary > otherwise.ordinary) | (short.random > otherwise.random) & ~has_panel
    if not lacking.any():
        return
    if not tally.takers(np.flatnonzero(lacking), tally.quota_left > 0).any():
        fix, page = "Add people, or raise a quota, to have them labelled again.", "annotators"
    elif allowance(tally, policy, short) <= 0:
        fix, page = "Raise the budget to have them labelled again.", "settings#budget"
    else:
        return  # The next round gives them out.
    ids = listing(campaign.pool.tasks["studio_id"][lacking].tolist())
    cause = f"Tasks with too few answers, since someone's are left out: {ids}."
    yield Advice(cause, terminal=fix, browser=fix, page=page)


def _annotators(store: Store, campaign: Campaign, snapshot: Snapshot) -> Iterator[str]:
    pairs, annotators = snapshot.pairs, campaign.annotators
    waiting = pairs.annotator[
        (pairs.state == PairState.DELIVERED) & (pairs.age_hours > _IDLE_HOURS)
    ]
    assert snapshot.idle_hours is not None
    idle = [annotators[p].email for p in np.unique(waiting) if snapshot.idle_hours[p] > _IDLE_HOURS]
    if idle:
        yield f"Idle for over a day with work waiting: {listing(idle)}. Remind or pause them."
    if stopped := sorted(store.annotators.get(one).email for one in store.checks.stopped()):
        yield Advice(
            f"Stopped for failing attention checks: {listing(stopped)}. Their answers still count.",
            terminal="Resume them, or leave them out with `acal annotators set --leave-out`.",
            browser="Resume them, or leave their answers out.",
            page="annotators",
        )
    if invited := [
        annotator.email for annotator in annotators if annotator.status == Status.INVITED
    ]:
        yield Advice(
            f"Not yet signed up in Label Studio: {listing(invited)}.",
            terminal="`acal annotators add` prints a link for each.",
            browser="See how they get in.",
            page="annotators",
        )
    for inbox in (inbox for inbox in store.inboxes.all() if inbox.problem):
        yield f"The inbox of {store.inboxes.owner(inbox.id).email}: {inbox.problem}"
    for inbox_id in sorted({copy.inbox_id for copy in store.copies.foreign()}):
        yield (
            f"The inbox of {store.inboxes.owner(inbox_id).email} holds tasks that acal did "
            "not put there, and their answers are not collected. Import into the main project."
        )


def _answers(store: Store) -> Iterator[str]:
    if stuck := store.answers.refused_mirrors():
        yield (
            f"Answers that are stored but not yet in the main project: {len(stuck):,}. They are "
            f"tried again each minute. {stuck[0].mirror_problem}"
        )
    if edited := store.answers.tasks_edited_by_others():
        tasks = [task.studio_id for task in store.tasks.by_id(edited)]
        yield (
            f"An account other than the author's changed an answer on these tasks: "
            f"{listing(tasks)}. Each task's history keeps both results."
        )


def _with_its_page(message: str) -> str:
    for named, (fix, page) in _FIXED_IN_THE_BROWSER.items():
        if named in message:
            return Advice(message, browser=fix, page=page)
    return message


def scope_notes(campaign: Campaign, question: Question | None = None) -> list[str]:
    notes, annotator = [], campaign.column("annotator")
    left_out = campaign.left_out & ~campaign.with_status(Status.ERASING)
    if dropped := int((campaign.given & left_out[annotator]).sum()):
        emails = [campaign.annotators[at].email for at in np.flatnonzero(left_out)]
        notes.append(
            f"Left out of training, figures and exports: {listing(emails)}, "
            f"with {count(dropped, 'answer')}."
        )
    if set_aside := int((judgements(campaign) & ~campaign.rated).sum()):
        notes.append(f"Not counted: {count(set_aside, 'answer')} on discarded or deleted tasks.")
    if question is not None:
        answers = int(campaign.rated.sum())
        labelled = int((campaign.rated & (campaign.labels(question) >= 0)).sum())
        if labelled < answers:
            notes.append(
                f"Of {count(answers, 'answer')}, {labelled:,} have a label for {question.name}."
            )
    return notes


def budget_notes(campaign: Campaign) -> list[str]:
    rows = campaign.assignments
    free = (rows["strategy"] == PILOT) & (rows["state"] == State.ANSWERED) & ~rows["charged"]
    free &= rows["round"] >= campaign.progress.first_round
    if not free.any():
        return []
    return [f"The budget does not count {count(int(free.sum()), 'answer')} given in a pilot."]


def judgements(campaign: Campaign) -> Mask:
    """By answer: what `rated` would be if no task were discarded or deleted."""
    answers = campaign.answers
    judged = answers["current"].to_numpy(bool) & ~answers["skipped"].to_numpy(bool)
    return np.asarray(judged & by_those_who_count(campaign))


def by_those_who_count(campaign: Campaign) -> Mask:
    """By answer: its author is a person, and is not left out."""
    counts = ~campaign.with_status(Status.IMPORTER) & ~campaign.left_out
    return counts[campaign.column("annotator")]
