from functools import cached_property

import numpy as np

from acal.data.annotations import Floats, Indices
from acal.routing.strategies.annotators.semantic_diversity import mean_embeddings
from acal.routing.strategies.base import AnnotatorStrategy, Choice

_COMPONENTS = 10


class RepresentationDiversity(AnnotatorStrategy):
    """The person least like the others available for the item: T_D in van der Meer et al. (2024).

    A person is the mean of [item embedding ; label embedding] over their answers, reduced by PCA
    and scaled to unit length.
    """

    reason = "their answers so far are unlike the others'"
    needs_embeddings = True

    def scores(self, choice: Choice) -> Floats:
        people, known = self._representations, self._counts.any(axis=1)
        rivals = choice.available & known
        similarity = (rivals @ people) @ people.T - (people**2).sum(axis=1)
        others = np.maximum(rivals.sum(axis=1, keepdims=True) - 1, 1)
        return np.where(known, -similarity / others, np.inf)

    @cached_property
    def _counts(self) -> Indices:
        return self.snapshot.votes.annotator_counts()

    @cached_property
    def _representations(self) -> Floats:
        known = np.asarray(self._counts.any(axis=1))
        if not known.any():
            return np.zeros((len(known), 0))
        shares = self._counts[known] / self._counts[known].sum(axis=1, keepdims=True)
        names = self.snapshot.label_embeddings
        said = shares if names is None else shares @ names
        reduced = _principal_components(np.hstack([mean_embeddings(self.snapshot)[known], said]))
        lengths = np.linalg.norm(reduced, axis=1, keepdims=True)
        people = np.zeros((len(known), reduced.shape[1]))
        people[known] = reduced / np.where(lengths > 1e-6, lengths, np.inf)
        return people


def _principal_components(rows: Floats) -> Floats:
    """The rows' leading PCA coordinates, by way of their Gram matrix when that is the smaller."""
    from scipy.linalg import eigh

    centred = rows - rows.mean(axis=0)
    size = min(centred.shape)
    leading = (max(size - _COMPONENTS, 0), size - 1)
    if size < len(centred):
        return np.asarray(centred @ eigh(centred.T @ centred, subset_by_index=leading)[1])
    values, vectors = eigh(centred @ centred.T, subset_by_index=leading)
    return np.asarray(vectors * np.sqrt(np.maximum(values, 0)))
