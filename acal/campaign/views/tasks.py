"""Tasks as a manager looks at them: in lists, and one at a time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np

from acal.campaign.campaign import Campaign
from acal.campaign.config import parse_config
from acal.campaign.learning.scores import informative_predictions
from acal.campaign.views.display import media_of
from acal.campaign.views.scope import judgements
from acal.campaign.workspace.models import Models
from acal.campaign.workspace.project import AttachedProject
from acal.data.annotations import Floats, Indices
from acal.data.label_config import LabelConfig
from acal.data.questions import Question
from acal.data.results import Result, Span, about_the_task, chosen_values, spans
from acal.data.tabulation import rationale
from acal.data.tags import Data
from acal.routing.random_sample import in_random_sample
from acal.store.annotators import Annotator
from acal.store.answers import Answer
from acal.store.assignments import Assignment, State
from acal.store.tasks import Decision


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
    responses: int
    """Its answers, whichever questions they answer."""
    final_labels: dict[str, str]
    media: list[str]
    """The kind of each image, sound or other file that it shows."""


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
    rationale: str
    spans: list[Span]
    regions: int
    """Boxes, polygons and the like, which only Label Studio can show."""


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


def task_lines(
    campaign: Campaign, models: Models, question: Question | None, items: Indices
) -> list[TaskLine]:
    """A task that is discarded or deleted shows its answers too."""
    pool, judged = campaign.pool, judgements(campaign)
    responses = np.bincount(campaign.column("item")[judged], minlength=len(pool))
    labels: tuple[str, ...] = ()
    counts: Indices = np.zeros((len(pool), 0), np.int64)
    predicted = None
    if question is not None:
        labels, counts = question.labels, campaign.votes(question, judged).item_counts()
        predicted = informative_predictions(models, pool, question)
    return [
        TaskLine(
            task=pool.item_ids[item],
            text="\n".join(filter(None, pool.texts[item])),
            answers=dict(zip(labels, counts[item].tolist(), strict=True)),
            prediction=_shares(labels, predicted, item),
            prioritised=row["prioritised"],
            verdict=row["decision"] if isinstance(row["decision"], str) else None,
            deleted=row["deleted"],
            responses=int(responses[item]),
            final_labels=row["final_labels"] if row["decision"] == Decision.FINAL else {},
            media=[media.kind for media in media_of(campaign.config, row["data"])],
        )
        for item, row in zip(items, pool.tasks.iloc[items].to_dict("records"), strict=True)
    ]


def task_detail(project: AttachedProject, name: str) -> TaskDetail:
    campaign = project.campaign()
    return task_details(project, campaign, [campaign.pool.find(name)])[0]


def task_details(
    project: AttachedProject, campaign: Campaign, items: Iterable[int]
) -> list[TaskDetail]:
    pool, fields = campaign.pool, [field.path for field in campaign.config.text_fields]
    sampled = in_random_sample(pool.sample_ids, campaign.policy)
    predicted = {q: informative_predictions(project.models, pool, q) for q in campaign.questions}
    with project.store() as store:
        annotators = {annotator.id: annotator for annotator in store.annotators.all()}
        configs = {row.number: parse_config(row.label_config) for row in store.configs.all()}

        def detail(item: int) -> TaskDetail:
            task = store.tasks.get(pool.task_id(item))
            return TaskDetail(
                task=pool.item_ids[item],
                text=dict(zip(fields, pool.texts[item], strict=False)),
                data=task.data,
                deleted=task.deleted,
                prioritised=task.prioritised,
                pilot=task.pilot,
                random_sample=bool(sampled[item]),
                verdict=task.decision,
                final_labels=task.final_labels or {},
                predictions={
                    question.name: shares
                    for question, rows in predicted.items()
                    if (shares := _shares(question.labels, rows, item))
                },
                answers=[
                    _given(row, configs[row.config_version], task.data, annotators)
                    for row in store.answers.of_tasks([task.id])
                ],
                assignments=[
                    _routed(row, annotators[row.annotator_id])
                    for row in store.assignments.of_tasks([task.id])
                ],
            )

        return list(map(detail, items))


def _shares(labels: Sequence[str], predicted: Floats | None, item: int) -> dict[str, float] | None:
    if predicted is None or np.isnan(predicted[item, 0]):
        return None
    return dict(zip(labels, predicted[item].tolist(), strict=True))


def _routed(row: Assignment, annotator: Annotator) -> Routed:
    state = "withdrawn" if row.state == State.BARRED else State(row.state).name.lower()
    return Routed(annotator.email, state, row.since, row.round, row.strategy, row.reason)


def _given(
    answer: Answer, config: LabelConfig, data: Data, annotators: dict[int, Annotator]
) -> GivenAnswer:
    author, result = annotators[answer.annotator_id], [] if answer.skipped else answer.result
    emails = {annotator.user_id: annotator.email for annotator in annotators.values()}
    reasons = {
        "deleted in Label Studio": answer.deleted,
        "replaced by another": not answer.current,
        "its author is left out": author.left_out,
    }

    def labels(parts: Result) -> dict[str, str]:
        chosen = chosen_values(parts)
        answered = (c.answers(chosen.get(c.name)) for c in config.controls_for(data))
        return {name: label for found in answered for name, label in found.items()}

    regions = [p for p in result if not any(about_the_task([p])) and not any(spans([p]))]
    return GivenAnswer(
        annotator=author.email,
        labels={} if answer.skipped else labels(result),
        skipped=answer.skipped,
        at=answer.created_at,
        seconds=answer.lead_time,
        instructions_version=answer.config_version,
        saw_suggestions=answer.saw_suggestions,
        not_counted=next((reason for reason, holds in reasons.items() if holds), None),
        earlier=[
            {
                "labels": labels(edit["result"]),
                "at": datetime.fromisoformat(edit["at"]),
                "by": emails.get(edit["by"], "another account"),
            }
            for edit in answer.history
        ],
        rationale=rationale(result, named=len(config.rationales) > 1),
        spans=list(spans(result)),
        regions=len({part.get("id", number) for number, part in enumerate(regions)}),
    )
