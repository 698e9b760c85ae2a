"""The two jobs, as both runners call them. Their arguments are plain numbers."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache

from acal.campaign.workspace import Workspace
from acal.errors import AcalError
from acal.store.database import BusyError

_log = logging.getLogger(__name__)

_LEARNING_SECONDS = 20
_last_problem: dict[tuple[str, int], str | None] = {}


@cache
def own_workspace() -> Workspace:
    """This process's workspace, kept between jobs for its models and caches."""
    return Workspace()


def routing(project: int, nudged: Sequence[int] = ()) -> None:
    from acal.routing.cycle import run_pass

    with _logging_trouble("routing", project):
        campaign = own_workspace().campaign(project)
        with campaign.exclusively(wait=1):
            run_pass(campaign, nudged, thorough=False)


def training(project: int, nudged: Sequence[int] = ()) -> None:
    from acal.routing.learning.job import learn

    with _logging_trouble("training", project):
        campaign = own_workspace().campaign(project)
        with campaign.training_alone(wait=0):
            learn(campaign, _LEARNING_SECONDS)


JOBS = {"routing": routing, "training": training}
"""By the name of their queue."""


@contextmanager
def _logging_trouble(job: str, project: int) -> Iterator[None]:
    """A failed job is simply run again later, so trouble is logged only when it changes."""
    earlier = _last_problem.get((job, project))
    try:
        yield
    except BusyError:
        return
    except Exception as error:
        _last_problem[job, project] = repr(error)
        if repr(error) != earlier:
            unforeseen = not isinstance(error, AcalError)
            _log.error("Project %s, %s: %s", project, job, error, exc_info=unforeseen)
    else:
        if _last_problem.pop((job, project), None):
            _log.info("Project %s: %s works again.", project, job)
