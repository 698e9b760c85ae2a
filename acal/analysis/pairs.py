"""Cohen's kappa for every pair of annotators, on the items that both answered, and its mean.

8,000 people make 32 million pairs, so they are taken a block at a time. Where few people share an
item, their meetings are listed; where many do, matrix products count them far sooner.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import pandas as pd

from acal.analysis import distances
from acal.analysis.figure import NO_OVERLAP, Figure, delta_method, undefined
from acal.analysis.samples import ENOUGH_SHARED, count_shared
from acal.analysis.tables import Cell, Column, Pair, Record, ResultTable, records
from acal.data.annotations import Floats, Indices, Vectors, Votes
from acal.errors import AcalError
from acal.numbers import count, decimal, percent

MOST_PAIRS = 100_000
"""The table keeps this many pairs, those who share the most. The means cover all pairs."""
MOST_COMPARED = 5_000_000
"""Pairs grow as the square of a crowd, so past this many a random part of it stands for all."""
PAIR_ONE_LABEL = "Both gave one and the same label throughout, so kappa is undefined."

BLOCK_CELLS = 400_000
"""Pairs (or meetings) x labels in a block: small enough to stay in the processor's cache."""
LARGEST_GRID = 40_000_000
PRODUCTS_PER_MEETING = 150
"""About how many multiplications in a matrix product cost as much as listing one meeting."""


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
    votes, sampled = _few_enough(votes)
    weightings = distances.weightings(votes.question)
    means = {
        f"cohen_kappa{suffix}": _MeanKappa(distance, len(votes.item_ids))
        for suffix, distance in weightings.items()
    }
    kept: list[Floats] = [np.empty((4 + len(means), 0))]
    pairs, meetings, thin, fewest = 0, 0.0, 0.0, 0.0
    for block in overlaps(votes):
        shared = block.first_counts.sum(axis=0)
        observed = [block.total(mean.distance) / np.maximum(shared, 1) for mean in means.values()]
        kappas = [
            mean.add(block, shared, apart)
            for mean, apart in zip(means.values(), observed, strict=True)
        ]
        pairs += int(np.count_nonzero(shared))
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
        _frame(votes, _most_shared(kept), list(means)),
        pairs,
        {name: mean.estimate(votes, is_thin and pairs > 1) for name, mean in means.items()},
        is_thin,
        sampled,
    )


def pair_table(pairs: pd.DataFrame) -> ResultTable[Record]:
    """Of some rows of `AnnotatorPairs.table`."""

    def shared(row: Record) -> Cell:
        tag = "few items" if row["few_shared"] else ""
        return Cell(count(row["shared"]), tag=tag, tone="caution")

    def weighted(weighting: str) -> Column[Record]:
        key = f"cohen_kappa_{weighting}"
        return Column(weighting.capitalize(), lambda row: decimal(row[key]), is_minor=True)

    return ResultTable(
        records(pairs),
        [
            Column("Pair", lambda row: Pair(row["first"], row["second"], row["few_shared"])),
            Column("Shared items", shared),
            Column("Same answer", lambda row: percent(row["percent_agreement"])),
            Column("Kappa", lambda row: Cell(decimal(row["cohen_kappa"]), reason=row["reason"])),
            *(weighted(name) for name in ("linear", "quadratic") if f"cohen_kappa_{name}" in pairs),
        ],
    )


def locate_pair(known: tuple[str, ...], first: str, second: str) -> tuple[int, int]:
    for name in (first, second):
        if name not in known:
            some = ", ".join(known[:10]) + (", ..." if len(known) > 10 else "")
            raise AcalError(f"There is no annotator {name!r}. Choose two of: {some}")
    if first == second:
        raise AcalError(f"A pair needs two different annotators, but {first!r} was named twice.")
    return known.index(first), known.index(second)


def shared_by(votes: Votes, pair: tuple[str, str] | None) -> Votes:
    if not pair:
        return votes
    votes = votes.select(np.isin(votes.annotator, locate_pair(votes.annotator_ids, *pair)))
    return votes.select(np.bincount(votes.item)[votes.item] == 2)


def pair_heat_map(votes: Votes, first: str, second: str) -> Indices:
    """How often `first` chose the row's label where `second` chose the column's."""
    labels = len(votes.question.labels)
    answers = np.full((2, len(votes.item_ids)), -1)
    for row, position in zip(answers, locate_pair(votes.annotator_ids, first, second), strict=True):
        own = votes.annotator == position
        row[votes.item[own]] = votes.label[own]
    one, other = answers[:, (answers >= 0).all(axis=0)]
    return np.bincount(one * labels + other, minlength=labels**2).reshape(labels, labels)


def _few_enough(votes: Votes) -> tuple[Votes, int | None]:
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
        overlapping = count_shared(votes)
        if not overlapping:
            return undefined(NO_OVERLAP)
        if not self.weight:
            reason = "Each pair gave one and the same label throughout, so kappa is undefined."
            return undefined(reason, overlapping)
        mean, used = self.kappa / self.weight, self.pairs > 0
        influence = (self.influence - mean * self.pairs)[used] / self.weight
        items, chance = int(used.sum()), self.chance / self.weight
        plain = delta_method(mean, influence, items, chance, normal=True)
        if not (biased and plain.ci):
            return plain
        if self.pooled_chance < 1e-9:
            return replace(plain, ci=None)
        # The mean of small kappas lies too near 0, so the interval takes in a pooled kappa's too.
        # Pairs with a single item tell that one nothing.
        pooled = 1 - self.pooled_observed / self.pooled_chance
        influence *= self.weight / (self.weight - self.lone_weight)
        ends = (*plain.ci, *(delta_method(max(pooled, -1), influence, items, chance).ci or ()))
        return replace(plain, ci=(min(ends), max(ends)))


def _most_shared(parts: list[Floats]) -> Floats:
    columns = np.concatenate(parts, axis=1)
    return columns[:, np.argsort(-columns[2], kind="stable")[:MOST_PAIRS]]


def _frame(votes: Votes, columns: Floats, kappas: list[str]) -> pd.DataFrame:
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


class Overlap(Protocol):
    """Pairs of annotators. Those with any counts have `first` < `second`; the rest are padding."""

    first: Indices
    second: Indices
    first_counts: Floats
    """Labels x pairs: the first person's answers to the shared items."""
    second_counts: Floats

    def total(self, distance: Floats) -> Floats:
        """Each pair's distance between their two answers, summed over shared items."""
        ...

    def by_item(
        self, distance: Floats, weight: Floats, of_first: Floats, of_second: Floats
    ) -> Floats:
        """For each item, the sum over the pairs who share it, answering k and l, of
        `weight[pair] * distance[k, l] + of_first[k, pair] + of_second[l, pair]`."""
        ...

    def pairs_by_item(self, weight: Floats) -> Floats:
        """For each item, the sum of `weight` over the pairs who share it."""
        ...


def overlaps(votes: Votes) -> Iterator[Overlap]:
    """Every pair who share an item, each in exactly one block."""
    raters = np.bincount(votes.item)
    meetings = int((raters * (raters - 1) // 2).sum())
    if not meetings:
        return iter(())
    people, labels = len(votes.annotator_ids), len(votes.question.labels)
    grid = len(votes.item_ids) * people * labels
    dense = grid <= LARGEST_GRID and grid * people / 2 < PRODUCTS_PER_MEETING * meetings
    return multiplied(votes) if dense else listed(votes)


def listed(votes: Votes) -> Iterator[Overlap]:
    votes = votes.select(np.argsort(votes.item * len(votes.annotator_ids) + votes.annotator))
    # A vote meets those after it on the same item, whose annotators come later too.
    later = np.cumsum(np.bincount(votes.item))[votes.item] - np.arange(len(votes)) - 1
    by_person = np.argsort(votes.annotator, kind="stable")
    load = np.bincount(votes.annotator, later)
    block = ((np.cumsum(load) - load) * len(votes.question.labels) // BLOCK_CELLS)[
        votes.annotator[by_person]
    ]
    for rows in np.split(by_person, np.flatnonzero(np.diff(block)) + 1):
        partners = later[rows]
        if meetings := int(partners.sum()):
            start = rows + 1 - (np.cumsum(partners) - partners)
            other = np.repeat(start, partners) + np.arange(meetings)
            yield _Meetings(votes, np.repeat(rows, partners), other)


class _Meetings:
    first_counts: Floats
    second_counts: Floats

    def __init__(self, votes: Votes, one: Indices, other: Indices) -> None:
        people, labels = len(votes.annotator_ids), len(votes.question.labels)
        keys, self._pair = _distinct(votes.annotator[one] * people + votes.annotator[other])
        self.first, self.second = np.divmod(keys, people)
        self._item, self._items = votes.item[one], len(votes.item_ids)
        label, other_label = votes.label[one], votes.label[other]
        self._both = label * labels + other_label
        self._cells = label * len(keys) + self._pair, other_label * len(keys) + self._pair
        self.first_counts, self.second_counts = (
            np.bincount(cell, minlength=labels * len(keys)).reshape(labels, -1).astype(np.float64)
            for cell in self._cells
        )

    def total(self, distance: Floats) -> Floats:
        return np.asarray(np.bincount(self._pair, distance.take(self._both)), dtype=np.float64)

    def by_item(
        self, distance: Floats, weight: Floats, of_first: Floats, of_second: Floats
    ) -> Floats:
        terms = weight.take(self._pair) * distance.take(self._both)
        return self._sum(terms + of_first.take(self._cells[0]) + of_second.take(self._cells[1]))

    def pairs_by_item(self, weight: Floats) -> Floats:
        return self._sum(weight.take(self._pair))

    def _sum(self, terms: Floats) -> Floats:
        return np.asarray(np.bincount(self._item, terms, self._items), dtype=np.float64)


def _distinct(keys: Indices) -> tuple[Indices, Indices]:
    """`np.unique` with its inverse, without sorting when the keys lie close together."""
    lowest = keys.min()
    if keys.max() - lowest > 8 * len(keys):
        return np.unique(keys, return_inverse=True)
    seen = np.bincount(keys - lowest) > 0
    return np.flatnonzero(seen) + lowest, (np.cumsum(seen) - 1)[keys - lowest]


def multiplied(votes: Votes) -> Iterator[Overlap]:
    people, labels = len(votes.annotator_ids), len(votes.question.labels)
    chose = np.zeros((labels, people, len(votes.item_ids)), dtype=np.float32)
    chose[votes.label, votes.annotator, votes.item] = 1
    rated = chose.sum(axis=0)
    step = max(BLOCK_CELLS // (people * labels), 16)
    for start in range(0, people - 1, step):
        yield _Products(chose[:, start:], rated[start:], start, min(step, people - start))


class _Products:
    """The first `rows` people of a grid (labels x people x items) against all of it.

    Single precision is exact for the counts, and ample for the intervals.
    """

    def __init__(self, chose: Vectors, rated: Vectors, start: int, rows: int) -> None:
        self._chose, self._rated, self._rows = chose, rated, rows
        self.first = np.repeat(np.arange(start, start + rows), len(rated))
        self.second = np.tile(np.arange(start, start + len(rated)), rows)
        self.first_counts = self._by_pair(self._each_row(chose[:, :rows], rated.T))
        self.second_counts = self._by_pair(rated[:rows] @ chose.transpose(0, 2, 1))

    def total(self, distance: Floats) -> Floats:
        own = self._chose[:, : self._rows]
        # Sums of whole numbers are exact in single precision, but those of fractions are not.
        unit = distance[distance > 0].min(initial=1)
        steps = (distance / unit).round(9)
        whole = np.array_equal(steps, steps.round()) and steps.max() * own.shape[2] < 2**24
        apart = np.tensordot(steps.astype(np.float32) if whole else distance / unit, own, 1)
        total: Floats = self._by_pair((apart @ self._chose.transpose(0, 2, 1)).sum(axis=0))[0]
        return total * float(unit)

    def by_item(
        self, distance: Floats, weight: Floats, of_first: Floats, of_second: Floats
    ) -> Floats:
        chose, rows = self._chose, self._rows
        apart = np.tensordot(distance.astype(np.float32), chose[:, :rows], 1)
        terms = ((self._grids(weight) @ chose) * apart).sum(axis=0)
        terms += (self._each_row(self._grids(of_first), self._rated) * chose[:, :rows]).sum(axis=0)
        terms += (self._grids(of_second) @ chose).sum(axis=0) * self._rated[:rows]
        return np.asarray(terms.sum(axis=0, dtype=np.float64))

    def pairs_by_item(self, weight: Floats) -> Floats:
        terms = (self._grids(weight)[0] @ self._rated) * self._rated[: self._rows]
        return np.asarray(terms.sum(axis=0, dtype=np.float64))

    def _each_row(self, grids: Vectors, matrix: Vectors) -> Vectors:
        """`grids @ matrix` as one product, which is far quicker than one for each label."""
        return (grids.reshape(-1, len(matrix)) @ matrix).reshape(len(grids), self._rows, -1)

    def _by_pair(self, grids: Vectors) -> Floats:
        """Flat, with zeros for a person and themselves, and for pairs in the wrong order."""
        values = grids.reshape(-1, self._rows, len(self._rated)).astype(np.float64)
        values[..., : self._rows] = np.triu(values[..., : self._rows], 1)
        return values.reshape(len(values), -1)

    def _grids(self, values: Floats) -> Vectors:
        return values.astype(np.float32).reshape(-1, self._rows, len(self._rated))
