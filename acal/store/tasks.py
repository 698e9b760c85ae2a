"""The main project's tasks, and what the manager has decided about them."""

from collections.abc import Collection, Sequence
from enum import StrEnum
from typing import Any

import pandas as pd
from sqlalchemy import Select, UniqueConstraint, select
from sqlalchemy.orm import Mapped, mapped_column

from acal.store.answers import Answers
from acal.store.assignments import Assignments
from acal.store.rows import PoolRevised, Queries, Row, owned_by


class Decision(StrEnum):
    FINAL = "final"
    DISAGREEMENT = "disagreement"
    DISCARDED = "discarded"


class Task(PoolRevised, Row):
    """A task of the main project. Label Studio reuses a deleted task's id, so `id` is ours."""

    __tablename__ = "tasks"
    __table_args__ = (UniqueConstraint("key", "project_id"),)
    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(owned_by("projects.id"))
    key: Mapped[str]
    studio_id: Mapped[int] = mapped_column(index=True)
    data: Mapped[dict[str, Any]]
    deleted: Mapped[bool] = mapped_column(default=False)
    problem: Mapped[str | None]
    """Why Label Studio refused a copy of it."""
    prioritised: Mapped[bool] = mapped_column(default=False)
    pilot: Mapped[bool] = mapped_column(default=False)
    decision: Mapped[str | None] = mapped_column("verdict")
    decision_before_discard: Mapped[str | None] = mapped_column("verdict_before_discard")
    final_labels: Mapped[dict[str, str] | None]
    decision_pending: Mapped[bool] = mapped_column("verdict_pending", default=False, index=True)
    """The decision has yet to be written to Label Studio."""


class Tasks(Queries):
    def all(self) -> list[Task]:
        return self._all(self._query())

    def get(self, task_id: int) -> Task:
        return self._session.get_one(Task, task_id)

    def by_id(self, task_ids: Collection[int]) -> list[Task]:
        return self._among(self._query(), Task.id, task_ids)

    def by_key(self, keys: Collection[str]) -> dict[str, Task]:
        return {task.key: task for task in self._among(self._query(), Task.key, keys)}

    def holding(self, studio_ids: Collection[int]) -> list[Task]:
        """The tasks that had these ids in Label Studio when it was last read."""
        return self._among(self._present(), Task.studio_id, studio_ids)

    def count_present(self) -> int:
        return self._count(self._present())

    def studio_ids(self, after: int = 0, limit: int | None = None) -> list[int]:
        """Of the tasks that are not deleted, in rising order."""
        query = self._present().where(Task.studio_id > after).with_only_columns(Task.studio_id)
        return self._all(query.order_by(None).order_by(Task.studio_id).limit(limit))

    def with_pending_decision(self) -> list[Task]:
        return self._all(self._present().filter_by(decision_pending=True))

    def frame(self) -> pd.DataFrame:
        return self._frame(
            self._query(),
            *(Task.id, Task.key, Task.studio_id, Task.data, Task.deleted, Task.problem),
            *(Task.prioritised, Task.pilot, Task.decision, Task.final_labels),
        )

    def add(self, tasks: Sequence[Task]) -> None:
        for task in tasks:
            task.project_id = self._project_id
        self._session.add_all(tasks)
        self._session.flush()

    def decide(
        self, task: Task, decision: Decision | None, final_labels: dict[str, str] | None = None
    ) -> None:
        task.decision, task.final_labels, task.decision_pending = decision, final_labels, True

    def discard(self, task: Task) -> None:
        if task.decision != Decision.DISCARDED:
            task.decision_before_discard = task.decision
        self.decide(task, Decision.DISCARDED, task.final_labels)
        self._assignments().withdraw_tasks([task.id])

    def undo_discard(self, task: Task) -> None:
        if task.decision == Decision.DISCARDED:
            before, task.decision_before_discard = task.decision_before_discard, None
            self.decide(task, Decision(before) if before else None, task.final_labels)

    def follow_decision(
        self,
        task: Task,
        decision: Decision | None,
        final_labels: dict[str, str] | None,
        discarded: bool,
    ) -> None:
        """Take what Label Studio shows, which so needs no writing."""
        self.decide(task, decision, final_labels)
        task.decision_before_discard = None
        if discarded:
            self.discard(task)
        task.decision_pending = False

    def note_refusal(self, task: Task, problem: str) -> None:
        """Label Studio will not take a copy of it, so it is not routed until something changes."""
        task.problem = problem
        self._assignments().withdraw_tasks([task.id])

    def forget_refusals(self) -> None:
        for task in self._all(self._query().where(Task.problem.is_not(None))):
            task.problem = None

    def note_deleted(self, tasks: Sequence[Task]) -> None:
        """Their answers stay, ready to be written back if one is restored."""
        ids = [task.id for task in tasks]
        for task in tasks:
            task.deleted = True
        self._assignments().withdraw_tasks(ids)
        for answer in Answers(self._session, self._project_id).of_tasks(ids):
            answer.mirror_id, answer.direct, answer.mirror_pending = None, False, False

    def _assignments(self) -> Assignments:
        return Assignments(self._session, self._project_id)

    def _present(self) -> Select[Task]:
        return self._query().where(~Task.deleted)

    def _query(self) -> Select[Task]:
        return select(Task).where(self._ours(Task.project_id)).order_by(Task.id)
