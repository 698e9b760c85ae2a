"""The division of a team into camps, where its answers show any.

Annotators are given positions. The team is then cut in two, and each part again, for as long as a
cut passes three tests. The two sides' positions form two groups; each side has a view of its own,
and is not merely the noisier; and they differ on the items they share by more than shuffled
answers would.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import sparse

from acal.analysis import distances
from acal.analysis.samples import on_shared_items, thinned
from acal.data.annotations import Floats, Indices, Mask, Votes

MOST_FACTORS = 4
MOST_LABELS = 8
"""Rarer labels of an unordered question count as one."""
ITERATIONS = 40
NOISE_PRIOR_ANSWERS = 5
LEAST_NOISE = 0.02
SHARED_SIGNAL = 0.5
OPPOSED = 0.5
"""The cosine to the usual view below which the flat map would stretch too far."""


@dataclass(frozen=True, eq=False)
class Positions:
    """A row for each annotator."""

    leaning: Floats
    """Which labels they favour, whatever the item."""
    view: Floats
    """Which of the items' factors they follow more, or less, than the team does."""
    explained: Floats
    """The share of the variation in their answers that follows the items."""

    @property
    def whole(self) -> Floats:
        return np.hstack([self.leaning, self.view])


def answer_features(votes: Votes) -> Floats:
    """Votes x features, of unit variance, with 0 where blind clicking would be on average."""
    labels = len(votes.question.labels)
    if votes.question.scale == "nominal":
        rank = np.argsort(np.argsort(-np.bincount(votes.label, minlength=labels), kind="stable"))
        width = min(labels, MOST_LABELS)
        contrasts = np.linalg.eigh(np.eye(width) - 1 / width)[1][:, 1:]
        by_label = contrasts[np.minimum(rank, width - 1)]
    else:
        by_label = distances.positions(votes.question)[:, None]
    features = (by_label - by_label.mean(axis=0))[votes.label]
    return np.asarray(features / (np.sqrt(features.var(axis=0).mean()) or 1))


def locate(item: Indices, annotator: Indices, features: Floats) -> Positions:
    """A factor analysis that allows for missing answers, fitted by variational EM.

    An answer is the annotator's habit, plus their loadings times the item's hidden factors, plus
    noise. The length of the loadings says how closely the annotator follows the items. Positions
    are divided by it, so that people who are merely noisier stand with those whom they agree with.
    Items and annotators are numbered without gaps.
    """
    items, annotators, width = int(item.max()) + 1, int(annotator.max()) + 1, features.shape[1]
    factors = min(MOST_FACTORS, max(annotators // 2, 1))

    def by_annotator(values: Floats) -> sparse.csr_array:
        return sparse.csr_array((values, (annotator, item)), shape=(annotators, items))

    seen = by_annotator(np.ones(len(item)))
    given = [by_annotator(column) for column in features.T]
    answers = np.bincount(annotator).astype(np.float64)
    totals = np.column_stack([np.bincount(annotator, column) for column in features.T])
    squares = np.bincount(annotator, (features**2).sum(axis=1))

    # Each annotator's vector holds the habit first, and then the loadings.
    habit, loadings = slice(width), slice(width, None)
    vector = np.hstack(
        [totals / answers[:, None], _first_guess(item, annotator, features, factors)]
    )
    moment = _outer(vector)
    centre, spread = vector.mean(axis=0), 0.2 * np.eye(width + factors)
    noise = np.full(annotators, 0.5)
    for _ in range(ITERATIONS):
        weighted = moment / noise[:, None, None]
        doubt = np.linalg.inv(np.eye(factors) + _sum(seen.T, weighted[:, loadings, loadings]))
        pull = np.stack([part.T @ (vector[:, loadings] / noise[:, None]) for part in given], axis=2)
        factor = doubt @ (pull - _sum(seen.T, weighted[:, loadings, habit]))

        design = np.zeros_like(moment)
        design[:, habit, habit] = answers[:, None, None] * np.eye(width)
        design[:, loadings, habit] = _sum(seen, factor)
        design[:, habit, loadings] = design[:, loadings, habit].transpose(0, 2, 1)
        design[:, loadings, loadings] = _sum(
            seen, factor @ factor.transpose(0, 2, 1) + width * doubt
        )
        target = np.hstack([totals, sum(part @ factor[:, :, at] for at, part in enumerate(given))])

        prior = np.linalg.inv(spread)
        covariance = np.linalg.inv(prior + design / noise[:, None, None])
        vector = np.einsum("aij,aj->ai", covariance, prior @ centre + target / noise[:, None])
        moment = covariance + _outer(vector)
        centre = vector.mean(axis=0)
        spread = moment.mean(axis=0) - np.outer(centre, centre) + 1e-4 * np.eye(len(centre))

        missed = squares - 2 * (vector * target).sum(axis=1) + (moment * design).sum(axis=(1, 2))
        usual = missed.sum() / answers.sum()
        noise = (missed + NOISE_PRIOR_ANSWERS * usual) / (answers + NOISE_PRIOR_ANSWERS) / width
        noise = np.maximum(noise, LEAST_NOISE)

    return _positions(vector[:, habit], _shared(vector[:, loadings], noise), noise)


def _positions(habit: Floats, loadings: Floats, noise: Floats) -> Positions:
    followed = np.maximum(np.linalg.norm(loadings, axis=1, keepdims=True), 1e-9)
    # A habit is bounded, so the strictest would bunch at its end; this stretches them out again.
    leaning = np.arcsinh(habit / np.sqrt(habit.shape[1]) / followed)
    view = loadings / followed
    usual = loadings.sum(axis=0) / max(float(np.linalg.norm(loadings.sum(axis=0))), 1e-9)
    along = view @ usual[:, None]
    # So would the most outspoken on a sphere. It is flattened, but for those who oppose the rest.
    view = (view - along * usual) / np.maximum(along, OPPOSED) + np.minimum(
        along - OPPOSED, 0
    ) * usual
    return Positions(leaning, view, 1 - noise / (followed[:, 0] ** 2 + noise))


def _first_guess(item: Indices, annotator: Indices, features: Floats, factors: int) -> Floats:
    """One factor that all share, and the leading directions in which they part from each other."""
    annotators, width = int(annotator.max()) + 1, features.shape[1]
    mean = np.column_stack([np.bincount(item, column) for column in features.T])
    apart = features - (mean / np.bincount(item)[:, None])[item]
    cells = np.repeat(annotator, width), (item[:, None] * width + np.arange(width)).ravel()
    matrix = sparse.csr_array((apart.ravel(), cells))
    own = np.bincount(annotator, (apart**2).sum(axis=1))[:, None] + 1
    basis = np.random.default_rng(0).normal(size=(annotators, factors - 1))
    for _ in range(30 if factors > 1 else 0):
        basis = np.linalg.qr(matrix @ (matrix.T @ (basis / np.sqrt(own))) / np.sqrt(own))[0]
    return np.hstack([np.full((annotators, 1), 0.7), 0.3 * np.sqrt(annotators) * basis])


def _shared(loadings: Floats, noise: Floats) -> Floats:
    """Each annotator's loadings, less the factors that hardly anyone else follows.

    A spare factor can fit one person's blind clicks, and they would then seem to have a view.
    """
    own = _outer(loadings) / noise[:, None, None]
    others = own.sum(axis=0) - own + SHARED_SIGNAL * np.eye(loadings.shape[1])
    return loadings - SHARED_SIGNAL * np.linalg.solve(others, loadings[:, :, None])[:, :, 0]


def _outer(vectors: Floats) -> Floats:
    return vectors[:, :, None] * vectors[:, None, :]


def _sum(members: sparse.csr_array, matrices: Floats) -> Floats:
    """For each row of `members`, the sum of the matrices that it marks."""
    total: Floats = members @ matrices.reshape(len(matrices), -1)
    return total.reshape(-1, *matrices.shape[1:])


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
    """The best cut, if a cloud with no groups would rarely allow as good a one.

    A cut is scored by how much likelier the points are as two normal groups than as one. Any cloud
    can be cut somewhere, so the score must beat those of as many points drawn from clouds with no
    groups. Even and lopsided clouds are the ones most easily taken for two.
    """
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


RISK = 0.001
SHUFFLES = 8
CLEAR_Z = 3.0


@dataclass(frozen=True, eq=False)
class AnswerFeatures:
    """How two sides of a team differ in their answers, with no model between.

    It has a row for each answer. A side is a mask over annotators.
    """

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


FEWEST_ANSWERS = 10
"""To be placed, an annotator needs so many answers to items that others answered too."""
SURE_ANSWERS = 50
"""With fewer shared answers a person than this, even plain camps are often missed."""
FEWEST_ANNOTATORS = 2 * SMALLEST_SIDE
MOST_ANSWERS = 300_000
"""Of a larger data set, a random part of the items is read."""
FAINT_SHARE, LEAST_EXPLAINED = 0.2, 0.01
"""Those whose answers follow the items so little are placed too roughly to make a camp."""
BLIND_EVIDENCE = 10.0
"""About the 95th percentile of what four factors explain of random answers, as chi-squared."""
LATER_CAUTION = 3.0

# Teams do spread out in strictness, and in any shape, so a cut there needs the most evidence.
ANY_DIFFERENCE = (Search(1, ("even", "tailed"), 0.015), Search(2, ("even", "tailed"), 0.005))
DIFFERENT_VIEWS = (
    Search(1, ("even",), 0.03),
    Search(2, ("even", "tailed"), 0.005),
    Search(1, ("even", "lopsided"), 0.01, knot=True),
)
MOST_STRICTNESS = 0.2


@dataclass(frozen=True, eq=False)
class Division:
    """A row for each of the votes' annotators."""

    camp: Indices
    """From 0, the largest camp first. With several camps, -1 for those who are not placed."""
    shared: Indices
    """Their answers to items that others answered too."""
    blind: Mask
    """Their answers do not follow the items, so they show no point of view."""
    map: Floats
    """Their position on the two axes along which the team differs most; NaN if not placed."""
    differs: bool
    """Whether annotators differ by more than chance, in camps or by degree."""

    @property
    def camps(self) -> int:
        return int(self.camp.max(initial=0)) + 1


def split_team(votes: Votes) -> Division:
    everyone = len(votes.annotator_ids)
    active = np.bincount(votes.annotator, minlength=everyone) > 0
    votes = on_shared_items(votes)
    shared = np.bincount(votes.annotator, minlength=everyone)
    camp, blind = np.where(active, 0, -1), np.zeros(everyone, dtype=bool)
    flat = np.full((everyone, 2), np.nan)
    votes = thinned(votes, MOST_ANSWERS)
    answers = np.bincount(votes.annotator, minlength=everyone)
    if (answers >= FEWEST_ANSWERS).sum() < 2 or len(np.unique(votes.label)) < 2:
        return Division(camp, shared, blind, flat, differs=False)

    seen, annotator = np.unique(votes.annotator, return_inverse=True)
    item, features = np.unique(votes.item, return_inverse=True)[1], answer_features(votes)
    positions, answers = locate(item, annotator, features), answers[seen]
    enough = answers >= FEWEST_ANSWERS
    explained, usual = positions.explained, np.quantile(positions.explained[enough], 0.75)
    faint = explained < max(FAINT_SHARE * usual, LEAST_EXPLAINED)
    blind[seen] = enough & faint & (explained * answers * features.shape[1] < BLIND_EVIDENCE)
    placed = enough & ~blind[seen]
    if (placed & ~faint).sum() < 2:
        return Division(camp, shared, blind, flat, differs=False)
    # The positions of those seen least are drawn to the middle, where they would fill any gap.
    solid = placed & ~faint & (answers >= np.median(answers[placed & ~faint]) / 4)
    team = AnswerFeatures(item, annotator, features)
    points = positions.whole - positions.whole[solid].mean(axis=0)
    points = points @ np.linalg.svd(points[solid], full_matrices=False)[2][:2].T
    flat[seen[placed]] = points[placed]

    camps = _divide(team, positions, solid, placed)
    camps.sort(key=lambda members: (-members.sum(), members.argmax()))
    if len(camps) == 1:
        halves = points[:, 0] > np.median(points[solid, 0])
        differs = team.lean(placed) or team.differ(solid & halves, solid & ~halves)
        return Division(camp, shared, blind, flat, differs)
    camp[:] = -1
    for number, members in enumerate(camps):
        camp[seen[members]] = number
    return Division(camp, shared, blind, flat, differs=True)


def _divide(
    answers: AnswerFeatures, positions: Positions, solid: Mask, members: Mask, caution: float = 1
) -> list[Mask]:
    for searches, points, most_strictness in (
        (ANY_DIFFERENCE, positions.whole, np.inf),
        (DIFFERENT_VIEWS, positions.view, MOST_STRICTNESS),
    ):
        cuts = (find_cut(points[members & solid], search, caution) for search in searches)
        for cut in filter(None, cuts):
            sides = members & cut.side(points), members & ~cut.side(points)
            if (
                answers.hold_two_views(*sides)
                and answers.share_of_strictness(*sides) < most_strictness
                and answers.differ(*sides)
            ):
                parts = (_divide(answers, positions, solid, side, LATER_CAUTION) for side in sides)
                return [camp for part in parts for camp in part]
    return [members]
