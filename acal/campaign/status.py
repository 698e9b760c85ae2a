"""Where a campaign stands. The field names are the keys of `acal status --json`."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np

from acal.campaign.attention import needs_attention
from acal.campaign.campaign import Campaign
from acal.campaign.collected import Collected, load_collected
from acal.campaign.scores import load_scored
from acal.campaign.snapshot import bare_snapshot
from acal.errors import AcalError
from acal.store.ledger import Ledger
from acal.store.tables import Answer, Inbox, Member, Project, Status, Verdict, now
from acal.strategies.budget import Costing, costing
from acal.strategies.plateau import Checkpoint, plateau
from acal.strategies.registry import sample_strategy
from acal.strategies.snapshot import PairState

_PACE_WINDOW = timedelta(days=7)
_ANSWERS_FOR_A_PACE = 10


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
class Person:
    email: str
    status: str
    answered: int
    skipped: int
    in_inbox: int
    planned: int
    last_answer: datetime | None
    link: str | None


@dataclass(frozen=True)
class ModelState:
    version: str | None
    trained_on: int | None
    guides_sampling: bool
    note: str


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
    annotators: list[Person]
    model: ModelState
    last_pass: datetime | None
    last_error: str | None
    attention: list[str]


def campaign_status(campaign: Campaign) -> CampaignStatus:
    with campaign.ledger() as ledger:
        project, settings = ledger.project, campaign.settings
        collected = load_collected(campaign, ledger)
        snapshot = bare_snapshot(ledger, collected, settings)
        cost, pool = costing(snapshot, settings.policy), collected.pool
        undecided = pool.tasks["verdict"].isna().to_numpy(bool)
        cost = replace(cost, exhausted=cost.exhausted[undecided[cost.exhausted]])
        state, reason = _state(project, collected, settings.pilot_tasks)
        pace = _pace(collected, project)
        left = max(cost.budget - cost.spent, 0)
        return CampaignStatus(
            project=campaign.id,
            title=project.title,
            state=state,
            reason=reason,
            round=project.round,
            annotations=int(collected.rated.sum()),
            unmirrored=ledger.count(Answer, mirror_pending=True),
            tasks=_task_counts(collected, cost),
            budget=BudgetCounts(cost.budget, cost.spent, cost.open, cost.minimum),
            answers_per_day=pace,
            expected_finish=_finish(left, pace) if state == "running" and len(pool) else None,
            annotators=_people(campaign, ledger, collected),
            model=_model(campaign, collected),
            last_pass=project.passed_at,
            last_error=project.error,
            attention=needs_attention(campaign, ledger, collected, snapshot, cost),
        )


def cost_with_newcomers(campaign: Campaign, newcomers: int) -> Costing:
    """What the campaign would cost if this many more people joined it."""
    with campaign.ledger() as ledger:
        collected = load_collected(campaign, ledger)
        joining = [Member(id=-n - 1, status=Status.ACTIVE, attributes={}) for n in range(newcomers)]
        imagined = replace(collected, members=[*collected.members, *joining])
        snapshot = replace(bare_snapshot(ledger, imagined, campaign.settings), eligible=None)
    return costing(snapshot, collected.policy)


def _state(project: Project, collected: Collected, pilot_tasks: int) -> tuple[str, str | None]:
    if project.paused:
        return "paused", project.paused
    if not collected.pool.routable.any():
        return "waiting", "There are no tasks. Add some with `acal import FILE`."
    if project.finished:
        return "finished", project.finished
    if not collected.with_status(Status.ACTIVE).any():
        return "waiting", "Nobody is active. Add people with `acal annotators add EMAIL`."
    return ("pilot" if pilot_tasks and not project.pilot_done else "running"), None


def _task_counts(collected: Collected, cost: Costing) -> TaskCounts:
    pool = collected.pool
    studio_ids = pool.tasks["studio_id"].to_numpy()
    discarded = (pool.tasks["verdict"] == Verdict.DISCARDED).to_numpy(bool) & ~pool.flag("deleted")
    return TaskCounts(
        total=int(pool.in_use.sum()),
        labelled=len(np.unique(collected.column("item")[collected.rated])),
        discarded=int(discarded.sum()),
        random_sample=cost.sample_tasks,
        without_text=studio_ids[pool.in_use & pool.blank].tolist(),
        exhausted=studio_ids[cost.exhausted].tolist(),
    )


def _pace(collected: Collected, project: Project) -> float | None:
    start = max(now() - _PACE_WINDOW, project.started_at)
    times = collected.answers["created_at"][collected.given]
    recent = times[times >= start]
    if len(recent) < _ANSWERS_FOR_A_PACE:
        return None
    return len(recent) / max((now() - recent.min()) / timedelta(days=1), 1 / 1440)


def _finish(answers_left: int, pace: float | None) -> datetime | None:
    return now() + timedelta(days=min(answers_left / pace, 36_500)) if pace else None


def _people(campaign: Campaign, ledger: Ledger, collected: Collected) -> list[Person]:
    rows, size = collected.assignments, len(collected.members)
    cells = rows["annotator"].to_numpy(np.int64) * len(PairState) + rows["state"].to_numpy(np.int64)
    counts = np.bincount(cells, minlength=size * len(PairState)).reshape(size, len(PairState))
    importers = collected.column("annotator")[collected.imported]
    counts[importers, PairState.ANSWERED] = np.bincount(importers, minlength=size)[importers]
    latest = collected.answers.groupby("annotator")["created_at"].max()
    links = {inbox.member_id: campaign.inbox_link(inbox) for inbox in ledger.find(Inbox)}
    return [
        Person(
            email=member.email,
            status=member.status,
            answered=int(counts[position, PairState.ANSWERED]),
            skipped=int(counts[position, PairState.SKIPPED]),
            in_inbox=int(counts[position, PairState.DELIVERED]),
            planned=int(counts[position, PairState.PLANNED]),
            last_answer=latest[position].to_pydatetime() if position in latest.index else None,
            link=links.get(member.id),
        )
        for position, member in enumerate(collected.members)
    ]


def _model(campaign: Campaign, collected: Collected) -> ModelState:
    scored = load_scored(campaign, collected.pool, collected.questions[0])
    if scored is None:
        note = f"No model has scored the tasks yet, so they are sampled {_blindly(campaign)}."
        return ModelState(campaign.versions.latest(), None, False, note)
    trained_on = campaign.versions.facts(scored.version)["answers"]
    guides = bool(scored.head.weight > 0)
    note = f"It does not yet beat the label prior, so tasks are sampled {_blindly(campaign)}."
    if guides:
        name = collected.questions[0].name
        stalled = campaign.remember("plateau", scored.version, lambda: _plateau(campaign, name))
        note = stalled or "It beats the label prior on validation tasks."
    return ModelState(scored.version, trained_on, guides, note)


def _blindly(campaign: Campaign) -> str:
    name = campaign.settings.sample_strategy
    at_random = name == "random" or sample_strategy(name).needs_predictions
    return "at random" if at_random else "by their answers alone, and otherwise at random"


def _plateau(campaign: Campaign, question: str) -> str | None:
    checkpoints = []
    for version in campaign.versions.names():
        with suppress(AcalError, KeyError):
            facts = campaign.versions.facts(version)
            own = facts["questions"][question]
            checkpoints.append(Checkpoint(facts["answers"], own["validation_js"], own["prior_js"]))
    return plateau(checkpoints)
