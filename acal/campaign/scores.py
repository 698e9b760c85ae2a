"""The model's output for the pool, saved so that routing and figures need no torch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from acal.annotations import Floats
from acal.campaign.campaign import Campaign
from acal.campaign.pool import Pool
from acal.errors import AcalError
from acal.files import replacing
from acal.model.heads import Head
from acal.questions import Question

_DIGESTS = "digests"


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """A row of numbers for each text and question, from one model version."""

    version: str
    digests: NDArray[np.uint64]
    rows: dict[str, Floats]

    def write(self, path: Path) -> None:
        arrays = {f"question:{name}": np.ascontiguousarray(v) for name, v in self.rows.items()}
        content = save({_DIGESTS: self.digests, **arrays}, metadata={"version": self.version})
        with replacing(path) as scratch:
            scratch.write_bytes(content)

    @classmethod
    def read(cls, path: Path) -> Self | None:
        """None if the file is missing or damaged: it can be computed again."""
        try:
            with safe_open(path, framework="numpy") as file:
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
                version, digests = file.metadata()["version"], arrays.pop(_DIGESTS)
        except (OSError, SafetensorError, KeyError, TypeError):
            return None
        return cls(version, digests, {k.removeprefix("question:"): v for k, v in arrays.items()})

    def for_pool(self, pool: Pool, question: str) -> Floats:
        """By item; NaN where its present text has no row."""
        rows = self.rows[question]
        found = pd.Index(self.digests).get_indexer(pd.Index(pool.digests))
        return np.vstack([rows, np.full(rows.shape[1], np.nan)])[found]


@dataclass(frozen=True, eq=False)
class Scored:
    """One question, as the latest scored version sees the pool."""

    version: str
    head: Head
    logits: Floats

    @property
    def probabilities(self) -> Floats:
        """By item and label; NaN where not yet scored."""
        return self.head.team(self.logits)


def pool_scores_path(campaign: Campaign) -> Path:
    return campaign.folder / "scores.safetensors"


def test_scores_path(campaign: Campaign, version: str) -> Path:
    """A version's distributions for the test set, kept so that versions stay comparable."""
    return campaign.folder / "tested" / f"{version}.safetensors"


def scores_stamp(campaign: Campaign) -> int | None:
    path = pool_scores_path(campaign)
    return path.stat().st_mtime_ns if path.exists() else None


def load_scored(campaign: Campaign, pool: Pool, question: Question) -> Scored | None:
    """None until a model that knows this question's present labels has scored the pool."""

    def load() -> Scored | None:
        table = ScoreTable.read(pool_scores_path(campaign))
        if table is None or question.name not in table.rows:
            return None
        try:
            head = campaign.versions.heads(table.version)[question.name]
        except AcalError:
            return None  # Damaged. The learning job sees that too, and trains another.
        if head.question.labels != question.labels:
            return None
        return Scored(table.version, head, table.for_pool(pool, question.name))

    stamp = scores_stamp(campaign), pool, question
    return campaign.remember(f"scored {question.name}", stamp, load)
