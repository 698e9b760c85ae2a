"""Tasks as a manager looks at them: in lists, and one at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np

from acal.annotations import Floats, Indices
from acal.campaign.campaign import Campaign, parse_config
from acal.campaign.collected import Collected, load_collected
from acal.campaign.pool import Pool
from acal.campaign.scores import load_scored
from acal.errors import AcalError
from acal.label_config import chosen_values
from acal.questions import Question
from acal.store.ledger import Ledger
from acal.store.tables import Answer, Assignment, ConfigVersion, Member, Task
from acal.strategies.random_sample import in_random_sample
from acal.strategies.snapshot import PairState


@dataclass(frozen=True)
class TaskLine:
    task: str
    text: str
    answers: dict[str, int]
    """By label, for one question."""
    prediction: dict[str, float] | None
    prioritised: bool
    verdict: str | None
    deleted: bool


@dataclass(frozen=True)
class GivenAnswer:
    annotator: str
    labels: dict[str, str]
    skipped: bool
    at: datetime
    seconds: float | None
    instructions_version: int
    saw_suggestions: bool
    not_counted: str | None
    """Why figures leave it out."""
    earlier: list[dict[str, Any]]
    """What it was before each edit: `labels`, `at` and `by`."""


@dataclass(frozen=True)
class Routed:
    annotator: str
    state: str
    since: datetime
    round: int | None
    strategy: str
    reason: str


@dataclass(frozen=True)
class TaskDetail:
    """The field names are the keys of `acal tasks show --json`."""

    task: str
    text: dict[str, str]
    data: dict[str, Any]
    deleted: bool
    prioritised: bool
    pilot: bool
    random_sample: bool
    verdict: str | None
    final_labels: dict[str, str]
    predictions: dict[str, dict[str, float]]
    answers: list[GivenAnswer]
    assignments: list[Routed]


def named_question(collected: Collected, name: str | None) -> Question:
    """The named question, or the one that drives routing."""
    for question in collected.questions:
        if not name or name == question.name:
            return question
    names = ", ".join(question.name for question in collected.questions)
    raise AcalError(f"There is no question {name!r}. Choose one of: {names}.")


def find_item(pool: Pool, name: str) -> int:
    """A task by its id in the main project. A deleted one keeps its id until that is reused."""
    name = name.strip().removeprefix("#")
    if name in pool.item_ids:
        return pool.item_ids.index(name)
    if name.isascii() and name.isdecimal() and len(name) < 18:
        former = np.flatnonzero(pool.tasks["studio_id"].to_numpy() == int(name))
        if len(former):
            return int(former[-1])
    raise AcalError(f"There is no task {name!r}. Give its ID in the main project, not in an inbox.")


def predictions(campaign: Campaign, collected: Collected, question: Question) -> Floats | None:
    """By item; None unless the model knows more of a text than the prior does."""
    scored = load_scored(campaign, collected.pool, question)
    return scored.probabilities if scored and scored.head.weight > 0 else None


def task_lines(
    campaign: Campaign, collected: Collected, question: Question, items: Indices
) -> list[TaskLine]:
    pool, labels = collected.pool, question.labels
    counts = collected.votes(question, collected.rated).item_counts()
    predicted, rows = predictions(campaign, collected, question), pool.tasks.iloc[items]
    return [
        TaskLine(
            task=pool.item_ids[item],
            text="\n".join(filter(None, pool.texts[item])),
            answers=dict(zip(labels, counts[item].tolist(), strict=True)),
            prediction=_shares(labels, predicted, item),
            prioritised=prioritised,
            verdict=verdict if isinstance(verdict, str) else None,
            deleted=deleted,
        )
        for item, prioritised, verdict, deleted in zip(
            items, rows["prioritised"], rows["verdict"], rows["deleted"], strict=True
        )
    ]


def task_detail(campaign: Campaign, name: str) -> TaskDetail:
    with campaign.ledger() as ledger:
        collected = load_collected(campaign, ledger)
        pool = collected.pool
        item = find_item(pool, name)
        task = ledger.get(Task, pool.task_id(item))
        fields = (field.path for field in campaign.config(ledger).text_fields)
        members = {member.id: member for member in ledger.find(Member)}
        predicted = {
            question.name: shares
            for question in collected.questions
            if (
                shares := _shares(question.labels, predictions(campaign, collected, question), item)
            )
        }
        return TaskDetail(
            task=pool.item_ids[item],
            text=dict(zip(fields, pool.texts[item], strict=False)),
            data=task.data,
            deleted=task.deleted,
            prioritised=task.prioritised,
            pilot=task.pilot,
            random_sample=bool(in_random_sample(pool.item_ids, collected.policy)[item]),
            verdict=task.verdict,
            final_labels=task.final_labels or {},
            predictions=predicted,
            answers=[_given(ledger, row, members) for row in ledger.find(Answer, task_id=task.id)],
            assignments=[
                Routed(
                    members[row.member_id].email,
                    PairState(row.state).name.lower(),
                    row.since,
                    row.round,
                    row.strategy,
                    row.reason,
                )
                for row in ledger.find(Assignment, task_id=task.id)
            ],
        )


def _shares(labels: Sequence[str], predicted: Floats | None, item: int) -> dict[str, float] | None:
    if predicted is None or np.isnan(predicted[item, 0]):
        return None
    return dict(zip(labels, predicted[item].tolist(), strict=True))


def _given(ledger: Ledger, answer: Answer, members: dict[int, Member]) -> GivenAnswer:
    version = ledger.get(ConfigVersion, (answer.project_id, answer.config_version))
    config, author = parse_config(version.label_config), members[answer.member_id]
    emails = {member.user_id: member.email for member in members.values()}
    reasons = {
        "deleted in Label Studio": answer.deleted,
        "replaced by another": not answer.current,
        "its author is left out": author.left_out,
    }
    return GivenAnswer(
        annotator=author.email,
        labels={} if answer.skipped else config.answers(chosen_values(answer.result)),
        skipped=answer.skipped,
        at=answer.created_at,
        seconds=answer.lead_time,
        instructions_version=answer.config_version,
        saw_suggestions=answer.saw_suggestions,
        not_counted=next((reason for reason, holds in reasons.items() if holds), None),
        earlier=[
            {
                "labels": config.answers(chosen_values(edit["result"])),
                "at": datetime.fromisoformat(edit["at"]),
                "by": emails.get(edit["by"], "another account"),
            }
            for edit in answer.history
        ],
    )
