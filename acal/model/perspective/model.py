"""The fitted perspective model of one question."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from acal.data.annotations import Floats, Indices, Vectors
from acal.data.questions import Question
from acal.model.perspective.ballots import normalised
from acal.model.perspective.priors import ItemPrior, Sources
from acal.model.perspective.responses import answer_table, chances, mean_logits
from acal.model.perspective.space import Space

_MOST_ITEMS = 20_000


@dataclass(frozen=True, eq=False)
class Perspectives:
    """Who says what of which kind of item. Someone that it does not know is a typical newcomer."""

    question: Question
    annotator_ids: tuple[str, ...]
    members: dict[str, float]
    """The team, and how much each of them counts in its distribution."""
    space: Space
    team: Floats
    """The response of the typical annotator."""
    habits: Floats
    """By annotator and habit: how their response departs from that."""
    doubt: Floats
    """By annotator: the posterior covariance of their habits."""
    spread: Floats
    """The covariance of habits among annotators with the same attributes."""
    prior: ItemPrior
    answers: Indices
    """By annotator: how many of their answers it was fitted on."""
    misfit_worth: float = 100.0
    """How many answers outweigh the model, where an item lies near none of its points."""
    items: int = 1000
    """How many it was fitted on."""

    @property
    def team_doubt(self) -> float:
        """The variance of a share that comes of not knowing the team's response, relative to that
        of one answer. Answers to the same item teach less of it than answers to different ones."""
        return float(2 / (self.answers.sum() + 10) + 1 / (self.items + 10))

    def table(self, annotator_ids: Sequence[str]) -> Vectors:
        """By annotator, label and point: the chance of that answer to an item that lies there."""
        return self._tables[self._rows(annotator_ids)]

    def likeliest_table(self, annotator_ids: Sequence[str]) -> Vectors:
        """The same as if annotators' habits were exactly as fitted. A newcomer's stays hedged."""
        rows = self._rows(annotator_ids)
        table = chances(mean_logits(self.space, self.team, self._with_newcomer[rows]))
        new = self.answers_of(annotator_ids) == 0
        table[new] = self._hedged(rows[new])
        return table

    def answers_of(self, annotator_ids: Sequence[str]) -> Indices:
        return np.append(self.answers, 0)[self._rows(annotator_ids)]

    @cached_property
    def team_table(self) -> Vectors:
        """By label and point: the mean of the members' tables."""
        weights = np.fromiter(self.members.values(), np.float32)
        if not len(weights):
            return np.asarray(self.table([""])[0])
        return np.asarray(np.tensordot(weights / weights.sum(), self.table(list(self.members)), 1))

    def prior_weights(self, sources: Sources, items: int) -> Vectors:
        """By item and point: where it lies, going by the sources alone."""
        features = self.prior.features(sources, items)
        return normalised(self.prior.log_weights(features, self.space.points))

    def positions(self, annotator_ids: Sequence[str]) -> Floats:
        """By annotator: coordinates around the team's mean, the widest axis first.

        A distance is about the root mean square, over items, of the Euclidean distance between
        two annotators' chances of each label.
        """
        return np.asarray(self._habits(annotator_ids) @ self._axes)

    def reliability(self, annotator_ids: Sequence[str]) -> Floats:
        """By annotator, from 0 to 1: the correlation to expect between their fitted position and
        their true one."""
        covariances = np.concatenate([self.doubt, [self.spread]])
        doubt = np.tensordot(covariances, self._axes @ self._axes.T, 2)
        voted = np.flatnonzero(self.answers)
        if not doubt[voted].any():
            return np.ones(len(annotator_ids))
        placed = self.positions(self.annotator_ids)[voted]
        total = ((placed**2).sum(axis=1) + doubt[voted]).mean()
        return np.asarray(np.sqrt(np.maximum(1 - doubt[self._rows(annotator_ids)] / total, 0)))

    def leanings(self, annotator_ids: Sequence[str]) -> Floats:
        """By annotator and label: their logit offsets on the average item; zeros if unknown."""
        habits = self._with_newcomer[self._rows(annotator_ids)]
        return np.asarray(habits @ self.space.habits[:, :, 0])

    def trust(self, sources: Sources) -> dict[str, float]:
        """By source, from 0 to 1: the part of the variance of the team's shares that is put down
        to it. Sources that say the same share the credit, and one near 0 is ignored."""
        table = self.team_table.astype(float)
        total = max(float(table.var(axis=1).sum()), 1e-12)
        items = min(max(map(len, sources.values()), default=0), _MOST_ITEMS)
        if not items:
            return dict.fromkeys(sources, 0.0)
        sources = {name: source[:items] for name, source in sources.items()}
        explained = float((self.prior_weights(sources, items) @ table.T).var(axis=0).sum())
        features = self.prior.features(sources, items)
        moves = np.einsum("isk,skd->sid", features, self.prior.slopes) @ self.team[:, 1:].T
        credit = np.maximum(np.tensordot(moves, moves.sum(axis=0), 2), 0)
        credit *= min(explained / total, 1) / max(credit.sum(), 1e-12)
        parts = dict(zip(self.prior.names, credit.tolist(), strict=True))
        return {name: parts.get(name, 0.0) for name in sources}

    def _rows(self, annotator_ids: Sequence[str]) -> Indices:
        return np.array([self._row_of.get(name, -1) for name in annotator_ids], dtype=np.int64)

    def _hedged(self, rows: Indices) -> Vectors:
        doubt = np.concatenate([self.doubt, [self.spread]])[rows]
        return answer_table(self.space, self.team, self._with_newcomer[rows], doubt)

    def _habits(self, annotator_ids: Sequence[str]) -> Floats:
        habits = self._with_newcomer
        centre = habits[self._rows(list(self.members) or [""])].mean(axis=0)
        return np.asarray(habits[self._rows(annotator_ids)] - centre)

    @cached_property
    def _row_of(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.annotator_ids)}

    @cached_property
    def _tables(self) -> Vectors:
        """With a last one for a newcomer."""
        return self._hedged(np.arange(len(self.doubt) + 1))

    @cached_property
    def _with_newcomer(self) -> Floats:
        return np.vstack([self.habits, np.zeros(len(self.spread))])

    @cached_property
    def _axes(self) -> Floats:
        table, logits = self.team_table.astype(float), self.space.habit_logits
        effects = table * (logits - (table * logits).sum(axis=1, keepdims=True))
        values, vectors = np.linalg.eigh(np.tensordot(effects, effects, ((1, 2), (1, 2))))
        metric = vectors * np.sqrt(np.maximum(values, 0) / table.shape[1])
        placed = self._habits(list(self.members)) @ metric
        return np.asarray(metric @ np.linalg.eigh(placed.T @ placed)[1][:, ::-1])
