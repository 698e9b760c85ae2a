"""Votes as sparse tables, so that one product sums over everyone who answered an item."""

import numpy as np
from scipy.sparse import csr_array

from acal.data.annotations import Indices, Vectors, Votes


def ballots(votes: Votes) -> csr_array:
    """By item, and by annotator and label."""
    labels = len(votes.question.labels)
    shape = len(votes.item_ids), len(votes.annotator_ids) * labels
    return marks(votes.item, votes.annotator * labels + votes.label, shape)


def marks(rows: Indices, columns: Indices, shape: tuple[int, int]) -> csr_array:
    return csr_array((np.ones(len(rows), dtype=np.float32), (rows, columns)), shape=shape)


def normalised(log_weights: Vectors) -> Vectors:
    """Each row's weights, summing to one. It writes over its argument."""
    log_weights -= log_weights.max(axis=1, keepdims=True)
    # Subnormal numbers would slow every later product.
    weights: Vectors = np.exp(np.maximum(log_weights, -30, out=log_weights), out=log_weights)
    weights /= weights.sum(axis=1, keepdims=True)
    return weights
