"""What the whole team, or one group, would say of each item, going by everyone's votes."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np
import pandas as pd

from acal.analysis import distances
from acal.analysis.samples import thinned
from acal.data.annotations import Annotations, Floats, Indices, Judges, Mask, Votes, is_blank
from acal.data.distributions import entropy
from acal.data.questions import Question
from acal.model.perspective import (
    Perspectives,
    Posterior,
    Sources,
    fit_perspectives,
    judge_sources,
    judged_items,
)
from acal.model.training import train_on_words

_MOST_WORDED_ANSWERS = 50_000
_MOST_FITTED_ANSWERS, _MOST_FITTED_PEOPLE = 100_000, 1_000
_ITEMS_A_PASS = 2_000
_SHORTLIST, _SAMPLED_ANSWERS, _SEATS = 2_000, 30_000, 200


@dataclass(frozen=True, eq=False)
class Estimator:
    """One question's votes, and all else that is known. Every estimate that is shown is from here.

    Its tables are by item id, and have a row for each item that has a vote; or if it is made
    `whole`, for every item.
    """

    votes: Votes
    people: tuple[str, ...]
    """What the annotations call each annotator of `votes`, who has the model's name there."""
    sources: Sources = field(default_factory=dict)
    team: tuple[str, ...] = ()
    attributes: pd.DataFrame | None = None
    history: Votes | None = None
    trained: Perspectives | None = None
    """A project's model. Without one, it is fitted on first use."""

    @classmethod
    def fit(cls, votes: Votes, judges: Judges | None = None, *, whole: bool = False) -> Self:
        """From the votes alone. The team is everyone who cast one."""
        votes = votes if whole else votes.compact()
        voters = tuple(name for name, cast in votes.workloads().items() if cast)
        return cls(votes, votes.annotator_ids, judge_sources(judges, votes.item_ids), voters)

    @classmethod
    def of(cls, annotations: Annotations, question: str, *, whole: bool = False) -> Self:
        """From a file's votes, and the wording of its texts."""
        estimator = cls.fit(annotations.votes(question), whole=whole)
        votes, every_text = estimator.votes, annotations.texts()
        rows = annotations.items.index.get_indexer(pd.Index(votes.item_ids))
        texts = [every_text[row] for row in rows]
        if all(map(is_blank, texts)):
            return estimator
        model = train_on_words(texts, thinned(votes, _MOST_WORDED_ANSWERS), estimator.team)
        head = model.heads[question]
        if len(votes) <= _MOST_WORDED_ANSWERS and not whole:
            sources = head.sources(None, votes.item_ids)
            return replace(estimator, sources=sources, trained=head.perspectives)
        logits = model.logits(texts)[question]
        return replace(estimator, sources=head.sources(logits, votes.item_ids))

    def with_judges(self, judges: Judges | None) -> Self:
        """Knowing their labels too. How far to trust them must be learned, so it fits again."""
        if judges is None:
            return self
        # The caller may have put the labels in another order.
        order = pd.Index(judges.question.labels).get_indexer(pd.Index(self.votes.question.labels))
        judges = replace(judges, probabilities=judges.probabilities[..., order] * (order >= 0))
        sources = {**self.sources, **judge_sources(judges, self.votes.item_ids)}
        return replace(self, sources=sources, trained=None)

    @property
    def judged(self) -> Mask:
        """By item: has some judge's label."""
        return judged_items(self.sources, len(self.votes.item_ids))

    def renamed(self, names: Mapping[str, str]) -> Self:
        return replace(self, people=tuple(names.get(person, person) for person in self.people))

    def shortlisted(self) -> Self:
        """Only the items whose votes are most split, with a model that is quick to fit."""
        votes, counts = self.votes, self.votes.item_counts()
        # One more vote, spread as all are, keeps a lone pair from outranking a large even split.
        padded = counts + counts.sum(axis=0) / len(votes)
        spread = _spread(padded / padded.sum(axis=1, keepdims=True), votes.question)
        items = np.sort(np.lexsort((-spread, (counts > 0).sum(axis=1) < 2))[:_SHORTLIST])
        own = votes.select(np.isin(votes.item, items))
        ids = tuple(votes.item_ids[item] for item in items)
        own = replace(own, item_ids=ids, item=np.searchsorted(items, own.item))
        sources = {name: source[items] for name, source in self.sources.items()}
        if self.trained or len(votes.annotator_ids) <= _MOST_FITTED_PEOPLE:
            model = replace(self, votes=thinned(votes, _SAMPLED_ANSWERS))._model
            return replace(self, votes=own, sources=sources, trained=model)
        # A fit takes time for each person, so the people of a crowd are taken to be alike.
        sample = _seated(votes)
        sample = replace(sample.select(sample.annotator < _SEATS), annotator_ids=_seats(0))
        model = fit_perspectives(
            thinned(sample, _SAMPLED_ANSWERS), sources=self.sources, alike=True
        )
        own = _seated(own)
        return type(self)(own, own.annotator_ids, sources, own.annotator_ids, trained=model)

    def shares(self) -> pd.DataFrame:
        """The team's share of each label."""
        labels = list(self.votes.question.labels)
        shares = self._posterior(None).shares() if len(self.votes) else None
        return pd.DataFrame(shares, pd.Index(self.votes.item_ids), labels, dtype=float)

    def table(self, group: Collection[str] | None = None) -> pd.DataFrame:
        """`estimate_LABEL` and the ends of its interval, for some of `people` or for the team."""
        found = self._posterior(group).estimate()
        bounds = {"": found.mean, "low_": found.low, "high_": found.high}
        columns = {
            f"estimate_{prefix}{label}": values[:, column]
            for prefix, values in bounds.items()
            for column, label in enumerate(self.votes.question.labels)
        }
        return pd.DataFrame(columns, index=pd.Index(self.votes.item_ids))

    def foreseen(self, groups: Sequence[Mask]) -> Iterator[tuple[Indices, Floats]]:
        """In runs of items: each group's shares by item and label, going by no vote on the item."""
        model, items = self._model, np.arange(len(self.votes.item_ids))
        people = (list(compress(self.votes.annotator_ids, group)) for group in groups)
        tables = np.array([model.table(members).mean(axis=0).T for members in people])
        for part in np.split(items, items[_ITEMS_A_PASS::_ITEMS_A_PASS]):
            sources = {name: source[part] for name, source in self.sources.items()}
            yield part, (model.prior_weights(sources, len(part)) @ tables).astype(float)

    def _posterior(self, group: Collection[str] | None) -> Posterior:
        names = dict(zip(self.people, self.votes.annotator_ids, strict=True))
        team = self.team if group is None else [names[who] for who in group if who in names]
        return Posterior(self._model, self.votes, self.sources, team=team)

    @cached_property
    def _model(self) -> Perspectives:
        return self.trained or fit_perspectives(
            self.votes,
            sources=self.sources,
            attributes=self.attributes,
            history=self.history,
            team=self.team,
        )


def contested_first(estimator: Estimator) -> pd.DataFrame:
    """The estimated shares of the items whose answers differ, the most contested first.

    A few votes are a poor guide: one against one is often a task that most people agree on.
    """
    votes = estimator.votes
    differ = (votes.item_counts() > 0).sum(axis=1) > 1
    if not differ.any():
        return pd.DataFrame(columns=list(votes.question.labels))
    table: pd.DataFrame = estimator.shares()[differ]
    spread = _spread(table.to_numpy(), votes.question)
    return table.iloc[np.argsort(-spread.round(6), kind="stable")]


def is_slow_to_fit(votes: Votes) -> bool:
    return (
        len(votes) > _MOST_FITTED_ANSWERS or len(np.unique(votes.annotator)) > _MOST_FITTED_PEOPLE
    )


def _spread(shares: Floats, question: Question) -> Floats:
    if question.scale == "nominal":
        return entropy(shares)
    # Entropy cannot tell 1 against 2 from 1 against 5.
    distance = distances.linear(distances.positions(question))
    return np.asarray(((shares @ distance) * shares).sum(axis=1))


def _seated(votes: Votes) -> Votes:
    """As if a team of at least `_SEATS` had cast each item's votes in turn."""
    seat = np.asarray(pd.Series(votes.item).groupby(votes.item).cumcount(), dtype=np.int64)
    return replace(votes, annotator_ids=_seats(seat.max(initial=0) + 1), annotator=seat)


def _seats(needed: int) -> tuple[str, ...]:
    return tuple(map(str, range(max(needed, _SEATS))))
