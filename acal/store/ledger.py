"""One project's rows, within one unit of work."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import pandas as pd
from sqlalchemy import ColumnElement, delete, event, func, select, update
from sqlalchemy.orm import InstrumentedAttribute, Session

from acal.errors import AcalError
from acal.store.tables import (
    Answer,
    Assignment,
    ConfigVersion,
    Copy,
    Inbox,
    Member,
    Project,
    Row,
    Task,
)

AnyRow = TypeVar("AnyRow", bound=Row)

_VALUES_A_QUERY = 5000
_SETS = (list, tuple, set, frozenset, range)


class Ledger:
    """Rows are plain objects: change them, then commit.

    A query takes columns as keywords, each with one value or a list or set of values.
    """

    SET = object()
    """The value that matches anything but null."""

    def __init__(self, session: Session, project: int) -> None:
        self._session = session
        self._project_id = project
        self._changed: set[type[Row]] = set()
        event.listen(session, "before_flush", self._note_changes)

    @property
    def project(self) -> Project:
        project = self._session.get(Project, self._project_id)
        if project is None:
            raise AcalError(
                f"Project {self._project_id} is not attached. "
                f"Run `acal init --project {self._project_id}`."
            )
        return project

    def get(self, table: type[AnyRow], key: object) -> AnyRow:
        """The row that another row refers to."""
        return self._session.get_one(table, key)

    def find(self, table: type[AnyRow], limit: int | None = None, **where: object) -> list[AnyRow]:
        query = select(table).order_by(*table.__table__.primary_key).limit(limit)
        found = (self._session.scalars(part) for part in self._filtered(query, table, where))
        return [row for rows in found for row in rows]

    def detached(self, table: type[AnyRow]) -> list[AnyRow]:
        """Copies of all rows, safe to keep and to share between threads."""
        names = table.__table__.c.keys()
        return [table(**{name: getattr(row, name) for name in names}) for row in self.find(table)]

    def first(self, table: type[AnyRow], **where: object) -> AnyRow | None:
        return next(iter(self.find(table, limit=1, **where)), None)

    def count(self, table: type[Row], **where: object) -> int:
        query = select(func.count()).select_from(table)
        return sum(self._session.scalar(part) or 0 for part in self._filtered(query, table, where))

    def frame(self, table: type[Row], columns: str, **where: object) -> pd.DataFrame:
        """Some columns, named with spaces between, of many rows: far quicker than `find`."""
        names = columns.split()
        query = select(*(table.__table__.c[name] for name in names))
        self._session.flush()
        connection = self._session.connection()
        frames = [
            pd.DataFrame.from_records(rows, columns=names)
            for part in self._filtered(query.order_by(*table.__table__.primary_key), table, where)
            for rows in connection.execute(part).partitions(100_000)
        ]
        if not frames:
            return pd.DataFrame({name: pd.Series(dtype=_dtype(table, name)) for name in names})
        return pd.concat(frames, ignore_index=True)

    def add(self, row: AnyRow) -> AnyRow:
        """Add a row to this project. It has its id and defaults after the next `flush`."""
        if "project_id" in row.__table__.c:
            row.project_id = self._project_id  # type: ignore[attr-defined]
        self._session.add(row)
        return row

    def remove(self, table: type[Row], **where: object) -> None:
        """Delete rows, and the rows that belong to them."""
        for part in self._filtered(delete(table), table, where):
            self._session.execute(part)
        self._changed.add(table)

    def inbox_totals(self) -> dict[int, tuple[int, int]]:
        """The copies and annotations known in each inbox that has any."""
        query = select(Copy.inbox_id, func.count(), func.sum(Copy.annotations))
        rows = self._session.execute(query.where(self._scope(Copy)).group_by(Copy.inbox_id))
        return {inbox: (copies, annotations) for inbox, copies, annotations in rows}

    def studio_ids_after(self, studio_id: int, limit: int) -> Sequence[int]:
        query = select(Task.studio_id).where(self._scope(Task), Task.studio_id > studio_id)
        return self._session.scalars(
            query.where(~Task.deleted).order_by(Task.studio_id).limit(limit)
        ).all()

    def flush(self) -> None:
        self._session.flush()

    def commit(self) -> None:
        self._session.flush()
        if self._changed & {Task, Member, Assignment, Answer, ConfigVersion}:
            pool_changed = bool(self._changed & {Task, ConfigVersion})
            self._session.execute(
                update(Project)
                .where(Project.id == self._project_id)
                .values(
                    revision=Project.revision + 1,
                    pool_revision=Project.pool_revision + int(pool_changed),
                )
                .execution_options(synchronize_session="fetch")
            )
        self._changed.clear()
        self._session.commit()

    def _note_changes(self, session: Session, *_: object) -> None:
        modified = (row for row in session.dirty if session.is_modified(row))
        self._changed.update(type(row) for row in (*session.new, *modified))

    def _filtered(self, query: Any, table: type[Row], where: dict[str, object]) -> Iterator[Any]:
        """The query with its conditions, in parts if a list of values is very long."""
        query = query.where(self._scope(table))
        long: tuple[InstrumentedAttribute[Any], list[object]] | None = None
        for name, value in where.items():
            column = getattr(table, name)
            if value is self.SET:
                query = query.where(column.is_not(None))
            elif not isinstance(value, _SETS):
                query = query.where(column == value)
            elif len(value) > _VALUES_A_QUERY and long is None:
                long = column, list(value)
            else:
                query = query.where(column.in_(value))
        if long is None:
            yield query
            return
        for start in range(0, len(long[1]), _VALUES_A_QUERY):
            yield query.where(long[0].in_(long[1][start : start + _VALUES_A_QUERY]))

    def _scope(self, table: type[Row]) -> ColumnElement[bool]:
        members = select(Member.id).where(Member.project_id == self._project_id)
        if table is Inbox:
            return Inbox.member_id.in_(members)
        if table is Copy:
            return Copy.inbox_id.in_(select(Inbox.id).where(Inbox.member_id.in_(members)))
        # "+ 0" keeps SQLite from preferring this index, which every row matches, to a sharp one.
        return table.__table__.c["id" if table is Project else "project_id"] + 0 == self._project_id


def _dtype(table: type[Row], name: str) -> str:
    column_type = table.__table__.c[name].type
    kinds = {"INTEGER": "int64", "BOOLEAN": "bool", "DATETIME": "datetime64[us, UTC]"}
    return {**kinds, "FLOAT": "float64", "DOUBLE": "float64"}.get(str(column_type), "object")
