"""Training in a thread of the process that predicts, so that torch is in memory only once."""

import os
from concurrent.futures import Future, ThreadPoolExecutor

from acal.jobs.jobs import training

_NICENESS = 10


def _give_way() -> None:
    """On Linux this lowers one thread, so predictions in the same process go first too."""
    if hasattr(os, "nice"):
        os.nice(_NICENESS)


_thread = ThreadPoolExecutor(1, "training", _give_way)
_last: dict[int, Future[None]] = {}


def start_training(project_id: int) -> None:
    """Returns at once. A project has at most one turn waiting."""
    last = _last.get(project_id)
    if last is None or last.running() or last.done():
        _last[project_id] = _thread.submit(training, project_id)
