"""The people on the team, any other account that has answered, and the emails that name them."""

import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from enum import StrEnum

from sqlalchemy import Select, UniqueConstraint, select
from sqlalchemy.orm import Mapped, mapped_column, validates

from acal.caching import digest
from acal.errors import AcalError, Action, Do
from acal.store.assignments import Assignments
from acal.store.rows import Queries, Revised, Row, checked, owned_by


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


TRANSITIONS: dict[Status | None, Collection[Status]] = {
    # A rebuilt database takes each status from the mark on an inbox.
    None: tuple(Status),
    Status.INVITED: (Status.ACTIVE, Status.IMPORTER, Status.ERASING),
    # A restore of Label Studio can take away the account, and its owner then signs up again.
    Status.ACTIVE: (Status.INVITED, Status.PAUSED, Status.REMOVED, Status.IMPORTER, Status.ERASING),
    Status.PAUSED: (Status.ACTIVE, Status.REMOVED, Status.IMPORTER, Status.ERASING),
    Status.REMOVED: (Status.ACTIVE, Status.IMPORTER, Status.ERASING),
    Status.GUEST: (Status.ACTIVE, Status.IMPORTER, Status.ERASING),
    Status.IMPORTER: (Status.ACTIVE, Status.GUEST, Status.ERASING),
    Status.ERASING: (),
}
ON_TEAM = (Status.ACTIVE, Status.PAUSED, Status.INVITED)
MADE_UP_DOMAIN = "acal.invalid"


def tidy_emails(given: Sequence[str]) -> list[str]:
    """Each address once, from a list as people type or paste one."""
    parts = (part for text in given for part in re.split(r"[,;\n]", text))
    named = (re.findall(r"<([^<>]*)>", part) or part.split() for part in parts)
    return list(dict.fromkeys(email.lower() for emails in named for email in emails))


def is_made_up(email: str) -> bool:
    """The address of an account that acal made for a stranger, or for the gateway."""
    return email.endswith(f"@{MADE_UP_DOMAIN}")


def email_digest(email: str) -> str:
    return digest("annotator", email)


def suggested_email(email: str, known: Collection[str]) -> str:
    """The sentence that follows an error about an address, if it looks like a slip."""
    close = get_close_matches(email, list(known), n=1, cutoff=0.85)
    return f" Did you mean {close[0]}?" if close else ""


class Annotator(Revised, Row):
    __tablename__ = "members"
    __table_args__ = (UniqueConstraint("project_id", "user_id"), {"sqlite_autoincrement": True})
    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(owned_by("projects.id"))
    user_id: Mapped[int | None]
    """Their account in Label Studio; none while they are invited."""
    email: Mapped[str]
    key: Mapped[str] = mapped_column(server_default="", index=True)
    """What the register knows them by, in any database. It never changes."""
    status: Mapped[str]
    left_out: Mapped[bool] = mapped_column(default=False)
    quota: Mapped[int | None]
    daily_cap: Mapped[int | None]
    attributes: Mapped[dict[str, str]] = mapped_column(default=dict)

    @validates("status")
    def _follow_transitions(self, _: str, status: str) -> str:
        old = Status(self.status) if self.status else None
        return checked(TRANSITIONS, old, Status(status)).value

    def attribute(self, name: str) -> str:
        """In any letter case; empty if they have none of that name."""
        return next((v for k, v in self.attributes.items() if k.casefold() == name.casefold()), "")

    def refuse_if_erasing(self) -> None:
        if self.status == Status.ERASING:
            raise AcalError(
                f"{self.email} is being erased.", Do("Finish that first", Action.RUN_PASS)
            )


class Annotators(Queries):
    def all(self) -> list[Annotator]:
        return self._all(self._query())

    def detached(self) -> list[Annotator]:
        """Copies of all of them, safe to keep and to share between threads."""
        names = Annotator.__table__.c.keys()
        return [Annotator(**{name: getattr(row, name) for name in names}) for row in self.all()]

    def get(self, annotator_id: int) -> Annotator:
        return self._session.get_one(Annotator, annotator_id)

    def with_status(self, *statuses: Status) -> list[Annotator]:
        return self._all(self._query().where(Annotator.status.in_(statuses)))

    def with_account(self, user_id: int) -> Annotator | None:
        return self._session.scalar(self._query().filter_by(user_id=user_id))

    def with_email(self, email: str) -> Annotator | None:
        """The latest, as an address can pass from a deleted account to a new one."""
        return next(reversed(self._all(self._query().filter_by(email=email))), None)

    def named(self, email: str) -> Annotator:
        """The one whom the manager means, or an error that says why there is none."""
        email = email.strip().lower()
        if annotator := self.with_email(email):
            annotator.refuse_if_erasing()
            return annotator
        suggestion = suggested_email(email, [annotator.email for annotator in self.all()])
        raise AcalError(
            f"{email} is not in this campaign.{suggestion}",
            Do("See who is", Action.LIST_ANNOTATORS),
        )

    def all_named(self, emails: Sequence[str]) -> list[Annotator]:
        return [self.named(email) for email in tidy_emails(emails)]

    def add(self, email: str, user_id: int | None, status: Status) -> Annotator:
        annotator = Annotator(project_id=self._project_id, email=email, user_id=user_id)
        annotator.status, annotator.key = status, email_digest(email)
        while self._first(self._query().filter_by(key=annotator.key)):
            annotator.key += "+"
        self._session.add(annotator)
        self._session.flush()
        return annotator

    def meet_account(self, user_id: int, email: str, status: Status = Status.GUEST) -> Annotator:
        """The annotator of an account. One who was invited starts; a stranger gets `status`."""
        if known := self.with_account(user_id):
            return known
        invited = self._query().filter_by(email=email, status=Status.INVITED)
        if annotator := self._session.scalar(invited.limit(1)):
            annotator.user_id = user_id
            self.set_status(annotator, Status.ACTIVE)
            return annotator
        return self.add(email, user_id, status)

    def set_status(self, annotator: Annotator, status: Status) -> None:
        """Only an active annotator keeps open work."""
        annotator.status = status
        if status != Status.ACTIVE:
            Assignments(self._session, self._project_id).withdraw_annotator(annotator.id)
        if status == Status.ERASING:
            annotator.left_out, annotator.attributes = True, {}

    def remove(self, annotator: Annotator) -> None:
        """From the team. Their answers stay, and someone who was only invited has none."""
        if annotator.status == Status.INVITED:
            self.delete(annotator)
        else:
            self.set_status(annotator, Status.REMOVED)

    def delete(self, annotator: Annotator) -> None:
        """With all the rows that belong to them."""
        self._session.delete(annotator)

    def _query(self) -> Select[Annotator]:
        return select(Annotator).where(self._ours(Annotator.project_id)).order_by(Annotator.id)
