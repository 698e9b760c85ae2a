"""Personal links, the standing of whoever holds one, and the gateway's own secrets."""

import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import bindparam, exists, select, true
from sqlalchemy.orm import Mapped, Session, mapped_column

from acal.store.annotators import MADE_UP_DOMAIN, Annotator, Status, is_made_up
from acal.store.assignments import Assignment, State
from acal.store.checks import Check, CheckCopy
from acal.store.history import EarlierAnswers
from acal.store.inboxes import Copy, Inbox
from acal.store.joining import ANSWERED, Part, PartState, Recruitment
from acal.store.projects import Project
from acal.store.rows import Queries, Row, now, owned_by


def is_gateway_account(email: str) -> bool:
    """It writes in annotators' names, so Label Studio records it as the editor of their answers."""
    return email.startswith("acal-gateway-") and is_made_up(email)


class GatewayKeys(Row):
    """One row for the whole workspace."""

    __tablename__ = "gateway_keys"
    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False, default=1)
    cookie_key: Mapped[str] = mapped_column(default=secrets.token_urlsafe)
    email: Mapped[str] = mapped_column(
        default=lambda: f"acal-gateway-{secrets.token_hex(4)}@{MADE_UP_DOMAIN}"
    )
    password: Mapped[str] = mapped_column(default=secrets.token_urlsafe)
    """Of the gateway's own account in Label Studio."""


class Link(Row):
    __tablename__ = "links"
    annotator_id: Mapped[int] = mapped_column("member_id", owned_by("members.id"), primary_key=True)
    token: Mapped[str] = mapped_column(unique=True, default=secrets.token_urlsafe)
    expires_at: Mapped[datetime]
    session_key: Mapped[str] = mapped_column(unique=True, default=secrets.token_urlsafe)
    """What their cookies hold. A new one ends all their sessions."""

    def end_sessions(self) -> None:
        self.session_key = secrets.token_urlsafe()


class Links(Queries):
    def of(self, annotator_id: int) -> Link | None:
        return self._session.get(Link, annotator_id)

    def valid(self) -> dict[int, Link]:
        """By annotator."""
        query = select(Link).join(Annotator).where(self._ours(Annotator.project_id))
        return {row.annotator_id: row for row in self._all(query.where(Link.expires_at > now()))}

    def holders(self) -> set[int]:
        """The annotators who have one, even if it has expired."""
        query = select(Link.annotator_id).join(Annotator)
        return set(self._all(query.where(self._ours(Annotator.project_id))))

    def issue(self, annotator_id: int, days: float) -> Link:
        """Their link, valid for this long from now. One that has expired is never revived."""
        link = self.of(annotator_id) or Link(annotator_id=annotator_id, expires_at=now())
        if link.expires_at <= now():
            link.token = secrets.token_urlsafe()
        link.expires_at = now() + timedelta(days=days)
        self._session.add(link)
        self._session.flush()
        return link

    def revoke(self, annotator_id: int) -> None:
        """Their sessions end with it."""
        if link := self.of(annotator_id):
            self._session.delete(link)
            self._session.flush()


@dataclass(frozen=True)
class Standing:
    """Who holds a session, and what they may do this moment."""

    project_id: int
    annotator_id: int
    user_id: int | None
    email: str
    status: str
    quota: int | None
    inbox_id: int | None
    answered: int
    waiting: tuple[int, ...]
    """Label Studio's ids of the copies that may be served to them."""
    check: CheckCopy | None
    """The practice task or attention check that they have yet to answer."""
    project_has_checks: bool
    is_offered_practice: bool
    """There are practice tasks, and they did not answer in an earlier campaign."""
    may_have_news: bool
    """They have yet to be given the latest version of the instructions."""
    part: Part | None
    """Of someone who came by the join link."""
    is_practising: bool = False
    """Their other work waits until they have finished."""
    unread: int = 0
    """How many of `answered` are so new that only the gateway knows of them."""

    @property
    def may_label(self) -> bool:
        is_over = self.part and self.part.state in (PartState.RETURNED, PartState.STOPPED)
        return self.status == Status.ACTIVE and not is_over

    @property
    def under_quota(self) -> bool:
        return self.quota is None or self.answered < self.quota

    @property
    def due_check(self) -> int | None:
        """The check to serve next. One that has been served waits like any other task."""
        check = self.check
        # One that is due with their last answer comes before they are told that they are done.
        is_last = not self.under_quota and not (self.part and self.part.done_at)
        is_due = check and not check.served and check.due <= self.answered
        is_due = is_due and not self.is_practising and (bool(self.waiting) or is_last)
        return check.studio_id if check and is_due else None

    @property
    def servable(self) -> tuple[int, ...]:
        check = self.check
        if self.is_practising:
            return (check.studio_id,) if check and check.attempt else ()
        return (*self.waiting, check.studio_id) if check and check.served else self.waiting


# Built once, as they run for every request of the labelling stream.
_CHECKS = exists().where(Check.project_id == Annotator.project_id)
_IS_KNOWN = exists().where(
    EarlierAnswers.project_id == Annotator.project_id, EarlierAnswers.email == Annotator.email
)
_HOLDER = (
    select(Annotator.project_id, Annotator.id, Annotator.user_id, Annotator.email)
    .add_columns(Annotator.status, Annotator.quota, Inbox.id, ANSWERED)
    .add_columns(CheckCopy, _CHECKS.where(~Check.practice))
    .add_columns(_CHECKS.where(Check.practice) & ~_IS_KNOWN)
    .add_columns(Inbox.read_version.is_distinct_from(Project.config_version), Part)
    .select_from(Link)
    .join(Annotator)
    .join(Project, Project.id == Annotator.project_id)
    .outerjoin(Part, Part.annotator_id == Annotator.id)
    .outerjoin(Inbox, Inbox.annotator_id == Annotator.id)
    .outerjoin(CheckCopy, (CheckCopy.inbox_id == Inbox.id) & CheckCopy.outcome.is_(None))
    .where(Link.session_key == bindparam("key"), Annotator.status != Status.ERASING)
    .order_by(CheckCopy.attempt.desc())
)
_WAITING = (
    select(Copy.studio_id)
    .join(Assignment, Assignment.task_id == Copy.task_id)
    .where(Assignment.annotator_id == bindparam("annotator"), Assignment.state == State.DELIVERED)
    .where(Copy.inbox_id + 0 == bindparam("inbox"), Copy.open == true())
)


class GatewayQueries:
    """What the gateway looks up before it knows the project."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def keys(self) -> GatewayKeys:
        keys = self._session.get(GatewayKeys, 1) or GatewayKeys()
        self._session.add(keys)
        self._session.flush()
        return keys

    def link(self, token: str) -> Link | None:
        query = select(Link).join(Annotator).where(Link.token == token, Link.expires_at > now())
        return self._session.scalar(query.where(Annotator.status != Status.ERASING))

    def recruitment(self, token: str) -> Recruitment | None:
        return self._session.scalar(select(Recruitment).filter_by(token=token))

    def standing(self, session_key: str) -> Standing | None:
        row = self._session.execute(_HOLDER, {"key": session_key}).first()
        if row is None:
            return None
        project, annotator, user, email, status, quota, inbox, answered, *rest = row
        found = self._session.connection().scalars(
            _WAITING, {"annotator": annotator, "inbox": inbox}
        )
        waiting = tuple(found.all())
        return Standing(
            project, annotator, user, email, status, quota, inbox, answered, waiting, *rest
        )
