from functools import cached_property

import numpy as np

from acal.data.annotations import Floats, Mask
from acal.routing.snapshot import Snapshot
from acal.routing.strategies.base import AnnotatorStrategy, Choice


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


def mean_embeddings(snapshot: Snapshot) -> Floats:
    """By annotator: the mean vector of the embedded items that they answered, or zeros."""
    from scipy.sparse import coo_array

    votes, vectors = snapshot.votes, snapshot.embeddings
    people = len(votes.annotator_ids)
    if vectors is None:
        return np.zeros((people, 0))
    embedded = np.einsum("ij,ij->i", vectors, vectors) > 0
    weights = embedded[votes.item].astype(vectors.dtype)
    read = coo_array((weights, (votes.annotator, votes.item)), shape=(people, len(vectors)))
    counts = np.bincount(votes.annotator, weights, minlength=people).astype(float)
    return np.asarray(read @ vectors / np.maximum(counts, 1)[:, None])
