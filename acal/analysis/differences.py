"""How two sides of a team differ in their answers, with no model between."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from acal.data.annotations import Floats, Indices, Mask

RISK = 0.001
SHUFFLES = 8
CLEAR_Z = 3.0


@dataclass(frozen=True, eq=False)
class Answers:
    """A row for each answer. A side is a mask over annotators."""

    item: Indices
    annotator: Indices
    features: Floats

    def differ(self, one: Mask, other: Mask) -> bool:
        """A permutation test, which allows for the sides being the best of all possible ones."""
        rows = np.flatnonzero((one | other)[self.annotator])
        rows = rows[np.argsort(self.item[rows], kind="stable")]
        item, features, first = self.item[rows], self.features[rows], one[self.annotator[rows]]
        size, firsts = np.bincount(item), np.bincount(item, first)
        contrast = first - (firsts / np.maximum(size, 1))[item]
        scale = size / np.maximum(firsts * (size - firsts), 1)

        def between(values: Floats) -> Floats:
            """Each item's sum of squares between the two sides."""
            gaps = [np.bincount(item, contrast * column) for column in values.T]
            return np.asarray(scale * np.square(gaps).sum(axis=0))

        rng = np.random.default_rng(0)
        orders = (np.argsort(item + rng.random(len(item))) for _ in range(SHUFFLES))
        shuffled = np.array([between(features[order]) for order in orders])
        mean, variance = shuffled.mean(axis=0).sum(), shuffled.var(axis=0, ddof=1).sum()
        ratio = between(features).sum() / mean if variance > 1e-12 else 0
        if ratio <= 1:
            return False
        # Chernoff's bound on the tail of a gamma distribution with that mean and variance.
        surprise = mean**2 / variance * (ratio - 1 - math.log(ratio))
        cuts = math.log(math.comb(int((one | other).sum()), int(one.sum())))
        return bool(surprise > cuts - math.log(RISK))

    def hold_two_views(self, one: Mask, other: Mask) -> bool:
        """Whether each side agrees with itself more than a noisier copy of the other would."""
        (first, second, across), influence = self._likeness(one, other)
        excess = first * second - across * abs(across)
        error = np.linalg.norm(np.array([second, first, -2 * abs(across)]) @ influence)
        return bool(min(first, second) > 0 and excess > CLEAR_Z * error)

    def share_of_strictness(self, one: Mask, other: Mask) -> float:
        """How much of the sides' difference is the same on every item."""
        (first, second, across), _ = self._likeness(one, other)
        gap = self._means(one) - self._means(other)
        usual = gap[np.isfinite(gap).all(axis=1)].mean(axis=0)
        return float(usual @ usual / max(first + second - 2 * across, 1e-12))

    def lean(self, members: Mask) -> bool:
        """Whether some members favour a label more than the others on the same items do."""
        apart = np.nan_to_num(self.features - self._means(members)[self.item])
        totals = np.square([np.bincount(self.annotator, column) for column in apart.T]).sum(axis=0)
        squares = np.bincount(self.annotator, np.square(apart).sum(axis=1))
        ratios = totals[members] / np.maximum(squares[members], 1e-12)
        return bool(ratios.mean() > 1 + CLEAR_Z * np.sqrt(4 / len(ratios)))

    def _likeness(self, one: Mask, other: Mask) -> tuple[Floats, Floats]:
        """The mean product of two answers to an item: within each side, and across the two.

        With them comes how far each item moves each of the three.
        """
        sides = [self._totals(side) for side in (one, other)]
        own = np.square(self.features).sum(axis=1)
        products = [
            np.square(total).sum(axis=1) - np.bincount(self.item, own * side[self.annotator])
            for side, (_, total) in zip((one, other), sides, strict=True)
        ]
        (size, total), (other_size, other_total) = sides
        sums = np.array([*products, (total * other_total).sum(axis=1)])
        pairs = np.array([size * (size - 1), other_size * (other_size - 1), size * other_size])
        counted = np.maximum(pairs.sum(axis=1, keepdims=True), 1)
        means = sums.sum(axis=1, keepdims=True) / counted
        return means[:, 0], (sums - means * pairs) / counted

    def _means(self, members: Mask) -> Floats:
        """Items x features; NaN where none of the members answered."""
        size, total = self._totals(members)
        return np.asarray(total / np.where(size > 0, size, np.nan)[:, None])

    def _totals(self, members: Mask) -> tuple[Floats, Floats]:
        own = members[self.annotator].astype(np.float64)
        totals = [np.bincount(self.item, own * column) for column in self.features.T]
        return np.asarray(np.bincount(self.item, own), np.float64), np.column_stack(totals)
