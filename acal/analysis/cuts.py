"""How two sides of a team differ in their answers, and where each person stands between them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from acal.analysis.gaps import gap_evidence, precisions
from acal.data.annotations import Floats, Indices, Mask

SMALLEST_SIDE, SMALLEST_SHARE = 2, 0.05
_ROUNDS, _POWER_STEPS, _SHUFFLES = 3, 30, 16
_CARE_SPREAD = 0.15
_USUAL_ERROR_WORTH = 300
"""How many of a person's own answers the team's usual error counts for."""
_CROSSED, _FAINT = 0.05, 0.2


@dataclass(frozen=True, eq=False)
class Answers:
    """A row for each answer. They come by item. Items and people are numbered without gaps."""

    item: Indices
    annotator: Indices
    label: Indices
    by_label: Floats
    """Each label's features, with 0 where blind clicking would be on average."""

    def of(self, members: Mask) -> Answers:
        rows = members[self.annotator]
        item, annotator = (np.unique(x[rows], return_inverse=True)[1] for x in self._groups)
        return Answers(item, annotator, self.label[rows], self.by_label)

    @cached_property
    def features(self) -> Floats:
        return self.by_label[self.label]

    @cached_property
    def shuffled(self) -> list[Indices]:
        """The labels, dealt anew within each item."""
        rng = np.random.default_rng(0)
        orders = (np.argsort(self.item + rng.random(len(self.item))) for _ in range(_SHUFFLES))
        return [self.label[order].astype(np.int8) for order in orders]

    def by_item(self, values: Floats) -> Floats:
        return _sum(self._members[0], values)

    def by_person(self, values: Floats) -> Floats:
        return _sum(self._members[1], values)

    def less_own_mean(self, values: Floats) -> Floats:
        means = self.by_person(values).T / np.bincount(self.annotator)
        return np.asarray(values - means.T[self.annotator])

    def lean(self) -> bool:
        """Whether some people favour a label more than the others on the same items do."""
        apart = self.less_item_mean(self.features)
        squares = self.by_person(apart**2).sum(axis=1) + 1e-12
        ratios = np.square(self.by_person(apart)).sum(axis=1) / squares
        return bool(ratios.mean() > 1 + 6 / np.sqrt(len(ratios)))

    def follow_items(self) -> bool:
        """Whether answers to the same item are more alike than their authors' habits make them."""
        apart = self.less_own_mean(self.features)
        products = (np.square(self.by_item(apart)) - self.by_item(apart**2)).sum(axis=1)
        return bool(products.sum() > 3 * np.linalg.norm(products))

    def dissent(self) -> Floats:
        """By person: the main pattern of who departs together from the rest, to whatever label.

        With many labels, the model's few dimensions cannot hold every pair that people part on.
        """
        apart = self.less_item_mean(self.less_own_mean(self.less_item_mean(self.features)))
        own = self.by_person(apart**2).sum(axis=1)
        pattern = np.cos(np.arange(len(own)))
        for _ in range(_POWER_STEPS):
            together = self.by_item(apart * pattern[self.annotator, None])[self.item]
            pattern = self.by_person(apart * together).sum(axis=1) / (own + 1) - pattern / 2
            pattern /= np.linalg.norm(pattern) or 1
        return np.asarray(pattern)

    def less_item_mean(self, values: Floats) -> Floats:
        means = self.by_item(values) / np.bincount(self.item)[:, None]
        return np.asarray(values - means[self.item])

    @property
    def _groups(self) -> tuple[Indices, Indices]:
        return self.item, self.annotator

    @cached_property
    def _members(self) -> list[csr_array]:
        return [csr_array((np.ones(len(x)), (x, np.arange(len(x))))) for x in self._groups]


class Cut:
    """Some annotators, marked by `side`, against the others."""

    def __init__(self, answers: Answers, side: Mask) -> None:
        self.answers, self.side = answers, side
        self._on = np.eye(2)[side[answers.annotator].astype(int)]
        self._sizes = answers.by_item(self._on)
        labels = len(answers.by_label)
        (first, second, across), influence = self._likeness(answers.features)
        square = np.square(answers.features).sum(axis=1).mean()
        within = max(square - (first + second) / 2, 0.01)
        self.unity = float(1 - within)
        """How far people agree within the sides, from 0 for blind clicking to 1."""
        self.contrast = float((square - across) / within)
        """How many times as much people disagree across the sides as within them."""
        first, second = np.maximum([first, second], 1e-3)
        # If one side were only a noisier copy of the other, this would be the likeness across.
        copied = math.sqrt(first * second)
        unit = max(copied, _FAINT) * labels / (labels - 1)
        self.share = float((copied - across) / unit)
        """The share of the items that the sides see differently, once noise is allowed for."""
        moves = np.array([across / first / 2, across / second / 2, -1]) @ influence
        self.error = math.hypot(np.linalg.norm(moves), 1 / len(moves)) / unit
        """Its standard error."""
        mixes = self._on.T @ np.eye(labels)[answers.label] / self._on.sum(axis=0)[:, None]
        gap = mixes[0] - mixes[1]
        leaning = max(np.abs(gap).sum() / 2, 0.75 * np.square(gap @ answers.by_label).sum() / unit)
        self.crossed = bool(self.share > leaning + _CROSSED)
        """Whether they differ by more than in how often they use each label."""

    @cached_property
    def surprise(self) -> float:
        """How far, in nats, the sides differ beyond what they do when each item's answers are
        shuffled, less the cost of trying every division."""
        answers, (first, second) = self.answers, self._sizes.T
        size = first + second
        weights = (self._on[:, 1] - (second / size)[answers.item])[:, None]
        scale = size / np.maximum(first * second, 1)
        seen, *shuffled = (
            scale * np.square(answers.by_item(weights * answers.by_label[label])).sum(axis=1)
            for label in (answers.label, *answers.shuffled)
        )
        squares = answers.by_item(answers.less_item_mean(answers.features) ** 2).sum(axis=1)
        mean = (squares / np.maximum(size - 1, 1))[first * second > 0].sum()
        variance = np.var(shuffled, axis=0, ddof=1).sum()
        ratio = max(seen.sum() / mean, 1) if variance > 1e-12 else 1
        # Chernoff's bound on the tail of a gamma distribution with that mean and variance.
        tail = mean**2 / max(variance, 1e-12) * (ratio - 1 - math.log(ratio))
        return float(tail - math.log(math.comb(len(self.side), int(self.side.sum()))))

    @cached_property
    def gap(self) -> float:
        """The evidence, in nats, that the sides are two groups and not the halves of a spread."""
        return gap_evidence(*self.line, self.side)

    @cached_property
    def line(self) -> tuple[Floats, Floats]:
        """Each person's place, on a line where the sides are about 1 apart, and its standard error.

        It is the slope of their answers on what the sides would differ by on each item. A second
        slope takes out how careful they are.
        """
        answers, who = self.answers, self.answers.annotator
        foreseen, noise = self._foreseen()
        middle = foreseen.mean(axis=1)
        terms = np.stack([foreseen[:, 1] - foreseen[:, 0], middle], axis=1)
        given = answers.features - middle
        if self.crossed:  # Then a person's strictness would only blur their place.
            terms, given = answers.less_own_mean(terms), answers.less_own_mean(given)
        ridge = np.diag([1e-6, noise / given.shape[1] / _CARE_SPREAD**2])
        doubt = np.linalg.inv(answers.by_person(np.einsum("vik,vjk->vij", terms, terms)) + ridge)
        pull = answers.by_person(np.einsum("vik,vk->vi", terms, given))
        slopes = np.einsum("aij,aj->ai", doubt, pull)
        missed = given - np.einsum("vik,vi->vk", terms, slopes[who])
        own = answers.by_person(np.einsum("vi,vik,vk->v", doubt[who, 0], terms, missed) ** 2)
        usual = doubt[:, 0, 0] * np.mean(own / doubt[:, 0, 0])
        known = np.bincount(who) / (np.bincount(who) + _USUAL_ERROR_WORTH)
        care = np.clip(1 + slopes[:, 1], 0.5, 2)
        return slopes[:, 0] / care, np.sqrt(known * own + (1 - known) * usual + 1e-6) / care

    def _foreseen(self) -> tuple[Floats, float]:
        """By answer and side: the best linear guess at what that side says of the item, from the
        item's other answers. With it comes the variance of an answer around its side's."""
        answers, on = self.answers, self._on
        means = on.T @ answers.features / on.sum(axis=0)[:, None]
        apart = answers.features - on @ means
        variance = on.T @ np.square(apart).sum(axis=1) / on.sum(axis=0) + 1e-3
        (*within, across), _ = self._likeness(apart)
        shared = np.clip(within, 0.01 * variance, 0.95 * variance)
        across = np.clip(across, *0.95 * np.sqrt(shared.prod()) * np.array([-1, 1]))
        prior, noise = np.linalg.inv([[shared[0], across], [across, shared[1]]]), variance - shared
        own = on[:, :, None] * apart[:, None]
        heard = (answers.by_item(own)[answers.item] - own) / noise[:, None]
        diagonal = (np.diag(prior) + (self._sizes[answers.item] - on) / noise)[:, :, None]
        solved = diagonal[:, ::-1] * heard - prior[0, 1] * heard[:, ::-1]
        determinant = diagonal.prod(axis=1, keepdims=True) - prior[0, 1] ** 2
        return means + solved / determinant, float(noise.mean())

    def _likeness(self, values: Floats) -> tuple[Floats, Floats]:
        """The mean product of two answers to an item: within each side, and across the two.

        With them comes how far each item moves each of the three.
        """
        totals = self.answers.by_item(self._on[:, :, None] * values[:, None])
        squares = self.answers.by_item(self._on * np.square(values).sum(axis=1, keepdims=True))
        sums = np.vstack(
            [(np.square(totals).sum(axis=2) - squares).T, totals.prod(axis=1).sum(axis=1)]
        )
        pairs = np.vstack([(self._sizes * (self._sizes - 1)).T, self._sizes.prod(axis=1)])
        counted = np.maximum(pairs.sum(axis=1, keepdims=True), 1)
        means = sums.sum(axis=1, keepdims=True) / counted
        return means[:, 0], (sums - means * pairs) / counted


def settled_cuts(answers: Answers, starts: Floats) -> list[Cut]:
    """From each row of places: the cut reached by moving people to the nearer side."""
    tried: dict[bytes, Cut] = {}
    found: dict[bytes, Cut] = {}
    for places in starts:
        cut, weights = None, np.ones_like(places)
        for _ in range(_ROUNDS):
            side = _halves(places, weights)
            if min(side.sum(), (~side).sum()) < max(SMALLEST_SIDE, SMALLEST_SHARE * len(side)):
                break
            if cut and np.mean(side != cut.side) < 0.01:
                break
            if (key := side.tobytes()) not in tried:
                tried[key] = Cut(answers, side)
            cut = tried[key]
            places, weights = cut.line[0], precisions(cut.line[1])
        if cut:
            found[cut.side.tobytes()] = cut
    return list(found.values())


def _halves(places: Floats, weights: Floats) -> Mask:
    """The two groups with the least variance within them. The first person is not in `side`."""
    order = np.argsort(places, kind="stable")
    # One person far out makes no side.
    line, weights = np.clip(places[order], places[order[1]], places[order[-2]]), weights[order]
    below = np.cumsum(weights)[:-1]
    sums = np.cumsum(weights * (line - np.average(line, weights=weights)))[:-1]
    side = places > line[np.argmax(sums**2 / (below * (weights.sum() - below)))]
    return np.asarray(side != side[0])


def _sum(members: csr_array, values: Floats) -> Floats:
    total: Floats = members @ values.reshape(len(values), -1)
    return total.reshape(-1, *values.shape[1:])
