"""What is known of Label Studio's past, the repairs that are due, and what to tell the manager."""

from datetime import datetime, timedelta
from enum import StrEnum

from sqlalchemy import BigInteger, Select, select
from sqlalchemy.orm import Mapped, mapped_column

from acal.errors import Note
from acal.store.rows import Queries, Row, now, owned_by

_SHOWN_FOR = timedelta(days=14)


class Repair(StrEnum):
    MISREAD = "misread"
    """An earlier release read the stored answers."""
    STUDIO_BEHIND = "studio-behind"
    """Label Studio was taken back, so what it lacks was lost and not deleted."""
    STORE_BEHIND = "store-behind"
    """The database was taken back, so Label Studio knows better."""
    STORE_LOST = "store-lost"


class RecoveryState(Row):
    __tablename__ = "recovery_states"
    project_id: Mapped[int] = mapped_column(owned_by("projects.id"), primary_key=True)
    due: Mapped[list[str]]
    last_changed: Mapped[dict[str, str]] = mapped_column("witnesses")
    """When some main tasks last changed, by their id. Only a restore makes that earlier."""
    accounts_read_at: Mapped[datetime | None]
    """On Label Studio's clock."""
    deposited: Mapped[int | None] = mapped_column(BigInteger)
    """The register's latest stamp when it was last exchanged with its copy in Label Studio."""


class Notice(Row):
    __tablename__ = "notices"
    project_id: Mapped[int] = mapped_column(owned_by("projects.id"), primary_key=True)
    topic: Mapped[str] = mapped_column(primary_key=True)
    text: Mapped[Note]
    at: Mapped[datetime]


class Recovery(Queries):
    @property
    def state(self) -> RecoveryState:
        state = self._session.get(RecoveryState, self._project_id)
        if state is None:
            state = RecoveryState(project_id=self._project_id, due=[], last_changed={})
            self._session.add(state)
            self._session.flush()
        return state

    def is_due(self, *repairs: Repair) -> bool:
        return any(repair in self.state.due for repair in repairs)

    def require(self, repair: Repair) -> None:
        self.state.due = sorted({*self.state.due, repair})

    def complete(self, *repairs: Repair) -> None:
        self.state.due = [repair for repair in self.state.due if repair not in repairs]

    def notices(self) -> list[Note]:
        """Those of the last two weeks, the oldest first."""
        recent = self._notices().where(Notice.at > now() - _SHOWN_FOR)
        return [notice.text for notice in self._all(recent)]

    def notify(self, topic: str, text: str) -> None:
        """It replaces an earlier notice on the topic."""
        notice = Notice(project_id=self._project_id, topic=topic, text=Note(text), at=now())
        self._session.merge(notice)

    def withdraw_notice(self, topic: str) -> None:
        for notice in self._all(self._notices().filter_by(topic=topic)):
            self._session.delete(notice)

    def erase_from_notices(self, email: str) -> None:
        for notice in self._all(self._notices()):
            notice.text = Note(notice.text.cause.replace(email, "(erased)"), *notice.text.fixes)

    def _notices(self) -> Select[Notice]:
        return select(Notice).filter_by(project_id=self._project_id).order_by(Notice.at)
