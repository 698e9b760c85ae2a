"""What the members who have not answered an item would say, and what one more answer is worth."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from acal.data.annotations import Floats, Indices, Mask, Vectors

INTERVAL = 0.9
_INWARDS = 0.25
"""In people. An interval holds the whole of each end, so plain rounding would cover too often."""
_SMALL_TEAM = 50


@dataclass(frozen=True, eq=False)
class Outlook:
    """Arrays have a row for each of some items. Counts are of answers, by label."""

    weights: Vectors
    """By point: the chance that the item lies there."""
    size: Floats
    """Of its team."""
    unheard: Mask
    """By annotator: is of its team, and has not answered it."""
    cast: Floats
    by_point: Vectors
    """By label and point: the expected count of the unheard."""
    mean: Floats
    variance: Floats

    @property
    def shares(self) -> Floats:
        return (self.cast + self.mean) / self.size

    @property
    def share_variance(self) -> Floats:
        return self.variance / self.size**2

    @property
    def error(self) -> Floats:
        """The expected squared error of `shares`, summed over the labels."""
        return np.asarray(self.share_variance.sum(axis=1))

    def bounds(self) -> tuple[Floats, Floats]:
        """On each share, in whole people, from the beta distribution with the same moments."""
        people = self.unheard.sum(axis=1, keepdims=True)
        count = np.maximum(people, 1)
        share = np.clip(self.mean / count, 1e-6, 1 - 1e-6)
        variance = np.maximum(self.variance / count**2, 1e-12)
        strength = np.maximum(share * (1 - share) / variance - 1, 1e-2)
        low, high = (
            people * betaincinv(strength * share, strength * (1 - share), level)
            for level in ((1 - INTERVAL) / 2, (1 + INTERVAL) / 2)
        )
        low, high = np.round(low + _INWARDS), np.round(high - _INWARDS)
        low, high = np.minimum(low, self.mean), np.maximum(high, self.mean)
        return (self.cast + low) / self.size, (self.cast + high) / self.size

    def values(self, annotators: Indices, table: Vectors) -> Floats:
        """By annotator: the expected fall in `error` once they answer.

        `table` has their chances by label, annotator and point.
        """
        weights, (labels, count, points) = self.weights, table.shape
        flat = table.reshape(-1, points).T
        chance = (weights @ flat).reshape(len(weights), labels, count)
        own = self.unheard[:, None, annotators]
        centred = self.by_point - np.einsum("ikq,iq->ik", self.by_point, weights)[..., None]
        total, others = np.zeros((2, *chance.shape), dtype=np.float32)
        for label in range(labels - 1):
            # The covariance of each possible answer with the team's count of this label. It has
            # a part through the item's position, and a part as one of that count.
            moves = ((centred[:, label] * weights) @ flat).reshape(chance.shape)
            if self.size.min(initial=np.inf) > _SMALL_TEAM:
                both = chance * chance[:, [label]]
            else:
                both = (weights @ (flat * np.tile(table[label].T, labels))).reshape(chance.shape)
            both[:, label] -= chance[:, label]
            moves -= own * both
            others += moves
            total += moves**2
        # The counts have a fixed sum, so the last label moves against all the others.
        total += others**2
        return np.asarray((total / chance).sum(axis=1) / self.size**2, dtype=float)
