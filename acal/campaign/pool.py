"""A campaign's tasks as arrays. A task's position here is its item number everywhere else."""

from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from acal.annotations import Indices, Mask, Text
from acal.campaign.campaign import Campaign
from acal.store.ledger import Ledger
from acal.store.tables import Task, Verdict


@dataclass(frozen=True, eq=False)
class Pool:
    tasks: pd.DataFrame
    """The table's columns, with deleted tasks too, since their answers were paid for."""
    texts: list[Text]

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def item_ids(self) -> tuple[str, ...]:
        """Label Studio's task ids; a deleted task's id may have gone to another."""
        columns = (self.tasks[name].tolist() for name in ("studio_id", "deleted", "key"))
        return tuple(
            f"deleted-{key}" if deleted else str(number)
            for number, deleted, key in zip(*columns, strict=True)
        )

    @cached_property
    def blank(self) -> Mask:
        return np.array([not "".join(text).strip() for text in self.texts], dtype=bool)

    @cached_property
    def in_use(self) -> Mask:
        """Neither deleted nor discarded."""
        return ~self.flag("deleted") & (self.tasks["verdict"] != Verdict.DISCARDED).to_numpy(bool)

    @cached_property
    def routable(self) -> Mask:
        return self.in_use & ~self.blank & self.tasks["problem"].isna().to_numpy(bool)

    @cached_property
    def digests(self) -> NDArray[np.uint64]:
        """A hash of each text, by which stored scores are found."""
        hashes = (blake2b("\0".join(text).encode(), digest_size=8).digest() for text in self.texts)
        return np.frombuffer(b"".join(hashes), dtype="<u8")

    def flag(self, column: str) -> Mask:
        return self.tasks[column].to_numpy(bool)

    def data_field(self, name: str) -> list[Any]:
        return [data.get(name) for data in self.tasks["data"]]

    def task_id(self, item: int) -> int:
        return int(self.tasks["id"].iloc[item])

    def positions(self, task_ids: "pd.Series[int] | list[int]") -> Indices:
        """Each task's item number, or -1 for one that is newer than this view of the pool."""
        return np.asarray(pd.Index(self.tasks["id"]).get_indexer(pd.Index(task_ids)), np.int64)


def load_pool(campaign: Campaign, ledger: Ledger) -> Pool:
    def load() -> Pool:
        columns = "id key studio_id data deleted problem prioritised pilot verdict final_labels"
        tasks = ledger.frame(Task, columns)
        return Pool(tasks, list(map(campaign.config(ledger).text, tasks["data"])))

    return campaign.remember("pool", ledger.revisions()[1], load)
