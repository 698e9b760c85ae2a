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


class StoredJudges(Queries):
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

    def delete(self, judge: Judge) -> None:
        self._session.delete(judge)

    def _query(self) -> Select[Judge]:
        ours = select(Judge).filter_by(project_id=self._project_id)
        return ours.order_by(Judge.name, Judge.in_studio)


def as_stored(question: Question, rows: Mapping[int, Sequence[float]]) -> dict[str, Any]:
    """One question's entry of `Judge.labels`, from probabilities by our task id."""
    return {"labels": list(question.labels), "tasks": list(rows), "rows": list(rows.values())}
