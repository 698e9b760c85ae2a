"""Each annotator's own Label Studio project, and the copies of tasks in it."""

from collections import Counter
from collections.abc import Collection, Mapping
from datetime import datetime

from sqlalchemy import Select, UniqueConstraint, delete, func, select, true
from sqlalchemy.orm import Mapped, mapped_column

from acal.store.annotators import Annotator, Status
from acal.store.assignments import Assignment, State
from acal.store.checks import CheckCopy
from acal.store.rows import Queries, Row, owned_by
from acal.store.tasks import Task


class Inbox(Row):
    __tablename__ = "inboxes"
    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    annotator_id: Mapped[int] = mapped_column("member_id", owned_by("members.id"), unique=True)
    settings_digest: Mapped[str] = mapped_column(default="")
    watched_by: Mapped[str | None]
    """The backend that its webhook calls."""
    cursor: Mapped[datetime | None]
    read_at: Mapped[datetime | None]
    unread: Mapped[bool] = mapped_column(default=True)
    """A write may have happened since the last read, so nothing is written before the next."""
    problem: Mapped[str | None]
    totals: Mapped[list[int] | None]
    """Its copies and their annotations; None when they must be counted again."""
    read_version: Mapped[int | None]
    """The config version whose instructions its owner knows; None before their first task."""


class Copy(Row):
    """A task of an inbox, as last read."""

    __tablename__ = "copies"
    __table_args__ = (UniqueConstraint("inbox_id", "studio_id"), {"sqlite_autoincrement": True})
    id: Mapped[int] = mapped_column(primary_key=True)
    inbox_id: Mapped[int] = mapped_column(owned_by("inboxes.id"))
    studio_id: Mapped[int]
    task_id: Mapped[int | None] = mapped_column(owned_by("tasks.id"), index=True)
    """None for a task that someone else put into the inbox."""
    annotations: Mapped[int] = mapped_column(default=0)
    markers: Mapped[list[int]] = mapped_column(default=list)
    open: Mapped[bool] = mapped_column(default=True, index=True)
    """In its owner's stream: no marker, and no answer or skip of theirs."""
    has_draft: Mapped[bool] = mapped_column(default=False)
    outdated: Mapped[bool] = mapped_column(default=False)
    """What it shows may no longer be what the main task holds."""
    to_hide: Mapped[bool] = mapped_column(default=False, index=True)
    """It is being withdrawn, and may still come back as a postponed task."""


class Inboxes(Queries):
    def all(self) -> list[Inbox]:
        return self._all(self._query())

    def out_of_step(self) -> list[Inbox]:
        """Those that may not serve just what is delivered, in its order; the emptiest first."""
        ours = self._ours(Annotator.project_id)
        delivered = (
            select(Inbox.id, Assignment.task_id, Assignment.pinned | Task.prioritised)
            .join_from(Assignment, Inbox, Inbox.annotator_id == Assignment.annotator_id)
            .join(Task, Task.id == Assignment.task_id)
            .where(self._ours(Assignment.project_id), Assignment.state == State.DELIVERED)
        )
        served = (
            select(Copy.inbox_id, Copy.task_id, Copy.outdated)
            .join(Inbox)
            .join(Annotator)
            .where(ours, Copy.open == true(), Copy.task_id.is_not(None))
        )
        wanted, held = (self._session.execute(query).all() for query in (delivered, served))
        surplus = Counter((inbox, task) for inbox, task, _ in held)
        surplus.subtract((inbox, task) for inbox, task, _ in wanted)
        ids = {inbox for (inbox, _), copies in surplus.items() if copies}
        ids |= {inbox for inbox, _, wants_a_look in (*wanted, *held) if wants_a_look}
        sizes = Counter(inbox for inbox, _, _ in held)
        # The inbox of someone who is being erased is about to be deleted whole.
        staying = self._query().where(Annotator.status != Status.ERASING)
        return sorted(self._among(staying, Inbox.id, ids), key=lambda i: (sizes[i.id], i.id))

    def lacking(self) -> list[Annotator]:
        """The active annotators who have none, in the order that they came."""
        query = select(Annotator).outerjoin(Inbox).where(self._ours(Annotator.project_id))
        lacks = Annotator.status == Status.ACTIVE, Inbox.id.is_(None)
        return self._all(query.where(*lacks).order_by(Annotator.id))

    def get(self, inbox_id: int) -> Inbox:
        return self._session.get_one(Inbox, inbox_id)

    def of(self, annotator_id: int) -> Inbox | None:
        return self._session.scalar(self._query().where(Inbox.annotator_id == annotator_id))

    def owner(self, inbox_id: int) -> Annotator:
        return self._session.get_one(Annotator, self.get(inbox_id).annotator_id)

    def add(self, inbox_id: int, annotator_id: int) -> Inbox:
        inbox = Inbox(id=inbox_id, annotator_id=annotator_id)
        self._session.add(inbox)
        return inbox

    def delete(self, inbox: Inbox) -> None:
        """With its copies. Their answers stay."""
        self._session.delete(inbox)

    def _query(self) -> Select[Inbox]:
        return (
            select(Inbox).join(Annotator).where(self._ours(Annotator.project_id)).order_by(Inbox.id)
        )


class Copies(Queries):
    def open(self) -> list[Copy]:
        return self._all(self._query().where(Copy.open == true()))

    def open_in(self, inbox_id: int) -> list[Copy]:
        """Those of the campaign's tasks."""
        # "+ 0" has SQLite go by the few open copies, and not by all that the inbox has held.
        query = select(Copy).where(Copy.open == true(), Copy.inbox_id + 0 == inbox_id)
        return self._all(query.where(Copy.task_id.is_not(None)).order_by(Copy.id))

    def to_hide(self) -> list[Copy]:
        return self._all(self._query().where(Copy.to_hide == true()))

    def foreign(self) -> list[Copy]:
        """The tasks that someone else put into an inbox. Attention checks are acal's own."""
        check = select(CheckCopy.id).filter_by(inbox_id=Copy.inbox_id, studio_id=Copy.studio_id)
        return self._all(self._query().where(Copy.task_id.is_(None), ~check.exists()))

    def of_tasks(self, task_ids: Collection[int], inbox_id: int | None = None) -> list[Copy]:
        query = self._query() if inbox_id is None else self._in(inbox_id)
        return self._among(query, Copy.task_id, task_ids)

    def by_studio_id(self, inbox_id: int, studio_ids: Collection[int]) -> list[Copy]:
        return self._among(self._in(inbox_id), Copy.studio_id, studio_ids)

    def studio_ids(self, inbox_id: int) -> set[int]:
        return set(self._all(select(Copy.studio_id).filter_by(inbox_id=inbox_id)))

    def is_served(self, task_id: int, annotator_id: int) -> bool:
        query = self._query().where(Copy.open == true(), Copy.task_id == task_id)
        return self._count(query.where(Inbox.annotator_id == annotator_id)) > 0

    def drafted_pairs(self) -> set[tuple[int, int]]:
        """The task and annotator of each open copy that has a draft."""
        query = self._query().where(Copy.open == true(), Copy.has_draft, Copy.task_id.is_not(None))
        rows = self._session.execute(query.with_only_columns(Copy.task_id, Inbox.annotator_id))
        return {(task_id, annotator_id) for task_id, annotator_id in rows if task_id}

    def count_totals(self, inbox: Inbox) -> None:
        counting = select(func.count(), func.coalesce(func.sum(Copy.annotations), 0))
        inbox.totals = list(self._session.execute(counting.where(Copy.inbox_id == inbox.id)).one())

    def note_annotations(self, copy: Copy, annotations: int) -> None:
        if annotations != copy.annotations:
            copy.annotations = annotations
            self._forget_totals(copy.inbox_id)

    def add(self, inbox_id: int, task_ids: Mapping[int, int | None]) -> list[Copy]:
        """By id in Label Studio. That may be the id of a copy which someone has just deleted."""
        self.delete(inbox_id, task_ids)
        copies = [
            Copy(inbox_id=inbox_id, studio_id=own, task_id=of) for own, of in task_ids.items()
        ]
        self._session.add_all(copies)
        if copies:
            self._forget_totals(inbox_id)
        self._session.flush()
        return copies

    def delete(self, inbox_id: int, studio_ids: Collection[int]) -> None:
        for copy in self.by_studio_id(inbox_id, studio_ids):
            self._session.execute(delete(Copy).filter_by(id=copy.id))
            self._forget_totals(inbox_id)

    def _forget_totals(self, inbox_id: int) -> None:
        self._session.get_one(Inbox, inbox_id).totals = None

    def _in(self, inbox_id: int) -> Select[Copy]:
        return select(Copy).filter_by(inbox_id=inbox_id).order_by(Copy.id)

    def _query(self) -> Select[Copy]:
        query = select(Copy).join(Inbox).join(Annotator)
        return query.where(self._ours(Annotator.project_id)).order_by(Copy.id)
