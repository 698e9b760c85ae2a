"""What the main project holds as each task's prediction."""

from collections.abc import Collection, Mapping

import pandas as pd
from sqlalchemy import Select, func, select, update
from sqlalchemy.orm import Mapped, mapped_column

from acal.store.rows import Queries, Row, owned_by


class SharedPrediction(Row):
    __tablename__ = "shared_predictions"
    task_id: Mapped[int] = mapped_column(owned_by("tasks.id"), primary_key=True)
    project_id: Mapped[int] = mapped_column(owned_by("projects.id"))
    label: Mapped[str]
    score: Mapped[float | None]
    """None if it is unknown what Label Studio holds."""


class SharedPredictions(Queries):
    def frame(self) -> pd.DataFrame:
        row = SharedPrediction
        return self._frame(self._query(), row.task_id, row.label, row.score)

    def counts(self) -> tuple[int, int]:
        """How many there are, and how many of them have a score."""
        counting = self._query().with_only_columns(func.count(), func.count(SharedPrediction.score))
        shared, scored = self._session.execute(counting).one()
        return shared, scored

    def note_attempt(self, labels: Mapping[int, str]) -> list[SharedPrediction]:
        """Rows without a score, for these labels by task id, in the same order."""
        known = {row.task_id: row for row in self._of(labels)}
        rows = [
            known.get(task_id) or SharedPrediction(task_id=task_id, project_id=self._project_id)
            for task_id in labels
        ]
        for row in rows:
            row.label, row.score = labels[row.task_id], None
        self._session.add_all(rows)
        return rows

    def outdate_all(self) -> None:
        """The next model version replaces them."""
        ours = update(SharedPrediction).where(self._ours(SharedPrediction.project_id))
        self._session.execute(ours.values(score=None))

    def delete(self, task_ids: Collection[int]) -> None:
        for row in self._of(task_ids):
            self._session.delete(row)

    def _of(self, task_ids: Collection[int]) -> list[SharedPrediction]:
        return self._among(self._query(), SharedPrediction.task_id, task_ids)

    def _query(self) -> Select[SharedPrediction]:
        return select(SharedPrediction).where(self._ours(SharedPrediction.project_id))
