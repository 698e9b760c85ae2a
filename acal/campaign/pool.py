"""A campaign's tasks as arrays. A task's position here is its item number everywhere else."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b, sha256
from itertools import compress
from typing import Any, NamedTuple, Self
from zlib import crc32

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from acal.analysis.distances import judge_labels
from acal.data.annotations import Floats, Indices, Judges, Mask, Text
from acal.data.label_config import LabelConfig
from acal.data.questions import Question
from acal.errors import AcalError
from acal.model.language import in_english
from acal.store.judges import Judge
from acal.store.tasks import Decision

SOURCE_ID = "item_id"
"""The data field in which a task keeps the id that it had in its file."""


@dataclass(frozen=True, eq=False)
class Pool:
    tasks: pd.DataFrame
    """The table's columns, with deleted tasks too, since their answers were paid for."""
    config: LabelConfig
    texts: list[Text]
    contents: list[Text]
    """What the model reads: each task's texts, then the addresses of its images."""
    held_keys: frozenset[str] = frozenset()
    """Of the tasks that have enough flags to be held back."""

    @classmethod
    def of(cls, tasks: pd.DataFrame, config: LabelConfig) -> Self:
        texts = list(map(config.text, tasks["data"]))
        contents = list(map(config.content, tasks["data"])) if config.image_fields else texts
        return cls(tasks, config, texts, contents)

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
    def sample_ids(self) -> tuple[str, ...]:
        """What the random sample is drawn by: each task's first id, which a restore changes."""
        first_ids = (key.partition(".")[0] for key in self.tasks["key"].tolist())
        named = zip(self.item_ids, first_ids, self.flag("deleted"), strict=True)
        return tuple(item_id if deleted else first for item_id, first, deleted in named)

    @cached_property
    def blank(self) -> Mask:
        if not self._contents_are_all:
            return np.array(list(map(self.config.shows_nothing, self.tasks["data"])), dtype=bool)
        return np.array([not "".join(item).strip() for item in self.contents], dtype=bool)

    @cached_property
    def in_use(self) -> Mask:
        """Neither deleted nor discarded."""
        return ~self.flag("deleted") & (self.tasks["decision"] != Decision.DISCARDED).to_numpy(bool)

    @cached_property
    def routable(self) -> Mask:
        is_sound = ~self.blank & self.tasks["problem"].isna().to_numpy(bool)
        return self.in_use & is_sound & ~self.held_back

    @cached_property
    def held_back(self) -> Mask:
        """Flagged so often that nobody gets it until the manager has decided."""
        return self.with_keys(self.held_keys)

    def with_keys(self, keys: Collection[str]) -> Mask:
        """Of the tasks in use."""
        if not keys:
            return np.zeros(len(self), dtype=bool)
        return self.in_use & self.tasks["key"].isin(list(keys)).to_numpy(bool)

    @cached_property
    def in_english(self) -> bool:
        return in_english(list(compress(self.texts, self.in_use)))

    @cached_property
    def digests(self) -> NDArray[np.uint64]:
        """A hash of each task's content, by which stored scores are found."""
        return _digests("\0".join(content) for content in self.contents)

    @cached_property
    def shown_digests(self) -> NDArray[np.uint64]:
        """Equal for tasks that are the same to an annotator."""
        if self._contents_are_all:
            return self.digests
        return _digests(map(self.config.appearance, self.tasks["data"]))

    def digests_of(self, data: Sequence[Mapping[str, Any]]) -> NDArray[np.uint64]:
        """What `shown_digests` would be for other tasks."""
        return self.of(pd.DataFrame({"data": data}), self.config).shown_digests

    @property
    def _contents_are_all(self) -> bool:
        """False where a task shows what no model reads, such as audio."""
        config = self.config
        return bool(config.content({})) and config.media_fields == config.image_fields

    def flag(self, column: str) -> Mask:
        return self.tasks[column].to_numpy(bool)

    def data_field(self, name: str) -> list[Any]:
        return [data.get(name) for data in self.tasks["data"]]

    def task_id(self, item: int) -> int:
        return int(self.tasks["id"].iloc[item])

    def positions(self, task_ids: "pd.Series[int] | list[int]") -> Indices:
        """Each task's item number, or -1 for one that is newer than this view of the pool."""
        return np.asarray(pd.Index(self.tasks["id"]).get_indexer(pd.Index(task_ids)), np.int64)

    def find(self, name: str) -> int:
        """A task by its id in the main project. A deleted one keeps its id until that is reused."""
        name = name.strip().removeprefix("#")
        if name in self.item_ids:
            return self.item_ids.index(name)
        if name.isascii() and name.isdecimal() and len(name) < 18:
            former = np.flatnonzero(self.tasks["studio_id"].to_numpy() == int(name))
            if len(former):
                return int(former[-1])
        raise AcalError(
            f"There is no task {name!r}. Give its ID in the main project, not in an inbox."
        )


def _digests(strings: Iterable[str]) -> NDArray[np.uint64]:
    hashes = (blake2b(string.encode(), digest_size=8).digest() for string in strings)
    return np.frombuffer(b"".join(hashes), dtype="<u8")


class _JudgedPart(NamedTuple):
    judge: str
    question: str
    labels: list[str]
    items: Indices
    rows: Floats


@dataclass(frozen=True, eq=False)
class PoolJudges:
    item_ids: tuple[str, ...] = ()
    parts: tuple[_JudgedPart, ...] = field(default=(), repr=False)

    @classmethod
    def of(cls, judges: Sequence[Judge], pool: Pool) -> Self:
        parts = []
        # Where a file and Label Studio both have a model's label, the file's comes last and counts.
        for judge in sorted(judges, key=lambda judge: (judge.name, not judge.in_studio)):
            for question, stored in judge.labels.items():
                items, rows = pool.positions(stored["tasks"]), np.array(stored["rows"], np.float64)
                known = items >= 0
                parts.append(
                    _JudgedPart(judge.name, question, stored["labels"], items[known], rows[known])
                )
        return cls(pool.item_ids, tuple(parts))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(part.judge for part in self.parts))

    @property
    def digest(self) -> str:
        """It changes with any label, and is empty while there is none."""
        content = sha256()
        for part in self.parts:
            content.update(repr(part[:3]).encode() + part.items.tobytes() + part.rows.tobytes())
        return content.hexdigest()[:24] if self.parts else ""

    def label_digests(self, judge: str, questions: Sequence[Question]) -> Indices:
        """By item: a number that changes with any of its labels; 0 where it gave none."""
        digests = np.zeros(len(self.item_ids), dtype=np.int64)
        for question in questions:
            if (found := self.on(question)) and judge in found.names:
                codes = [1 + crc32(f"{question.name}\0{one}".encode()) for one in question.labels]
                digests += np.array([*codes, 0])[judge_labels(found, judge)]
        return digests

    def on(self, question: Question) -> Judges | None:
        """None if no model labels it. A label that has left its scale counts as none."""
        found: dict[str, Floats] = {}
        for part in (part for part in self.parts if part.question == question.name):
            rows = part.rows @ np.equal.outer(part.labels, question.labels)
            if (usable := rows.sum(axis=1) > 0.5).any():
                table = found.setdefault(part.judge, np.zeros((len(self.item_ids), rows.shape[1])))
                table[part.items[usable]] = rows[usable] / rows[usable].sum(axis=1, keepdims=True)
        if not found:
            return None
        return Judges(question, tuple(found), self.item_ids, np.array(list(found.values())))
