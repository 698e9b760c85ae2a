"""The jobs, as both runners call them. Their arguments are plain numbers."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from weakref import WeakKeyDictionary

from acal.campaign.learning.job import LastHelp, LastRun, help_with_pool, learn
from acal.campaign.loop.cycle import Pacing, run_pass, share
from acal.campaign.workspace.project import AttachedProject
from acal.campaign.workspace.workspace import Workspace
from acal.errors import AcalError
from acal.memory import give_back
from acal.store.database import BusyError

_log = logging.getLogger(__name__)

_LEARNING_SECONDS = 20
_last_problem: dict[tuple[str, int], str | None] = {}
_pacings: WeakKeyDictionary[AttachedProject, Pacing] = WeakKeyDictionary()
_last_turns: WeakKeyDictionary[AttachedProject, LastRun] = WeakKeyDictionary()
_last_helps: WeakKeyDictionary[AttachedProject, LastHelp] = WeakKeyDictionary()


class _NotDueError(Exception):
    """No version was trained, which says nothing of whether training would work."""


@cache
def own_workspace() -> Workspace:
    """This process's workspace, kept between jobs for its models and caches."""
    return Workspace()


def routing(project_id: int, nudged: Sequence[int] = ()) -> None:
    with _logging_trouble("routing", project_id):
        project = own_workspace().project(project_id)
        pacing = _pacings.setdefault(project, Pacing())
        with project.locked(wait=1):
            run_pass(project, pacing, nudged)
        share(project, pacing)


def training(project_id: int, nudged: Sequence[int] = ()) -> None:
    with _logging_trouble("training", project_id):
        project = own_workspace().project(project_id)
        with project.training_locked(wait=0):
            latest = project.models.versions.latest()
            learn(project, _LEARNING_SECONDS, _last_turns.setdefault(project, LastRun()))
            if project.models.versions.latest() == latest:
                raise _NotDueError


def helping(project_id: int, nudged: Sequence[int] = ()) -> None:
    with _logging_trouble("embedding and scoring", project_id):
        project = own_workspace().project(project_id)
        help_with_pool(project, _LEARNING_SECONDS, _last_helps.setdefault(project, LastHelp()))


JOBS = {"routing": routing, "training": training}
"""What the scheduler starts, by the name of their queue."""

HELPING = "helping"
"""The queue by which spare workers get shards of a pool to embed and score."""


@contextmanager
def _logging_trouble(job: str, project: int) -> Iterator[None]:
    """A failed job is simply run again later, so trouble is logged only when it changes."""
    earlier = _last_problem.get((job, project))
    try:
        yield
    except (BusyError, _NotDueError):
        return
    except Exception as error:
        _last_problem[job, project] = repr(error)
        if repr(error) != earlier:
            unforeseen = not isinstance(error, AcalError)
            _log.error("Project %s, %s: %s", project, job, error, exc_info=unforeseen)
    else:
        if _last_problem.pop((job, project), None):
            _log.info("Project %s: %s works again.", project, job)
    finally:
        give_back()
