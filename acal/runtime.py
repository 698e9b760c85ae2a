"""What long-running processes need: a log, a small heap, and children that die with them."""

import ctypes
import logging
import multiprocessing
import os
import platform
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import TypeVar

from acal.errors import AcalError, Note
from acal.numbers import printable

Value = TypeVar("Value")

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8


class _Format(logging.Formatter):
    """Words the fixes of any note or error among a record's arguments."""

    worded: Callable[[str], str] = staticmethod(str)

    def format(self, record: logging.LogRecord) -> str:
        if isinstance(record.args, tuple):
            notes = (one.note if isinstance(one, AcalError) else one for one in record.args)
            record.args = tuple(self.worded(one) if isinstance(one, Note) else one for one in notes)
        return printable(super().format(record))


_format = _Format("%(asctime)s %(levelname)-7s %(message)s", "%F %T")


def start_logging(worded: Callable[[str], str] = str) -> None:
    """acal's own news, and only the libraries' warnings, on stderr. Children log the same way."""
    _format.worded = worded
    handler = logging.StreamHandler()
    handler.setFormatter(_format)
    logging.basicConfig(handlers=[handler])
    logging.getLogger("acal").setLevel(logging.INFO)


def share_one_heap() -> None:
    """Call it before threads start. Each would get a heap whose end is never given back."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)


def give_back() -> None:
    """Gives freed memory back to the system, which Linux's C library otherwise keeps for later."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)


def leave_cores_free() -> None:
    """Torch's threads spin when they must share a core, and Label Studio is often next door."""
    os.environ.setdefault("OMP_NUM_THREADS", str(max((os.cpu_count() or 1) // 2, 1)))


class Child:
    """A process that runs one call at a time, so that slow work never stalls the server.

    It starts on first use, is replaced if it dies, and dies with its parent.
    """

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
            inherited = str(self._home), watched, _format.worded
            self._pool = ProcessPoolExecutor(1, context, _prepare, inherited)
            return self._pool.submit(function, *arguments)

    def stop(self) -> None:
        """Stop at once: every job can be killed at any point."""
        with self._guard:
            if self._pool is not None and self._lifeline is not None:
                self._lifeline.close()
                self._pool.shutdown(cancel_futures=True)
                self._pool = None


def _prepare(home: str, lifeline: Connection, worded: Callable[[str], str]) -> None:
    os.environ["ACAL_HOME"] = home
    leave_cores_free()
    share_one_heap()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    start_logging(worded)
    threading.Thread(target=_die_when_cut, args=(lifeline,), daemon=True).start()


def _die_when_cut(lifeline: Connection) -> None:
    """The parent holds the other end, which closes when it stops us or dies."""
    wait([lifeline])
    os._exit(1)
