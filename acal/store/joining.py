"""A project's join link, its consent texts, and who has agreed to which."""

import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import UniqueConstraint, case, func, select, update
from sqlalchemy.orm import Mapped, mapped_column

from acal.store.annotators import Annotator
from acal.store.assignments import DONE, Assignment, State
from acal.store.queries import Queries
from acal.store.rows import Row, now, owned_by


class Recruitment(Row):
    __tablename__ = "recruitments"
    project_id: Mapped[int] = mapped_column(owned_by("projects.id"), primary_key=True)
    token: Mapped[str] = mapped_column(unique=True, default=secrets.token_urlsafe)
    closes_at: Mapped[datetime]
    terms: Mapped[dict[str, Any]]
    """The manager's file, as `settings.joining.Terms`."""
    consent_version: Mapped[int] = mapped_column(default=0)
    withdrew: Mapped[int] = mapped_column(default=0)
    """How many have taken their consent back, which is all that remains of them."""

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


@dataclass(frozen=True)
class Joiner:
    """An annotator who came by the join link."""

    annotator: Annotator
    consent: Consent
    answered: int
    last_seen: datetime


class Joining(Queries):
    def recruitment(self) -> Recruitment | None:
        return self._session.get(Recruitment, self._project_id)

    def open(self, terms: dict[str, Any], days: float, *, new_link: bool) -> Recruitment:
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
        self._session.flush()
        return row

    def consent_text(self, version: int) -> ConsentText:
        return self._session.get_one(ConsentText, (self._project_id, version))

    def consent_of(self, annotator_id: int) -> Consent | None:
        return self._session.get(Consent, annotator_id)

    def of_participant(self, participant_id: str) -> Consent | None:
        query = select(Consent).filter_by(project_id=self._project_id)
        return self._session.scalar(query.filter_by(participant_id=participant_id))

    def add(self, consent: Consent) -> None:
        consent.project_id = self._project_id
        self._session.add(consent)

    def withdraw(self, consent: Consent) -> None:
        self._session.delete(consent)
        counted = update(Recruitment).filter_by(project_id=self._project_id)
        self._session.execute(counted.values(withdrew=Recruitment.withdrew + 1))

    def joiners(self) -> list[Joiner]:
        """In the order in which they came."""
        done = (Assignment.annotator_id == Annotator.id) & Assignment.state.in_(DONE)
        answered = func.count(case((Assignment.state == State.ANSWERED, 1)))
        query = (
            select(Annotator, Consent, answered, func.max(Assignment.since))
            .join(Consent, Consent.annotator_id == Annotator.id)
            .outerjoin(Assignment, done)
            .where(self._ours(Consent.project_id))
            .group_by(Annotator.id, Consent.annotator_id)
            .order_by(Annotator.id)
        )
        return [
            Joiner(annotator, consent, count, last or consent.given_at)
            for annotator, consent, count, last in self._session.execute(query)
        ]
