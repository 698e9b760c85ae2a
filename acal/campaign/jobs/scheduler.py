"""Starts each project's jobs at intervals, and early when woken."""

import logging
import math
import threading
import time
from collections import defaultdict

from acal.campaign.jobs.jobs import JOBS
from acal.campaign.jobs.runners import Runner
from acal.campaign.workspace.workspace import Workspace
from acal.errors import AcalError

_log = logging.getLogger(__name__)

_TICK_SECONDS = 0.25
# However many webhooks come, forged or not, passes start no closer together than this.
_SHORTEST_GAP_SECONDS = 1
_MOST_NUDGES = 50


class Scheduler:
    def __init__(self, workspace: Workspace, runner: Runner) -> None:
        self._workspace, self._runner = workspace, runner
        self._started: dict[tuple[str, int], float] = defaultdict(lambda: -math.inf)
        self._nudged: dict[int, set[int]] = {}
        self._woken_at = -math.inf
        self._guard = threading.Lock()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="scheduler", daemon=True)
        self.problem: str | None = None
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
                if str(error) != self.problem:
                    _log.error("%s", error, exc_info=not isinstance(error, AcalError))
                self.problem = str(error)

    def tick(self) -> None:
        """Start the jobs that are due."""
        interval = self._workspace.deployment.poll_seconds
        for project in self._workspace.projects_with_jobs():
            for job in JOBS:
                started, moment = self._started[job, project.id], time.monotonic()
                woken = self._woken_at >= started and moment - started >= _SHORTEST_GAP_SECONDS
                if not woken and moment - started < interval:
                    continue
                with self._guard:
                    nudged = self._nudged.setdefault(project.id, set())
                    taken = sorted(nudged) if job == "routing" else []
                self._workspace.upload(project)
                if self._runner.offer(job, project.id, taken):
                    self._started[job, project.id] = moment
                    with self._guard:
                        nudged.difference_update(taken)
