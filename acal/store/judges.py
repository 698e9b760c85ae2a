"""Outside models' labels, a row for each model. They are never answers."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Select, select
from sqlalchemy.orm import Mapped, mapped_column

from acal.data.questions import Question
from acal.store.rows import PoolRevised, Queries, Row, owned_by


class Judge(PoolRevised, Row):
    __tablename__ = "judges"
    project_id: Mapped[int] = mapped_column(owned_by("projects.id"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    in_studio: Mapped[bool] = mapped_column(primary_key=True)
    """It is a model version of the main project's predictions, and did not come from a file."""
    stamp: Mapped[dict[str, Any]]
    """What Label Studio said of that version when it was last read."""
    labels: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    """By question: its `labels`, some of our `tasks` ids, and `rows` of probabilities for them."""


class Handover(PoolRevised, Row):
    """The tasks that the manager has left to a judge."""

    __tablename__ = "handovers"
    project_id: Mapped[int] = mapped_column(owned_by("projects.id"), primary_key=True)
    judge: Mapped[str]
    question: Mapped[str]
    """The one that drove routing."""
    share: Mapped[float]
    stage: Mapped[float]
    """The part of the verdict's sample that it took."""
    after_answer: Mapped[int]
    """The id of the last answer before it. The audit reads those that came later."""
    tested: Mapped[int]
    """How many of `tasks`, from the first, were the pool that the promise was tested on."""
    tasks: Mapped[list[int]]
    """Our ids of those that were decided, one way or the other."""
    labels: Mapped[list[int]]
    """For each: a digest of the judge's labels if it was left to the judge, and otherwise 0."""
    paused: Mapped[str | None]
    """What the audit found."""


class StoredJudges(Queries):
    def handover(self) -> Handover | None:
        return self._session.get(Handover, self._project_id)

    def hand_over(self, handover: Handover) -> None:
        handover.project_id = self._project_id
        self._session.merge(handover)

    def all(self) -> list[Judge]:
        return self._all(self._query())

    def in_studio(self) -> dict[str, Judge]:
        return {judge.name: judge for judge in self._all(self._query().filter_by(in_studio=True))}

    def from_files(self) -> dict[str, Judge]:
        return {judge.name: judge for judge in self._all(self._query().filter_by(in_studio=False))}

    def put(self, name: str, labels: dict[str, Any], stamp: dict[str, Any] | None = None) -> None:
        """Only Label Studio's have a `stamp`."""
        row = Judge(project_id=self._project_id, name=name, in_studio=stamp is not None)
        row.labels, row.stamp = labels, stamp or {}
        self._session.merge(row)

    def delete(self, row: Judge | Handover) -> None:
        self._session.delete(row)

    def _query(self) -> Select[Judge]:
        ours = select(Judge).filter_by(project_id=self._project_id)
        return ours.order_by(Judge.name, Judge.in_studio)


def as_stored(question: Question, rows: Mapping[int, Sequence[float]]) -> dict[str, Any]:
    """One question's entry of `Judge.labels`, from probabilities by our task id."""
    return {"labels": list(question.labels), "tasks": list(rows), "rows": list(rows.values())}
