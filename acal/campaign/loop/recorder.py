"""Stores annotations as they are read, and keeps each pair's assignment in step with them.

Each is kept once, under its author, with the version of the config that they had on screen.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property, lru_cache
from typing import Any

from acal.caching import digest
from acal.campaign import marks
from acal.campaign.campaign import parse_config
from acal.campaign.erasure import Traces
from acal.campaign.loop.accounts import account_email, meet_account
from acal.data.results import Result, chosen_values
from acal.labelstudio.client import Studio
from acal.labelstudio.tasks import StudioAnnotation
from acal.store.annotators import Annotator, Status
from acal.store.answers import Answer
from acal.store.assignments import Assignment, Offer, State
from acal.store.inboxes import Copy
from acal.store.links import is_gateway_account
from acal.store.projects import ConfigVersion
from acal.store.recovery import Repair
from acal.store.store import Store
from acal.store.tasks import Task

_UNASKED = "unasked"
"""The `strategy` of a pair that was answered without being assigned."""
_NO_ACCOUNT = 0
"""The user id of annotations whose author's account had been deleted before we saw them."""
_NEXT_TASK = timedelta(seconds=10)
"""A stream opens its next task at once. A longer gap means that the page was loaded anew."""


class Recorder:
    """Works on one page of tasks. Call `settle` when it has been told all about them."""

    def __init__(self, studio: Studio, store: Store, task_ids: Collection[int]) -> None:
        self._store, self._authors = store, _Authors(studio, store)
        self._forms = Forms(store.configs.all())
        self._answers: dict[int, list[Answer]] = defaultdict(list)
        for answer in store.answers.of_tasks(task_ids):
            self._answers[answer.task_id].append(answer)
        self._assignments = {
            (row.task_id, row.annotator_id): row for row in store.assignments.of_tasks(task_ids)
        }
        self._touched: set[tuple[int, int]] = set()
        self._new: list[Answer] = []

    def vanished(
        self, task: Task, annotations: Sequence[StudioAnnotation], copy: Copy | None
    ) -> list[Answer]:
        """The answers once given on this copy, or on the main task, that are no longer there."""
        present = [self._find(task, annotation) for annotation in annotations]
        return [
            answer
            for answer in self._answers[task.id]
            if (answer.copy_id == copy.id if copy else answer.direct)
            and not answer.deleted
            and answer not in present
        ]

    def withdraw(self, answer: Answer, copy_changed_at: datetime | None = None) -> None:
        """It has vanished: someone deleted it, unless Label Studio lost it to a restore."""
        self._suspect_restore(answer, copy_changed_at)
        if self._store.recovery.is_due(Repair.STUDIO_BEHIND):
            answer.copy_id, answer.direct = None, False
        else:
            answer.deleted = True
        self._touch(answer)

    def submitted(
        self,
        task: Task,
        annotation: StudioAnnotation,
        copy: Copy | None = None,
        saw_suggestions: bool = False,
    ) -> None:
        """An annotation that a person made, on a copy or on the main task itself."""
        answer = self._find(task, annotation)
        if answer is None and self._authors.is_erased(annotation):
            return
        if answer is None:
            answer = self._add(task, annotation)
        elif _digest(annotation) != answer.source_digest:
            answer.source_digest = _digest(annotation)
            if annotation.updated_at >= answer.updated_at:
                self._edit(answer, annotation)
        self._count_time(answer, annotation)
        if answer.deleted or answer.direct != (copy is None):
            self._touch(answer)
        answer.deleted, answer.direct = False, copy is None
        answer.copy_id, answer.created_at = copy.id if copy else None, annotation.created_at
        answer.saw_suggestions |= saw_suggestions or annotation.from_prediction

    def mirrors(
        self, task: Task, mirrors: Sequence[StudioAnnotation], changed_at: datetime
    ) -> None:
        """All the mirrors on a main task."""
        mirrored = []
        for mirror in mirrors:
            source = marks.as_submitted(mirror)
            answer = self._find(task, source)
            if answer is None and self._authors.is_erased(mirror):
                continue
            answer = answer or self._recover(task, mirror, source)
            answer.mirror_id = mirror.id
            mirrored.append(answer)
            self._touch(answer)
            if not answer.mirror_pending and _digest(mirror) != _stored_digest(answer):
                self._mirror_differs(answer, mirror, source)
            elif mirror.editor == mirror.author:
                self._count_time(answer, mirror)
        for answer in self._answers[task.id]:
            if answer.mirror_id is not None and answer not in mirrored:
                self._suspect_restore(answer, changed_at)
                answer.mirror_id = None
                self._touch(answer)

    def copied(
        self, task: Task, annotator_id: int, mark: Mapping[str, Any], state: State, since: datetime
    ) -> None:
        """A copy that acal delivered."""
        if (task.id, annotator_id) not in self._assignments:
            self._suspect_stale_store()
            self._assigned(task, annotator_id, mark, state, since)

    def settle(self) -> None:
        """Decide which answer of each changed pair counts, and what that makes its assignment."""
        for answer in sorted(self._new, key=lambda a: a.created_at) if self._forms.differ else ():
            previous = self._store.answers.before(answer)
            answer.config_version = self._forms.submitted_on(answer, answer.result, previous)
        self._new.clear()
        for task_id, annotator_id in sorted(self._touched):
            answers = [a for a in self._answers[task_id] if a.annotator_id == annotator_id]
            # One given in the main project wins: acal never changes or doubles those.
            best = max(
                (answer for answer in answers if not answer.deleted),
                key=lambda a: (not a.skipped, a.direct, a.updated_at, a.source_id),
                default=None,
            )
            for answer in answers:
                answer.current = answer is best
                if (answer.current and not answer.direct) != (answer.mirror_id is not None):
                    answer.mirror_pending = True
            self._settle_assignment(self._store.tasks.get(task_id), annotator_id, best)
        self._touched.clear()

    def _assigned(
        self, task: Task, annotator_id: int, mark: Mapping[str, Any], state: State, since: datetime
    ) -> Assignment:
        """The pair's assignment; one that the store lacks is made from its mark."""
        pair = task.id, annotator_id
        if pair not in self._assignments:
            offer = Offer(
                *pair,
                strategy=str(mark.get("strategy", _UNASKED)),
                random=bool(mark.get("random")),
                pinned=bool(mark.get("pinned")),
                charged=bool(mark.get("charged", True)),
            )
            row = self._store.assignments.adopt(offer, mark.get("round"), state, since)
            self._assignments[pair] = row
        return self._assignments[pair]

    def _settle_assignment(self, task: Task, annotator_id: int, best: Answer | None) -> None:
        if best is not None:
            state = State.SKIPPED if best.skipped else State.ANSWERED
            mark = {"charged": not best.direct or best.created_at >= self._store.project.started_at}
            assignment = self._assigned(task, annotator_id, mark, state, best.created_at)
            self._store.assignments.complete(assignment, skipped=best.skipped, at=best.created_at)
            return
        assignment = self._assignments[task.id, annotator_id]
        served = self._store.copies.is_served(task.id, annotator_id)
        self._store.assignments.undo_completion(assignment, still_served=served)

    def _find(self, task: Task, annotation: StudioAnnotation) -> Answer | None:
        """An id alone names no answer: a restored Label Studio gives it out again."""
        same_id = [answer for answer in self._answers[task.id] if answer.source_id == annotation.id]
        same_time = [answer for answer in same_id if answer.created_at == annotation.created_at]
        same_author = [a for a in same_id if annotation.author in (None, self._authors.user_id(a))]
        return next(iter(same_time + same_author), None)

    def _add(self, task: Task, annotation: StudioAnnotation) -> Answer:
        answer = Answer(
            task_id=task.id,
            annotator_id=self._authors.of(annotation.author).id,
            source_id=annotation.id,
            source_digest=_digest(annotation),
            created_at=annotation.created_at,
            lead_time=annotation.lead_time,
            config_version=self._forms.at(annotation.created_at),
            direct=False,
            saw_suggestions=False,
        )
        self._take(answer, annotation)
        self._answers[task.id].append(self._store.answers.add(answer))
        self._new.append(answer)
        return answer

    def _recover(self, task: Task, mirror: StudioAnnotation, source: StudioAnnotation) -> Answer:
        self._suspect_stale_store()
        answer, mark = self._add(task, source), marks.result_mark(mirror.result)
        answer.saw_suggestions = bool(mark.get("saw_suggestions"))
        if mirror.editor == mirror.author:
            answer.updated_at = mirror.updated_at
        if mark:
            self._assigned(task, answer.annotator_id, mark, State.ANSWERED, source.created_at)
        return answer

    def _mirror_differs(
        self, answer: Answer, mirror: StudioAnnotation, source: StudioAnnotation
    ) -> None:
        if mirror.updated_at <= answer.updated_at:
            answer.mirror_pending = True
        elif self._authors.wrote(answer, mirror.editor):
            self._edit(answer, mirror)
        elif marks.result_mark(mirror.result) and source.updated_at > answer.updated_at:
            # acal mirrored a correction that this store has not heard of. Only its mark says so.
            self._suspect_stale_store()
            self._edit(answer, replace(source, editor=source.author))
        else:
            # Someone else's judgement under this person's name: note it, and put theirs back.
            self._remember(answer, marks.marked_result(mirror.result, {}), mirror)
            answer.mirror_pending = True

    def _edit(self, answer: Answer, annotation: StudioAnnotation) -> None:
        self._remember(answer, answer.result, annotation)
        self._take(answer, annotation)
        self._count_time(answer, annotation)
        version = answer.config_version
        answer.config_version = self._forms.showing(answer.result, version, answer.updated_at)
        answer.mirror_pending, answer.mirror_problem = not answer.direct, None

    def _count_time(self, answer: Answer, annotation: StudioAnnotation) -> None:
        """Each Update adds its time, even one that changes nothing. Only the author's is theirs."""
        longer = (annotation.lead_time or 0) > (answer.lead_time or 0)
        if longer and self._authors.wrote(answer, annotation.editor):
            answer.lead_time = annotation.lead_time
            answer.mirror_pending = answer.mirror_pending or answer.mirror_id is not None

    def _remember(self, answer: Answer, result: Result, change: StudioAnnotation) -> None:
        by_author = self._authors.wrote(answer, change.editor)
        editor = self._authors.user_id(answer) if by_author else change.editor
        entry = {"result": result, "at": change.updated_at.isoformat(), "by": editor}
        answer.history = [*(answer.history or []), entry]
        answer.edited_by_other = bool(answer.edited_by_other) or not by_author

    def _take(self, answer: Answer, annotation: StudioAnnotation) -> None:
        answer.result = marks.marked_result(annotation.result, {})
        answer.choices = canonical_choices(annotation.result)
        answer.skipped, answer.updated_at = annotation.skipped, annotation.updated_at
        self._touch(answer)

    def _touch(self, answer: Answer) -> None:
        self._touched.add((answer.task_id, answer.annotator_id))

    def _suspect_restore(self, lost: Answer, task_changed_at: datetime | None) -> None:
        """Deleting an answer changes its task, so a task older than the answer never had it."""
        if task_changed_at and task_changed_at < lost.created_at:
            self._store.recovery.require(Repair.STUDIO_BEHIND)

    def _suspect_stale_store(self) -> None:
        """Label Studio holds something that acal wrote, and the store knows nothing of it."""
        recovery = self._store.recovery
        if self._store.project.swept_at and not recovery.is_due(Repair.STUDIO_BEHIND):
            recovery.require(Repair.STORE_BEHIND)


def canonical_choices(result: Result) -> str:
    return json.dumps(chosen_values(result), sort_keys=True)


def _digest(annotation: StudioAnnotation) -> str:
    return digest(marks.marked_result(annotation.result, {}), annotation.skipped)


def _stored_digest(answer: Answer) -> str:
    return digest(answer.result, answer.skipped)


class _Authors:
    """From the accounts that Label Studio names to the annotators."""

    def __init__(self, studio: Studio, store: Store) -> None:
        self._studio, self._store = studio, store
        self._accounts = {annotator.user_id: annotator for annotator in store.annotators.all()}
        self._traces = Traces(store, lambda: self._emails)

    def is_erased(self, annotation: StudioAnnotation) -> bool:
        return self._traces.found(annotation.author, annotation.created_at, annotation.id)

    def of(self, user_id: int | None) -> Annotator:
        user_id = user_id or _NO_ACCOUNT
        if user_id not in self._accounts:
            email = account_email(self._emails, user_id)
            # Answers with no account may be several people's, so they are no rater's.
            status = Status.IMPORTER if user_id == _NO_ACCOUNT else Status.GUEST
            self._accounts[user_id] = meet_account(self._store, user_id, email, status)
        return self._accounts[user_id]

    def user_id(self, answer: Answer) -> int | None:
        return self._store.annotators.get(answer.annotator_id).user_id

    def wrote(self, answer: Answer, editor: int | None) -> bool:
        """Whether this account is the answer's author, or the gateway, which saves for them."""
        if editor == self.user_id(answer):
            return True
        return is_gateway_account(self._emails.get(editor or _NO_ACCOUNT, ""))

    @cached_property
    def _emails(self) -> dict[int, str]:
        return self._studio.users.emails()


class Forms:
    """Which version of the config an annotator had on screen when they answered.

    An open stream keeps its form until it is reloaded, and Label Studio does not record which it
    was. That matters because an option that was not ticked counts as "no" only if it was shown.
    """

    def __init__(self, versions: Sequence[ConfigVersion]) -> None:
        self._versions = versions
        self._xml = {version.number: version.label_config for version in versions}
        self.differ = len(set(self._xml.values())) > 1

    def at(self, time: datetime) -> int:
        """The version that a page loaded at this time got."""
        loaded = [version.number for version in self._versions if version.since <= time]
        return max(loaded, default=self._versions[0].number)

    def submitted_on(self, answer: Answer, result: Result, previous: Answer | None) -> int:
        """`previous` is the answer that its author gave before it."""
        spent = min(max(answer.lead_time or 0, 0), timedelta(days=365).total_seconds())
        opened = answer.created_at - timedelta(seconds=spent)
        presumed, latest = self.at(opened), self.at(answer.created_at)
        if previous and opened - previous.created_at < _NEXT_TASK:
            presumed = min(previous.config_version, latest)
        if self._xml[presumed] == self._xml[latest]:
            presumed = latest
        return self.showing(result, presumed, answer.created_at)

    def showing(self, result: Result, presumed: int, saved_at: datetime) -> int:
        """The presumed version, unless the result uses what only a later one offers."""
        later = [number for number in (self.at(saved_at), *self._xml) if number > presumed]
        return min((presumed, *later), key=lambda number: _unknown(result, self._xml[number]))


def _unknown(result: Result, xml: str) -> int:
    """How much of a result the config has no tag or option for."""
    config = parse_config(xml)
    scales = {question.name: question for question in config.questions()}
    labels = config.answers(chosen_values(result)).items()
    off_scale = sum(name in scales and scales[name].position(label) < 0 for name, label in labels)
    return off_scale + len(set(_words(result)) - _vocabulary(xml))


def _words(result: Result) -> Iterator[str]:
    for values in chosen_values(result).values():
        for value in values:
            yield from [value] if isinstance(value, str) else value
    yield from (str(part["from_name"]) for part in result if "from_name" in part)


@lru_cache(maxsize=64)
def _vocabulary(xml: str) -> frozenset[str]:
    tags = parse_config(xml).root.walk()
    return frozenset(tag.get(name) for tag in tags for name in ("name", "value", "alias"))
