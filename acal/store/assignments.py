"""Who has which task. An assignment is only intent: delivery makes the inboxes match."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import IntEnum

import pandas as pd
from sqlalchemy import Index, Select, UniqueConstraint, func, select
from sqlalchemy.orm import Mapped, mapped_column, validates

from acal.store.projects import Project
from acal.store.rows import Revised, RevisedQueries, Row, checked, now, owned_by


class State(IntEnum):
    PLANNED = 0
    DELIVERED = 1
    ANSWERED = 2
    SKIPPED = 3
    EXPIRED = 4
    WITHDRAWN = 5
    BARRED = 6
    """Withdrawn by the manager, who alone can give it back."""


OPEN = (State.PLANNED, State.DELIVERED)
HELD = (*OPEN, State.ANSWERED)
"""Answered, or on the way to it."""
LAPSED = (State.EXPIRED, State.WITHDRAWN)
"""Routing may offer it again."""
DONE = (State.ANSWERED, State.SKIPPED)

PILOT = "pilot"
"""The `strategy` of a pilot's assignments."""
BY_HAND = "by-hand"
"""The `strategy` of what a manager assigned."""
MANAGER = "manager"
"""The `decided_by` of what was assigned or withdrawn by hand."""

# An answer is accepted in any state, since a tab that was left open can still save one.
TRANSITIONS: dict[State | None, Collection[State]] = {
    # An assignment starts later than planned when Label Studio shows one that the store lacks.
    None: (*OPEN, *DONE, State.WITHDRAWN),
    State.PLANNED: (State.DELIVERED, *DONE, *LAPSED, State.BARRED),
    # It goes back to being planned when a daily cap has no room for it.
    State.DELIVERED: (State.PLANNED, *DONE, *LAPSED, State.BARRED),
    # Its answer was replaced or deleted.
    State.ANSWERED: (State.SKIPPED, State.DELIVERED, State.WITHDRAWN),
    State.SKIPPED: (State.ANSWERED, State.DELIVERED, State.WITHDRAWN),
    State.EXPIRED: (State.PLANNED, *DONE),
    State.WITHDRAWN: (State.PLANNED, *DONE),
    State.BARRED: (State.PLANNED, *DONE),
}


class Assignment(Revised, Row):
    """The one record of a (task, annotator) pair."""

    __tablename__ = "assignments"
    __table_args__ = (
        UniqueConstraint("task_id", "member_id"),
        Index(None, "state"),
        Index(None, "member_id", "state"),
    )
    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(owned_by("projects.id"))
    task_id: Mapped[int] = mapped_column(owned_by("tasks.id"))
    annotator_id: Mapped[int] = mapped_column("member_id", owned_by("members.id"))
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

    @validates("state")
    def _follow_transitions(self, _: str, state: int) -> int:
        old = None if self.state is None else State(self.state)
        return int(checked(TRANSITIONS, old, State(state)))

    @property
    def by_hand(self) -> bool:
        return self.pinned and self.decided_by == MANAGER


@dataclass(frozen=True)
class Offer:
    """What an assignment is made of."""

    task_id: int
    annotator_id: int
    strategy: str
    decided_by: str = ""
    reason: str = ""
    random: bool = False
    pinned: bool = False
    charged: bool = True


class Assignments(RevisedQueries):
    name = "assignments"

    def by_id(self, ids: Sequence[int]) -> list[Assignment]:
        """In the order given."""
        rows = {row.id: row for row in self._among(self._query(), Assignment.id, ids)}
        return [rows[row_id] for row_id in ids]

    def of_pair(self, task_id: int, annotator_id: int) -> Assignment | None:
        query = self._query().filter_by(task_id=task_id, annotator_id=annotator_id)
        return self._session.scalar(query)

    def of_tasks(self, task_ids: Collection[int]) -> list[Assignment]:
        return self._among(self._query(), Assignment.task_id, task_ids)

    def in_state(self, *states: State) -> list[Assignment]:
        """In the order in which they reached it."""
        query = self._query().where(Assignment.state.in_(states))
        return self._all(query.order_by(None).order_by(Assignment.since, Assignment.id))

    def delivered_to(self, annotator_id: int) -> list[Assignment]:
        """In the order of delivery."""
        query = self._query().filter_by(annotator_id=annotator_id, state=State.DELIVERED)
        return self._all(query.order_by(None).order_by(Assignment.since, Assignment.id))

    def any_planned(self, annotator_id: int) -> bool:
        query = self._query().filter_by(annotator_id=annotator_id, state=State.PLANNED)
        return self._count(query) > 0

    def count_held(self, annotator_id: int) -> int:
        """What counts against an annotator's quota."""
        query = self._query().where(Assignment.state.in_(HELD))
        return self._count(query.filter_by(annotator_id=annotator_id))

    def count_charged(self) -> int:
        """What counts against the budget."""
        return self._count(self._query().where(Assignment.state.in_(HELD), Assignment.charged))

    def last_round(self) -> int:
        query = select(func.max(Assignment.round)).where(self._ours(Assignment.project_id))
        return self._session.scalar(query) or 0

    def frame(self, after_revision: int | None = None) -> pd.DataFrame:
        row = Assignment
        return self._frame(
            self._changed(after_revision),
            *(row.id, row.task_id, row.annotator_id, row.state, row.since, row.round),
            *(row.position, row.strategy, row.decided_by, row.random, row.charged, row.pinned),
        )

    def plan(self, offers: Sequence[Offer]) -> None:
        """Plan these pairs in the present round. None of them is open or done."""
        earlier = self.of_tasks({offer.task_id for offer in offers})
        rows = {(row.task_id, row.annotator_id): row for row in earlier}
        round_number = self._session.get_one(Project, self._project_id).round
        for position, offer in enumerate(offers):
            row = rows.get((offer.task_id, offer.annotator_id)) or Assignment()
            for name, value in vars(offer).items():
                setattr(row, name, value)
            row.project_id, row.round, row.position = self._project_id, round_number, position
            row.state, row.since = State.PLANNED, now()
            self._session.add(row)

    def adopt(
        self, offer: Offer, round_number: int | None, state: State, since: datetime
    ) -> Assignment:
        """Store a pair that Label Studio shows and the store lacks."""
        row = Assignment(project_id=self._project_id, round=round_number, **vars(offer))
        row.state, row.since = state, since
        self._session.add(row)
        return row

    def deliver(self, rows: Iterable[Assignment]) -> None:
        # Each a microsecond later, since inboxes are filled in the order of this time.
        moment = now()
        for position, row in enumerate(rows):
            row.state, row.since = State.DELIVERED, moment + timedelta(microseconds=position)

    def hold_back(self, rows: Iterable[Assignment]) -> None:
        for row in rows:
            row.state, row.since = State.PLANNED, now()

    def pin(self, row: Assignment) -> None:
        row.pinned, row.decided_by = True, MANAGER

    def unpin_pilot(self) -> None:
        for row in self._all(self._open().filter_by(decided_by=PILOT)):
            row.pinned = False

    def complete(self, row: Assignment, *, skipped: bool, at: datetime) -> None:
        row.state, row.since = State.SKIPPED if skipped else State.ANSWERED, at

    def undo_completion(self, row: Assignment, *, still_served: bool) -> None:
        """Its answer was deleted, so another costs the budget."""
        if row.state in DONE:
            row.state = State.DELIVERED if still_served else State.WITHDRAWN
            row.since, row.charged = now(), True

    def take_back(self, row: Assignment, state: State, reason: str | None = None) -> None:
        row.state, row.since, row.reason = state, now(), reason or row.reason

    def bar(self, row: Assignment, reason: str = "The manager withdrew it.") -> None:
        self.take_back(row, State.BARRED, reason)
        row.decided_by, row.pinned = MANAGER, False

    def withdraw_tasks(self, task_ids: Collection[int]) -> None:
        for row in self._among(self._open(), Assignment.task_id, task_ids):
            self.take_back(row, State.WITHDRAWN)

    def withdraw_annotator(self, annotator_id: int) -> None:
        for row in self._all(self._open().filter_by(annotator_id=annotator_id)):
            self.take_back(row, State.WITHDRAWN)

    def erase(self, annotator_id: int) -> None:
        for row in self._all(self._query().filter_by(annotator_id=annotator_id)):
            self._session.delete(row)

    def _open(self) -> Select[Assignment]:
        return self._query().where(Assignment.state.in_(OPEN))

    def _query(self) -> Select[Assignment]:
        return select(Assignment).where(self._ours(Assignment.project_id)).order_by(Assignment.id)
