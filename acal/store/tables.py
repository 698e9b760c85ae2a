"""The tables. A change here needs a migration in migrations/versions."""

import uuid
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, ClassVar

from sqlalchemy import (
    JSON,
    DateTime,
    Dialect,
    ForeignKey,
    Index,
    MetaData,
    Text,
    TypeDecorator,
    UniqueConstraint,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column


def now() -> datetime:
    return datetime.now(UTC)


class _UtcTime(TypeDecorator[datetime]):
    """SQLite forgets time zones, so both databases hold plain UTC."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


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
        datetime: _UtcTime,
        dict[str, Any]: JSON(none_as_null=True),
        dict[str, str]: JSON(none_as_null=True),
        list[str]: JSON,
        list[int]: JSON,
        list[dict[str, Any]]: JSON,
    }


def _owner(column: str) -> ForeignKey:
    return ForeignKey(column, ondelete="CASCADE")


class Project(Row):
    """An attached main project, and the state of its loop."""

    __tablename__ = "projects"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    uid: Mapped[str]
    attachment: Mapped[str] = mapped_column(default=lambda: uuid.uuid4().hex)
    """New at each attaching, so that nothing cached from an earlier one is used."""
    title: Mapped[str]
    show_instructions: Mapped[bool] = mapped_column(default=False)
    config_version: Mapped[int] = mapped_column(default=0)
    copies_digest: Mapped[str] = mapped_column(default="")
    """Of the inbox config that the open copies were written for."""
    pseudonym_key: Mapped[str]
    started_at: Mapped[datetime]
    backend_url: Mapped[str | None]
    """Set once Label Studio has accepted this address for webhooks."""
    backend_problem: Mapped[str | None]

    paused: Mapped[str | None]
    finished: Mapped[str | None]
    """Each of these two holds the reason."""
    pilot_done: Mapped[bool] = mapped_column(default=False)
    round: Mapped[int] = mapped_column(default=0)

    revision: Mapped[int] = mapped_column(default=0)
    """Moves with any change to tasks, people, assignments or answers."""
    pool_revision: Mapped[int] = mapped_column(default=0)
    """Moves with any change to tasks."""
    cursor: Mapped[datetime | None]
    swept_at: Mapped[datetime | None]
    swept_task: Mapped[int] = mapped_column(default=0)
    passed_at: Mapped[datetime | None]
    error: Mapped[str | None]

    training_requested_at: Mapped[datetime | None]
    training_error: Mapped[str | None]


class ConfigVersion(Row):
    """The labelling config and instructions, from a time on."""

    __tablename__ = "config_versions"

    project_id: Mapped[int] = mapped_column(_owner("projects.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    label_config: Mapped[str]
    instructions: Mapped[str]
    since: Mapped[datetime]


class Task(Row):
    """A task of the main project. Label Studio reuses a deleted task's id, so `id` is ours."""

    __tablename__ = "tasks"
    __table_args__ = (UniqueConstraint("key", "project_id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(_owner("projects.id"))
    key: Mapped[str]
    studio_id: Mapped[int] = mapped_column(index=True)
    data: Mapped[dict[str, Any]]
    deleted: Mapped[bool] = mapped_column(default=False)
    problem: Mapped[str | None]
    """Why Label Studio refused a copy of it."""
    prioritised: Mapped[bool] = mapped_column(default=False)
    pilot: Mapped[bool] = mapped_column(default=False)

    verdict: Mapped[str | None]
    final_labels: Mapped[dict[str, str] | None]
    verdict_pending: Mapped[bool] = mapped_column(default=False, index=True)
    """The verdict has yet to be written to Label Studio."""


class Verdict(StrEnum):
    FINAL = "final"
    DISAGREEMENT = "disagreement"
    DISCARDED = "discarded"


class SharedPrediction(Row):
    """What the main project holds as a task's prediction; no score if that is unknown."""

    __tablename__ = "shared_predictions"

    task_id: Mapped[int] = mapped_column(_owner("tasks.id"), primary_key=True)
    project_id: Mapped[int] = mapped_column(_owner("projects.id"))
    label: Mapped[str]
    score: Mapped[float | None]


class Member(Row):
    """A person on the roster, or any other account that has answered."""

    __tablename__ = "members"
    __table_args__ = (UniqueConstraint("project_id", "user_id"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(_owner("projects.id"))
    user_id: Mapped[int | None]
    email: Mapped[str]
    status: Mapped[str]
    left_out: Mapped[bool] = mapped_column(default=False)
    quota: Mapped[int | None]
    daily_cap: Mapped[int | None]
    attributes: Mapped[dict[str, str]] = mapped_column(default=dict)


class Status(StrEnum):
    INVITED = "invited"
    ACTIVE = "active"
    PAUSED = "paused"
    REMOVED = "removed"
    GUEST = "guest"
    """Has answered, but was never on the roster."""
    IMPORTER = "importer"
    """Not a person: the account under which other people's labels were imported."""
    ERASING = "erasing"


class Inbox(Row):
    """A member's own Label Studio project."""

    __tablename__ = "inboxes"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    member_id: Mapped[int] = mapped_column(_owner("members.id"), unique=True)
    settings_digest: Mapped[str] = mapped_column(default="")
    watched_by: Mapped[str | None]
    """The backend that its webhook calls."""
    cursor: Mapped[datetime | None]
    read_at: Mapped[datetime | None]
    unread: Mapped[bool] = mapped_column(default=True)
    """A write may have happened since the last read, so nothing is written before the next."""
    problem: Mapped[str | None]


class Copy(Row):
    """A task of an inbox, as last read."""

    __tablename__ = "copies"
    __table_args__ = (UniqueConstraint("inbox_id", "studio_id"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(primary_key=True)
    inbox_id: Mapped[int] = mapped_column(_owner("inboxes.id"))
    studio_id: Mapped[int]
    task_id: Mapped[int | None] = mapped_column(_owner("tasks.id"), index=True)
    """None for a task that someone else put into the inbox."""
    annotations: Mapped[int] = mapped_column(default=0)
    markers: Mapped[list[int]] = mapped_column(default=list)
    open: Mapped[bool] = mapped_column(default=True, index=True)
    """In its owner's stream: no marker, and no answer or skip of theirs."""
    has_draft: Mapped[bool] = mapped_column(default=False)
    outdated: Mapped[bool] = mapped_column(default=False)
    """What it shows may no longer be what the main task holds."""


class Assignment(Row):
    """The one record of a (task, person) pair. `state` is a `PairState`."""

    __tablename__ = "assignments"
    __table_args__ = (
        UniqueConstraint("task_id", "member_id"),
        Index(None, "state"),
        Index(None, "member_id", "state"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(_owner("projects.id"))
    task_id: Mapped[int] = mapped_column(_owner("tasks.id"))
    member_id: Mapped[int] = mapped_column(_owner("members.id"))
    state: Mapped[int]
    since: Mapped[datetime] = mapped_column(default=now)
    """When it reached this state."""
    round: Mapped[int | None]
    position: Mapped[int] = mapped_column(default=0)
    """Its place in the round."""
    strategy: Mapped[str]
    decided_by: Mapped[str] = mapped_column(default="")
    reason: Mapped[str] = mapped_column(default="")
    random: Mapped[bool] = mapped_column(default=False)
    charged: Mapped[bool] = mapped_column(default=True)
    pinned: Mapped[bool] = mapped_column(default=False)
    revision: Mapped[int] = mapped_column(default=0, index=True)
    """The project's revision at this row's last change, so that readers load only what is new."""


class Answer(Row):
    """An annotation or a skip, as a person submitted it. Only erasing them removes the row."""

    __tablename__ = "answers"
    __table_args__ = (
        UniqueConstraint("task_id", "source_id"),
        Index(None, "mirror_pending"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(_owner("projects.id"))
    task_id: Mapped[int] = mapped_column(_owner("tasks.id"))
    member_id: Mapped[int] = mapped_column(_owner("members.id"), index=True)
    source_id: Mapped[int]
    """The id of the submitted annotation in Label Studio."""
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
