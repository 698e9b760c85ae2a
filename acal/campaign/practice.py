"""Practice: a newcomer's first tasks, each with its acceptable answers and an explanation.

It teaches the instructions and never an opinion, so a task may accept several answers. Where
someone stands follows from their copies of the tasks, which checks.py delivers and grades.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

import numpy as np

from acal.analysis.tables import Column, ResultTable
from acal.campaign import checks
from acal.campaign.campaign import Campaign, current_config
from acal.campaign.links import gateway_url
from acal.campaign.pool import Pool
from acal.campaign.workspace import AttachedProject
from acal.data.annotations import Indices
from acal.data.label_config import LabelConfig
from acal.errors import AcalError, Change, Note
from acal.formats.containers.opening import Input
from acal.numbers import count, listing
from acal.store.annotators import Annotator, Status
from acal.store.assignments import OPEN
from acal.store.checks import Check, CheckCopy, Outcome
from acal.store.joining import PartState, Reason
from acal.store.links import Standing
from acal.store.rows import now
from acal.store.store import Store

_ATTEMPTS = 2

Stage = Literal["first", "retry", "passed", "failed"]


# The manager's side


def set_practice(project: AttachedProject, source: Input) -> Note:
    """Replace the practice tasks with a table's rows."""
    tasks, pool = checks.read_checks(project, source, practice=True), project.campaign().pool
    for task, digest in zip(tasks, pool.digests_of([t.data for t in tasks]), strict=True):
        task.likeness = _likeness(digest)
    likenesses = [task.likeness for task in tasks]
    if twice := [t for at, t in enumerate(tasks) if t.likeness in likenesses[:at]]:
        raise AcalError(
            f"Two rows show the same: {_gist(pool.config, twice[0])!r}. Keep one, and put a | "
            "between its acceptable answers."
        )
    shared = [pool.item_ids[item] for item in _in_pool(pool, likenesses)]
    told = f" Whoever practises is not given the same tasks of the pool: {listing(shared)}."
    return _save(project, tasks, told if shared else "")


def pick_practice(
    project: AttachedProject,
    name: str,
    explanation: str,
    accepted: Mapping[str, Sequence[str]] | None = None,
) -> Note:
    """Add a task of the pool. By default it accepts every answer that anyone has given it."""
    gateway_url(project.workspace.deployment)
    campaign = project.campaign()
    pool, config, item = campaign.pool, campaign.config, campaign.pool.find(name)
    if not explanation.strip():
        raise AcalError("A practice task needs an explanation. Say why its answers are acceptable.")
    given = {asked: list(labels) for asked, labels in given_labels(campaign, item).items()}
    expected = {
        asked: checks.typed_labels(config, campaign.question(asked), *labels)
        for asked, labels in (given | dict(accepted or {})).items()
        if labels
    }
    if config.controls and not expected:
        raise AcalError(f"Task {name} would accept no answer. Choose one or more.")
    row = pool.tasks.iloc[item]
    number = int(row["studio_id"])
    (data,) = project.studio.tasks.as_shown(project.id, {number: row["data"]}).values()
    task = Check(data=config.shown_data(data), expected=expected, explanation=explanation.strip())
    task.likeness = _likeness(pool.shown_digests[item])
    checks.add_suggestions(project, [task])
    tasks = {one.likeness: one for one in _stored(project)} | {task.likeness: task}
    return _save(project, list(tasks.values()))


def remove_practice(project: AttachedProject, likeness: str | None = None) -> Note:
    """One task, or all."""
    return _save(project, [one for one in _stored(project) if likeness not in (None, one.likeness)])


def given_labels(campaign: Campaign, item: int) -> dict[str, dict[str, int]]:
    """By question and label: how many people gave it to this task."""
    rows = campaign.rated & (campaign.column("item") == item)
    counts = {q: Counter(campaign.labels(q)[rows].tolist()) for q in campaign.questions}
    return {
        question.name: {label: found[at] for at, label in enumerate(question.labels) if found[at]}
        for question, found in counts.items()
    }


def candidates(campaign: Campaign, status: "PracticeStatus") -> Indices:
    """The answered tasks of pilots that are not yet for practice, the most answered first."""
    pool = campaign.pool
    answers = np.bincount(campaign.column("item")[campaign.rated], minlength=len(pool))
    wanted = pool.flag("pilot") & pool.routable & (answers > 0)
    wanted[_in_pool(pool, [task.id for task in status.tasks])] = False
    items = np.flatnonzero(wanted)
    return items[np.argsort(-answers[items], kind="stable")]


def _stored(project: AttachedProject) -> list[Check]:
    with project.store() as store:
        return [task.duplicate() for task in store.checks.all(practice=True)]


def _save(project: AttachedProject, tasks: Sequence[Check], more: str = "") -> Note:
    with project.store() as store:
        store.checks.replace(tasks, practice=True)
    return describe_practice(len(tasks), project.settings.practice_pass, more)


def describe_practice(tasks: int, pass_mark: int, more: str = "") -> Note:
    if not tasks:
        return Note("There are no practice tasks.")
    first = f"Newcomers first do {count(tasks, 'practice task')}"
    if needed := _needed(tasks, pass_mark):
        return Note(f"{first}, and must get {needed} right, with one retry.{more}")
    return Note(f"{first}. Nobody can fail.{more}", Change("Or set a pass mark", "practice_pass"))


@dataclass(frozen=True)
class PracticeLine:
    """The field names are the keys in JSON."""

    id: str
    text: str
    acceptable: dict[str, list[str]]
    explanation: str
    tried: int
    accepted: int
    """These two count people's first attempts."""


@dataclass(frozen=True)
class PracticeResult:
    annotator: str
    right: int
    tried: int
    stage: Stage


@dataclass(frozen=True)
class PracticeStatus:
    summary: Note
    tasks: list[PracticeLine]
    annotators: list[PracticeResult]

    @property
    def table(self) -> ResultTable[PracticeResult]:
        words = {"first": "under way", "retry": "at the retry", "passed": "done"}
        columns: list[Column[PracticeResult]] = [
            Column("Annotator", lambda one: one.annotator),
            Column("Right", lambda one: f"{one.right} of {one.tried}"),
            Column("Practice", lambda one: words.get(one.stage, "not passed"), "words"),
        ]
        return ResultTable(self.annotators, columns)


def practice_status(project: AttachedProject) -> PracticeStatus:
    pass_mark = project.settings.practice_pass
    with project.store() as store:
        tasks, config = store.checks.all(practice=True), current_config(store)
        by_annotator = defaultdict(list)
        for copy in store.checks.copies(practice=True):
            by_annotator[copy.annotator_id].append(copy)
        results, firsts = [], []
        for annotator, copies in by_annotator.items():
            own = Practice.of(tasks, copies, pass_mark)
            # Tasks that were added after their first answer are not for them.
            stage = "passed" if own.is_due and store.work.answered(annotator) else own.stage
            if own.copies:
                email = store.annotators.get(annotator).email
                results.append(PracticeResult(email, own.right, own.tried, stage))
            firsts += [copy for copy in own.copies if copy.attempt == 1]
    tried = Counter(copy.likeness for copy in firsts)
    accepted = Counter(copy.likeness for copy in firsts if copy.outcome == Outcome.PASSED)
    return PracticeStatus(
        describe_practice(len(tasks), pass_mark),
        [
            PracticeLine(
                *(one.likeness, _gist(config, one), one.acceptable, one.explanation),
                *(tried[one.likeness], accepted[one.likeness]),
            )
            for one in tasks
        ],
        results,
    )


def _gist(config: LabelConfig, task: Check) -> str:
    links = (link[:100] for field in config.media_fields for link in field.links(task.data))
    return "\n".join(filter(None, config.text(task.data))) or ", ".join(links)


# The annotator's side


@dataclass(frozen=True)
class Practice:
    """Where one person stands. A skip counts as a miss, and the retry is of the misses."""

    tasks: Sequence[Check]
    copies: Sequence[CheckCopy]
    """Those that they have answered or skipped, the oldest first."""
    needed: int
    is_over: bool
    """They were screened out, so if they are at work, the manager has let them in."""

    @classmethod
    def of(cls, tasks: Sequence[Check], copies: Sequence[CheckCopy], pass_mark: int) -> Self:
        in_use = {task.likeness for task in tasks}
        graded = [copy for copy in copies if copy.answered_at and copy.likeness in in_use]
        is_over = any(copy.stopped for copy in copies)
        return cls(tasks, graded, _needed(len(tasks), pass_mark), is_over)

    @property
    def right(self) -> int:
        return len({copy.likeness for copy in self.copies if copy.outcome == Outcome.PASSED})

    @property
    def tried(self) -> int:
        return len({copy.likeness for copy in self.copies})

    @property
    def stage(self) -> Stage:
        if self.is_over:
            return "failed"
        if self._left(1):
            return "first"
        if self.right >= self.needed:
            return "passed"
        return "retry" if self._left(_ATTEMPTS) else "failed"

    @property
    def attempt(self) -> int:
        return 1 if self.stage == "first" else _ATTEMPTS

    @property
    def left(self) -> list[Check]:
        """In this attempt."""
        return self._left(self.attempt) if self.stage in ("first", "retry") else []

    @property
    def to_explain(self) -> tuple[Check, CheckCopy] | None:
        tasks = {task.likeness: task for task in self.tasks}
        return next(((tasks[c.likeness], c) for c in self.copies if not c.explained), None)

    @property
    def is_due(self) -> bool:
        return not self.is_over and (self.stage != "passed" or self.to_explain is not None)

    def _left(self, attempt: int) -> list[Check]:
        done = {
            copy.likeness
            for copy in self.copies
            if copy.attempt >= attempt or copy.outcome == Outcome.PASSED or copy.flag
        }
        return [task for task in self.tasks if task.likeness not in done]


class Verdict(NamedTuple):
    """On one question, in the words that annotators see."""

    question: str
    given: str | None
    acceptable: list[str]
    is_accepted: bool


def verdicts(config: LabelConfig, copy: CheckCopy) -> list[Verdict]:
    found = []
    for question in (one for one in config.questions() if one.name in copy.acceptable):
        titles, given = config.control_of(question).titles, (copy.given or {}).get(question.name)
        acceptable = [titles.get(label, label) for label in copy.acceptable[question.name]]
        is_accepted = checks.is_accepted(question, copy)
        found.append(
            Verdict(question.name, given and titles.get(given, given), acceptable, is_accepted)
        )
    return found


def own_practice(project: AttachedProject, standing: Standing) -> Practice:
    with project.store() as store:
        copies = store.checks.copies(standing.annotator_id, practice=True)
        return Practice.of(store.checks.all(practice=True), copies, project.settings.practice_pass)


def note_practice(project: AttachedProject, standing: Standing) -> Standing:
    """At each request. It is for newcomers, so whoever has given an answer goes without."""
    is_new = standing.is_offered_practice and not standing.answered
    return replace(standing, is_practising=is_new and own_practice(project, standing).is_due)


def go_on(project: AttachedProject, standing: Standing, read: int | None) -> None:
    """They have `read` the explanation of that copy. The next task follows, or the end."""
    with project.store() as store:
        copy = checks.served_copy(store, standing, read) if read else None
        if copy and copy.attempt and copy.answered_at and not copy.explained:
            # Reading is part of the work that is paid by the hour.
            copy.lead_time += (now() - copy.answered_at).total_seconds()
            copy.explained = True
    own = own_practice(project, standing)
    if own.to_explain or standing.servable:
        return
    if own.left and standing.waiting:
        checks.deliver(project, standing, own.left[0], attempt=own.attempt)
    elif own.stage == "failed":
        _screen_out(project, standing)


def note_lost(project: AttachedProject, standing: Standing) -> None:
    """Label Studio does not serve their open copy, as after a restore, so they need another."""
    with project.store() as store:
        for task in standing.servable:
            if (copy := store.checks.copy_in(standing.inbox_id, task)) and not copy.outcome:
                copy.outcome = Outcome.SKIPPED


def _screen_out(project: AttachedProject, standing: Standing) -> None:
    with project.store() as store:
        part = store.parts.lock(standing.annotator_id)
        annotator = store.annotators.get(standing.annotator_id)
        if annotator.status != Status.ACTIVE:
            return
        store.checks.copies(annotator.id, practice=True)[-1].stopped = True
        if part and part.may_become(PartState.SCREENED_OUT):
            part.move(PartState.SCREENED_OUT, Reason.PRACTICE)
        store.annotators.set_status(annotator, Status.PAUSED)


def not_passed(store: Store) -> set[int]:
    """The annotators who were screened out, and whom nobody has let in."""
    return {one for one in store.checks.stopped(practice=True) if not store.work.answered(one)}


def team_not_passed(store: Store) -> list[Annotator]:
    """Those who wait for the manager. A stranger has left, and another takes the seat."""
    own = (one for one in sorted(not_passed(store)) if store.parts.of(one) is None)
    return list(map(store.annotators.get, own))


# Routing


def bar_practised(store: Store, pool: Pool) -> None:
    """Someone who is told what a task accepts can no longer give it an answer of their own."""
    current = {task.likeness for task in store.checks.all(practice=True)}
    practised = store.checks.practised()
    items = _in_pool(pool, [*current, *{likeness for _, likeness in practised}])
    likenesses = {pool.task_id(item): _likeness(pool.shown_digests[item]) for item in items}
    for row in (row for row in store.assignments.of_tasks(likenesses) if row.state in OPEN):
        likeness, own = likenesses[row.task_id], row.annotator_id
        if (own, likeness) in practised or (likeness in current and not store.work.answered(own)):
            store.assignments.bar(row, "It is one of their practice tasks.")


def _in_pool(pool: Pool, likenesses: Sequence[str]) -> Indices:
    if not likenesses:
        return np.zeros(0, np.int64)
    digests = np.array([int(one, 16) for one in likenesses], np.uint64)
    return np.flatnonzero(np.isin(pool.shown_digests, digests))


def _likeness(digest: np.uint64) -> str:
    return f"{digest:x}"


def _needed(tasks: int, pass_mark: int) -> int:
    return math.ceil(tasks * pass_mark / 100)
