"""The pool in shards, which workers claim one at a time. A dead worker's claim ends with it."""

import time
from collections import deque
from collections.abc import Callable

import numpy as np

from acal.campaign.pool import Pool
from acal.campaign.workspace.models import Models
from acal.data.annotations import Indices, Mask
from acal.store.database import BusyError

_TASKS_A_SHARD = 512
_MOST_SHARDS = 16
_CLAIM_WAIT_SECONDS = 0.1


def in_shards(pool: Pool, items: Indices, urgent: Mask) -> dict[str, Indices]:
    """The urgent items first. A text's digest places it, so every worker finds the same shards."""
    count = int(np.clip(len(pool) // _TASKS_A_SHARD, 1, _MOST_SHARDS))
    numbers = np.where(urgent[items], 0, 1 + (pool.digests[items] % np.uint64(count)).astype(int))
    return {str(number): items[numbers == number] for number in np.unique(numbers)}


def work_through(
    models: Models,
    kind: str,
    shards: dict[str, Indices],
    work: Callable[[str, Indices], bool],
    deadline: float,
) -> bool:
    """Returns whether every shard is done. `work` says that of one, and skips what others did.

    A shard that another worker holds is tried again last, in case that worker dies.
    """
    waiting = deque(shards)
    while waiting:
        shard = waiting.popleft()
        try:
            with models.claimed(f"{kind}-{shard}", _CLAIM_WAIT_SECONDS):
                if not work(shard, shards[shard]):
                    return False
        except BusyError:
            waiting.append(shard)
        if time.monotonic() > deadline:
            break
    return not waiting
