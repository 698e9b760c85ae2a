"""acal's processes take turns to write to a Label Studio that is itself one process.

Such a server gains nothing from two writes at once. On SQLite it puts one of them off for seconds,
and may do it twice. A turn only saves time, so nobody waits long for one.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
from filelock import FileLock

LONGEST_WAIT_SECONDS = 1.5
_POLL_SECONDS = 0.002


class Turns:
    """One party's side of it. Parties meet in the folder of `locks`; with None it is alone."""

    def __init__(self, locks: Path | None, seconds: float) -> None:
        """A turn that is `kept` lasts for about so many seconds."""
        self._locks, self._seconds = locks, seconds
        self._guard, self._asking = threading.Lock(), threading.Lock()
        self._held: FileLock | None = None
        self._ends_at, self._keepers = 0.0, 0
        self.are_needed = False

    def note(self, response: httpx.Response) -> None:
        """The server of `label-studio start` gives this name."""
        self.are_needed = response.headers.get("server", "").startswith("WSGIServer/")

    @contextmanager
    def kept(self) -> Iterator[None]:
        """A turn that is taken in this block goes on from one write to the next."""
        with self._guard:
            self._keepers += 1
        try:
            yield
        finally:
            with self._guard:
                self._keepers -= 1
                if not self._keepers:
                    self._end()

    def await_turn(self, method: str) -> None:
        """Within `kept`, before each request. A read needs no turn, but ends one that is over."""
        with self._guard:
            if time.monotonic() >= self._ends_at:
                self._end()
        if method != "GET" and self.are_needed and self._locks:
            with self._asking, suppress(OSError):  # The end of the wait is one too.
                if self._held is None:
                    self._begin(self._locks)

    def _begin(self, locks: Path) -> None:
        turn = FileLock(locks / "studio.lock", thread_local=False)
        # Whoever waits is next, or a party that never pauses would shut the others out.
        with FileLock(locks / "studio-queue.lock").acquire(LONGEST_WAIT_SECONDS, _POLL_SECONDS):
            turn.acquire(LONGEST_WAIT_SECONDS, _POLL_SECONDS)
        with self._guard:
            self._held, self._ends_at = turn, time.monotonic() + self._seconds

    def _end(self) -> None:
        if self._held:
            self._held.release()
        self._held, self._ends_at = None, 0.0
