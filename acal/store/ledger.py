"""One project's rows, within one unit of work."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from sqlalchemy import ColumnElement, delete, event, func, select, type_coerce, update
from sqlalchemy.orm import InstrumentedAttribute, Session
from sqlalchemy.sql.elements import KeyedColumnElement
from sqlalchemy.types import NullType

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
# Few enough to be freed before the garbage collector looks at them, which costs more than reading.
_ROWS_A_BATCH = 100
_ROWS_A_FRAME = 50_000
_SETS = (list, tuple, set, frozenset)
_POOL = (Task, ConfigVersion)
_REVISED = (*_POOL, Member, Assignment, Answer)


class Above(NamedTuple):
    """In a query, any greater value."""

    value: int


class Ledger:
    """Rows are plain objects: change them, then commit.

    A query takes columns as keywords, each with one value or a list or set of values.
    """

    SET = object()
    """The value that matches anything but null."""

    def __init__(self, session: Session, project: int) -> None:
        self._session = session
        self._project_id = project
        self._revision: int | None = None
        event.listen(session, "before_flush", self._stamp_changes)

    @property
    def project(self) -> Project:
        project = self._session.get(Project, self._project_id)
        if project is None:
            raise AcalError(
                f"Project {self._project_id} is not attached. "
                f"Run `acal init --project {self._project_id}`."
            )
        return project

    def revisions(self) -> tuple[int, int]:
        """The project's `revision` and `pool_revision`, as they are this moment."""
        query = select(Project.revision, Project.pool_revision).where(Project.id == self.project.id)
        revision, pool_revision = self._session.execute(query).one()
        return revision, pool_revision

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
        stored = [table.__table__.c[name] for name in columns.split()]
        # Times are converted a column at once, and not one by one.
        raw = [type_coerce(c, NullType()) if _kind(c) == "DATETIME" else c for c in stored]
        query = select(*raw)
        if not any(isinstance(value, Above) for value in where.values()):
            query = query.order_by(*table.__table__.primary_key)
        frames: list[pd.DataFrame] = []
        cells: list[list[Any]] = [[] for _ in stored]
        for rows in self._batches(query, table, where):
            for column, values in zip(cells, zip(*rows, strict=True), strict=True):
                column += values
            if len(cells[0]) >= _ROWS_A_FRAME:
                frames.append(_frame(stored, cells))
                cells = [[] for _ in stored]
        return pd.concat([*frames, _frame(stored, cells)], ignore_index=True)

    def stream(self, table: type[Row], columns: str, **where: object) -> Iterator[Sequence[Any]]:
        """Like `frame`, a row at a time and in any order, for what is too large to keep."""
        query = select(*(table.__table__.c[name] for name in columns.split()))
        return chain.from_iterable(self._batches(query, table, where))

    def add(self, row: AnyRow) -> AnyRow:
        """Add a row to this project. It has its id and defaults after the next `flush`."""
        if "project_id" in row.__table__.c:
            row.project_id = self._project_id  # type: ignore[attr-defined]
        self._session.add(row)
        return row

    def remove(self, table: type[Row], **where: object) -> None:
        """Delete rows, and the rows that belong to them."""
        if issubclass(table, _REVISED):
            self._advance(pool_changed=issubclass(table, _POOL))
        for part in self._filtered(delete(table), table, where):
            self._session.execute(part)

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
        self._session.commit()
        self._revision = None

    def _stamp_changes(self, session: Session, *_: object) -> None:
        modified = (row for row in session.dirty if session.is_modified(row))
        rows = [row for row in (*session.new, *modified) if isinstance(row, _REVISED)]
        if rows:
            revision = self._advance(any(isinstance(row, _POOL) for row in rows))
            for row in rows:
                if isinstance(row, Answer | Assignment):
                    row.revision = revision

    def _advance(self, pool_changed: bool) -> int:
        """This transaction's revision. It locks the project's row, so they commit in order."""
        if self._revision is None or pool_changed:
            step = int(self._revision is None)
            values = {
                "revision": Project.revision + step,
                "pool_revision": Project.pool_revision + int(pool_changed),
            }
            query = update(Project).where(Project.id == self._project_id).values(values)
            moved = self._session.connection().execute(query.returning(Project.revision)).scalar()
            self._revision = moved or 0
        return self._revision

    def _batches(
        self, query: Any, table: type[Row], where: dict[str, object]
    ) -> Iterator[Sequence[Any]]:
        self._session.flush()
        for part in self._filtered(query, table, where):
            yield from self._session.connection().execute(part).partitions(_ROWS_A_BATCH)

    def _filtered(self, query: Any, table: type[Row], where: dict[str, object]) -> Iterator[Any]:
        """The query with its conditions, in parts if a list of values is very long."""
        query = query.where(self._scope(table))
        long: tuple[InstrumentedAttribute[Any], list[object]] | None = None
        for name, value in where.items():
            column = getattr(table, name)
            if value is self.SET:
                query = query.where(column.is_not(None))
            elif isinstance(value, Above):
                query = query.where(column > value.value)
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


def _kind(column: ColumnElement[Any]) -> str:
    return str(column.type)


def _frame(columns: Sequence[KeyedColumnElement[Any]], cells: Sequence[Any]) -> pd.DataFrame:
    return pd.DataFrame({c.key: _series(c, own) for c, own in zip(columns, cells, strict=True)})


def _series(column: KeyedColumnElement[Any], values: Sequence[Any]) -> Any:
    """A whole number that may be null becomes a float."""
    kind = _kind(column)
    if kind == "DATETIME":
        return pd.Series(np.array(values, dtype="datetime64[us]")).dt.tz_localize("UTC")
    if kind == "INTEGER" and not getattr(column, "nullable", False):
        return np.array(values, dtype=np.int64)
    if kind in ("INTEGER", "FLOAT", "DOUBLE", "BOOLEAN"):
        return np.array(values, dtype=bool if kind == "BOOLEAN" else float)
    if kind == "TEXT":
        return pd.Series(values, dtype="str")
    return pd.Series(np.fromiter(values, dtype=object, count=len(values)))
