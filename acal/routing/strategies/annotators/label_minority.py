from functools import cached_property

import numpy as np

from acal.data.annotations import Floats
from acal.routing.strategies.base import AnnotatorStrategy, Choice


class LabelMinority(AnnotatorStrategy):
    """The highest share of the rarest label given so far: T_L in van der Meer et al. (2024)."""

    reason = "they often give the rarest label"

    def scores(self, choice: Choice) -> Floats:
        return self._shares

    @cached_property
    def _shares(self) -> Floats:
        counts = self.snapshot.votes.annotator_counts()
        totals, answers = counts.sum(axis=0), counts.sum(axis=1)
        # A label that nobody has used would score everyone zero.
        used = np.where(totals > 0, totals, np.inf)
        # Equally rare labels take turns.
        rarest = np.flatnonzero(used == used.min())
        label = rarest[(self.policy.seed + self.snapshot.round) % len(rarest)]
        return np.where(answers > 0, counts[:, label] / np.maximum(answers, 1), np.inf)
