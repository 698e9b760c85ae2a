"""Stores annotations as they are read, and keeps each pair's assignment in step with them."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any

from acal.campaign.campaign import Campaign
from acal.label_config import Result, chosen_values
from acal.routing import marks
from acal.store.ledger import Ledger
from acal.store.tables import (
    Answer,
    Assignment,
    ConfigVersion,
    Copy,
    Inbox,
    Member,
    Status,
    Task,
    now,
)
from acal.strategies.snapshot import PairState
from acal.studio.tasks import StudioAnnotation

UNASKED = "unasked"
_NO_ACCOUNT = 0
"""The user id of annotations whose author's account had been deleted before we saw them."""


class Recorder:
    """Works on one page of tasks. Call `settle` when it has been told all about them."""

    def __init__(self, campaign: Campaign, ledger: Ledger, task_ids: Collection[int]) -> None:
        self._campaign, self._ledger = campaign, ledger
        self._members = {member.id: member for member in ledger.find(Member)}
        self._accounts = {member.user_id: member for member in self._members.values()}
        self._versions = ledger.find(ConfigVersion)
        self._answers: dict[int, dict[int, Answer]] = defaultdict(dict)
        for answer in ledger.find(Answer, task_id=set(task_ids)):
            self._answers[answer.task_id][answer.source_id] = answer
        self._assignments = {
            (row.task_id, row.member_id): row
            for row in ledger.find(Assignment, task_id=set(task_ids))
        }
        self._touched: set[tuple[int, int]] = set()

    def vanished(
        self, task: Task, annotations: Sequence[StudioAnnotation], copy: Copy | None
    ) -> list[Answer]:
        """The answers once given on this copy, or on the main task, that are no longer there."""
        present = {annotation.id for annotation in annotations}
        return [
            answer
            for answer in self._answers[task.id].values()
            if (answer.copy_id == copy.id if copy else answer.direct)
            and not answer.deleted
            and answer.source_id not in present
        ]

    def delete(self, answer: Answer) -> None:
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
        answer = self._answers[task.id].get(annotation.id)
        digest = _digest(annotation)
        if answer is None:
            answer = self._add(task, annotation, annotation.id, annotation.created_at)
            answer.direct, answer.saw_suggestions = copy is None, saw_suggestions
        elif digest != answer.source_digest:
            answer.source_digest = digest
            if annotation.updated_at >= answer.updated_at:
                self._edit(answer, annotation)
        if answer.deleted:
            answer.deleted = False
            self._touch(answer)
        answer.copy_id = copy.id if copy else None

    def mirrors(self, task: Task, mirrors: Mapping[int, StudioAnnotation]) -> None:
        """All the mirrors on a main task, by the id of the annotation that each one mirrors."""
        for source_id, mirror in mirrors.items():
            answer = self._answers[task.id].get(source_id) or self._recover(task, source_id, mirror)
            answer.mirror_id = mirror.id
            self._touch(answer)
            if answer.mirror_pending or _digest(mirror) == _stored_digest(answer):
                continue
            if mirror.editor == self._members[answer.member_id].user_id:
                self._edit(answer, mirror)
            else:
                # Someone else's judgement under this person's name: note it, and put theirs back.
                self._remember(answer, marks.marked_result(mirror.result, {}), mirror)
                answer.mirror_pending = True
        for answer in self._answers[task.id].values():
            if answer.mirror_id is not None and answer.source_id not in mirrors:
                answer.mirror_id = None
                self._touch(answer)

    def assigned(
        self, task: Task, member_id: int, mark: Mapping[str, Any], state: PairState, since: datetime
    ) -> Assignment:
        """The pair's assignment; one that the store lacks is made from its mark."""
        pair = task.id, member_id
        if pair not in self._assignments:
            row = Assignment(task_id=task.id, member_id=member_id, state=state, since=since)
            row.strategy, row.round = str(mark.get("strategy", UNASKED)), mark.get("round")
            row.random, row.pinned = bool(mark.get("random")), bool(mark.get("pinned"))
            row.charged = bool(mark.get("charged", True))
            self._assignments[pair] = self._ledger.add(row)
        return self._assignments[pair]

    def settle(self) -> None:
        """Decide which answer of each changed pair counts, and what that makes its assignment."""
        for task_id, member_id in sorted(self._touched):
            answers = [a for a in self._answers[task_id].values() if a.member_id == member_id]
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
            self._settle_assignment(self._ledger.get(Task, task_id), member_id, best)
        self._touched.clear()

    def _settle_assignment(self, task: Task, member_id: int, best: Answer | None) -> None:
        if best is not None:
            state = PairState.SKIPPED if best.skipped else PairState.ANSWERED
            mark = {
                "charged": not best.direct or best.created_at >= self._ledger.project.started_at
            }
            assignment = self.assigned(task, member_id, mark, state, best.created_at)
            assignment.state, assignment.since = state, best.created_at
            return
        assignment = self._assignments[task.id, member_id]
        if assignment.state in (PairState.ANSWERED, PairState.SKIPPED):
            inbox = self._ledger.first(Inbox, member_id=member_id)
            served = inbox and self._ledger.first(
                Copy, inbox_id=inbox.id, task_id=task.id, open=True
            )
            assignment.state = PairState.DELIVERED if served else PairState.WITHDRAWN
            assignment.since, assignment.charged = now(), True

    def _add(
        self, task: Task, annotation: StudioAnnotation, source_id: int, created_at: datetime
    ) -> Answer:
        versions = [row.number for row in self._versions if row.since <= created_at]
        answer = Answer(
            task_id=task.id,
            member_id=self._author(annotation.author).id,
            source_id=source_id,
            source_digest=_digest(annotation),
            created_at=created_at,
            config_version=max(versions, default=self._versions[0].number),
            direct=False,
        )
        self._take(answer, annotation)
        self._answers[task.id][source_id] = self._ledger.add(answer)
        return answer

    def _recover(self, task: Task, source_id: int, mirror: StudioAnnotation) -> Answer:
        mark = marks.result_mark(mirror.result)
        given_at = mark.get("answered_at")
        created_at = datetime.fromisoformat(given_at) if given_at else mirror.created_at
        answer = self._add(task, mirror, source_id, created_at)
        answer.saw_suggestions = bool(mark.get("saw_suggestions"))
        if mirror.editor != mirror.author:
            answer.updated_at = created_at
        if mark:
            self.assigned(task, answer.member_id, mark, PairState.ANSWERED, created_at)
        return answer

    def _edit(self, answer: Answer, annotation: StudioAnnotation) -> None:
        self._remember(answer, answer.result, annotation)
        self._take(answer, annotation)
        answer.mirror_pending = not answer.direct
        answer.mirror_problem = None

    def _remember(self, answer: Answer, result: Result, change: StudioAnnotation) -> None:
        entry = {"result": result, "at": change.updated_at.isoformat(), "by": change.editor}
        answer.history = [*(answer.history or []), entry]
        if change.editor != self._members[answer.member_id].user_id:
            answer.edited_by_other = True

    def _take(self, answer: Answer, annotation: StudioAnnotation) -> None:
        answer.result = marks.marked_result(annotation.result, {})
        answer.choices = json.dumps(chosen_values(annotation.result), sort_keys=True)
        answer.skipped, answer.lead_time = annotation.skipped, annotation.lead_time
        answer.updated_at = annotation.updated_at
        self._touch(answer)

    def _touch(self, answer: Answer) -> None:
        self._touched.add((answer.task_id, answer.member_id))

    def _author(self, user_id: int | None) -> Member:
        user_id = user_id or _NO_ACCOUNT
        if user_id not in self._accounts:
            email = self._emails.get(user_id, f"deleted-account-{user_id}")
            invited = self._ledger.first(Member, email=email, status=Status.INVITED)
            # Answers with no account may be several people's, so they are no rater's.
            status = Status.IMPORTER if user_id == _NO_ACCOUNT else Status.GUEST
            member = invited or self._ledger.add(Member(email=email))
            member.user_id, member.status = user_id, Status.ACTIVE if invited else status
            self._ledger.flush()
            self._accounts[user_id] = self._members[member.id] = member
        return self._accounts[user_id]

    @cached_property
    def _emails(self) -> dict[int, str]:
        return self._campaign.studio.users.emails()


def _digest(annotation: StudioAnnotation) -> str:
    return marks.digest(marks.marked_result(annotation.result, {}), annotation.skipped)


def _stored_digest(answer: Answer) -> str:
    return marks.digest(answer.result, answer.skipped)
