"""A project's join link, who has consented to which text, and each stranger's part.

Seats, approvals, pay and the gateway's pages all go by the part.
"""

import secrets
from collections.abc import Collection
from datetime import datetime, timedelta
from enum import StrEnum
from functools import cached_property
from typing import Any

from sqlalchemy import ForeignKey, Select, UniqueConstraint, delete, func, select, update
from sqlalchemy.orm import Mapped, mapped_column, validates

from acal.caching import digest
from acal.store.annotators import Annotator, Status
from acal.store.assignments import Assignment, State
from acal.store.projects import Project
from acal.store.rows import Queries, Row, checked, now, owned_by


class Recruitment(Row):
    __tablename__ = "recruitments"
    project_id: Mapped[int] = mapped_column(owned_by("projects.id"), primary_key=True)
    token: Mapped[str] = mapped_column(unique=True, default=secrets.token_urlsafe)
    closes_at: Mapped[datetime]
    terms: Mapped[dict[str, Any]]
    """The manager's file, as `campaign.seats.Terms`."""
    consent_version: Mapped[int] = mapped_column(default=0)
    withdrew: Mapped[int] = mapped_column(default=0)
    """Withdrawals that have no part, as they came before parts were stored."""

    @property
    def is_open(self) -> bool:
        return self.closes_at > now()

    def close(self) -> None:
        self.closes_at = min(self.closes_at, now())


class ConsentText(Row):
    __tablename__ = "consent_texts"
    project_id: Mapped[int] = mapped_column(owned_by("projects.id"), primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
    text: Mapped[str]
    since: Mapped[datetime] = mapped_column(default=now)


class Consent(Row):
    """Of an annotator who came by the join link."""

    __tablename__ = "consents"
    __table_args__ = (UniqueConstraint("project_id", "participant_id"),)
    annotator_id: Mapped[int] = mapped_column("member_id", owned_by("members.id"), primary_key=True)
    project_id: Mapped[int] = mapped_column(owned_by("projects.id"))
    version: Mapped[int]
    given_at: Mapped[datetime]
    participant_id: Mapped[str | None]
    """Their id on a crowd platform."""
    resume_digest: Mapped[str | None]
    """Of a secret in the platform's link, which lets them go on in another browser."""


class Joining(Queries):
    def recruitment(self) -> Recruitment | None:
        return self._session.get(Recruitment, self._project_id)

    def open(self, terms: dict[str, Any], days: float, *, new_link: bool) -> None:
        """A changed consent text gets the next version."""
        row = self.recruitment() or Recruitment(project_id=self._project_id, consent_version=0)
        if not row.terms or row.terms["consent"] != terms["consent"]:
            row.consent_version += 1
            text = ConsentText(version=row.consent_version, text=terms["consent"])
            text.project_id = self._project_id
            self._session.add(text)
        if new_link:
            row.token = secrets.token_urlsafe()
        row.terms, row.closes_at = terms, now() + timedelta(days=days)
        self._session.add(row)

    def consent_text(self, version: int) -> ConsentText:
        return self._session.get_one(ConsentText, (self._project_id, version))

    def consent_of(self, annotator_id: int) -> Consent | None:
        return self._session.get(Consent, annotator_id)

    def add(self, consent: Consent) -> None:
        consent.project_id = self._project_id
        self._session.add(consent)

    def consents(self) -> dict[int, Consent]:
        """By annotator, in the order in which they came."""
        query = select(Consent).filter_by(project_id=self._project_id)
        return {row.annotator_id: row for row in self._all(query.order_by(Consent.annotator_id))}


class PartState(StrEnum):
    JOINED = "joined"
    """They hold a seat, and have given no answer since they came, came back or were paused."""
    WORKING = "working"
    DONE = "done"
    """They have been shown that they are, with the completion code if there is one."""
    TIMED_OUT = "timed_out"
    RETURNED = "returned"
    """We had no work for them, and they were told to return the study to their platform."""
    SCREENED_OUT = "screened_out"
    STOPPED = "stopped"
    WITHDRAWN = "withdrawn"


class Reason(StrEnum):
    """Why a part ended short of done. A withdrawn part keeps the one that it had."""

    AWAY = "away"
    REPLACED = "replaced"
    PAUSED = "paused"
    NO_WORK = "no_work"
    NO_CONSENT = "no_consent"
    NO_SEAT = "no_seat"
    """None for their group."""
    FULL = "full"
    CLOSED = "closed"
    CHECKS = "failed_checks"
    PRACTICE = "failed_practice"
    REMOVED = "removed"
    LEFT_OUT = "left_out"


UNFINISHED = (PartState.JOINED, PartState.WORKING)


SEATED = (*UNFINISHED, PartState.DONE)

_ENDS = (
    *(PartState.DONE, PartState.TIMED_OUT, PartState.RETURNED),
    *(PartState.SCREENED_OUT, PartState.STOPPED, PartState.WITHDRAWN),
)


TRANSITIONS: dict[PartState | None, Collection[PartState]] = {
    None: (PartState.JOINED, PartState.SCREENED_OUT),
    PartState.JOINED: (PartState.WORKING, *_ENDS),
    PartState.WORKING: (PartState.JOINED, *_ENDS),
    PartState.TIMED_OUT: (*UNFINISHED, PartState.STOPPED, PartState.WITHDRAWN),
    PartState.STOPPED: (PartState.JOINED, PartState.WITHDRAWN),
    PartState.SCREENED_OUT: (PartState.JOINED, PartState.WITHDRAWN),
    PartState.RETURNED: (PartState.WITHDRAWN,),
    PartState.DONE: (PartState.WITHDRAWN,),
    PartState.WITHDRAWN: (),
}


ANSWERED = (
    select(func.count())
    .where(Assignment.annotator_id == Annotator.id, Assignment.state == State.ANSWERED)
    .scalar_subquery()
)
"""How many answers the annotator of the enclosing query has given."""


class Part(Row):
    """It holds nothing that names the person, and so outlasts their erasure."""

    __tablename__ = "parts"
    project_id: Mapped[int] = mapped_column(owned_by("projects.id"), primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    """As `Parts.key` makes it."""
    annotator_id: Mapped[int | None] = mapped_column(
        "member_id", ForeignKey("members.id", ondelete="SET NULL"), unique=True
    )
    on_platform: Mapped[bool] = mapped_column(default=False)
    """A crowd platform sent them, and waits for them to complete or return the study."""
    state: Mapped[str]
    reason: Mapped[str | None]
    since: Mapped[datetime] = mapped_column(default=now)
    seen_at: Mapped[datetime] = mapped_column(default=now)
    """Their last request, to within a minute."""
    done_at: Mapped[datetime | None]
    """It stays after a withdrawal, as they are still owed their pay."""

    @validates("state")
    def _follow_transitions(self, _: str, state: str) -> str:
        old = PartState(self.state) if self.state else None
        return checked(TRANSITIONS, old, PartState(state)).value

    @property
    def is_erased(self) -> bool:
        return self.state == PartState.WITHDRAWN

    def may_become(self, state: PartState) -> bool:
        return state in TRANSITIONS[PartState(self.state)]

    def move(self, state: PartState, reason: Reason | None = None) -> None:
        """The row must have been read after `Parts.lock_project`."""
        self.state, self.since = state, now()
        if state != PartState.WITHDRAWN:
            self.reason = reason and reason.value
        if state == PartState.DONE:
            self.done_at = self.since


class Parts(Queries):
    def all(self) -> list[Part]:
        return self._all(self._query().order_by(Part.since, Part.key))

    def of(self, annotator_id: int) -> Part | None:
        return self._session.scalar(self._query().filter_by(annotator_id=annotator_id))

    def key(self, identity: str) -> str:
        """Of a platform's id or an email. It names nobody, but whoever has those can match it."""
        return digest(self._project_uid, identity)

    def with_key(self, key: str) -> Part | None:
        return self._session.scalar(self._query().filter_by(key=key))

    def lock_project(self) -> None:
        """Wait for other writers, and keep them out, so that what is read next stays true."""
        own = update(Project).filter_by(id=self._project_id)
        self._session.connection().execute(own.values(revision=Project.revision))
        for row in list(self._session.identity_map.values()):
            if isinstance(row, Part) and not self._session.is_modified(row):
                self._session.expire(row)

    def lock(self, annotator_id: int) -> Part | None:
        """Their part, which no other process can change until this transaction ends."""
        self.lock_project()
        return self.of(annotator_id)

    def begin(self, key: str, state: PartState, reason: Reason | None = None) -> Part:
        """Someone who was screened out may begin again."""
        part = self.with_key(key) or Part(project_id=self._project_id, key=key)
        part.move(state, reason)
        part.seen_at = part.since
        self._session.add(part)
        return part

    def seated(self) -> list[tuple[Part, Annotator]]:
        query = self._query().add_columns(Annotator).join(Annotator)
        rows = self._session.execute(query.where(Part.state.in_(SEATED)))
        return [(part, annotator) for part, annotator in rows]

    def replaced_since(self, moment: datetime) -> int:
        """Those who gave way to a newcomer, though they were here since then."""
        query = self._query().filter_by(state=PartState.TIMED_OUT, reason=Reason.REPLACED)
        return self._count(query.where(Part.seen_at >= moment))

    def silent_since(self, moment: datetime) -> list[Part]:
        """Those who are short of their quota, or with no quota have given no answer."""
        query = self._query().join(Annotator).where(Part.state.in_(UNFINISHED))
        is_short = func.coalesce(Annotator.quota, 1) > ANSWERED
        return self._all(query.where(Part.seen_at < moment, is_short))

    def gone(self) -> frozenset[int]:
        """The annotators who have left a platform's study, for whom no work should wait."""
        query = select(Part.annotator_id).filter_by(project_id=self._project_id, on_platform=True)
        left = Part.state.in_((PartState.TIMED_OUT, PartState.RETURNED))
        return frozenset(self._all(query.where(left)))

    def follow(self, annotator: Annotator) -> None:
        """After a change of their status, or of whether they are left out."""
        part = self.lock(annotator.id)
        if part is None:
            return
        if annotator.status == Status.ERASING:
            self._session.execute(delete(Consent).filter_by(annotator_id=annotator.id))
            if not part.is_erased:
                part.move(PartState.WITHDRAWN)
        elif annotator.left_out or annotator.status in (Status.REMOVED, Status.IMPORTER):
            if part.may_become(PartState.STOPPED):
                reason = Reason.LEFT_OUT if annotator.left_out else Reason.REMOVED
                part.move(PartState.STOPPED, reason)
        elif (part.state, annotator.status) in (
            (PartState.STOPPED, Status.ACTIVE),
            (PartState.SCREENED_OUT, Status.ACTIVE),
            (PartState.WORKING, Status.PAUSED),
        ):
            part.move(PartState.JOINED)

    @cached_property
    def _project_uid(self) -> str:
        return self._session.get_one(Project, self._project_id).uid

    def _query(self) -> Select[Part]:
        return select(Part).where(Part.project_id == self._project_id)
