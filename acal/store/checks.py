"""Attention checks and practice tasks: tasks whose answers are known.

They are no tasks of the main project, so no figure or export can hold one.
"""

from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey, Select, delete, select
from sqlalchemy.orm import Mapped, mapped_column

from acal.store.annotators import Annotator, Status
from acal.store.rows import Queries, Row, owned_by


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


class _Asked:
    data: Mapped[dict[str, Any]]
    expected: Mapped[dict[str, Any]]
    """By question: the right label, or a list where several are acceptable."""
    likeness: Mapped[str] = mapped_column(default="")
    """Of a practice task: a digest of what it shows, which a task of the pool may share."""

    @property
    def acceptable(self) -> dict[str, list[str]]:
        return {name: [x] if isinstance(x, str) else x for name, x in self.expected.items()}


class Check(_Asked, Row):
    __tablename__ = "checks"
    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(owned_by("projects.id"))
    practice: Mapped[bool] = mapped_column(default=False)
    explanation: Mapped[str] = mapped_column(default="")

    def duplicate(self) -> "Check":
        names = ("data", "expected", "likeness", "practice", "explanation")
        return Check(**{name: getattr(self, name) for name in names})


class CheckCopy(_Asked, Row):
    """A check in one inbox. It keeps what it asked, so the manager can change the checks."""

    __tablename__ = "check_copies"
    id: Mapped[int] = mapped_column(primary_key=True)
    annotator_id: Mapped[int] = mapped_column("member_id", owned_by("members.id"), index=True)
    inbox_id: Mapped[int | None] = mapped_column(
        ForeignKey("inboxes.id", ondelete="SET NULL"), index=True
    )
    studio_id: Mapped[int]
    due: Mapped[int]
    """It is served once they have given this many answers."""
    served: Mapped[bool] = mapped_column(default=False)
    outcome: Mapped[str | None]
    lead_time: Mapped[float] = mapped_column(default=0)
    answered_at: Mapped[datetime | None]
    stopped: Mapped[bool] = mapped_column(default=False)
    """Failing it stopped them. Once they are resumed, only later checks count."""
    attempt: Mapped[int] = mapped_column(default=0)
    """At a practice task, from 1; 0 for an attention check."""
    given: Mapped[dict[str, str] | None]
    """Their labels, by question."""
    explained: Mapped[bool] = mapped_column(default=False)
    """They have read its explanation."""
    flag: Mapped[str | None]
    """Why they flagged it, with their comment."""


class Checks(Queries):
    """Those that take `practice` are of the attention checks without it."""

    def all(self, *, practice: bool = False) -> list[Check]:
        query = select(Check).filter_by(project_id=self._project_id, practice=practice)
        return self._all(query.order_by(Check.id))

    def replace(self, checks: Sequence[Check], *, practice: bool = False) -> None:
        """A waiting copy of an old one is dropped. An attention check on screen must stay."""
        old = delete(Check).filter_by(project_id=self._project_id, practice=practice)
        self._session.execute(old)
        kept = {check.likeness: check.expected for check in checks}
        for copy in self._all(self._copies(practice).where(CheckCopy.outcome.is_(None))):
            if practice and copy.likeness in kept:
                copy.expected = kept[copy.likeness]
            elif practice or not copy.served:
                copy.outcome = Outcome.SKIPPED
        for check in checks:
            check.project_id, check.practice = self._project_id, practice
            self._session.add(check)

    def copies(self, annotator_id: int | None = None, *, practice: bool = False) -> list[CheckCopy]:
        """The oldest first, less those that were dropped before they were due."""
        own = [] if annotator_id is None else [CheckCopy.annotator_id == annotator_id]
        is_live = CheckCopy.served | CheckCopy.outcome.is_(None)
        return self._all(self._copies(practice).where(*own, is_live))

    def copy_in(self, inbox_id: int | None, studio_id: int) -> CheckCopy | None:
        """The latest, as Label Studio can give out an id again."""
        query = select(CheckCopy).filter_by(inbox_id=inbox_id, studio_id=studio_id)
        copy: CheckCopy | None = self._first(query.order_by(CheckCopy.id.desc()))
        return copy

    def add_copy(self, copy: CheckCopy) -> None:
        self._session.add(copy)

    def stopped(self, *, practice: bool = False) -> set[int]:
        """The annotators whom failing has paused, and whom nobody has resumed."""
        graded = self._copies(practice).where(CheckCopy.served, CheckCopy.outcome.is_not(None))
        paused = self._all(graded.where(Annotator.status == Status.PAUSED))
        latest = {copy.annotator_id: copy for copy in paused}
        return {annotator_id for annotator_id, copy in latest.items() if copy.stopped}

    def practised(self) -> set[tuple[int, str]]:
        """Each annotator, with the likeness of each practice task that they were given."""
        query = self._copies(True).with_only_columns(CheckCopy.annotator_id, CheckCopy.likeness)
        return {(annotator, likeness) for annotator, likeness in self._session.execute(query)}

    def flagged(self) -> list[CheckCopy]:
        """Of the checks and practice tasks that are in use."""
        copies = self._all(self._copies().where(CheckCopy.flag.is_not(None)))
        in_use = [*self.all(), *self.all(practice=True)] if copies else []
        return [copy for copy in copies if any(copy.data == check.data for check in in_use)]

    def _copies(self, practice: bool | None = None) -> Select[CheckCopy]:
        query = select(CheckCopy).join(Annotator, Annotator.id == CheckCopy.annotator_id)
        if practice is not None:
            query = query.where(CheckCopy.attempt > 0 if practice else CheckCopy.attempt == 0)
        return query.where(self._ours(Annotator.project_id)).order_by(CheckCopy.id)
