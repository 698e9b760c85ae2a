"""Where a campaign stands. The field names are the keys of `acal status --json`."""

from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from acal.analysis.precision import Precision
from acal.campaign.campaign import Campaign
from acal.campaign.snapshot import bare_snapshot
from acal.campaign.views.attention import needs_attention
from acal.campaign.views.content import skipped_images
from acal.campaign.views.links import annotator_links
from acal.campaign.views.model_state import ModelState, model_state
from acal.campaign.views.pace import recent_pace
from acal.campaign.views.prospects import campaign_precision
from acal.campaign.views.scope import budget_notes, scope_notes
from acal.campaign.workspace.project import AttachedProject
from acal.errors import Advice
from acal.routing.budget import Costing, costing
from acal.store.assignments import State
from acal.store.projects import PilotState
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
    precision: Precision | None = None
    """None while it is too early to say, and where it was not asked for."""


def campaign_status(project: AttachedProject, *, with_precision: bool = False) -> CampaignStatus:
    campaign, installation = project.campaign(), project.installation
    snapshot, undecided = bare_snapshot(campaign), campaign.pool.tasks["decision"].isna().to_numpy()
    cost = costing(snapshot, campaign.policy)
    cost = replace(cost, exhausted=cost.exhausted[undecided[cost.exhausted]])
    (state, reason), pace = _state(campaign), recent_pace(campaign)
    left, poll_seconds = max(cost.budget - cost.spent, 0), installation.deployment.poll_seconds
    precision = campaign_precision(campaign, project.models) if with_precision else None
    with project.store() as store:
        links = annotator_links(installation, store)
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
