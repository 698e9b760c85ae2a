"""The ledger: what has been handed over, and the work of erased people, who are still paid."""

from collections.abc import Sequence
from datetime import UTC, datetime
from enum import StrEnum

from sqlalchemy import func, select
from sqlalchemy.orm import Mapped, mapped_column

from acal.store.annotators import Annotator
from acal.store.answers import Answer
from acal.store.joining import Parts
from acal.store.queries import Queries
from acal.store.rows import Row, now, owned_by
from acal.store.work import Work

_EVER = datetime.fromtimestamp(0, UTC)


class PayoutKind(StrEnum):
    TEAM = "team"
    """Those who have no id on a platform, and are paid directly."""
    BONUSES = "bonuses"
    """Those on a platform who are done, or for whom we had no work."""
    UNFINISHED = "unfinished"
    """Those on a platform who walked away or were stopped."""


class Payment(Row):
    """One line of a payout, which is a list of sums that the manager pays together."""

    __tablename__ = "payments"
    project_id: Mapped[int] = mapped_column(owned_by("projects.id"), primary_key=True)
    payout: Mapped[str] = mapped_column(primary_key=True)
    payee: Mapped[str] = mapped_column(primary_key=True)
    """Their `person_key`."""
    kind: Mapped[str]
    cents: Mapped[int]
    paid_before: Mapped[int]
    """What they had had when it was listed. Once that has changed, the line is out of date."""
    currency: Mapped[str]
    listed_at: Mapped[datetime] = mapped_column(default=now)
    paid_at: Mapped[datetime | None]


class ErasedWork(Row):
    __tablename__ = "erased_work"
    project_id: Mapped[int] = mapped_column(owned_by("projects.id"), primary_key=True)
    payee: Mapped[str] = mapped_column(primary_key=True)
    began_at: Mapped[datetime] = mapped_column(primary_key=True)
    """It tells apart the spells of someone who was added again, and erased again."""
    answers: Mapped[int]
    seconds: Mapped[float]


class Payments(Queries):
    def all(self) -> list[Payment]:
        query = select(Payment).filter_by(project_id=self._project_id)
        return self._all(query.order_by(Payment.listed_at, Payment.payout, Payment.payee))

    def list_out(self, lines: Sequence[Payment]) -> None:
        """A payout's name derives from its lines, so the same one is stored once."""
        listed_at = now()
        for line in lines:
            if not self._session.get(Payment, (self._project_id, line.payout, line.payee)):
                line.project_id, line.listed_at = self._project_id, listed_at
                self._session.add(line)

    def record(self, lines: Sequence[Payment]) -> None:
        paid_at = now()
        for line in lines:
            line.paid_at = line.paid_at or paid_at

    def erased_work(self) -> list[ErasedWork]:
        return self._all(select(ErasedWork).filter_by(project_id=self._project_id))

    def keep_work(self, annotator: Annotator, unread: int = 0) -> None:
        """Before their answers go, and as often as need be. `unread` have yet to be stored."""
        work = Work(self._session, self._project_id).paid(annotator.id)
        if not (work.answers or work.seconds or unread):
            return
        parts = Parts(self._session, self._project_id)
        part = parts.of(annotator.id)
        first = select(func.min(Answer.created_at)).where(Answer.annotator_id == annotator.id)
        # A stranger has one spell, as a withdrawn part is never taken up again.
        began_at = (None if part else self._session.scalar(first)) or _EVER
        key = self._project_id, part.key if part else parts.key(annotator.email), began_at
        kept = self._session.get(ErasedWork, key)
        if kept is None:
            kept = ErasedWork(project_id=key[0], payee=key[1], began_at=key[2])
            self._session.add(kept)
        kept.answers = max(kept.answers or 0, work.answers + unread)
        kept.seconds = max(kept.seconds or 0, work.seconds)
