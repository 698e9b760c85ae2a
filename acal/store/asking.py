"""The language model that a project asks, and each reply that was paid for."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from sqlalchemy import JSON, delete, insert, select, update
from sqlalchemy.orm import Mapped, mapped_column

from acal.errors import Note
from acal.store.projects import Project
from acal.store.rows import Queries, Row, now, owned_by


class Asking(Row):
    """A project has one from its first trial on, so that no spending is forgotten."""

    __tablename__ = "askings"
    project_id: Mapped[int] = mapped_column(owned_by("projects.id"), primary_key=True)
    setup: Mapped[dict[str, Any] | None]
    judge: Mapped[str | None]
    """The name of its labels. None until it is started, and once it is removed."""
    approved: Mapped[str] = mapped_column(default="")
    """A digest of what the manager agreed to send."""
    attachment: Mapped[str | None]
    """The project's when asking was started, and None once it is stopped."""
    problem: Mapped[Note | None]
    retry_at: Mapped[datetime | None]
    published_at: Mapped[datetime | None]
    spent: Mapped[float] = mapped_column(default=0.0)
    """With the most that each request under way can cost."""

    @property
    def is_waiting(self) -> bool:
        """For an outage to pass."""
        return self.retry_at is not None and self.retry_at > now()

    def start(self, attachment: str) -> None:
        self.attachment, self.problem, self.retry_at = attachment, None, None

    def stop(self, problem: Note | None = None) -> None:
        self.attachment, self.problem, self.retry_at = None, problem, None

    def remove(self) -> None:
        """Its replies stay, so that they are never paid for again."""
        self.stop()
        self.judge = None


class StoredReply(Row):
    __tablename__ = "replies"
    project_id: Mapped[int] = mapped_column(owned_by("projects.id"), primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    reply: Mapped[list[Any]] = mapped_column(JSON)


class Claim(Row):
    """A request that is under way. Its process holds the lock of that `slot`, unless it died."""

    __tablename__ = "reply_claims"
    project_id: Mapped[int] = mapped_column(owned_by("projects.id"), primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    slot: Mapped[int]


class Askings(Queries):
    def get(self) -> Asking | None:
        return self._session.get(Asking, self._project_id)

    def locked(self) -> Asking:
        """Whoever else asks for it waits until this transaction ends."""
        ours = update(Asking).filter_by(project_id=self._project_id).values(spent=Asking.spent)
        if self._session.connection().execute(ours).rowcount == 0:
            # Two first trials at once must not both add it.
            self._session.refresh(
                self._session.get_one(Project, self._project_id), with_for_update=True
            )
            if self.get() is None:
                self._session.add(Asking(project_id=self._project_id))
                self._session.flush()
        return self._session.get_one(Asking, self._project_id, populate_existing=True)

    def replies(self, keys: Collection[str]) -> dict[str, list[Any]]:
        query = select(StoredReply.key, StoredReply.reply).filter_by(project_id=self._project_id)
        return dict(self._session.execute(query.where(StoredReply.key.in_(keys))).all())

    def claims(self) -> dict[str, int]:
        """Each one's slot, by its key."""
        query = select(Claim.key, Claim.slot).filter_by(project_id=self._project_id)
        return dict(self._session.execute(query).all())

    def claim(self, keys: Collection[str], slot: int) -> None:
        self._insert(Claim, [{"key": key, "slot": slot} for key in keys])

    def release(self, keys: Collection[str]) -> None:
        ours = delete(Claim).filter_by(project_id=self._project_id)
        self._session.connection().execute(ours.where(Claim.key.in_(keys)))

    def keep(self, replies: dict[str, list[Any]]) -> None:
        new = replies.keys() - self.replies(replies)
        self._insert(StoredReply, [{"key": key, "reply": replies[key]} for key in new])

    def _insert(self, table: type[Row], rows: list[dict[str, Any]]) -> None:
        if rows:
            self._session.connection().execute(
                insert(table).values(project_id=self._project_id), rows
            )
