"""A whole table in memory, of which only the rows that have changed are read from the store."""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd

from acal.store.frames import FrameAt
from acal.store.rows import RevisedQueries
from acal.store.store import Store

_CHANGES_WORTH_SAVING = 20_000


class KeptTable:
    def __init__(self, queries: Callable[[Store], RevisedQueries]) -> None:
        self._queries = queries
        self._kept: FrameAt | None = None

    def at(self, store: Store, revision: int, may_have_shrunk: bool) -> pd.DataFrame:
        """The rows by id."""
        table, frame = self._queries(store), None
        # Only a count shows that rows were removed. It comes first, or a new row could hide that.
        most = table.count() if may_have_shrunk else math.inf
        if kept := self._kept or store.frames.get(table.name):
            frame = _updated(kept.frame, table.frame(after_revision=kept.revision))
        if frame is None or len(frame) > most:
            frame = table.frame()
        self._kept = FrameAt(revision, frame)
        return frame

    def save(self, store: Store) -> None:
        """Once enough has changed that a new process would be slow to read it."""
        table = self._queries(store)
        changes = table.count(after_revision=store.frames.revision(table.name))
        if self._kept and changes >= _CHANGES_WORTH_SAVING:
            store.frames.put(table.name, self._kept)


def _updated(earlier: pd.DataFrame, changed: pd.DataFrame) -> pd.DataFrame:
    if changed.empty:
        return earlier
    both = pd.concat([earlier, changed], ignore_index=True)
    ids = both["id"].to_numpy()
    order = np.argsort(ids, kind="stable")
    is_latest = np.append(np.diff(ids[order]) != 0, True)
    return both.take(order[is_latest]).reset_index(drop=True)
