"""How precise the picture of the team is, and what equal overlap would have paid for as much."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from statistics import fmean
from typing import Self

import numpy as np
import pandas as pd

from acal.analysis.baselines import counted_error, overlap_needed
from acal.analysis.samples import count_shared, thinned
from acal.data.annotations import Floats, Indices, Votes
from acal.model.perspective import Perspectives, Posterior, Sources, fit_perspectives

FEWEST_SHARED_ITEMS = 10
"""Without items that several people answered, nothing is known of how far they differ."""
LEAST_SAVING = 0.05
"""A smaller one is within the error of the comparison."""
MOST_FITTED_ANSWERS = 100_000
"""Of a large data set, a random part of the items is enough to learn who says what."""
FOLDS, JUDGED_ITEMS = 4, 1_000
"""Of more items, only as many folds are judged as hold so many."""
SAMPLED_ITEMS = 2_000
LARGEST_RATIO = 4
_RAREST = 0.02
"""Added to a share that JS is worked out from, as the formula fails near zero."""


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
    """What equal overlap, with the same model, would have needed to be as precise."""
    saving: float
    """The part of those that was not needed; 0 while that is too small to tell."""
    squared_error: float | None = None
    counted_votes: int | None = None
    """What equal overlap would have needed with no model. A release's version has neither."""

    @property
    def is_exact(self) -> bool:
        return self.answers >= self.items * self.team and not self.margin

    @property
    def worth(self) -> str:
        """The comparison that leads; empty if there is none to make."""
        if self.counted_votes is None or self.is_exact:
            return ""
        return as_counted_votes(self.answers, self.counted_votes, self.items * self.team)

    @property
    def picture(self) -> str:
        if self.is_exact:
            return "The whole team has answered every labelled item, so their shares are exact."
        return (
            f"On a typical labelled item, each label's share of the whole team of {self.team:,} "
            f"is known to within {points(self.margin)}."
        )

    @property
    def gain(self) -> str:
        """The part that is owed to routing."""
        if self.is_exact:
            return ""
        needed = about(self.equal_overlap_answers, self.items * self.team)
        equal = f"with equal overlap, the same model would have needed {needed} answers."
        if not self.saving:
            return f"Routing has made no clear saving of its own: {equal}"
        return f"Routing's own saving is {self.saving:.0%}: {equal}"


def as_counted_votes(answers: int, votes: int, most: int) -> str:
    return f"These {answers:,} answers tell as much as {about(votes, most)} counted votes."


def about(answers: int, most: int) -> str:
    """Rounded, though never to more than the whole team could give."""
    step = max(10 ** (len(str(answers)) - 1) // 20, 1)
    return f"about {min(round(answers / step) * step, most):,}"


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
    error = fmean(sample.squared_error() for sample in samples)
    overlap = fmean(sample.overlap for sample in samples)
    equal = [EqualOverlap(sample, math.ceil(LARGEST_RATIO * overlap)) for sample in samples]
    same_model = overlap_needed(
        lambda at: fmean(one.at(at).squared_error() for one in equal), error, overlap, equal[0].most
    )

    def in_all(needed: float) -> int:
        return min(round(needed / overlap * len(votes)), len(answered) * len(team))

    saving = 1 - len(votes) / in_all(same_model)
    return TeamPrecision(
        items=len(answered),
        answers=len(votes),
        team=len(team),
        margin=fmean(sample.margin() for sample in samples),
        expected_js=fmean(sample.js() for sample in samples),
        equal_overlap_answers=in_all(same_model),
        saving=saving if saving >= LEAST_SAVING else 0.0,
        squared_error=error,
        counted_votes=in_all(counted_overlap(samples)),
    )


def counted_overlap(samples: Sequence[AnsweredItems]) -> float:
    """How many votes an item, counted with no model, would be as precise as these estimates."""
    error, team = fmean(sample.squared_error() for sample in samples), len(samples[0].team)
    if not error:
        return team
    disagreement = fmean(sample.disagreement() for sample in samples)
    guess = team / (1 + error * (team - 1) / max(disagreement, error))
    return overlap_needed(partial(counted_error, disagreement, team), error, guess, team)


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

    def squared_error(self) -> float:
        """The one to expect between an item's estimate and the whole team's shares."""
        return float(self._variance.sum(axis=1).mean())

    def js(self) -> float:
        """The same for the JS divergence, to second order."""
        return float((self._variance / (8 * (self._shares + _RAREST))).sum(axis=1).mean())

    def disagreement(self) -> float:
        """The chance that two draws from the whole team's votes on an item differ."""
        return float(1 - (self._shares**2).sum(axis=1).mean() - self.squared_error())

    def margin(self) -> float:
        return self.posterior.estimate().margin()

    @cached_property
    def _shares(self) -> Floats:
        return self.posterior.shares()

    @cached_property
    def _variance(self) -> Floats:
        return self.posterior.variance()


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
