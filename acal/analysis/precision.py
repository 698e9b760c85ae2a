"""How precise the picture of the team is, and what equal overlap would have paid for as much."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from statistics import fmean
from typing import Self

import numpy as np
import pandas as pd

from acal.analysis.samples import count_shared, thinned
from acal.data.annotations import Indices, Votes
from acal.model.perspective import Perspectives, Posterior, Sources, fit_perspectives

FEWEST_SHARED_ITEMS = 10
"""Without items that several people answered, nothing is known of how far they differ."""
LEAST_SAVING = 0.1
"""A smaller one is within the error of the comparison."""
MOST_FITTED_ANSWERS = 100_000
"""Of a large data set, a random part of the items is enough to learn who says what."""
FOLDS, JUDGED_ITEMS = 4, 1_000
"""Of more items, only as many folds are judged as hold so many."""
SAMPLED_ITEMS = 2_000
LARGEST_RATIO = 4


@dataclass(frozen=True)
class TeamPrecision:
    """The field names are keys of the status's JSON, and of what a version stores."""

    items: int
    """Those with an answer."""
    answers: int
    team: int
    margin: float
    """How far a label's share on an item may be from the whole team's: half a 90% interval."""
    expected_js: float
    equal_overlap_answers: int
    """What equal overlap, with the same model, would have needed for that `expected_js`."""
    saving: float
    """The part of those that was not needed; 0 while that is too small to tell."""

    @property
    def picture(self) -> str:
        if self.answers >= self.items * self.team and not self.margin:
            return "The whole team has answered every labelled item, so their shares are exact."
        return (
            f"On a typical labelled item, each label's share of the whole team of {self.team:,} "
            f"is known to within {points(self.margin)}."
        )

    @property
    def gain(self) -> str:
        needed = f"would have needed about {self.equal_overlap_answers:,} answers for that"
        if not self.saving:
            return f"No saving yet: equal overlap {needed}, and it took {self.answers:,}."
        return f"Equal overlap {needed}. It took {self.answers:,}, or {self.saving:.0%} fewer."


def points(share: float) -> str:
    return f"{100 * share:.0f} points" if share >= 0.015 else "1 point"


def voters(votes: Votes) -> list[str]:
    return [votes.annotator_ids[at] for at in np.unique(votes.annotator)]


def measure_precision(
    votes: Votes,
    sources: Sources | None = None,
    *,
    team: Sequence[str] | None = None,
    attributes: pd.DataFrame | None = None,
    history: Votes | None = None,
) -> TeamPrecision | None:
    """None while too few items have several answers. The team is by default those who voted.

    Routing picks the answers that the model thinks most of, so that model would flatter them.
    Items are therefore judged by a model that was fitted without them.
    """
    if count_shared(votes) < FEWEST_SHARED_ITEMS or len(votes.question.labels) < 2:
        return None
    team = team or voters(votes)
    fit = partial(
        fit_perspectives, sources=sources, attributes=attributes, history=history, team=team
    )
    answered = np.random.default_rng(0).permutation(np.unique(votes.item))
    folds = np.array_split(answered, FOLDS)[: math.ceil(FOLDS * JUDGED_ITEMS / len(answered))]
    samples = [
        AnsweredItems.of(
            fit(thinned(votes.select(~held), MOST_FITTED_ANSWERS)),
            votes.select(held),
            SAMPLED_ITEMS // len(folds),
            sources,
        )
        for held in (np.isin(votes.item, fold) for fold in folds)
    ]
    error = fmean(sample.error() for sample in samples)
    overlap = fmean(sample.overlap for sample in samples)
    ratio = _overlap_needed(samples, error, math.ceil(LARGEST_RATIO * overlap)) / overlap
    return TeamPrecision(
        items=len(answered),
        answers=len(votes),
        team=len(team),
        margin=fmean(sample.margin() for sample in samples),
        expected_js=error,
        equal_overlap_answers=round(ratio * len(votes)),
        saving=1 - 1 / ratio if ratio * (1 - LEAST_SAVING) >= 1 else 0.0,
    )


def _overlap_needed(samples: Sequence[AnsweredItems], error: float, most: int) -> float:
    """A fraction means that some items get one annotator more than the rest."""
    equal = [EqualOverlap(sample, most) for sample in samples]
    error_at = cache(lambda overlap: fmean(one.at(overlap).error() for one in equal))
    enough = bisect_left(range(equal[0].most), True, lo=1, key=lambda at: error_at(at) <= error)
    worse, better = error_at(enough - 1), error_at(enough)
    return float(enough - np.clip((error - better) / max(worse - better, 1e-12), 0, 1))


class AnsweredItems:
    """Some items that have answers, with those answers and what else the model knows of them."""

    def __init__(
        self, model: Perspectives, votes: Votes, sources: Sources, team: Sequence[str]
    ) -> None:
        self.model, self.votes, self.sources, self.team = model, votes, sources, tuple(team)
        self.posterior = Posterior(model, votes, sources, team=team)

    @classmethod
    def of(
        cls,
        model: Perspectives,
        votes: Votes,
        size: int,
        sources: Sources | None = None,
        team: Sequence[str] | None = None,
    ) -> Self:
        """About `size` items: more are sampled, for speed, and fewer repeated, for steady figures.

        `team` replaces the model's own. Those whom the model does not know are typical.
        """
        team = list(model.members if team is None else team)
        answered = np.unique(votes.item)
        if len(answered) > size:
            items = np.random.default_rng(0).choice(answered, size, replace=False)
        else:
            items = np.tile(answered, size // len(answered))
        everyone = tuple(dict.fromkeys([*votes.annotator_ids, *team]))
        chosen = {name: source[items] for name, source in (sources or {}).items()}
        return cls(model, replace(_of_items(votes, items), annotator_ids=everyone), chosen, team)

    @property
    def overlap(self) -> float:
        """Answers an item."""
        return len(self.votes) / len(self.votes.item_ids)

    def error(self) -> float:
        """The JS divergence to expect between the estimate and the whole team's shares."""
        return float(self.posterior.expected_error().mean())

    def margin(self) -> float:
        return self.posterior.estimate().margin()


class EqualOverlap:
    """The same number of annotators, drawn at random, on every item: up to `most` of them.

    Their answers are drawn from the perspective model, for items like the ones that have answers.
    A larger overlap holds the answers of a smaller one.
    """

    def __init__(self, sample: AnsweredItems, most: int) -> None:
        self._sample, self.most = sample, min(most, len(sample.team))
        rng, items = np.random.default_rng(0), len(sample.votes.item_ids)
        position = {name: at for at, name in enumerate(sample.votes.annotator_ids)}
        team = np.array([position[name] for name in sample.team], dtype=np.int64)
        asked = np.array([rng.permutation(team)[: self.most].tolist() for _ in range(items)])
        item = np.tile(np.arange(items), self.most)
        self._answers = sample.posterior.sample(item, asked.T.ravel(), rng)

    def at(self, overlap: int) -> AnsweredItems:
        known = self._sample
        answers = self._answers.select(np.arange(overlap * len(known.votes.item_ids)))
        return AnsweredItems(known.model, answers, known.sources, known.team)


def _of_items(votes: Votes, items: Indices) -> Votes:
    """The votes over a new list of items, which may repeat."""
    order, counts = np.argsort(votes.item, kind="stable"), np.bincount(votes.item)
    sizes, starts = counts[items], (np.cumsum(counts) - counts)[items]
    rows = order[np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())]
    return replace(
        votes.select(rows),
        item_ids=tuple(votes.item_ids[item] for item in items),
        item=np.repeat(np.arange(len(items)), sizes),
        number=None,
    )
