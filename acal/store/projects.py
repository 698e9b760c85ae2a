"""A main project, attached or detached, and the versions of its labelling config."""

import uuid
from collections.abc import Collection
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Mapped, mapped_column, object_session, validates

from acal.errors import AcalError, Action, Do, Note
from acal.store.rows import PoolRevised, Queries, Row, checked, now, owned_by


class PilotState(StrEnum):
    NONE = "none"
    RUNNING = "running"
    REVIEW = "review"
    """It is complete, and routing is paused until the manager has looked at it."""
    DONE = "done"


PILOT_TRANSITIONS: dict[PilotState | None, Collection[PilotState]] = {
    None: tuple(PilotState),
    # A rebuilt database takes a campaign that is under way to have had its pilot.
    PilotState.NONE: (PilotState.RUNNING, PilotState.DONE),
    PilotState.RUNNING: (PilotState.REVIEW, PilotState.DONE),
    PilotState.REVIEW: (PilotState.RUNNING, PilotState.DONE),
    # A project that is attached again has yet to have one.
    PilotState.DONE: (PilotState.RUNNING, PilotState.NONE),
}


class Project(Row):
    """A main project, and the state of its loop."""

    __tablename__ = "projects"
    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    """As in Label Studio; negative once it is detached and another project has taken that id."""
    uid: Mapped[str]
    attachment: Mapped[str] = mapped_column(default=lambda: uuid.uuid4().hex)
    """New at each attaching, so that nothing cached from an earlier one is used."""
    detached_at: Mapped[datetime | None]
    """From then on nothing is read or routed. It keeps its rows, for exports, pay and erasure."""
    made_from: Mapped[str | None]
    """A digest of the title, config and tasks from which acal created it, if it did."""
    column_choices: Mapped[list[dict[str, Any]]] = mapped_column(default=list)
    """Which `columns` of its imported files went to which `field` of the labelling config."""
    title: Mapped[str]
    show_instructions: Mapped[bool] = mapped_column(default=False)
    config_version: Mapped[int] = mapped_column(default=0)
    copies_digest: Mapped[str] = mapped_column(default="")
    """Of the inbox config that the open copies were written for."""
    pseudonym_key: Mapped[str]
    started_at: Mapped[datetime]
    key_was_readable: Mapped[bool] = mapped_column("first_release", default=False)
    """Annotators could read its first pseudonym key, as version 0.1.0 left it in the inboxes."""
    fewest_sampled: Mapped[int] = mapped_column(default=25)
    """The size to which a small pool's default random sample is made up."""
    smallest_group: Mapped[float] = mapped_column(default=1.0)
    """The share of the team in its smallest camp or group, which a verdict's sample allows for."""
    sample_on_top: Mapped[bool] = mapped_column(default=False)
    """An automatic budget pays for the random sample on top of three answers a task."""
    backend_url: Mapped[str | None]
    """Set once Label Studio has accepted this address for webhooks."""
    backend_problem: Mapped[Note | None]
    paused: Mapped[str | None]
    finished: Mapped[str | None]
    """Each of these two holds the reason."""
    pilot: Mapped[str] = mapped_column(default=PilotState.NONE.value)
    pilot_round: Mapped[int] = mapped_column(default=0)
    """The round in which the latest pilot began."""
    pilot_size: Mapped[int | None] = mapped_column(default=0)
    """The setting `pilot_tasks` when it was last acted on; None if that is not known."""
    round: Mapped[int] = mapped_column(default=0)
    first_round: Mapped[int] = mapped_column(default=0)
    """The rounds before it were those of a campaign that ended with a detaching."""
    revision: Mapped[int] = mapped_column(default=0)
    """Moves with any change to tasks, annotators, assignments or answers."""
    pool_revision: Mapped[int] = mapped_column(default=0)
    """Moves with any change to tasks."""
    cursor: Mapped[datetime | None]
    swept_at: Mapped[datetime | None]
    swept_task: Mapped[int] = mapped_column(default=0)
    passed_at: Mapped[datetime | None]
    error: Mapped[Note | None]
    training_requested_at: Mapped[datetime | None]
    training_error: Mapped[Note | None]

    @validates("pilot")
    def _follow_transitions(self, _: str, state: str) -> str:
        old = PilotState(self.pilot) if self.pilot else None
        return checked(PILOT_TRANSITIONS, old, PilotState(state)).value

    def require_attached(self) -> None:
        if self.detached_at:
            again = Do("Attach it again", Action.ATTACH_AGAIN, self.id)
            raise AcalError(f"Project {self.id} is detached.", again)

    def detach(self) -> None:
        if self.pilot != PilotState.NONE:
            self.pilot = PilotState.DONE
        self.detached_at, self.paused, self.finished = now(), None, "The project is detached."
        self.backend_url = self.backend_problem = self.error = self.training_error = None

    def attach_again(self, started_at: datetime) -> None:
        """For a new campaign, which begins by reading the whole project."""
        self.detached_at = self.finished = self.cursor = self.passed_at = None
        self.attachment, self.started_at = uuid.uuid4().hex, started_at
        self.pilot, self.pilot_size = PilotState.NONE, 0

    def keep_earliest_rules(self) -> None:
        """For a campaign of version 0.1.0 whose database is rebuilt, as its migration gave it."""
        self.fewest_sampled, self.sample_on_top = 0, True

    def begin_after(self, last_round: int) -> None:
        self.round = self.first_round = self.pilot_round = max(self.round, last_round) + 1

    def vacate_id(self) -> None:
        """Move it, with all its rows, to an id that Label Studio never gives out."""
        session = object_session(self)
        assert session is not None
        old, new = self.id, min(session.scalar(select(func.min(Project.id))) or 0, 0) - 1
        projects = Row.metadata.tables[self.__tablename__]
        values = session.execute(select(projects).filter_by(id=old)).mappings().one()
        session.expunge(self)
        session.execute(projects.insert(), {**values, "id": new, "attachment": uuid.uuid4().hex})
        for table in Row.metadata.tables.values():
            for key in (key for key in table.foreign_keys if key.target_fullname == "projects.id"):
                session.execute(update(table).where(key.parent == old).values({key.parent: new}))
        session.execute(delete(Project).filter_by(id=old))

    def pause(self) -> None:
        self.require_attached()
        self.paused = self.paused or "The manager paused routing."

    def resume(self) -> None:
        self.require_attached()
        self.paused = None
        if self.pilot == PilotState.REVIEW:
            self.pilot = PilotState.DONE

    def set_pilot(self, state: PilotState, first_round: int, size: int | None) -> None:
        if state == PilotState.RUNNING:
            self.require_attached()
        if self.pilot == PilotState.REVIEW and state != PilotState.REVIEW:
            self.paused = None
        self.pilot, self.pilot_round, self.pilot_size = state, first_round, size
        self.round = max(self.round, first_round)

    def review_pilot(self) -> None:
        self.pilot = PilotState.REVIEW
        self.paused = (
            "The pilot is complete. Look at its agreement, mend the instructions, then resume."
        )

    def request_training(self) -> None:
        self.training_requested_at = now()


class ConfigVersion(PoolRevised, Row):
    """The labelling config and instructions, from a time on."""

    __tablename__ = "config_versions"
    project_id: Mapped[int] = mapped_column(owned_by("projects.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    label_config: Mapped[str]
    instructions: Mapped[str]
    since: Mapped[datetime]


class Configs(Queries):
    def all(self) -> list[ConfigVersion]:
        """The oldest first."""
        query = select(ConfigVersion).where(self._ours(ConfigVersion.project_id))
        return self._all(query.order_by(ConfigVersion.number))

    def current(self) -> ConfigVersion:
        return self.get(self._session.get_one(Project, self._project_id).config_version)

    def get(self, number: int) -> ConfigVersion:
        return self._session.get_one(ConfigVersion, (self._project_id, number))

    def add(self, label_config: str, instructions: str, since: datetime) -> None:
        """It becomes the current one."""
        project = self._session.get_one(Project, self._project_id)
        project.config_version += 1
        version = ConfigVersion(project_id=project.id, number=project.config_version, since=since)
        version.label_config, version.instructions = label_config, instructions
        self._session.add(version)
