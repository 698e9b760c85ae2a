"""What all tables share. A change to any table needs a migration in migrations/versions."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from enum import Enum
from typing import Any, ClassVar, TypeVar

from sqlalchemy import JSON, DateTime, Dialect, ForeignKey, MetaData, Text, TypeDecorator
from sqlalchemy.orm import DeclarativeBase

from acal.errors import Note

State = TypeVar("State", bound=Enum)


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


class TransitionError(Exception):
    """A fault in acal: it tried a change of state that the table of transitions does not have."""


def checked(
    transitions: Mapping[State | None, Collection[State]], old: State | None, new: State
) -> State:
    """`None` stands for a row that is being created."""
    if new != old and new not in transitions[old]:
        raise TransitionError(f"{old!r} cannot become {new!r}.")
    return new
