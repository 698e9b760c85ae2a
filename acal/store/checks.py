"""Attention checks. They are no tasks of the main project, so no figure or export can hold one."""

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


class Check(Row):
    __tablename__ = "checks"
    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(owned_by("projects.id"))
    data: Mapped[dict[str, Any]]
    expected: Mapped[dict[str, str]]
    """The right label, by question."""


class CheckCopy(Row):
    """A check in one inbox. It keeps what it asked, so the manager can change the checks."""

    __tablename__ = "check_copies"
    id: Mapped[int] = mapped_column(primary_key=True)
    annotator_id: Mapped[int] = mapped_column("member_id", owned_by("members.id"), index=True)
    inbox_id: Mapped[int | None] = mapped_column(
        ForeignKey("inboxes.id", ondelete="SET NULL"), index=True
    )
    studio_id: Mapped[int]
    data: Mapped[dict[str, Any]]
    expected: Mapped[dict[str, str]]
    due: Mapped[int]
    """It is served once they have given this many answers."""
    served: Mapped[bool] = mapped_column(default=False)
    outcome: Mapped[str | None]
    lead_time: Mapped[float] = mapped_column(default=0)
    answered_at: Mapped[datetime | None]
    stopped: Mapped[bool] = mapped_column(default=False)
    """Failing it stopped them. Once they are resumed, only later checks count."""


class Checks(Queries):
    def all(self) -> list[Check]:
        return self._all(select(Check).filter_by(project_id=self._project_id).order_by(Check.id))

    def replace(self, checks: Sequence[Check]) -> None:
        """A copy of an old one that has not been served never will be."""
        self._session.execute(delete(Check).filter_by(project_id=self._project_id))
        for copy in self._all(self._copies().where(~CheckCopy.served)):
            copy.outcome = Outcome.SKIPPED
        for check in checks:
            check.project_id = self._project_id
            self._session.add(check)

    def copies(self, annotator_id: int | None = None) -> list[CheckCopy]:
        """The oldest first, less those that were dropped before they were due."""
        own = [] if annotator_id is None else [CheckCopy.annotator_id == annotator_id]
        return self._all(self._copies().where(*own, CheckCopy.served | CheckCopy.outcome.is_(None)))

    def copy_in(self, inbox_id: int | None, studio_id: int) -> CheckCopy | None:
        query = select(CheckCopy).filter_by(inbox_id=inbox_id, studio_id=studio_id)
        return self._session.scalar(query)

    def add_copy(self, copy: CheckCopy) -> None:
        self._session.add(copy)

    def stopped(self) -> set[int]:
        """The annotators whom failed checks have paused, and whom nobody has resumed."""
        graded = self._copies().where(CheckCopy.served, CheckCopy.outcome.is_not(None))
        paused = self._all(graded.where(Annotator.status == Status.PAUSED))
        latest = {copy.annotator_id: copy for copy in paused}
        return {annotator_id for annotator_id, copy in latest.items() if copy.stopped}

    def _copies(self) -> Select[CheckCopy]:
        query = select(CheckCopy).join(Annotator, Annotator.id == CheckCopy.annotator_id)
        return query.where(self._ours(Annotator.project_id)).order_by(CheckCopy.id)
