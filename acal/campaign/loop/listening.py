"""Reads new answers while a pass is writing, so that none of them waits for the pass to end."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

from acal.campaign.loop.sync.inboxes import read_moved_inboxes
from acal.labelstudio.client import Studio
from acal.store.inboxes import Inbox
from acal.store.store import Store

Value = TypeVar("Value")


class Listener:
    """It reads every so many `seconds`, or with None never. Rows can change at each call."""

    def __init__(self, studio: Studio, seconds: float | None) -> None:
        self._studio, self._seconds = studio, seconds
        self._heard_at = time.monotonic()

    def catch_up(self, store: Store, busy: Inbox | None = None) -> list[Inbox]:
        """If it is time, reads the inboxes that have moved but for `busy`, and returns them."""
        if self._seconds is None or self._seconds_left() > 0:
            return []
        moved = read_moved_inboxes(self._studio, store, busy)
        self._heard_at = time.monotonic()
        return moved

    def during(self, store: Store, busy: Inbox, write: Callable[[], Value]) -> Callable[[], Value]:
        """Listens until a request to this inbox has ended. Call the result for its outcome.

        On SQLite, Label Studio puts off an import that meets a submit: by 3 s, then 6 s and so on.
        """
        if self._seconds is None:
            return write
        with ThreadPoolExecutor(1) as thread:
            writing: Future[Value] = thread.submit(write)
            while wait([writing], self._seconds_left()).not_done:
                self.catch_up(store, busy)
        return writing.result

    def _seconds_left(self) -> float:
        return max(self._heard_at + (self._seconds or 0) - time.monotonic(), 0)
