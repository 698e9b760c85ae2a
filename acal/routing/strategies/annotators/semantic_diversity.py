from functools import cached_property

import numpy as np

from acal.data.annotations import Floats, Mask
from acal.routing.strategies.base import AnnotatorStrategy, Choice
from acal.routing.strategies.history import mean_embeddings


class SemanticDiversity(AnnotatorStrategy):
    """The lowest mean cosine between item and history: T_S in van der Meer et al. (2024)."""

    reason = "it is unlike the texts that they have labelled"
    needs_embeddings = True

    def scores(self, choice: Choice) -> Floats:
        vectors = self.snapshot.embeddings
        similarity = 0.0 if vectors is None else vectors[choice.items] @ self._histories.T
        return np.where(self._newcomers, np.inf, -similarity)

    @cached_property
    def _histories(self) -> Floats:
        return mean_embeddings(self.snapshot)

    @cached_property
    def _newcomers(self) -> Mask:
        return np.asarray(self.snapshot.votes.annotator_counts().sum(axis=1) == 0)
