"""What people answered in earlier campaigns, from which a project's model starts."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Select, select
from sqlalchemy.orm import Mapped, mapped_column

from acal.store.projects import Project
from acal.store.rows import PoolRevised, Queries, Row, owned_by


class EarlierAnswers(PoolRevised, Row):
    """One person's, to one question, from one source. They are never votes of this project."""

    __tablename__ = "earlier_answers"
    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(owned_by("projects.id"))
    source: Mapped[str]
    question: Mapped[str]
    email: Mapped[str]
    labels: Mapped[dict[str, str]]
    """By the source's item id."""


class EarlierTexts(PoolRevised, Row):
    """What one source's answers were about."""

    __tablename__ = "earlier_texts"
    project_id: Mapped[int] = mapped_column(owned_by("projects.id"), primary_key=True)
    source: Mapped[str] = mapped_column(primary_key=True)
    texts: Mapped[dict[str, Any]]
    """Each item's text fields, by the source's item id."""


def earlier_item(source: str, item_id: str) -> str:
    """An id that tells the items of several sources apart."""
    return f"{source}/{item_id}"


class History(Queries):
    def all(self) -> list[EarlierAnswers]:
        return self._all(self._query())

    def texts(self) -> dict[str, tuple[str, ...]]:
        """By `earlier_item`."""
        return {
            earlier_item(row.source, item_id): tuple(text)
            for row in self._texts()
            for item_id, text in row.texts.items()
        }

    def replace(
        self, source: str, rows: Sequence[EarlierAnswers], texts: Mapping[str, Sequence[str]]
    ) -> None:
        for row in self._all(self._query().filter_by(source=source)):
            self._session.delete(row)
        for row in rows:
            row.project_id = self._project_id
        self._session.add_all(rows)
        self._session.merge(EarlierTexts(project_id=self._project_id, source=source, texts=texts))

    def clear(self) -> None:
        for row in (*self.all(), *self._texts()):
            self._session.delete(row)

    def projects_remembering(self, email: str) -> list[Project]:
        """Of the whole database."""
        remembering = select(EarlierAnswers.project_id).filter_by(email=email)
        return self._all(select(Project).where(Project.id.in_(remembering)))

    def erase(self, email: str) -> None:
        for row in self._all(self._query().filter_by(email=email)):
            self._session.delete(row)

    def _texts(self) -> list[EarlierTexts]:
        return self._all(select(EarlierTexts).filter_by(project_id=self._project_id))

    def _query(self) -> Select[EarlierAnswers]:
        query = select(EarlierAnswers).where(self._ours(EarlierAnswers.project_id))
        return query.order_by(EarlierAnswers.id)
