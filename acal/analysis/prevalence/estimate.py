"""Estimates that carry their errors, so that sums and differences get the right intervals."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from acal.analysis.figure import wilson
from acal.data.annotations import Floats

LEVEL = 0.05
# However alike the answered items are, a standard error is at least this much of one item.
_UNSEEN = 0.75


@dataclass(frozen=True, eq=False)
class Estimate:
    """Some figures of one part of the pool. Every array ends in an axis of those figures."""

    value: Floats
    errors: Floats
    """By independent source, such as a cluster of items or a person: how far it moves the value."""
    doubt: Floats
    """Further variance, which no other part shares."""
    items: float
    clusters: float
    """How many of each it is worth, were they of equal weight."""

    @property
    def variance(self) -> Floats:
        return np.asarray((self.errors**2).sum(axis=0) + self.doubt)

    def __getitem__(self, figures: slice) -> Estimate:
        value, errors, doubt = self.value[figures], self.errors[:, figures], self.doubt[figures]
        return replace(self, value=value, errors=errors, doubt=doubt)

    def plus(self, other: Estimate, times: Floats | float) -> Estimate:
        return Estimate(
            self.value + times * other.value,
            self.errors + times * other.errors,
            self.doubt + times**2 * other.doubt,
            min(self.items, other.items),
            min(self.clusters, other.clusters),
        )

    def rescaled(self, times: float, plus: float) -> Estimate:
        value, errors = self.value * times + plus, self.errors * times
        return replace(self, value=value, errors=errors, doubt=self.doubt * times**2)

    def interval(self, comparisons: int = 1) -> tuple[Floats, Floats]:
        """Student's, with Bonferroni's allowance."""
        half = self._critical(comparisons) * np.sqrt(self.variance)
        return self.value - half, self.value + half

    def share_interval(self) -> tuple[Floats, Floats]:
        """Wilson's at the effective sample size, which holds for a rare label too."""
        return wilson(self.value, self._critical(1) ** 2 / self._effective_size())

    def as_shares(self) -> Estimate:
        """For a difference: a share near 0 or 1 is less sure than its own spread says."""
        size = self._effective_size()
        padded = (self.value * size + 2) / (size + 4)
        least = padded * (1 - padded) / size
        return replace(self, doubt=self.doubt + np.maximum(least - self.variance, 0))

    def _effective_size(self) -> Floats:
        error = np.minimum(np.sqrt(self.variance), 0.5)
        share = np.clip(self.value, error, 1 - error)
        spread = share * (1 - share)
        most = np.maximum(self.items, spread * (self.items / _UNSEEN) ** 2)
        # One cluster shows nothing of how clusters differ.
        most = most if self.clusters > 1.5 else np.ones_like(most)
        size = np.where(spread > 1e-9, spread / np.maximum(self.variance, 1e-18), self.clusters)
        return np.asarray(np.clip(size, 1e-3, most))

    def _critical(self, comparisons: int) -> float:
        return float(stdtrit(max(self.clusters - 1, 1), 1 - LEVEL / 2 / comparisons))
