"""A campaign's tasks: how each is shown, their lists and searches, and routing them by hand."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from acal.analysis.estimates import contested_first
from acal.analysis.overlay import Overlay, overlay
from acal.caching import cached_for_latest
from acal.campaign.campaign import Campaign, parse_config
from acal.campaign.learning.embeddings import nearness
from acal.campaign.learning.scores import campaign_estimator, informative_predictions
from acal.campaign.learning.versions import why_no_predictions
from acal.campaign.models import Models
from acal.campaign.pool import Pool
from acal.campaign.settings.fields import CampaignSettings
from acal.campaign.snapshot import bare_snapshot
from acal.campaign.workspace import AttachedProject
from acal.data.annotations import Floats, Indices, Mask
from acal.data.distributions import entropy
from acal.data.label_config import LabelConfig
from acal.data.questions import Question
from acal.data.results import Result, Span, about_the_task, chosen_values, spans
from acal.data.spans import spans_as_shown
from acal.data.tabulation import rationale
from acal.data.tags import Data
from acal.errors import AcalError, Action, Do, Note
from acal.numbers import count
from acal.routing.budget import budget_left, optional_pairs, shortfall
from acal.store.annotators import Annotator, Status, tidy_emails
from acal.store.answers import Answer
from acal.store.assignments import BY_HAND, DONE, MANAGER, OPEN, Assignment, Offer, State
from acal.store.store import Store
from acal.store.tasks import Decision, Task

_TASK_NAME = re.compile(r"(?:task)?\s*#?(\d{1,17})", re.IGNORECASE | re.ASCII)
_contested_first = cached_for_latest(contested_first)


class Media(NamedTuple):
    """An image, a sound or another file that a task shows."""

    field: str
    kind: str
    link: str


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
class AssignmentLine:
    annotator: str
    state: str
    since: datetime
    round: int | None
    strategy: str
    reason: str


@dataclass(frozen=True)
class FlagLine:
    annotator: str
    reason: str
    comment: str
    at: datetime
    dismissed: bool


@dataclass(frozen=True)
class TaskDetail:
    """The field names, but for `media`, are the keys of a task in JSON."""

    task: str
    text: dict[str, str]
    data: dict[str, Any]
    media: list[Media]
    deleted: bool
    prioritised: bool
    pilot: bool
    random_sample: bool
    left_to: str | None
    """The judge that it is left to."""
    verdict: str | None
    final_labels: dict[str, str]
    predictions: dict[str, dict[str, float]]
    answers: list[GivenAnswer]
    assignments: list[AssignmentLine]
    flags: list[FlagLine]
    held_back: bool


@dataclass(frozen=True, eq=False)
class Hits:
    """Item numbers, the best first."""

    items: Indices = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    note: Note | None = None
    """Why there are none, or what was not searched."""


def media_of(config: LabelConfig, data: Data) -> list[Media]:
    fields = config.media_fields
    return [Media(one.path, one.kind, link) for one in fields for link in one.links(data)]


def task_lines(
    campaign: Campaign, models: Models, question: Question | None, items: Indices
) -> list[TaskLine]:
    """A task that is discarded or deleted shows its answers too."""
    pool, judged = campaign.pool, campaign.judged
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
    pool, fields = campaign.pool, [shown.path for shown in campaign.config.text_fields]
    predicted = {q: informative_predictions(project.models, pool, q) for q in campaign.questions}
    handover, left = campaign.handover, campaign.left_to_judge
    with project.store() as store:
        annotators = {annotator.id: annotator for annotator in store.annotators.all()}
        configs = {row.number: parse_config(row.label_config) for row in store.configs.all()}

        def detail(item: int) -> TaskDetail:
            task = store.tasks.get(pool.task_id(item))
            return TaskDetail(
                task=pool.item_ids[item],
                text=dict(zip(fields, pool.texts[item], strict=False)),
                data=task.data,
                media=media_of(campaign.config, task.data),
                deleted=task.deleted,
                prioritised=task.prioritised,
                pilot=task.pilot,
                random_sample=bool(campaign.random_sample[item]),
                left_to=handover.judge if handover and left is not None and left[item] else None,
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
                    _assignment_line(row, annotators[row.annotator_id])
                    for row in store.assignments.of_tasks([task.id])
                ],
                flags=[
                    FlagLine(
                        annotators[f.annotator_id].email, f.reason, f.comment, f.at, f.dismissed
                    )
                    for f in store.flags.of_task(task)
                ],
                held_back=bool(pool.held_back[item]),
            )

        return list(map(detail, items))


def span_overlays(config: LabelConfig, task: TaskDetail) -> dict[str, Overlay]:
    """By span question: the spans of everyone whose answer counts, laid over the text."""
    marked = {a.annotator: a.spans for a in task.answers if not (a.skipped or a.not_counted)}
    return {
        question.name: overlay(
            task.text[question.text_column],
            {
                email: [(s.start, s.end, s.label) for s in spans if s.control == question.name]
                for email, spans in marked.items()
            },
            question.labels,
        )
        for question in config.span_questions
        if marked and question.text_column in task.text
    }


def _shares(labels: Sequence[str], predicted: Floats | None, item: int) -> dict[str, float] | None:
    if predicted is None or np.isnan(predicted[item, 0]):
        return None
    return dict(zip(labels, predicted[item].tolist(), strict=True))


def _assignment_line(row: Assignment, annotator: Annotator) -> AssignmentLine:
    state = "withdrawn" if row.state == State.BARRED else State(row.state).name.lower()
    return AssignmentLine(annotator.email, state, row.since, row.round, row.strategy, row.reason)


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

    marked = {part.get("id") for part in result if any(spans([part]))} - {None}
    regions = [p for p in result if not any(about_the_task([p])) and not any(spans([p]))]
    regions = [part for part in regions if part.get("id") not in marked]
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
        spans=spans_as_shown(config, result, data),
        regions=len({part.get("id", number) for number, part in enumerate(regions)}),
    )


# Lists and searches


def task_list(
    campaign: Campaign, models: Models, question: Question | None, view: str
) -> tuple[str, Hits]:
    """The list of that name, or else the one that suits the campaign; and its name."""
    pool = campaign.pool
    if view == "prioritised":
        return view, Hits(np.flatnonzero(pool.flag("prioritised") & pool.in_use))
    if view == "decided":
        decided = pool.tasks["decision"].notna().to_numpy(bool)
        return view, Hits(np.flatnonzero(decided & pool.in_use))
    if view == "discarded":
        return view, Hits(np.flatnonzero(~pool.in_use))
    if view == "all" or question is None or not (view or campaign.rated.any()):
        return "all", Hits(np.flatnonzero(pool.in_use))
    if view == "uncertain":
        return view, _most_uncertain(campaign, models, question)
    ranked = _contested_first(campaign_estimator(campaign, models, question)).index
    return "contested", Hits(pd.Index(pool.item_ids).get_indexer(ranked).astype(np.int64))


def _most_uncertain(campaign: Campaign, models: Models, question: Question) -> Hits:
    predicted = informative_predictions(models, campaign.pool, question)
    if predicted is None:
        return Hits(note=Note(why_no_predictions(campaign, models, question) or ""))
    items = np.flatnonzero(campaign.pool.routable & ~np.isnan(predicted[:, 0]))
    return Hits(items[np.argsort(-entropy(predicted[items]), kind="stable")])


def unlabelled(campaign: Campaign) -> Mask:
    answered = np.zeros(len(campaign.pool), dtype=bool)
    answered[campaign.column("item")[campaign.rated]] = True
    return np.asarray(campaign.pool.routable & ~answered)


def by_keyword(campaign: Campaign, words: str, among: Mask) -> Hits:
    """The tasks whose text holds every word, in any case; and the task with that id."""
    pool, wanted = campaign.pool, words.casefold().split()
    texts = _folded_texts(pool)
    items = np.flatnonzero(among).tolist()
    number, studio_ids = _TASK_NAME.fullmatch(words.strip()), pool.tasks["studio_id"].to_numpy()
    named = np.flatnonzero(among & (studio_ids == int(number[1]))).tolist() if number else []
    for word in wanted:
        items = [item for item in items if word in texts[item]]
    return Hits(np.array(list(dict.fromkeys(named + items)), dtype=np.int64))


def by_belief(
    campaign: Campaign, models: Models, question: Question, label: str, among: Mask
) -> Hits:
    """The tasks that the model finds likeliest to get this label."""
    column = question.labels.index(question.spelling(label))
    predicted = informative_predictions(models, campaign.pool, question)
    if predicted is None:
        why = why_no_predictions(campaign, models, question)
        raise AcalError(f"{why} Search by keyword or by meaning.")
    items = np.flatnonzero(among & ~np.isnan(predicted[:, 0]))
    return Hits(items[np.argsort(-predicted[items, column], kind="stable")])


def by_meaning(campaign: Campaign, models: Models, phrase: str, among: Mask) -> Hits:
    """The tasks nearest a phrase or a task (`#21`), of those that are embedded."""
    near, ready = nearness(campaign, models, phrase)
    items, missing = np.flatnonzero(among & ready), int((among & ~ready).sum())
    items = items[np.argsort(-near[items], kind="stable")]
    note = f"Tasks not yet embedded, and so not searched: {missing:,}. Search again to cover more."
    return Hits(items, Note(note) if missing else None)


@cached_for_latest
def _folded_texts(pool: Pool) -> list[str]:
    return [" ".join(text).casefold() for text in pool.texts]


# Routing by hand


@contextmanager
def changing_tasks(
    project: AttachedProject, names: Sequence[str]
) -> Iterator[tuple[Store, list[Task]]]:
    """The named tasks' rows, while no pass runs."""
    with project.locked(), project.store() as store:
        yield store, find_tasks(project.campaign(), store, names)


def find_tasks(campaign: Campaign, store: Store, names: Sequence[str]) -> list[Task]:
    if not names:
        raise AcalError("No task was chosen. Choose one or more.")
    items = dict.fromkeys(map(campaign.pool.find, names))
    return [store.tasks.get(campaign.pool.task_id(item)) for item in items]


def require_in_use(task: Task) -> None:
    if task.deleted or task.decision == Decision.DISCARDED:
        raise AcalError(f"Task {task.studio_id} is discarded or deleted. Restore it first.")


def prioritise(project: AttachedProject, names: Sequence[str], first: bool = True) -> str:
    """They are served next, in a pause or a pilot too, until they have the answers they are due."""
    with changing_tasks(project, names) as (_, tasks):
        campaign = project.campaign()
        if not first:
            for task in tasks:
                task.prioritised = False
            return f"Put {count(len(tasks), 'task')} back in line."
        for task in tasks:
            _require_routable(campaign, task)
        obstacles = _obstacles(campaign, tasks)
        told = " ".join(
            f"Not sent to the front, as {why}: {', '.join(ids)}." for why, ids in obstacles.items()
        )
        stuck = {name for ids in obstacles.values() for name in ids}
        sent = [task for task in tasks if str(task.studio_id) not in stuck]
        if not sent:
            raise AcalError(f"{told} Assign a task by hand to get another answer to it.")
        for task in sent:
            task.prioritised = True
    return f"Sent {count(len(sent), 'task')} to the front of the queue. {told}".strip()


def assign(project: AttachedProject, name: str, emails: Sequence[str]) -> str:
    """It goes ahead of their planned work, never expires, and is delivered even in a pause."""
    project.require_attached()
    emails = tidy_emails(emails)
    with changing_tasks(project, [name]) as (store, (task,)):
        _require_routable(project.campaign(), task)
        for email in emails:
            _assign(project.settings, store, task, store.annotators.named(email))
    return f"Task {task.studio_id} is assigned to {', '.join(emails)}."


def withdraw(project: AttachedProject, name: str, emails: Sequence[str] = ()) -> str:
    """Take it from these people, or from all who hold it. Routing does not give it back to them."""
    with changing_tasks(project, [name]) as (store, (task,)):
        rows = {
            store.annotators.get(row.annotator_id).email: row
            for row in store.assignments.of_tasks([task.id])
            if row.state in (*OPEN, State.BARRED)
        }
        holders = [email for email, row in rows.items() if row.state in OPEN]
        emails = tidy_emails(emails) or holders or list(rows)
        if not emails or any(email not in rows for email in emails):
            who = f"only with {', '.join(holders)}" if holders else "with nobody"
            raise AcalError(f"Task {task.studio_id} is open {who}, so nothing was withdrawn.")
        for email in set(emails) & set(holders):
            store.assignments.bar(rows[email])
    return f"Task {task.studio_id} is withdrawn from {', '.join(emails)}."


def _assign(settings: CampaignSettings, store: Store, task: Task, annotator: Annotator) -> None:
    if annotator.status != Status.ACTIVE:
        raise AcalError(
            f"{annotator.email} has the status {annotator.status}. Choose someone active."
        )
    if annotator.left_out:
        raise AcalError(f"The answers of {annotator.email} are left out. Choose someone else.")
    pair = store.assignments.of_pair(task.id, annotator.id)
    if pair and pair.state in OPEN:
        store.assignments.pin(pair)
        return
    if pair and pair.state in DONE:
        done = State(pair.state).name.lower()
        raise AcalError(f"{annotator.email} has {done} task {task.studio_id}. Choose someone else.")
    held = store.assignments.count_held(annotator.id)
    if annotator.quota is not None and held >= annotator.quota:
        raise AcalError(
            f"The quota of {annotator.email}, {annotator.quota:,}, is answered or assigned. "
            "Raise it, or withdraw another of their tasks."
        )
    budget = settings.budget
    if budget is not None and store.assignments.count_charged() >= budget:
        raise AcalError(
            f"The budget of {budget:,} is spent or assigned. Raise it, or withdraw another task."
        )
    offer = Offer(task.id, annotator.id, BY_HAND, MANAGER, "The manager assigned it.", pinned=True)
    store.assignments.plan([offer])


def _obstacles(campaign: Campaign, tasks: Sequence[Task]) -> dict[str, list[str]]:
    """The ids of those that would get no answer by being first, by the reason."""
    items = campaign.pool.positions([task.id for task in tasks])
    prioritised = campaign.pool.flag("prioritised") | np.isin(np.arange(len(campaign.pool)), items)
    snapshot, policy = replace(bare_snapshot(campaign), prioritised=prioritised), campaign.policy
    short, is_open = shortfall(snapshot, policy), snapshot.by_item(snapshot.open) > 0
    takers = snapshot.takers(items, snapshot.quota_left > 0)
    # Open work that no task's minimum needs gives way to them.
    loose = snapshot.open & snapshot.pairs.charged & ~snapshot.pairs.pinned
    room = budget_left(snapshot, policy) + len(optional_pairs(snapshot, policy, loose))
    found = defaultdict(list)
    for task, item, free in zip(tasks, items, takers, strict=True):
        if is_open[item]:
            continue
        if not short.ordinary[item] + short.random[item]:
            found["they have their answers"].append(str(task.studio_id))
        elif snapshot.active.any() and not free:
            found["nobody is left to ask"].append(str(task.studio_id))
        elif policy.budget is not None and (room := room - 1) < 0:
            found["the whole budget is spent or assigned"].append(str(task.studio_id))
    return found


def _require_routable(campaign: Campaign, task: Task) -> None:
    require_in_use(task)
    if task.key in campaign.pool.held_keys:
        keep = Do("Decide on it first", Action.REVIEW_FLAGS)
        raise AcalError(f"Task {task.studio_id} is held back by its flags.", keep)
    if not campaign.pool.routable[campaign.pool.positions([task.id])].all():
        problem = task.problem or "It has no text."
        raise AcalError(f"Task {task.studio_id} cannot be routed. {problem} Edit its data.")
