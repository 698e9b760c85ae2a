"""Training in a thread, so that its process goes on predicting or routing."""

import os
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from acal.campaign.jobs.jobs import training

_NICENESS = 10


def _give_way() -> None:
    """On Linux this lowers one thread, so the rest of the same process goes first too."""
    if hasattr(os, "nice"):
        os.nice(_NICENESS)


_thread = ThreadPoolExecutor(1, "training", _give_way)
_last: dict[int, Future[None]] = {}


def start_training(project_id: int, nudged: Sequence[int] = ()) -> None:
    """Returns at once. A project has at most one turn waiting."""
    last = _last.get(project_id)
    if last is None or last.running() or last.done():
        _last[project_id] = _thread.submit(training, project_id)
