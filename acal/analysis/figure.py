"""A figure with its 95% confidence interval, or the reason why there is none.

Intervals treat items as the sample and annotators as fixed.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from acal.data.annotations import Floats
from acal.numbers import decimal, percent

Z = 1.959963984540054
NO_OVERLAP = "No item has two or more answers."
ONE_LABEL = "The same label was given throughout, so agreement cannot be told from chance."


@dataclass(frozen=True)
class Term:
    """A statistic's name, and its meaning in one plain sentence."""

    name: str
    meaning: str
    lower_is_better: bool = False
    is_share: bool = False


@dataclass(frozen=True)
class Figure:
    """`value` rests on `n` items. When it is None, `reason` says why."""

    value: float | None
    ci: tuple[float, float] | None
    n: int
    reason: str | None = None

    def to_dict(self) -> dict[str, Any]:
        ci = list(self.ci) if self.ci else None
        return {"value": self.value, "ci": ci, "n": self.n, "reason": self.reason}


def undefined(reason: str, n: int = 0) -> Figure:
    return Figure(None, None, n, reason)


def proportion(share: float, n: int) -> Figure:
    """A share of `n` items, with Wilson's interval."""
    low, high = wilson(share, Z * Z / n)
    return Figure(share, (float(low), float(high)), n)


def wilson(share: Floats | float, spread: Floats | float) -> tuple[Floats, Floats]:
    """The ends of the interval. `spread` is the critical value squared, over the sample size."""
    centre = (share + spread / 2) / (1 + spread)
    half = np.sqrt(share * (1 - share) * spread + spread**2 / 4) / (1 + spread)
    return np.clip(centre - half, 0, share), np.clip(centre + half, share, 1)


def mean_share(shares: Floats) -> Figure:
    """The mean of one share per item, with Wilson's interval at the effective sample size."""
    mean, n = float(shares.mean()), len(shares)
    variance = float(shares.var())
    effective = n * mean * (1 - mean) / variance if variance > 1e-15 else n
    return Figure(mean, proportion(mean, round(effective)).ci, n)


def delta_method(
    value: float, influence: Floats, n: int, chance: float, *, normal: bool = False
) -> Figure:
    """A coefficient of the form 1 - observed / chance disagreement, by the delta method.

    `influence` is how far each item moves the value, and `chance` is on a scale where the largest
    disagreement is 1. The interval is Student's unless `normal`, as is the custom for Cohen's.
    """
    value = float(value)
    if value > 1 - 1e-12:
        # No spread was seen, yet this share of items could hold disagreement and all be missed.
        unseen = 1 - 0.025 ** (1 / n)
        return Figure(1.0, (max(1 - unseen / float(chance), -1.0), 1.0), n)
    error = math.sqrt(float(((influence - influence.mean()) ** 2).sum()))
    if n < 3 or error < 1e-12:
        return Figure(value, None, n)
    half = error * (Z if normal else _student(n - 1) * math.sqrt(n / (n - 1)))
    return Figure(value, (max(value - half, min(value, -1.0)), min(value + half, 1.0)), n)


def _student(degrees: int) -> float:
    """The 97.5th percentile of t by its Cornish-Fisher series; scipy takes too long to import."""
    terms = (
        Z,
        (Z**3 + Z) / 4,
        (5 * Z**5 + 16 * Z**3 + 3 * Z) / 96,
        (3 * Z**7 + 19 * Z**5 + 17 * Z**3 - 15 * Z) / 384,
        (79 * Z**9 + 776 * Z**7 + 1482 * Z**5 - 1920 * Z**3 - 945 * Z) / 92160,
    )
    return float(sum(term / degrees**power for power, term in enumerate(terms)))


def as_text(value: float | None, is_share: bool = False, places: int = 2) -> str:
    return percent(value) if is_share else decimal(value, places)


def interval(estimate: Figure, is_share: bool = False, places: int = 2) -> str:
    """`0.21 to 0.75`, or nothing."""
    return " to ".join(as_text(end, is_share, places) for end in estimate.ci or ())
