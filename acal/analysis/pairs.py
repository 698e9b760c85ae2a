"""Cohen's kappa for every pair of annotators, on the items that both answered, and its mean."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from acal.analysis import distances
from acal.analysis.figure import NO_OVERLAP, Figure, coefficient, undefined
from acal.analysis.overlap import Overlap, overlaps
from acal.data.annotations import Floats, Votes

ENOUGH_SHARED = 20
"""A pair with fewer shared items is marked."""
MOST_PAIRS = 100_000
"""The table keeps this many pairs, those who share the most. The means cover all pairs."""
MOST_COMPARED = 5_000_000
"""Pairs grow as the square of a crowd, so past this many a random part of it stands for all."""
PAIR_ONE_LABEL = "Both gave one and the same label throughout, so kappa is undefined."


@dataclass(frozen=True, eq=False)
class AnnotatorPairs:
    table: pd.DataFrame
    count: int
    kappas: dict[str, Figure]
    """The mean over pairs, weighted by shared items, for each weighting that suits the scale."""
    is_thin: bool
    """Whether most of that mean's weight lies on pairs with too few shared items."""
    sampled: int | None = None
    """How many annotators were compared, if not all."""


def compare_pairs(votes: Votes) -> AnnotatorPairs:
    votes, sampled = _within_reach(votes)
    weightings = distances.weightings(votes.question)
    means = {
        f"cohen_kappa{suffix}": _MeanKappa(distance, len(votes.item_ids))
        for suffix, distance in weightings.items()
    }
    kept: list[Floats] = [np.empty((4 + len(means), 0))]
    count, meetings, thin, fewest = 0, 0.0, 0.0, 0.0
    for block in overlaps(votes):
        shared = block.first_counts.sum(axis=0)
        observed = [block.total(mean.distance) / np.maximum(shared, 1) for mean in means.values()]
        kappas = [
            mean.add(block, shared, apart)
            for mean, apart in zip(means.values(), observed, strict=True)
        ]
        count += int(np.count_nonzero(shared))
        meetings += shared.sum()
        thin += shared[shared < ENOUGH_SHARED].sum()
        rows = np.flatnonzero(shared > fewest)
        columns = (block.first, block.second, shared, 1 - observed[0], *kappas)
        kept.append(np.stack([column[rows] for column in columns]))
        if sum(part.shape[1] for part in kept) > 2 * MOST_PAIRS:
            kept = [_most_shared(kept)]
            fewest = kept[0][2, -1]
    is_thin = bool(thin > meetings / 2)
    return AnnotatorPairs(
        _table(votes, _most_shared(kept), list(means)),
        count,
        {name: mean.estimate(votes, is_thin and count > 1) for name, mean in means.items()},
        is_thin,
        sampled,
    )


def _within_reach(votes: Votes) -> tuple[Votes, int | None]:
    people, raters = np.unique(votes.annotator), np.bincount(votes.item)
    pairs = min(len(people) * (len(people) - 1), int(raters @ (raters - 1))) / 2
    if pairs <= MOST_COMPARED:
        return votes, None
    size = int(len(people) * (MOST_COMPARED / pairs) ** 0.5)
    chosen = np.sort(np.random.default_rng(0).choice(people, size, replace=False))
    votes = votes.select(np.isin(votes.annotator, chosen))
    ids = tuple(votes.annotator_ids[at] for at in chosen)
    return replace(
        votes, annotator_ids=ids, annotator=np.searchsorted(chosen, votes.annotator)
    ), size


class _MeanKappa:
    """Sums kappa over pairs, with each item's influence on it.

    For two people the interval is that of Fleiss, Cohen and Everitt (1969).
    """

    def __init__(self, distance: Floats, items: int) -> None:
        self.distance = distance
        self.kappa = self.chance = self.weight = 0.0
        self.pooled_observed = self.pooled_chance = self.lone_weight = 0.0
        self.influence, self.pairs = np.zeros(items), np.zeros(items)

    def add(self, block: Overlap, shared: Floats, observed: Floats) -> Floats:
        """Take in a block, and return its pairs' kappas."""
        from_first = self.distance @ block.first_counts
        from_second = self.distance @ block.second_counts
        per_item = 1 / np.maximum(shared, 1)
        chance = np.einsum("kp,kp->p", block.first_counts, from_second) * per_item**2
        defined = chance > 0
        per_chance = defined / np.where(defined, chance, 1)
        ratio = observed * per_chance
        kappa = defined - ratio
        self.kappa += kappa @ shared
        self.chance += chance @ shared
        self.weight += shared @ defined
        # Chance without each item's match with itself, which is what biases a small pair's kappa.
        self.pooled_chance += chance @ shared - observed.sum()
        self.pooled_observed += observed @ shared - observed.sum()
        self.lone_weight += np.count_nonzero(defined & (shared == 1))
        slope = ratio * per_chance * per_item
        from_first *= slope
        from_second *= slope
        from_second += kappa - ratio
        self.influence += block.by_item(self.distance, -per_chance, from_second, from_first)
        self.pairs += block.pairs_by_item(defined.astype(np.float64))
        return np.where(defined, kappa, np.nan)

    def estimate(self, votes: Votes, biased: bool) -> Figure:
        overlapping = int((np.bincount(votes.item) > 1).sum())
        if not overlapping:
            return undefined(NO_OVERLAP)
        if not self.weight:
            reason = "Each pair gave one and the same label throughout, so kappa is undefined."
            return undefined(reason, overlapping)
        mean, used = self.kappa / self.weight, self.pairs > 0
        influence = (self.influence - mean * self.pairs)[used] / self.weight
        items, chance = int(used.sum()), self.chance / self.weight
        plain = coefficient(mean, influence, items, chance, normal=True)
        if not (biased and plain.ci):
            return plain
        if self.pooled_chance < 1e-9:
            return replace(plain, ci=None)
        # The mean of small kappas lies too near 0, so the interval takes in a pooled kappa's too.
        # Pairs with a single item tell that one nothing.
        pooled = 1 - self.pooled_observed / self.pooled_chance
        influence *= self.weight / (self.weight - self.lone_weight)
        ends = (*plain.ci, *(coefficient(max(pooled, -1), influence, items, chance).ci or ()))
        return replace(plain, ci=(min(ends), max(ends)))


def _most_shared(parts: list[Floats]) -> Floats:
    columns = np.concatenate(parts, axis=1)
    return columns[:, np.argsort(-columns[2], kind="stable")[:MOST_PAIRS]]


def _table(votes: Votes, columns: Floats, kappas: list[str]) -> pd.DataFrame:
    first, second, shared = columns[:3].astype(np.int64)
    names = pd.Index(votes.annotator_ids)
    return pd.DataFrame(
        {
            "first": names.take(first),
            "second": names.take(second),
            "shared": shared,
            "percent_agreement": columns[3],
            **dict(zip(kappas, columns[4:], strict=True)),
            "few_shared": shared < ENOUGH_SHARED,
            "reason": pd.Categorical.from_codes(
                np.isnan(columns[4]) - 1, pd.Index([PAIR_ONE_LABEL])
            ),
        }
    )
