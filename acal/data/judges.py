"""What outside models, the judges, say about the items. A judge's label is never a vote."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from acal.data.annotations import Floats, Mask
from acal.data.questions import Question

MOST_JUDGES = 50


@dataclass(frozen=True, eq=False)
class Judges:
    """Some models' labels for one question."""

    question: Question
    names: tuple[str, ...]
    item_ids: tuple[str, ...]
    probabilities: Floats
    """Judges x items x labels. A hard label is one-hot, and no label is a row of zeros."""
    notes: tuple[str, ...] = ()

    @property
    def covered(self) -> Mask:
        """Judges x items: whether the judge labelled the item."""
        return np.asarray(self.probabilities.any(axis=2))

    def for_items(self, item_ids: Sequence[str]) -> Self:
        """The same labels over these items, in their order."""
        position = pd.Index(self.item_ids).get_indexer(pd.Index(item_ids))
        shape = len(self.names), len(item_ids), len(self.question.labels)
        probabilities = np.zeros(shape)
        probabilities[:, position >= 0] = self.probabilities[:, position[position >= 0]]
        return replace(self, item_ids=tuple(item_ids), probabilities=probabilities)
