"""What runs beside the routes for as long as the server does."""

import logging
import math
import threading
import time

from acal.campaign.workspace import Workspace
from acal.errors import AcalError
from acal.routing.connecting import connect_backend
from acal.routing.runners import EmbeddedRunner, QueueRunner, Runner
from acal.routing.scheduler import Scheduler
from acal.server.predictor import Predictor

_log = logging.getLogger(__name__)

_TICK_SECONDS = 1
_RECONNECT_SECONDS = 60


class Services:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        redis_url = workspace.deployment.redis_url
        runner: Runner = (
            QueueRunner(redis_url.get_secret_value())
            if redis_url
            else EmbeddedRunner(workspace.home)
        )
        self.scheduler = Scheduler(workspace, runner)
        self.predictor = Predictor(workspace)
        self._stopping = threading.Event()
        self._next_connection: dict[object, float] = {}

    def start(self) -> None:
        self.scheduler.start()
        threading.Thread(target=self._run, name="upkeep", daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()
        self.scheduler.stop()
        self.predictor.stop()

    def _run(self) -> None:
        while not self._stopping.wait(_TICK_SECONDS):
            try:
                self.predictor.warm()
                self._connect()
            except AcalError:
                continue  # The loop meets the same trouble, and reports it.
            except Exception:
                _log.exception("Could not connect the ML backend.")
                self._stopping.wait(_RECONNECT_SECONDS)

    def _connect(self) -> None:
        for campaign in self.workspace.campaigns():
            if time.monotonic() < self._next_connection.get(campaign, -math.inf):
                continue
            wait = _RECONNECT_SECONDS if connect_backend(campaign) else math.inf
            self._next_connection[campaign] = time.monotonic() + wait
            self.scheduler.wake()
