"""The log of the long-running commands."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import TypeVar

from acal.memory import share_one_heap


def start_logging() -> None:
    """acal's own news, and only the libraries' warnings, on stderr."""
    logging.basicConfig(format="%(asctime)s %(levelname)-7s %(message)s", datefmt="%F %T")
    logging.getLogger("acal").setLevel(logging.INFO)


Value = TypeVar("Value")


class Child:
    """Starts on first use, is replaced if it dies, and dies with its parent."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._lifeline: Connection | None = None
        self._pool: ProcessPoolExecutor | None = None
        self._guard = threading.Lock()

    def submit(self, function: Callable[..., Value], *arguments: object) -> Future[Value]:
        with self._guard:
            if self._pool is not None:
                try:
                    return self._pool.submit(function, *arguments)
                except BrokenProcessPool:
                    self._pool.shutdown(wait=False)
            # A killed child's libraries leave a semaphore, which Python removes, but noisily.
            os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")
            context = multiprocessing.get_context("spawn")
            watched, self._lifeline = context.Pipe(duplex=False)
            self._pool = ProcessPoolExecutor(1, context, _prepare, (str(self._home), watched))
            return self._pool.submit(function, *arguments)

    def stop(self) -> None:
        """Stop at once: every job can be killed at any point."""
        with self._guard:
            if self._pool is not None and self._lifeline is not None:
                self._lifeline.close()
                self._pool.shutdown(cancel_futures=True)
                self._pool = None


def leave_cores_free() -> None:
    """Torch's threads spin when they must share a core, and Label Studio is often next door."""
    os.environ.setdefault("OMP_NUM_THREADS", str(max((os.cpu_count() or 1) // 2, 1)))


def _prepare(home: str, lifeline: Connection) -> None:
    os.environ["ACAL_HOME"] = home
    leave_cores_free()
    share_one_heap()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    start_logging()
    threading.Thread(target=_die_when_cut, args=(lifeline,), daemon=True).start()


def _die_when_cut(lifeline: Connection) -> None:
    """The parent holds the other end, which closes when it stops us or dies."""
    wait([lifeline])
    os._exit(1)
