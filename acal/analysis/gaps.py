"""Whether points fall into two groups, or only spread out.

A cut is scored by how much likelier the points are as two normal groups than as one. Any cloud
can be cut somewhere, so the score must beat those of as many points drawn from clouds with no
groups. Even and lopsided clouds are the ones most easily taken for two.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from acal.data.annotations import Floats, Mask

SMALLEST_SIDE, SMALLEST_SHARE = 2, 0.05
SMALLEST_SIDE_OF_KNOT, SMALLEST_SHARE_OF_KNOT = 6, 0.25
POINTS_A_DIMENSION = 4
VALLEY = 1 / 3
"""A gap holds at most this share of the points that lie around the centre of either side."""
DRAWS, MOST_DRAWN_POINTS = 600, 100


_CLOUDS: dict[str, Callable[[np.random.Generator, tuple[int, ...]], Floats]] = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "even": lambda rng, shape: rng.uniform(size=shape),
    "lopsided": lambda rng, shape: rng.gamma(2, size=shape),
    "tailed": lambda rng, shape: rng.exponential(size=shape),
}


@dataclass(frozen=True)
class Search:
    """One way to look for a cut, among the points' widest `dimensions`."""

    dimensions: int
    clouds: tuple[str, ...]
    """The shapes without groups that the points must differ from."""
    risk: float
    """How often it may cut such a cloud."""
    knot: bool = False
    """Look for a tight group at the edge of a loose one, with or without a gap between them."""


@dataclass(frozen=True, eq=False)
class Cut:
    """A plane between two groups."""

    normal: Floats
    offset: float

    def side(self, points: Floats) -> Mask:
        return np.asarray(points @ self.normal > self.offset)


def find_cut(points: Floats, search: Search, caution: float = 1) -> Cut | None:
    """The best cut, if a cloud with no groups would rarely allow as good a one."""
    if len(points) < POINTS_A_DIMENSION * search.dimensions:
        return None
    _, lengths, axes = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    if (lengths > 1e-9).sum() < search.dimensions:
        return None
    used = slice(search.dimensions)
    normals = _directions(search.dimensions) @ (axes[used] / lengths[used, None])
    along = np.sort(normals @ points.T, axis=1)
    scores = _scores(along, search.knot)
    best, last = np.unravel_index(scores.argmax(), scores.shape)
    if scores[best, last] <= 0 or not (search.knot or _has_valley(along[best], int(last))):
        return None
    by_chance = _chance_scores(min(len(points), MOST_DRAWN_POINTS), search)
    if (by_chance >= scores[best, last]).mean(axis=1).max() >= search.risk / caution:
        return None
    return Cut(normals[best], float(along[best, last : last + 2].mean()))


def _scores(along: Floats, knot: bool) -> Floats:
    """The log likelihood ratio for each point, of a cut after each of the sorted points."""
    points = along.shape[-1]
    along = (along - along.mean(axis=-1, keepdims=True)) / along.std(axis=-1, keepdims=True)
    below = np.arange(1, points)
    above = points - below
    sums, squares = np.cumsum(along, axis=-1)[..., :-1], np.cumsum(along**2, axis=-1)[..., :-1]
    within = squares - sums**2 / below, points - squares - sums**2 / above
    pooled = np.maximum(within[0] + within[1], 1e-9) / points
    scores = np.zeros_like(pooled)
    for size, spread in zip((below, above), within, strict=True):
        variance, share = (spread + pooled) / (size + 1) if knot else pooled, size / points
        scores += share * (np.log(share) - np.log(variance) / 2)
    smallest = (
        max(SMALLEST_SIDE_OF_KNOT, SMALLEST_SHARE_OF_KNOT * points)
        if knot
        else max(SMALLEST_SIDE, SMALLEST_SHARE * points)
    )
    return np.where(np.minimum(below, above) >= smallest, scores, -np.inf)


def _has_valley(along: Floats, last: int) -> bool:
    centres = np.linspace(np.median(along[: last + 1]), np.median(along[last + 1 :]), 7)
    near = (np.abs(along - centres[:, None]) <= centres[1] - centres[0]).sum(axis=1)
    return bool(near[2:5].min() <= VALLEY * min(near[0], near[-1]))


@lru_cache(maxsize=64)
def _chance_scores(points: int, search: Search) -> Floats:
    """Shapes x draws: the best score of a cloud with no groups."""
    rng = np.random.default_rng(0)
    shape = DRAWS, points, search.dimensions
    best = []
    for clouds in (_CLOUDS[name](rng, shape) for name in search.clouds):
        white = np.linalg.qr(clouds - clouds.mean(axis=1, keepdims=True))[0]
        along = np.sort(_directions(search.dimensions) @ white.transpose(0, 2, 1), axis=-1)
        best.append(_scores(along, search.knot).max(axis=(1, 2)))
    return np.array(best)


def _directions(dimensions: int) -> Floats:
    """Unit vectors spread evenly over half of the circle or the sphere."""
    if dimensions == 1:
        return np.ones((1, 1))
    if dimensions == 2:
        angle = np.linspace(0, np.pi, 16, endpoint=False)
        return np.column_stack([np.cos(angle), np.sin(angle)])
    height = (np.arange(48) + 0.5) / 48
    angle, radius = np.arange(48) * np.pi * (3 - np.sqrt(5)), np.sqrt(1 - height**2)
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle), height])
