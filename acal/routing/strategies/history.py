"""What each annotator has read."""

import numpy as np

from acal.data.annotations import Floats
from acal.routing.strategies.snapshot import Snapshot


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
