"""The work that is paid, the payouts, and the work of erased people, who are still paid."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from operator import add, sub
from typing import Any

from sqlalchemy import Select, bindparam, case, distinct, func, select, union_all
from sqlalchemy.orm import Mapped, mapped_column

from acal.caching import digest
from acal.data.annotations import LONGEST_MINUTES
from acal.store.annotators import Annotator
from acal.store.answers import Answer
from acal.store.assignments import DONE, OPEN, Assignment, State
from acal.store.checks import CheckCopy, Outcome
from acal.store.joining import Parts
from acal.store.rows import Queries, Row, now, owned_by

_EVER = datetime.fromtimestamp(0, UTC)


@dataclass(frozen=True)
class PaidWork:
    """Attention checks and practice are paid like any other task."""

    answers: int = 0
    seconds: float = 0
    """Those that are paid, which are capped for each task."""
    skips: int = 0
    uncapped_seconds: float = 0

    def __add__(self, other: "PaidWork") -> "PaidWork":
        return PaidWork(*map(add, vars(self).values(), vars(other).values()))

    def __sub__(self, other: "PaidWork") -> "PaidWork":
        return PaidWork(*map(sub, vars(self).values(), vars(other).values()))


def _totals(
    row: type[Answer | CheckCopy], task: Any, is_answer: Any, is_skip: Any
) -> Select[int, int, float, int, float]:
    """An annotator's id and their `PaidWork`. A task counts once, however often it was answered."""
    longest = LONGEST_MINUTES * 60.0
    seconds = case((row.lead_time > 0, row.lead_time), else_=0)
    return select(
        row.annotator_id,
        func.count(distinct(case((is_answer, task)))),
        func.sum(case((row.lead_time > longest, longest), else_=seconds)),
        func.count(distinct(case((is_skip, task)))),
        func.sum(seconds),
    ).group_by(row.annotator_id)


_ANSWERS = _totals(Answer, Answer.task_id, ~Answer.skipped, Answer.skipped)
_CHECKS = _totals(
    CheckCopy,
    CheckCopy.id,
    CheckCopy.outcome != Outcome.SKIPPED,
    (CheckCopy.outcome == Outcome.SKIPPED) & CheckCopy.answered_at.is_not(None),
)
# Built once, as building takes longer than running.
_PAID = union_all(
    _ANSWERS.where(Answer.annotator_id == bindparam("annotator")),
    _CHECKS.where(CheckCopy.annotator_id == bindparam("annotator")),
)
_ANSWERED = select(func.count()).where(
    Assignment.annotator_id == bindparam("annotator"), Assignment.state == State.ANSWERED
)


class Work(Queries):
    """How much each annotator has done, quickly enough to tell them after every answer."""

    def paid(self, annotator_id: int) -> PaidWork:
        totals = self._session.connection().execute(_PAID, {"annotator": annotator_id})
        return _by_annotator(totals)[annotator_id]

    def paid_by_annotator(self, before: datetime | None = None) -> defaultdict[int, PaidWork]:
        ours = select(Annotator.id).filter_by(project_id=self._project_id)
        answers = _ANSWERS.where(Answer.annotator_id.in_(ours))
        checks = _CHECKS.where(CheckCopy.annotator_id.in_(ours))
        if before:
            answers = answers.where(Answer.created_at < before)
            checks = checks.where(CheckCopy.answered_at < before)
        return _by_annotator(self._session.execute(union_all(answers, checks)))

    def answered(self, annotator_id: int) -> int:
        return self._session.connection().scalar(_ANSWERED, {"annotator": annotator_id}) or 0

    def seen_since(self, annotator_id: int, moment: datetime) -> int:
        """The tasks that they have answered or skipped."""
        own = select(Assignment).filter_by(annotator_id=annotator_id)
        return self._count(own.where(Assignment.state.in_(DONE), Assignment.since >= moment))

    def has_open(self, annotator_id: int) -> bool:
        own = select(Assignment).filter_by(annotator_id=annotator_id)
        return self._count(own.where(Assignment.state.in_(OPEN))) > 0


def _by_annotator(totals: Iterable[Any]) -> defaultdict[int, PaidWork]:
    work: defaultdict[int, PaidWork] = defaultdict(PaidWork)
    for annotator_id, *figures in totals:
        work[annotator_id] += PaidWork(*figures)
    return work


class PayoutKind(StrEnum):
    TEAM = "team"
    """Those who have no id on a platform, and are paid directly."""
    BONUSES = "bonuses"
    """Those on a platform who are done, did not pass the practice, or for whom we had no work."""
    UNFINISHED = "unfinished"
    """Those on a platform who walked away or were stopped."""


class Payment(Row):
    """One line of a payout, which is a list of sums that the manager pays together."""

    __tablename__ = "payments"
    project_id: Mapped[int] = mapped_column(owned_by("projects.id"), primary_key=True)
    payout: Mapped[str] = mapped_column(primary_key=True)
    payee: Mapped[str] = mapped_column(primary_key=True)
    """Their key, as `Parts.key` makes it."""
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

    def list_out(
        self, kind: PayoutKind, currency: str, sums: Sequence[tuple[str, int, int]]
    ) -> str:
        """Store a payout of (payee, cents, paid before), and return its name.

        The name derives from the lines, so the same payout is stored once.
        """
        name, listed_at = digest(kind, currency, sums)[:8], now()
        for payee, cents, paid_before in sums:
            if not self._session.get(Payment, (self._project_id, name, payee)):
                line = Payment(project_id=self._project_id, payout=name, payee=payee, kind=kind)
                line.cents, line.paid_before = cents, paid_before
                line.currency, line.listed_at = currency, listed_at
                self._session.add(line)
        return name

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
