"""Every annotation and skip that a person has submitted."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from itertools import chain
from typing import Any

import pandas as pd
from sqlalchemy import ForeignKey, Index, Select, Text, UniqueConstraint, cast, select
from sqlalchemy.orm import Mapped, mapped_column

from acal.store.annotators import Annotator
from acal.store.rows import Revised, RevisedQueries, Row, owned_by


class Answer(Revised, Row):
    """An annotation or a skip, as a person submitted it. Only erasing them removes the row."""

    __tablename__ = "answers"
    __table_args__ = (
        UniqueConstraint("task_id", "source_id", "member_id"),
        Index(None, "mirror_pending"),
    )
    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(owned_by("projects.id"))
    task_id: Mapped[int] = mapped_column(owned_by("tasks.id"))
    annotator_id: Mapped[int] = mapped_column("member_id", owned_by("members.id"), index=True)
    source_id: Mapped[int]
    """The id of the submitted annotation in Label Studio, which reuses ids after a restore."""
    source_digest: Mapped[str]
    direct: Mapped[bool]
    """Given in the main project, not in an inbox."""
    copy_id: Mapped[int | None] = mapped_column(
        ForeignKey("copies.id", ondelete="SET NULL"), index=True
    )
    result: Mapped[list[dict[str, Any]]]
    choices: Mapped[str]
    """The result's chosen values as canonical JSON: few distinct ones, so quick to load."""
    skipped: Mapped[bool]
    lead_time: Mapped[float | None]
    created_at: Mapped[datetime]
    updated_at: Mapped[datetime]
    config_version: Mapped[int]
    saw_suggestions: Mapped[bool] = mapped_column(default=False)
    history: Mapped[list[dict[str, Any]]] = mapped_column(default=list)
    """Results that were replaced: `result`, `at`, and `by`, the id of the user who did it."""
    edited_by_other: Mapped[bool] = mapped_column(default=False, index=True)
    deleted: Mapped[bool] = mapped_column(default=False)
    current: Mapped[bool] = mapped_column(default=False)
    """The one answer of its pair that counts."""
    mirror_id: Mapped[int | None]
    mirror_pending: Mapped[bool] = mapped_column(default=False)
    mirror_problem: Mapped[str | None]
    revision: Mapped[int] = mapped_column(default=0, index=True)


class Answers(RevisedQueries):
    name = "answers"

    def all(self) -> list[Answer]:
        return self._all(self._query())

    def of_tasks(self, task_ids: Collection[int]) -> list[Answer]:
        return self._among(self._query(), Answer.task_id, task_ids)

    def by(self, annotator_id: int) -> list[Answer]:
        return self._all(self._query().filter_by(annotator_id=annotator_id))

    def before(self, answer: Answer) -> Answer | None:
        """The last one that its author gave before it, in the same kind of project."""
        query = self._query().filter_by(annotator_id=answer.annotator_id, direct=answer.direct)
        query = query.where(Answer.created_at < answer.created_at).order_by(None)
        found: Answer | None = self._first(query.order_by(Answer.created_at.desc()))
        return found

    def edited_by_others(self) -> list[Answer]:
        return self._all(self._query().filter_by(edited_by_other=True))

    def count_judgements(self) -> int:
        """The answers that count for their pair, are no skip, and whose author is not left out."""
        query = self._query().where(Answer.current, ~Answer.skipped)
        return self._count(query.join(Annotator).where(~Annotator.left_out))

    def count_unmirrored(self) -> int:
        return self._count(self._unmirrored())

    def to_mirror(self, limit: int) -> list[Answer]:
        """Those that wait, but for any that Label Studio has refused."""
        return self._all(self._unmirrored().where(Answer.mirror_problem.is_(None)).limit(limit))

    def unmirrored_of_pair(self, task_id: int, annotator_id: int) -> list[Answer]:
        return self._all(self._unmirrored().filter_by(task_id=task_id, annotator_id=annotator_id))

    def refused_mirrors(self) -> list[Answer]:
        return self._all(self._unmirrored().where(Answer.mirror_problem.is_not(None)))

    def tasks_edited_by_others(self) -> set[int]:
        query = self._query().filter_by(edited_by_other=True).order_by(None)
        return set(self._all(query.with_only_columns(Answer.task_id)))

    def current_results(
        self, after_revision: int | None = None
    ) -> Iterator[tuple[int, list[dict[str, Any]]]]:
        """The id and result of each answer that counts, as they are too large to keep."""
        query = self._changed(after_revision).where(Answer.current).order_by(None)
        return chain.from_iterable(self._batches(query.with_only_columns(Answer.id, Answer.result)))

    def result_texts(self) -> Iterator[Sequence[tuple[int, int, str]]]:
        """Batches of the id, config version and unparsed result of each answer that counts."""
        query = self._query().where(Answer.current).order_by(None)
        columns = Answer.id, Answer.config_version, cast(Answer.result, Text)
        return self._batches(query.with_only_columns(*columns))

    def frame(self, after_revision: int | None = None) -> pd.DataFrame:
        row = Answer
        return self._frame(
            self._changed(after_revision),
            *(row.id, row.task_id, row.annotator_id, row.choices, row.skipped, row.current),
            *(row.deleted, row.lead_time, row.created_at, row.config_version, row.saw_suggestions),
        )

    def add(self, answer: Answer) -> Answer:
        answer.project_id = self._project_id
        self._session.add(answer)
        return answer

    def erase(self, answer: Answer) -> None:
        self._session.delete(answer)

    def _unmirrored(self) -> Select[Answer]:
        return self._query().filter_by(mirror_pending=True)

    def _query(self) -> Select[Answer]:
        return select(Answer).where(self._ours(Answer.project_id)).order_by(Answer.id)
