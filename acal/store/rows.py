"""What all tables share: their types, their transitions and the base of their named queries.

A change to any table needs a migration in migrations/versions.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from enum import Enum
from typing import Any, ClassVar, TypeVar

import numpy as np
import pandas as pd
from sqlalchemy import (
    JSON,
    ColumnElement,
    Connection,
    DateTime,
    Dialect,
    Executable,
    ForeignKey,
    MetaData,
    Select,
    Table,
    Text,
    TypeDecorator,
    func,
    select,
    type_coerce,
)
from sqlalchemy.orm import DeclarativeBase, InstrumentedAttribute, Session
from sqlalchemy.types import NullType

from acal.errors import Note

_State = TypeVar("_State", bound=Enum)

_VALUES_A_QUERY = 5000
# Few enough to be freed before the garbage collector looks at them, which costs more than reading.
_ROWS_A_BATCH = 100
_ROWS_A_FRAME = 50_000


def now() -> datetime:
    return datetime.now(UTC)


class UtcTime(TypeDecorator[datetime]):
    """SQLite forgets time zones, so both databases hold plain UTC."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class StoredNote(TypeDecorator[Note]):
    """A note with its fixes. Plain text is a note that has none."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return None if value is None else Note(value).dumps()

    def process_result_value(self, value: str | None, dialect: Dialect) -> Note | None:
        return None if value is None else Note.loads(value)


class Row(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: Text,
        Note: StoredNote,
        datetime: UtcTime,
        dict[str, Any]: JSON(none_as_null=True),
        dict[str, str]: JSON(none_as_null=True),
        list[str]: JSON,
        list[int]: JSON,
        list[dict[str, Any]]: JSON,
    }


class Revised:
    """A table whose every change moves its project's `revision`, so that readers load again."""


class PoolRevised(Revised):
    """A table whose every change moves `pool_revision` too, as removing any revised row does."""


def owned_by(column: str) -> ForeignKey:
    return ForeignKey(column, ondelete="CASCADE")


def advance_sequence(connection: Connection, table: Table) -> None:
    """Never back, so that an id which a session still holds goes to nobody else."""
    column = table.autoincrement_column
    if column is not None and connection.dialect.name == "postgresql":
        sequence = func.pg_get_serial_sequence(table.name, column.name)
        highest = func.greatest(func.max(column), func.nextval(sequence))
        connection.execute(select(func.setval(sequence, highest)))


class TransitionError(Exception):
    """A fault in acal: it tried a change of state that the table of transitions does not have."""


def checked(
    transitions: Mapping[_State | None, Collection[_State]], old: _State | None, new: _State
) -> _State:
    """`None` stands for a row that is being created."""
    if new != old and new not in transitions[old]:
        raise TransitionError(f"{old!r} cannot become {new!r}.")
    return new


class Queries:
    """They see one project's rows, within one session."""

    def __init__(self, session: Session, project_id: int) -> None:
        self._session, self._project_id = session, project_id

    def _ours(self, project_id: InstrumentedAttribute[int]) -> ColumnElement[bool]:
        # "+ 0" keeps SQLite from preferring this index, which every row matches, to a sharp one.
        return project_id + 0 == self._project_id

    def _all(self, query: Select[Any]) -> list[Any]:
        return list(self._session.scalars(query))

    def _first(self, query: Select[Any]) -> Any:
        return self._session.scalars(query.limit(1)).first()

    def _count(self, query: Select[Any]) -> int:
        counting = query.order_by(None).with_only_columns(func.count(), maintain_column_froms=True)
        return self._session.scalar(counting) or 0

    def _among(
        self, query: Select[Any], column: InstrumentedAttribute[Any], values: Collection[object]
    ) -> list[Any]:
        """The rows with one of these values, which may be more than a statement can carry."""
        listed = list(values)
        parts = (listed[at : at + _VALUES_A_QUERY] for at in range(0, len(listed), _VALUES_A_QUERY))
        return [row for part in parts for row in self._all(query.where(column.in_(part)))]

    def _frame(self, query: Select[Any], *columns: InstrumentedAttribute[Any]) -> pd.DataFrame:
        """Some columns of many rows: far quicker than loading them as objects."""
        # Times are converted a column at once, and not one by one.
        raw = [type_coerce(c, NullType()) if isinstance(c.type, UtcTime) else c for c in columns]
        frames: list[pd.DataFrame] = []
        cells: list[list[Any]] = [[] for _ in columns]
        for rows in self._batches(query.with_only_columns(*raw)):
            for column, values in zip(cells, zip(*rows, strict=True), strict=True):
                column += values
            if len(cells[0]) >= _ROWS_A_FRAME:
                frames.append(_typed(columns, cells))
                cells = [[] for _ in columns]
        return pd.concat([*frames, _typed(columns, cells)], ignore_index=True)

    def _batches(self, query: Executable) -> Iterator[Sequence[Any]]:
        self._session.flush()
        return self._session.connection().execute(query).partitions(_ROWS_A_BATCH)


class RevisedQueries(Queries, ABC):
    """Of a large table, whose rows each carry the project's revision at their last change."""

    name: ClassVar[str]

    @abstractmethod
    def frame(self, after_revision: int | None = None) -> pd.DataFrame:
        """All of them by id, or in any order those that have changed since a revision."""

    def count(self, after_revision: int | None = None) -> int:
        return self._count(self._changed(after_revision))

    def _changed(self, after_revision: int | None) -> Select[Any]:
        query = self._query()
        if after_revision is None:
            return query
        return query.where(query.selected_columns.revision > after_revision).order_by(None)

    @abstractmethod
    def _query(self) -> Select[Any]: ...


def _typed(columns: Sequence[InstrumentedAttribute[Any]], cells: Sequence[Any]) -> pd.DataFrame:
    return pd.DataFrame({c.key: _series(c, own) for c, own in zip(columns, cells, strict=True)})


def _series(column: InstrumentedAttribute[Any], values: Sequence[Any]) -> Any:
    """A whole number that may be null becomes a float."""
    kind = str(column.type)
    if kind == "DATETIME":
        return pd.Series(np.array(values, dtype="datetime64[us]")).dt.tz_localize("UTC")
    if kind == "INTEGER" and not column.nullable:
        return np.array(values, dtype=np.int64)
    if kind in ("INTEGER", "FLOAT", "DOUBLE", "BOOLEAN"):
        return np.array(values, dtype=bool if kind == "BOOLEAN" else float)
    if kind == "TEXT":
        return pd.Series(values, dtype="str")
    return pd.Series(np.fromiter(values, dtype=object, count=len(values)))
