"""What annotators have reported about tasks."""

from datetime import datetime
from enum import StrEnum

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Mapped, mapped_column

from acal.store.annotators import Annotator
from acal.store.checks import CheckCopy
from acal.store.inboxes import Copy
from acal.store.rows import Queries, Revised, Row, now, owned_by
from acal.store.tasks import Task


class FlagReason(StrEnum):
    BROKEN = "broken"
    LANGUAGE = "wrong language"
    DISTRESSING = "distressing"


class Flag(Revised, Row):
    __tablename__ = "flags"
    annotator_id: Mapped[int] = mapped_column("member_id", owned_by("members.id"), primary_key=True)
    task_key: Mapped[str] = mapped_column(primary_key=True)
    """Not its id, which a rebuilt database changes."""
    reason: Mapped[str]
    comment: Mapped[str]
    at: Mapped[datetime] = mapped_column(default=now)
    dismissed: Mapped[bool] = mapped_column(default=False)
    """The manager has kept the task in use."""


class Flags(Queries):
    def put(self, annotator_id: int, task: Task, reason: FlagReason, comment: str) -> None:
        """A person counts once for a task."""
        flag = Flag(annotator_id=annotator_id, task_key=task.key, reason=reason, comment=comment)
        self._session.merge(flag)

    def of_task(self, task: Task) -> list[Flag]:
        return self._all(self._query().where(Flag.task_key == task.key).order_by(Flag.at))

    def waiting(self) -> dict[str, int]:
        """By task key: how many people, of those who are not left out, wait for a decision."""
        query = self._query().where(~Flag.dismissed, ~Annotator.left_out).group_by(Flag.task_key)
        counts = self._session.execute(query.with_only_columns(Flag.task_key, func.count()))
        return dict(counts.all())

    def copies_in(self, inbox_id: int, annotator_id: int) -> set[int]:
        """Label Studio's ids of all that they have flagged, checks included."""
        tasks = select(Copy.studio_id).join(Task).join(Flag, Flag.task_key == Task.key)
        tasks = tasks.where(Flag.annotator_id == annotator_id, Copy.inbox_id == inbox_id)
        checks = select(CheckCopy.studio_id).filter_by(inbox_id=inbox_id)
        return {*self._all(tasks), *self._all(checks.where(CheckCopy.flag.is_not(None)))}

    def _query(self) -> Select[Flag]:
        return select(Flag).join(Annotator).where(self._ours(Annotator.project_id))
