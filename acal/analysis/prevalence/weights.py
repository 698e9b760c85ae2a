"""A weight for each answer, so that the items stand for the pool and everyone counts equally.

The weights are calibrated (Deville and Särndal 1992) under a linear model with effects of parts,
people and items. Where people were drawn at random, they are right even if that model is not.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import gammaln

from acal.analysis.prevalence.estimate import Estimate
from acal.analysis.prevalence.frame import LOTS, Frame, indicators, shares_within, sums
from acal.analysis.prevalence.within_items import shares_of_item
from acal.data.annotations import Floats, Indices

# A bias costs more than noise, so people are evened out as if their variance were this much more.
_CAUTION = 4
# What is assumed of effects that the answers do not show, as shares of an answer's variance.
_USUAL_LEANING, _USUAL_GROUP = 0.05, 0.4
# A column's ridge: the number of answers at which its effect is half believed.
_FIXED, _GROUP, _COVARIATE = 1e-6, 0.1, 1.0
# Before their order is read, more answers are thought likelier to follow the labels than not.
_PULL, _PULL_VARIANCE = 0.65, 0.16
_PEOPLE_LOTS = 1024


@dataclass(frozen=True, eq=False)
class _Effects:
    """Some columns of the model."""

    columns: sparse.csr_array
    """By vote."""
    ridge: float
    variance: Floats
    """By figure: that of an effect, which is what a total that is missed can cost."""
    totals: Callable[[int, Floats], Floats]
    """What the weights should sum to in each column, for a part and a team."""


class Weights:
    """`outcomes` is by vote and figure, the labels first. Each of `groups` is by annotator."""

    def __init__(
        self, frame: Frame, outcomes: sparse.csr_array, groups: Sequence[Indices] = ()
    ) -> None:
        self.frame, self._outcomes = frame, outcomes
        votes = frame.votes
        self._labels, self._part = len(votes.question.labels), frame.part[votes.item]
        self._by_item = indicators(votes.item, len(frame.weight)).T.tocsr()
        self._kappa = _kappa(self._by_item @ outcomes[:, : self._labels])
        self._load = _workloads(self._part, votes.annotator, frame.parts, len(votes.annotator_ids))
        self._known, self._moving = frame.covariates()
        self._effects = self._model(groups)
        self._columns = sparse.hstack([one.columns for one in self._effects], format="csr")
        self._sizes = [one.columns.shape[1] for one in self._effects]
        self._ridge = np.repeat([one.ridge for one in self._effects], self._sizes)
        figures = (outcomes[:, [at]].toarray().ravel() for at in range(outcomes.shape[1]))
        self._fitted = np.column_stack(
            [self._solve(self._columns.T @ self._unpooled(one)) for one in figures]
        )

    def estimate(self, part: int, team: Floats) -> Estimate:
        """`team` is by annotator, and sums to 1."""
        frame, (pull, pull_variance) = self.frame, self._pull
        even, pooled = (start * (self._part == part) for start in self._starts)
        start = even + pull * (pooled - even)
        totals = np.concatenate([one.totals(part, team) for one in self._effects])
        gaps = totals - self._columns.T @ start
        weights = usual = start + self._correction(gaps)
        if frame.judges:
            # As in prediction-powered inference, the variance is over every mix of their labels.
            usual = start + self._correction(gaps * (np.arange(len(gaps)) < sum(self._sizes[:-1])))

        lot = frame.lot[frame.votes.item]
        errors = self._residuals(indicators(lot, LOTS, usual * self._inflation).T)
        errors -= np.outer(np.bincount(lot, start, LOTS), errors.sum(axis=0))
        missed = self._split(totals - self._columns.T @ weights)
        doubt = sum(
            (gap @ gap) * one.variance
            for gap, one in zip(missed[1:], self._effects[1:], strict=True)
        )
        doubt += frame.choice_doubt(part) ** 2 * self.variance
        doubt += pull_variance * self._residuals(sparse.csr_array([pooled - even]))[0] ** 2
        people = np.outer(self._people_lots @ missed[0], np.sqrt(self.leaning_variance))
        return Estimate(
            self._outcomes.T @ weights,
            np.vstack([errors + self._pool_errors(part), people]),
            doubt,
            effective_size(frame.votes.item, start),
            effective_size(frame.cluster[frame.votes.item], start),
        )

    def leanings(self, part: int) -> Floats:
        """By annotator and label: how much more often than others they choose it."""
        people, ridge = self._effects[0].columns, self._effects[0].ridge
        answers, (own, by_load, *_) = people.sum(axis=0), self._split(self._fitted)
        believed = (answers + ridge) / (answers + _CAUTION * ridge)
        leanings = own * believed[:, None] + np.outer(self._load[part], by_load[part])
        return np.asarray(leanings[:, : self._labels])

    @property
    def leaning_variance(self) -> Floats:
        return self._effects[0].variance

    @property
    def disagreement(self) -> float:
        """The share of an answer's variance that lies within its item."""
        return self._kappa / (1 + self._kappa)

    @cached_property
    def variance(self) -> Floats:
        """By figure: of an answer."""
        mean = self._outcomes.mean(axis=0)
        return np.asarray(np.maximum(self._outcomes.power(2).mean(axis=0) - mean**2, 0))

    def _model(self, groups: Sequence[Indices]) -> list[_Effects]:
        """The people come first, their workloads second, and what is known of every item last."""
        frame, votes, part = self.frame, self.frame.votes, self._part
        people, parts, none = len(votes.annotator_ids), frame.parts, 0 * self.variance
        # The totals hold no reference to `self`, so that a large model is freed at once.
        usual, load, moving = _USUAL_GROUP * self.variance, self._load, self._moving

        def within_part(group: Indices, ridge: float, variance: Floats) -> _Effects:
            size = int(group.max()) + 1
            return _Effects(
                indicators(part * size + group[votes.annotator], parts * size),
                ridge,
                variance,
                lambda at, team: sums(at * size + group, team, parts * size),
            )

        person = indicators(votes.annotator, people)
        leaning, in_part = self._leaning_variances()
        effects = [
            _Effects(person, self._ridge_for(leaning), leaning, lambda _, team: team),
            _Effects(
                indicators(part, parts, load[part, votes.annotator]),
                _COVARIATE,
                none,
                lambda at, team: (load[at] @ team) * np.eye(parts)[at],
            ),
            within_part(np.zeros(people, dtype=np.int64), _FIXED, none),
            *(within_part(group, _GROUP, usual) for group in groups),
        ]
        if parts > 1:
            effects.append(within_part(np.arange(people), self._ridge_for(in_part), in_part))
        if frame.chosen.any() and not frame.answers.all():
            chosen = frame.sample_share * frame.chosen
            effects.append(
                _Effects(
                    indicators(part, parts, frame.chosen[votes.item].astype(float)),
                    _GROUP,
                    none,
                    lambda at, _: sums(frame.part, chosen * (frame.part == at), parts),
                )
            )
        covariates = _Effects(
            self._known[votes.item],
            _COVARIATE,
            usual,
            lambda at, _: moving.T @ (frame.pool_share * (frame.part == at)),
        )
        return [*effects, covariates]

    def _leaning_variances(self) -> tuple[Floats, Floats]:
        """By figure: among people, and among one person's parts. By the method of moments."""
        parts, annotator = self.frame.parts, self.frame.votes.annotator
        cells, cell = np.unique(annotator * parts + self._part, return_inverse=True)
        part, person = cells % parts, np.unique(cells // parts, return_inverse=True)[1]
        size = np.bincount(cell).astype(float)

        def means(group: Indices, values: Floats, weight: Floats) -> Floats:
            return np.asarray(
                indicators(group, group.max() + 1, shares_within(group, weight)).T @ values
            )

        def spread(gaps: Floats, size: Floats, whole: Floats | float) -> Floats:
            trust = (size / (size + 10)) ** 2
            excess = trust @ (gaps**2 - np.outer(1 / size - 1 / whole, self.variance))
            total = np.maximum(excess, 0) + _USUAL_LEANING * self.variance
            return np.asarray(total / (trust @ ((1 - size / whole) * (1 - 1 / size)) + 1))

        by_cell = (indicators(cell, len(cells), 1 / size[cell]).T @ self._outcomes).toarray()
        by_cell -= means(part, by_cell, size)[part]
        by_person, answers = means(person, by_cell, size), sums(person, size)
        return (
            spread(by_person, answers, float(answers.sum())),
            spread(by_cell - by_person[person], size, answers[person]),
        )

    def _ridge_for(self, variance: Floats) -> float:
        whole = max(self.variance[: self._labels].sum(), 1e-12)
        share = np.clip(variance[: self._labels].sum() / whole, 1e-6, 0.99)
        return float(self.disagreement * (1 - share) / (_CAUTION * share))

    @cached_property
    def _pooling(self) -> Floats:
        """By item: how much of its answers' sum is the item's own effect."""
        return 1 / (self.frame.answers + self._kappa)

    def _unpooled(self, by_vote: Floats) -> Floats:
        """Less each item's own effect."""
        by_item = self._pooling * (self._by_item @ by_vote)
        return np.asarray(by_vote - by_item[self.frame.votes.item])

    @cached_property
    def _diagonal(self) -> Floats:
        """Of the mixed model's equations, with the items' effects taken out."""
        parts = [
            one.columns.power(2).sum(axis=0)
            - self._pooling @ (self._by_item @ one.columns).power(2)
            for one in self._effects
        ]
        return np.asarray(np.concatenate(parts) + self._ridge)

    def _solve(self, totals: Floats) -> Floats:
        """The effects that go with these totals."""
        shape, across = (len(totals), len(totals)), self._columns.T

        def times(effects: Floats) -> Floats:
            return np.asarray(
                across @ self._unpooled(self._columns @ effects) + self._ridge * effects
            )

        equations = LinearOperator(shape, times, dtype=float)
        scaling = LinearOperator(shape, lambda gaps: gaps / self._diagonal, dtype=float)
        return np.asarray(cg(equations, totals, rtol=1e-5, atol=1e-11, maxiter=1000, M=scaling)[0])

    def _correction(self, gaps: Floats) -> Floats:
        """By vote: the change of weights that closes these gaps in the totals with least noise."""
        return self._unpooled(self._columns @ self._solve(gaps))

    def _split(self, by_column: Floats) -> list[Floats]:
        return np.split(by_column, np.cumsum(self._sizes)[:-1])

    def _residuals(self, weights: sparse.sparray) -> Floats:
        """By row of `weights`: the weighted sum of what the model leaves of the answers."""
        rows = weights.tocsr()
        return np.asarray((rows @ self._outcomes).toarray() - (rows @ self._columns) @ self._fitted)

    @cached_property
    def _inflation(self) -> Floats:
        """By vote: a fit hides part of each residual, and most where a person gave few answers."""
        frame, diagonal = self.frame, self._diagonal
        hidden = (2 - (diagonal - self._ridge) / diagonal) / diagonal
        own: Floats = np.zeros(len(frame.votes))
        for one, by_column in zip(self._effects, self._split(hidden), strict=True):
            own = np.maximum(own, one.columns.power(2) @ by_column)
        own *= 1 - self._pooling[frame.votes.item]
        cell = np.unique(frame.cluster * frame.parts + frame.part, return_inverse=True)[1]
        own = np.maximum(own, np.bincount(cell, frame.sample_share)[cell][frame.votes.item])
        return np.asarray(1 / np.sqrt(np.maximum(1 - own, 0.1)))

    def _pool_errors(self, part: int) -> Floats:
        """The pool is itself a sample of items like these, and so is what is known of it."""
        share = self.frame.pool_share * (self.frame.part == part)
        lots = indicators(self.frame.lot, LOTS, share).T.tocsr()
        errors = (lots @ self._moving) @ self._split(self._fitted)[-1]
        return np.asarray(errors - np.outer(lots.sum(axis=1), errors.sum(axis=0)))

    @cached_property
    def _people_lots(self) -> sparse.csr_array:
        people = np.arange(len(self.frame.votes.annotator_ids))
        signs = np.random.default_rng(0).choice([-1.0, 1.0], len(people))
        lots = min(len(people), _PEOPLE_LOTS)
        return indicators(people % lots, lots, signs).T.tocsr()

    @cached_property
    def _starts(self) -> tuple[Floats, Floats]:
        """By vote: with every item counting equally, and with each as sure as its answers are."""
        frame, answers = self.frame, np.maximum(self.frame.answers, 1)
        share, layer = frame.sample_share, frame.layer
        sure = (
            shares_within(layer, share * answers * self._pooling) * np.bincount(layer, share)[layer]
        )
        within = shares_of_item(frame.votes)
        return share[frame.votes.item] * within, sure[frame.votes.item] * within

    @cached_property
    def _pull(self) -> tuple[float, float]:
        """How far to go from the first of `_starts` to the second, and the variance of that.

        The first is biased where items got more answers for how their first ones fell, and the
        second where they got more for what they are. Each item's first answer is biased by
        neither, so its noisy mean says which it was.
        """
        frame, votes, (even, pooled) = self.frame, self.frame.votes, self._starts
        first = np.zeros(len(votes))
        items, rows = np.unique(votes.item, return_index=True)
        first[rows] = frame.sample_share[items]
        way, seen = (
            self._residuals(indicators(self._part, frame.parts, weights - even).T)[
                :, : self._labels
            ]
            for weights in (pooled, first)
        )
        noise = self.disagreement * np.outer(
            np.bincount(self._part, (first - even) ** 2, frame.parts), self.variance[: self._labels]
        )
        used = int((self.variance[: self._labels] > 0).sum())
        # The shares sum to 1, so one of them says nothing new.
        trust = (1 - 1 / max(used, 1)) / np.maximum(noise, 1e-12)
        variance = 1 / (1 / _PULL_VARIANCE + (trust * way**2).sum())
        pull = variance * (_PULL / _PULL_VARIANCE + (trust * way * seen).sum())
        return float(np.clip(pull, 0, 1)), float(variance)


def _workloads(part: Indices, annotator: Indices, parts: int, people: int) -> Floats:
    """By part and annotator: the log of their answers, as far as those differ beyond chance.

    It tells how people with too few answers to judge by are likely to lean.
    """
    load = np.bincount(part * people + annotator, minlength=parts * people).reshape(parts, people)
    team = load[:, load.any(axis=0)]
    mean = team.mean(axis=1, keepdims=True)
    beyond_chance = np.maximum(
        1 - 1.5 * mean / np.maximum(team.var(axis=1, keepdims=True), 1e-9), 0
    )
    return np.asarray(np.log((beyond_chance * (load - mean) + mean + 0.5) / (mean + 0.5)))


def effective_size(cluster: Indices, weights: Floats) -> float:
    totals = np.bincount(cluster, weights)
    return float(totals.sum() ** 2 / max(totals @ totals, 1e-300))


def _kappa(counts: sparse.csr_array) -> float:
    """How many answers the pool's mix is worth on one item: a Dirichlet prior's strength.

    It is fitted by likelihood, which does not depend on why an item got more answers.
    """
    sizes = counts.sum(axis=1)
    mix = np.maximum((sparse.diags_array(1 / np.maximum(sizes, 1)) @ counts).sum(axis=0), 1e-9)
    mix, labels = mix / mix.sum(), counts.shape[1]
    kinds, times = np.unique(
        counts.data.astype(np.int64) * labels + counts.indices, return_counts=True
    )
    sizes, often = np.unique(sizes, return_counts=True)
    kappa = np.geomspace(0.02, 50, 80)
    prior = np.outer(kappa, mix[kinds % labels])
    fit = (gammaln(prior + kinds // labels) - gammaln(prior)) @ times
    fit -= (gammaln(kappa[:, None] + sizes) - gammaln(kappa[:, None])) @ often
    return float(kappa[np.argmax(fit - np.log(kappa / 2) ** 2 / 4)])
