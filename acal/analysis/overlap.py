"""What each pair of annotators answered on the items they share, a block of pairs at a time.

8,000 people make 32 million pairs, so no table of them all is ever held. Where few people share
an item, their meetings are listed; where many do, matrix products count them far sooner.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from acal.data.annotations import Floats, Indices, Vectors, Votes

BLOCK_CELLS = 400_000
"""Pairs (or meetings) x labels in a block: small enough to stay in the processor's cache."""
LARGEST_GRID = 40_000_000
PRODUCTS_PER_MEETING = 150
"""About how many multiplications in a matrix product cost as much as listing one meeting."""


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
