"""The pool that some answers stand for, and how much of it each answered item stands for."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import chdtrc

from acal.data.annotations import Floats, Indices, Judges, Mask, Votes

# More clusters than this are summed in so many lots, which moves an interval's width by about 1%.
LOTS = 4096
_PLAINLY = 0.001


@dataclass(frozen=True, eq=False)
class Frame:
    """Every array is by item, and covers the unanswered ones too."""

    votes: Votes
    """In the order in which they were asked for."""
    weight: Floats
    """How many items of the whole pool it stands for."""
    rarity: Floats
    """How much more it counts when answered, since few like it became tasks at all."""
    stratum: Indices
    """Strata may have been sampled at different rates."""
    cluster: Indices
    chosen: Mask
    """It has answers because of what it is, and not by chance."""
    judges: Judges | None
    part: Indices
    parts: int = 1

    def cut(self, part: Indices, parts: int) -> Self:
        return replace(self, part=part, parts=parts)

    def stratified(self, part: Indices) -> Self:
        """With these parts as strata too, if they were plainly answered at different rates."""
        cell = pd.factorize(self.stratum * (part.max(initial=0) + 1) + part)[0]
        size, answered = np.bincount(cell), np.bincount(cell, self.answers > 0)
        rate = np.bincount(self.stratum, self.answers > 0) / np.bincount(self.stratum)
        expected = np.bincount(cell, rate[self.stratum])
        gaps = (answered - expected) ** 2 / (expected * (1 - expected / size) + 1)
        is_uneven = chdtrc(max(len(size) - len(rate), 1), gaps.sum()) < _PLAINLY
        return replace(self, stratum=cell) if is_uneven else self

    def by_votes(self, part: Indices, parts: int) -> Frame:
        """An item becomes one for each part that has votes on it, and the unanswered drop out."""
        votes, part = self.votes.select(part >= 0), part[part >= 0]
        pairs, item = np.unique(votes.item * parts + part, return_inverse=True)
        own, ids = pairs // parts, tuple(map(str, range(len(pairs))))
        return Frame(
            replace(votes, item_ids=ids, item=item),
            self.weight[own],
            self.rarity[own],
            np.zeros_like(own),
            self.cluster[own],
            self.chosen[own],
            None,
            pairs % parts,
            parts,
        )

    @cached_property
    def answers(self) -> Indices:
        return np.bincount(self.votes.item, minlength=len(self.weight))

    @cached_property
    def lot(self) -> Indices:
        return self.cluster % LOTS

    @cached_property
    def pool_share(self) -> Floats:
        """Its share of its part."""
        return shares_within(self.part, self.weight)

    @cached_property
    def layer(self) -> Indices:
        """The items of a layer had the same chance of a first answer."""
        return 2 * self._cell + self.chosen

    @cached_property
    def sample_share(self) -> Floats:
        """The share of its part that it stands for, if it is answered."""
        on_chosen, cell = self._chosen_weight[0], self._cell
        total = np.bincount(cell, self.pool_share)[cell]
        total = total * np.where(self.chosen, on_chosen[cell], 1 - on_chosen[cell])
        within = shares_within(self.layer, self.weight * self.rarity * (self.answers > 0))
        return shares_within(self.part, total * within)

    def choice_doubt(self, part: int) -> float:
        """How far the items that were chosen may bias a part, in standard deviations."""
        on_chosen, unlike = self._chosen_weight
        total = np.bincount(self._cell, self.pool_share * (self.part == part))
        return float(total @ (on_chosen * unlike)) / 2

    @cached_property
    def _cell(self) -> Indices:
        return pd.factorize(self.stratum * self.parts + self.part)[0].astype(np.int64)

    @cached_property
    def _chosen_weight(self) -> tuple[Floats, Floats]:
        """By cell: the weight of the chosen items, and the unanswered share of those not drawn.

        Once all are answered they count like any other. Until then they may be a standard deviation
        from those that are left, so the items that were drawn at random count for more.
        """
        answered = self.answers > 0
        chosen, drawn, left = (
            np.bincount(self._cell, rows)
            for rows in (answered & self.chosen, answered & ~self.chosen, ~answered)
        )
        unlike = left / np.maximum(left + chosen, 1)
        worth = chosen / (1 + chosen * unlike**2)
        return worth / np.maximum(worth + drawn, 1e-12), unlike

    def covariates(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        """What is known of every item: its stratum, and the judges' labels.

        The pool's mean is that of the second table. A judge's labels are centred on the items that
        it labelled, so that those need be no random part of the pool.
        """
        strata = int(self.stratum.max(initial=0)) + 1
        none = sparse.csr_array((len(self.stratum), 0))
        known = [indicators(self.stratum, strata) if strata > 1 else none]
        moving = list(known)
        cell, left = self._cell, self.answers == 0
        for labels in self.judges.probabilities if self.judges and left.any() else ():
            covered, labels = labels.any(axis=1), labels[:, labels.any(axis=0)]
            # Chosen items are typical only together with those that were left.
            reach = sums(cell, covered & left) / np.maximum(sums(cell, left), 1)
            weight = self.weight * covered * np.where(self.chosen, reach[cell] + 1e-9, 1)
            share = shares_within(cell, weight)
            means = indicators(cell, len(reach), share).T @ labels
            known.append(sparse.csr_array((labels - means[cell]) * covered[:, None]))
            share *= sums(cell, self.sample_share * covered)[cell]
            moving.append(
                sparse.diags_array(share / np.maximum(self.pool_share, 1e-300)) @ known[-1]
            )
        return sparse.hstack(known, format="csr"), sparse.hstack(moving, format="csr")


def indicators(group: Indices, groups: int, values: Floats | None = None) -> sparse.csr_array:
    """A row for each entry, with its value, or 1, in its group's column."""
    values = np.ones(len(group)) if values is None else values
    rows = np.arange(len(group) + 1, dtype=np.int32)
    return sparse.csr_array((values, group.astype(np.int32), rows), shape=(len(group), groups))


def sums(group: Indices, values: ArrayLike, groups: int = 0) -> Floats:
    return np.asarray(np.bincount(group, values, groups), dtype=np.float64)


def shares_within(group: Indices, values: Floats) -> Floats:
    return np.asarray(values / np.maximum(np.bincount(group, values), 1e-300)[group])
