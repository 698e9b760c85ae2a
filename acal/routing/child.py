"""A child process that runs one call at a time, so that slow work never stalls the server."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import TypeVar

from acal.logs import start_logging

Value = TypeVar("Value")


class Child:
    """Starts on first use, is replaced if it dies, and dies with its parent."""

    def __init__(self, home: Path, niceness: int = 0) -> None:
        self._arguments = str(home), niceness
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
            self._pool = ProcessPoolExecutor(1, context, _prepare, self._arguments)
            return self._pool.submit(function, *arguments)

    def stop(self) -> None:
        """Stop at once: every job can be killed at any point."""
        with self._guard:
            if self._pool is not None:
                # Executors gain a public way to do this only in Python 3.14.
                for process in list((self._pool._processes or {}).values()):
                    process.kill()
                self._pool.shutdown(cancel_futures=True)
                self._pool = None


def leave_cores_free() -> None:
    """Torch's threads spin when they must share a core, and Label Studio is often next door."""
    os.environ.setdefault("OMP_NUM_THREADS", str(max((os.cpu_count() or 1) // 2, 1)))


def _prepare(home: str, niceness: int) -> None:
    os.environ["ACAL_HOME"] = home
    leave_cores_free()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(niceness)
    start_logging()
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _die_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
