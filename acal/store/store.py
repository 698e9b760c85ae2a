"""One project's rows, within one session."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from sqlalchemy import event, inspect, select, update
from sqlalchemy.orm import Session

from acal.errors import AcalError, Action, Do
from acal.store.annotators import Annotator, Annotators, Status
from acal.store.answers import Answer, Answers
from acal.store.asking import Askings
from acal.store.assignments import Assignment, Assignments
from acal.store.checks import Checks
from acal.store.flags import Flags
from acal.store.frames import SavedFrames
from acal.store.history import History
from acal.store.inboxes import Copies, Inboxes
from acal.store.joining import Joining, Parts
from acal.store.judges import StoredJudges
from acal.store.links import Links
from acal.store.pay import Payments, Work
from acal.store.predictions import SharedPredictions
from acal.store.projects import Configs, Project
from acal.store.recovery import Recovery
from acal.store.register import Register
from acal.store.rows import PoolRevised, Revised
from acal.store.tasks import Tasks


class Store:
    """Each table's named queries. Rows are plain objects, but only those change a state."""

    def __init__(self, session: Session, project_id: int) -> None:
        self._session, self._project_id = session, project_id
        self._revision: int | None = None
        event.listen(session, "before_flush", self._follow_annotators)
        event.listen(session, "before_flush", self._stamp_changes)
        self.configs = Configs(session, project_id)
        self.tasks = Tasks(session, project_id)
        self.annotators = Annotators(session, project_id)
        self.inboxes = Inboxes(session, project_id)
        self.copies = Copies(session, project_id)
        self.assignments = Assignments(session, project_id)
        self.answers = Answers(session, project_id)
        self.frames = SavedFrames(session, project_id)
        self.history = History(session, project_id)
        self.judges = StoredJudges(session, project_id)
        self.asking = Askings(session, project_id)
        self.recovery = Recovery(session, project_id)
        self.register = Register(session, project_id)
        self.shared_predictions = SharedPredictions(session, project_id)
        self.links = Links(session, project_id)
        self.joining = Joining(session, project_id)
        self.parts = Parts(session, project_id)
        self.payments = Payments(session, project_id)
        self.checks = Checks(session, project_id)
        self.flags = Flags(session, project_id)
        self.work = Work(session, project_id)

    @cached_property
    def project(self) -> Project:
        project = self._session.get(Project, self._project_id)
        if project is None:
            attach = Do("Attach it", Action.ATTACH, self._project_id)
            raise AcalError(f"Project {self._project_id} is not attached.", attach)
        return project

    def attach(self, project: Project) -> None:
        self._session.add(project)
        self._session.flush()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """What has changed by the end of the block outlasts whatever goes wrong after it."""
        yield
        self._session.commit()
        self._revision = None

    def revisions(self) -> tuple[int, int]:
        """The project's `revision` and `pool_revision`, as they are this moment."""
        query = select(Project.revision, Project.pool_revision).where(Project.id == self.project.id)
        revision, pool_revision = self._session.execute(query).one()
        return revision, pool_revision

    def _follow_annotators(self, session: Session, *_: object) -> None:
        """Here, so that no way of changing someone's status can forget their part or their pay."""
        for annotator in [row for row in session.dirty if isinstance(row, Annotator)]:
            fields = inspect(annotator).attrs
            if fields.status.history.has_changes() or fields.left_out.history.has_changes():
                self.parts.follow(annotator)
                if annotator.status == Status.ERASING:
                    self.payments.keep_work(annotator)

    def _stamp_changes(self, session: Session, *_: object) -> None:
        modified = (row for row in session.dirty if session.is_modified(row))
        changed = (*session.new, *modified, *session.deleted)
        if rows := [row for row in changed if isinstance(row, Revised)]:
            removed = any(isinstance(row, Revised) for row in session.deleted)
            revision = self._advance(removed or any(isinstance(row, PoolRevised) for row in rows))
            for row in rows:
                if isinstance(row, Answer | Assignment):
                    row.revision = revision

    def _advance(self, pool_changed: bool) -> int:
        """This transaction's revision. It locks the project's row, so they commit in order."""
        if self._revision is None or pool_changed:
            values = {
                "revision": Project.revision + int(self._revision is None),
                "pool_revision": Project.pool_revision + int(pool_changed),
            }
            query = update(Project).where(Project.id == self._project_id).values(values)
            moved = self._session.connection().execute(query.returning(Project.revision)).scalar()
            self._revision = moved or 0
        return self._revision
