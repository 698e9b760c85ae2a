"""What runs beside the routes for as long as the server does."""

import logging
import math
import threading
import time
from collections.abc import Callable

from acal.campaign.attachment import connect_backend
from acal.campaign.jobs import EmbeddedRunner, Runner, Scheduler
from acal.campaign.messages import Messenger
from acal.campaign.workspace import Workspace
from acal.errors import AcalError
from acal.runtime import Child, give_back
from acal.web.guards import BackendPassword
from acal.web.predictor import Predictor

_log = logging.getLogger(__name__)

_TICK_SECONDS = 1
_RECONNECT_SECONDS = 60


class Services:
    def __init__(self, workspace: Workspace, worded: Callable[[str], str]) -> None:
        """Messages to the manager have their notes `worded` so."""
        self.workspace = workspace
        models = Child(workspace.home)
        self.scheduler = Scheduler(workspace, _runner(workspace, models))
        self.predictor = Predictor(workspace, models)
        self.messenger = Messenger(workspace, worded)
        self.password = BackendPassword()
        self._stopping = threading.Event()
        self._next_connection: dict[object, float] = {}

    def start(self) -> None:
        self.scheduler.start()
        self.messenger.start()
        threading.Thread(target=self._run, name="upkeep", daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()
        self.messenger.stop()
        self.scheduler.stop()
        self.predictor.stop()

    def _run(self) -> None:
        while not self._stopping.wait(_TICK_SECONDS):
            give_back()
            try:
                self.predictor.warm()
                self._connect()
            except AcalError:
                continue  # The loop meets the same trouble, and reports it.
            except Exception:
                _log.exception("Could not connect the ML backend.")
                self._stopping.wait(_RECONNECT_SECONDS)

    def _connect(self) -> None:
        for project in self.workspace.projects():
            if time.monotonic() < self._next_connection.get(project, -math.inf):
                continue
            wait = _RECONNECT_SECONDS if connect_backend(project) else math.inf
            self._next_connection[project] = time.monotonic() + wait
            self.scheduler.wake()


def _runner(workspace: Workspace, models: Child) -> Runner:
    if redis_url := workspace.deployment.redis_url:
        from acal.campaign.workers import QueueRunner

        return QueueRunner(redis_url.get_secret_value())
    return EmbeddedRunner(workspace.home, models)
