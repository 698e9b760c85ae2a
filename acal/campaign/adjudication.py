"""The tasks that wait for the manager, the IRR log, and decisions, which change nobody's answer."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

import numpy as np
import pandas as pd

from acal.analysis.coefficients import alpha_of
from acal.analysis.evaluation import ENOUGH_ANSWERS
from acal.analysis.figure import Figure
from acal.analysis.samples import headline_version, version_rows
from acal.caching import cached_for_latest, digest
from acal.campaign import marks
from acal.campaign.campaign import Campaign
from acal.campaign.learning.training import NO_QUESTION
from acal.campaign.loop.sync import sync
from acal.campaign.pilot import is_at_pilot, pilot_items
from acal.campaign.results import instruction_versions
from acal.campaign.snapshot import bare_snapshot
from acal.campaign.tasks import assign, changing_tasks, find_tasks, require_in_use
from acal.campaign.workspace import AttachedProject
from acal.data.annotations import Indices, Mask
from acal.data.questions import Question
from acal.errors import AcalError, Action, Do
from acal.formats.pseudonyms import pseudonyms
from acal.numbers import count
from acal.routing.budget import costing, owed, sampled
from acal.store.assignments import State
from acal.store.tasks import Decision, Task


class TaskOutcome(StrEnum):
    WAITING = "waiting"
    UNANIMOUS = "unanimous"
    SPLIT = "split"
    SKIPPED = "skipped"
    COMPLETE = "complete"
    """It has its answers, but the config asks no question to compare them on."""
    EXHAUSTED = "exhausted"
    """It has no answer, and nobody is left to ask."""
    FLAGGED = "flagged"


@dataclass(frozen=True, eq=False)
class Review:
    """The IRR log and the queue. Both follow from the answers, so neither is stored."""

    campaign: Campaign
    outcomes: dict[int, TaskOutcome]
    """By item, for the tasks of the log, and those that nobody is left to ask."""
    log: Indices
    """The random sample's tasks that someone has responded to, the latest first."""
    queue: Indices
    responses: Mask
    """By answer: the answers and skips of the people who were drawn at random."""

    def why_queued(self, item: int) -> TaskOutcome:
        return TaskOutcome.FLAGGED if self.campaign.flagged[item] else self.outcomes[item]

    def responses_to(
        self, items: Indices
    ) -> Iterator[tuple[int, str, dict[str, str] | None, datetime]]:
        """Each one's item, author, labels and time. A skip has no labels."""
        campaign = self.campaign
        rows = campaign.answers[self.responses & np.isin(campaign.column("item"), items)]
        columns = (rows[name] for name in ("item", "annotator", "skipped", "reading", "created_at"))
        for item, person, skipped, reading, at in zip(*columns, strict=True):
            labels = None if skipped else campaign.readings[reading]
            yield item, campaign.annotators[person].email, labels, at


@cached_for_latest
def review(campaign: Campaign) -> Review:
    snapshot, settings = bare_snapshot(campaign), campaign.settings
    pool, policy, item = campaign.pool, campaign.policy, campaign.column("item")
    responses = _responses(campaign)
    skipped = campaign.answers["skipped"].to_numpy(bool)
    answers = np.bincount(item[responses & ~skipped], minlength=len(pool))
    skips = np.bincount(item[responses & skipped], minlength=len(pool))
    # A small team, or one that is eligible only in part, may have no more people to ask.
    coming = owed(snapshot, policy).random + snapshot.by_item(snapshot.open & snapshot.pairs.random)
    complete = (answers + skips >= policy.irr_annotators) | ((coming == 0) & snapshot.active.any())
    split = np.zeros(len(pool), dtype=bool)
    for question in campaign.questions:
        given = [
            reading[question.name] for reading in campaign.readings if question.name in reading
        ]
        votes = campaign.votes(question.including(given), responses & ~skipped)
        split |= (votes.item_counts() > 0).sum(axis=1) > 1

    def outcome(task: int) -> TaskOutcome:
        if complete[task] and skips[task]:
            return TaskOutcome.SKIPPED
        if not complete[task] or answers[task] < 2:
            return TaskOutcome.WAITING
        if not campaign.questions:
            return TaskOutcome.COMPLETE
        return TaskOutcome.SPLIT if split[task] else TaskOutcome.UNANIMOUS

    latest = campaign.answers[responses].groupby("item")["created_at"].max()
    log: Indices = latest.sort_values(ascending=False).index.to_numpy(np.int64)
    log = log[sampled(snapshot, policy)[log]]
    exhausted = dict.fromkeys(costing(snapshot, policy).exhausted.tolist(), TaskOutcome.EXHAUSTED)
    outcomes = exhausted | {task: outcome(task) for task in log.tolist()}
    queued = {TaskOutcome.SKIPPED, TaskOutcome.EXHAUSTED}
    queued |= {TaskOutcome.SPLIT} if settings.adjudicate_disagreements else set()
    undecided = pool.tasks["decision"].isna().to_numpy(bool) & ~campaign.flagged
    flagged = np.flatnonzero(campaign.flagged)
    queue = flagged[np.argsort(~pool.held_back[flagged], kind="stable")].tolist()
    queue += sorted(task for task, found in outcomes.items() if found in queued and undecided[task])
    return Review(campaign, outcomes, log, np.array(queue, dtype=np.int64), responses)


def _responses(campaign: Campaign) -> Mask:
    people = len(campaign.annotators)
    drawn = campaign.assignments[campaign.assignments["random"].to_numpy(bool)]
    drawn_pairs = drawn["item"].to_numpy(np.int64) * people + drawn["annotator"].to_numpy(np.int64)
    person = campaign.column("annotator")
    at_random = np.isin(campaign.column("item") * people + person, drawn_pairs)
    current = campaign.answers["current"].to_numpy(bool)
    return np.asarray(at_random & campaign.counts & current)


def irr_table(found: Review, pseudonym_key: str | None = None) -> pd.DataFrame:
    """The log, with a row for each response and question. With no key, it names people."""
    campaign, pool = found.campaign, found.campaign.pool
    emails = [annotator.email for annotator in campaign.annotators]
    names = {} if pseudonym_key is None else pseudonyms(emails, pseudonym_key)
    return pd.DataFrame(
        [
            (
                pool.item_ids[item],
                "\n".join(pool.texts[item]),
                found.outcomes[item].value,
                names.get(email, email),
                question,
                (labels or {}).get(question, ""),
                labels is None,
                (at.date() if names else at).isoformat(),
            )
            for item, email, labels, at in found.responses_to(found.log)
            for question in [question.name for question in campaign.questions] or [""]
        ],
        columns=["task", "text", "outcome", "annotator", "question", "label", "skipped", "at"],
    )


def headline_alpha(campaign: Campaign, question: Question) -> tuple[Figure, str]:
    """Alpha under one version of the instructions, with the tasks that it rests on in words."""
    numbers = pd.DataFrame({"instructions_version": campaign.column("config_version")})
    versions = version_rows(numbers, instruction_versions(campaign))

    def on(rows: Mask, tasks: str) -> tuple[Figure, str]:
        rows = rows & campaign.rated & (campaign.labels(question) >= 0)
        if len(versions) > 1:
            version = headline_version(versions, campaign.column("item"), rows)
            rows, tasks = rows & versions[version], f"{tasks} (instructions version {version})"
        votes = campaign.votes(question, rows)
        return alpha_of(votes), tasks

    if is_at_pilot(campaign):
        return on(pilot_items(campaign)[campaign.column("item")], "the pilot's tasks")
    if (sample := on(review(campaign).responses, "the random sample"))[0].n >= ENOUGH_ANSWERS:
        return sample
    return on(campaign.rated, "all tasks, since the random sample is small")


# Decisions. `seen` is the `decision_stamp` of what the manager was looking at.


def decide(
    project: AttachedProject,
    name: str,
    decision: Decision | None,
    labels: Mapping[str, str],
    seen: str | None = None,
) -> str:
    """None takes a decision back. Final `labels` go beside those that other questions have."""
    with changing_tasks(project, [name]) as (store, (task,)):
        require_in_use(task)
        final, told = None, "is kept as a real disagreement" if decision else "is undecided again"
        if decision == Decision.FINAL:
            given = _read_final_labels(project.campaign(), labels)
            final = (task.final_labels or {}) | given
            told = f"has the final label {', '.join(given.values())}"
        if decision_stamp(decision, final) != decision_stamp(task.decision, task.final_labels):
            _require_seen(task, seen)
            store.tasks.decide(task, decision, final)
    return f"Task {task.studio_id} {told}."


def discard(project: AttachedProject, names: Sequence[str], seen: str | None = None) -> str:
    with changing_tasks(project, names) as (store, tasks):
        for task in (task for task in tasks if task.decision != Decision.DISCARDED):
            _require_seen(task, seen)
            store.tasks.discard(task)
    return f"Discarded {count(len(tasks), 'task')}. Answers are kept, in case you restore."


def restore(project: AttachedProject, names: Sequence[str]) -> str:
    """Undo a discard or a deletion. What was assigned by hand is assigned again."""
    with project.locked():
        with project.store() as store:
            tasks = find_tasks(project.campaign(), store, names)
        ids = [task.id for task in tasks if task.deleted or task.decision == Decision.DISCARDED]
        if not ids:
            return f"In use already: {', '.join(str(task.studio_id) for task in tasks)}."
        if any(task.deleted for task in tasks):
            _import_again(project, ids)
        with project.store() as store:
            for task in (tasks := store.tasks.by_id(ids)):
                store.tasks.undo_discard(task)
            numbers = {task.id: str(task.studio_id) for task in tasks}
            by_hand = [
                (numbers[row.task_id], store.annotators.get(row.annotator_id).email)
                for row in store.assignments.of_tasks(ids)
                if row.state == State.WITHDRAWN and row.by_hand
            ]
    told = [f"Restored {count(len(ids), 'task')}: {', '.join(numbers.values())}."]
    for number, email in by_hand:
        try:
            told.append(assign(project, number, [email]))
        except AcalError as error:
            told.append(f"Task {number} could not go back to {email}. {error}")
    return " ".join(told)


def questions_to_decide(campaign: Campaign) -> list[Question]:
    """Those that the manager is asked for a final label."""
    asked = {q.name for control in campaign.config.controls for q in control.final_questions()}
    return [question for question in campaign.questions if question.name in asked]


def decision_stamp(decision: str | None, final_labels: Mapping[str, str] | None) -> str:
    """Stands for a decision in a form, so that one made since the page was shown is noticed."""
    return digest(decision, sorted((final_labels or {}).items()))


def _read_final_labels(campaign: Campaign, given: Mapping[str, str]) -> dict[str, str]:
    """As an annotator's answer would read: numbers exact, and every level of a taxonomy."""
    if not campaign.questions:
        raise AcalError(f"{NO_QUESTION} So a task can be kept or discarded, but gets no label.")
    if not given:
        raise AcalError("No final label was chosen. Choose one.")
    final: dict[str, str] = {}
    for name, text in given.items():
        question = campaign.question(name)
        final |= campaign.config.control_of(question).final_labels(question, text)
    return final


def _require_seen(task: Task, seen: str | None) -> None:
    if seen not in (None, decision_stamp(task.decision, task.final_labels)):
        raise AcalError(
            f"The decision on task {task.studio_id} has changed since that page was shown.",
            Do("Look at it, and decide again", Action.SHOW_TASK, task.studio_id),
        )


def _import_again(project: AttachedProject, ids: Sequence[int]) -> None:
    # An earlier attempt may have imported them, and died before it saw them again.
    sync(project)
    with project.store() as store:
        tasks = [task for task in store.tasks.by_id(ids) if task.deleted]
        # Noted first, so that the loop completes the work if this process dies.
        for answer in store.answers.of_tasks(ids):
            answer.mirror_pending |= answer.current
        for task in tasks:
            task.decision_pending = task.decision is not None
        store.shared_predictions.delete([task.id for task in tasks])
    records = [marks.restored_task(task) for task in tasks]
    if records:
        project.studio.tasks.create_once(project.id, records)
        sync(project)
