"""The model's output for the pool, saved so that routing and figures need no torch."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save

from acal.caching import cached_for_latest
from acal.campaign.pool import Pool
from acal.campaign.workspace.models import Models
from acal.data.annotations import Floats
from acal.data.questions import Question
from acal.errors import AcalError
from acal.model.heads import Head
from acal.model.shelves import ShelvedFile
from acal.store.database import UnreachableError

_DIGESTS = "digests"


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """A row of numbers for each text and question, from one model version."""

    version: str
    digests: NDArray[np.uint64]
    rows: dict[str, Floats]

    def write(self, file: ShelvedFile) -> None:
        arrays = {f"question:{name}": np.ascontiguousarray(v) for name, v in self.rows.items()}
        file.write(save({_DIGESTS: self.digests, **arrays}, metadata={"version": self.version}))

    @classmethod
    def read(cls, file: ShelvedFile) -> Self | None:
        """None if the file is missing or damaged: it can be computed again."""
        try:
            arrays = load(content := file.read())
            # The library reads metadata only from a path. Eight bytes give the header's length.
            header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
            version, digests = header["__metadata__"]["version"], arrays.pop(_DIGESTS)
        except (OSError, SafetensorError, KeyError, TypeError):
            return None
        return cls(version, digests, {k.removeprefix("question:"): v for k, v in arrays.items()})

    @classmethod
    def joined(cls, tables: Sequence[Self]) -> Self:
        """Of one version. A text that two workers scored keeps one row."""
        digests, first = np.unique(np.concatenate([t.digests for t in tables]), return_index=True)
        rows = {name: np.vstack([t.rows[name] for t in tables])[first] for name in tables[0].rows}
        return cls(tables[0].version, digests, rows)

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


def load_scored(models: Models, pool: Pool, question: Question) -> Scored | None:
    """None until a model that knows this question's present labels has scored the pool."""
    return _load_scored((pool, models.scored_at()), models, question)


def informative_predictions(models: Models, pool: Pool, question: Question) -> Floats | None:
    """By item; None unless the model knows more of a text than the prior does."""
    scored = load_scored(models, pool, question)
    return scored.probabilities if scored and scored.head.weight > 0 else None


@cached_for_latest
def _load_scored(
    stamp: tuple[Pool, int | None], models: Models, question: Question
) -> Scored | None:
    table = ScoreTable.read(models.pool_scores)
    if table is None or question.name not in table.rows:
        return None
    try:
        head = models.versions.heads(table.version)[question.name]
    except UnreachableError:
        raise
    except AcalError:
        return None  # Damaged. The training job sees that too, and trains another.
    if head.question.labels != question.labels:
        return None
    return Scored(table.version, head, table.for_pool(stamp[0], question.name))
