"""The jobs that keep each project going, and the scheduler that starts them.

They run in children of the server, or on RQ workers (workers.py). So they take only numbers.
"""

import logging
import math
import os
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Protocol
from weakref import WeakKeyDictionary

from acal.campaign.ask import LastAsk, ask_model
from acal.campaign.erasure import erase_from_kept_copies
from acal.campaign.learning.job import LastHelp, LastRun, help_with_pool, learn
from acal.campaign.loop.passes import Pacing, run_pass, share
from acal.campaign.workspace import AttachedProject, Workspace
from acal.errors import AcalError, Note, describe
from acal.runtime import Child, give_back
from acal.store.database import BusyError

_log = logging.getLogger(__name__)

_LEARNING_SECONDS = 20
_NICENESS = 10
_TICK_SECONDS = 0.25
# However many webhooks come, forged or not, passes start no closer together than this.
_SHORTEST_GAP_SECONDS = 1
_MOST_NUDGES = 50


@dataclass
class _Kept:
    """What this process keeps of a project from one job to the next."""

    pacing: Pacing = field(default_factory=Pacing)
    training: LastRun = field(default_factory=LastRun)
    helping: LastHelp = field(default_factory=LastHelp)
    asking: LastAsk = field(default_factory=LastAsk)


_kept: WeakKeyDictionary[AttachedProject, _Kept] = WeakKeyDictionary()
_last_problem: dict[tuple[str, int], str | None] = {}


class _NotDueError(Exception):
    """No version was trained, which says nothing of whether training would work."""


@cache
def own_workspace() -> Workspace:
    """This process's workspace, kept between jobs for its models and caches."""
    return Workspace()


def routing(project_id: int, nudged: Sequence[int] = ()) -> None:
    with _logging_trouble("routing", project_id):
        project = own_workspace().project(project_id)
        pacing = _kept.setdefault(project, _Kept()).pacing
        with project.locked(wait=1):
            run_pass(project, pacing, nudged)
        share(project, pacing)


def training(project_id: int, nudged: Sequence[int] = ()) -> None:
    with _logging_trouble("training", project_id):
        project = own_workspace().project(project_id)
        with project.training_locked(wait=0):
            latest = project.models.versions.latest()
            learn(project, _LEARNING_SECONDS, _kept.setdefault(project, _Kept()).training)
            if project.models.versions.latest() == latest:
                raise _NotDueError


def helping(project_id: int, nudged: Sequence[int] = ()) -> None:
    with _logging_trouble("embedding and scoring", project_id):
        project = own_workspace().project(project_id)
        help_with_pool(project, _LEARNING_SECONDS, _kept.setdefault(project, _Kept()).helping)


def asking(project_id: int, nudged: Sequence[int] = ()) -> None:
    with _logging_trouble("asking the language model", project_id):
        project = own_workspace().project(project_id)
        ask_model(project, last=_kept.setdefault(project, _Kept()).asking)


ASKING = "asking"
"""It runs in a child of its own, which starts only for a project that asks a model."""

JOBS = {"routing": routing, "training": training, ASKING: asking}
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


def _give_way() -> None:
    """On Linux this lowers one thread, so the rest of the same process goes first too."""
    if hasattr(os, "nice"):
        os.nice(_NICENESS)


_trainer = ThreadPoolExecutor(1, "training", _give_way)
_last_training: dict[int, Future[None]] = {}


def start_training(project_id: int, nudged: Sequence[int] = ()) -> None:
    """In a thread, so that this process goes on predicting or routing. At most one run waits."""
    last = _last_training.get(project_id)
    if last is None or last.running() or last.done():
        _last_training[project_id] = _trainer.submit(training, project_id)


class Runner(Protocol):
    def offer(self, job: str, project: int, nudged: Sequence[int]) -> bool:
        """Start a job, unless the same one is waiting already. Returns whether it was taken."""

    def stop(self) -> None: ...


class EmbeddedRunner:
    """Routes in one child of the server, asks in another, and trains in the one that predicts."""

    def __init__(self, home: Path, model_child: Child) -> None:
        self._children = {"routing": Child(home), "training": model_child, ASKING: Child(home)}
        self._last: dict[tuple[str, int], Future[None]] = {}

    def offer(self, job: str, project: int, nudged: Sequence[int]) -> bool:
        last = self._last.get((job, project))
        if last is not None and not last.done():
            return False
        function = start_training if job == "training" else JOBS[job]
        self._last[job, project] = self._children[job].submit(function, project, nudged)
        return True

    def stop(self) -> None:
        for child in self._children.values():
            child.stop()


class Scheduler:
    """Starts each project's jobs at intervals, and early when woken."""

    def __init__(self, workspace: Workspace, runner: Runner) -> None:
        self._workspace, self._runner = workspace, runner
        self._started: dict[tuple[str, int], float] = defaultdict(lambda: -math.inf)
        self._nudged: dict[int, set[int]] = {}
        self._woken_at = -math.inf
        self._guard = threading.Lock()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="scheduler", daemon=True)
        self.problem: Note | None = None
        """Why jobs cannot be started just now."""

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join(timeout=15)
        self._runner.stop()

    def wake(self, changed_project: int | None = None) -> None:
        """Run the jobs soon. A changed inbox is read even if its counters have not moved."""
        with self._guard:
            self._woken_at = time.monotonic()
            for nudged in self._nudged.values():
                if changed_project is not None and len(nudged) < _MOST_NUDGES:
                    nudged.add(changed_project)

    def _run(self) -> None:
        while not self._stopping.wait(_TICK_SECONDS if self.problem is None else 1):
            try:
                self.tick()
                self.problem = None
            except Exception as error:
                if describe(error) != self.problem:
                    _log.error("%s", error, exc_info=not isinstance(error, AcalError))
                self.problem = describe(error)

    def tick(self) -> None:
        """Start the jobs that are due."""
        interval = self._workspace.deployment.poll_seconds
        for project in self._workspace.projects_with_jobs():
            for job in JOBS:
                started, moment = self._started[job, project.id], time.monotonic()
                woken = self._woken_at >= started and moment - started >= _SHORTEST_GAP_SECONDS
                if not woken and moment - started < interval:
                    continue
                if job == ASKING and not project.has_asked_model:
                    self._started[job, project.id] = moment
                    continue
                with self._guard:
                    nudged = self._nudged.setdefault(project.id, set())
                    taken = sorted(nudged) if job == "routing" else []
                self._workspace.upload(project)
                if self._workspace.database.shared:
                    # A worker that erased someone could not reach this folder.
                    erase_from_kept_copies(self._workspace)
                if self._runner.offer(job, project.id, taken):
                    self._started[job, project.id] = moment
                    with self._guard:
                        nudged.difference_update(taken)
