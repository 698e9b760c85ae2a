"""All that follows the text: the blend with the prior, people's own answers, and the estimate.

Plain numpy over per-item base logits, so it works from saved arrays without torch.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import betaincinv

from acal.annotations import Floats, Indices, Votes
from acal.errors import AcalError
from acal.model.crowd import CROWD_SIZE, mix, normal_crowd, representatives, softmax, unmix
from acal.model.effects import Ballots, ItemEffects
from acal.model.targets import with_newcomer
from acal.questions import Question

INTERVAL = 0.9
_ITEMS_PER_PASS = 20_000


@dataclass(frozen=True, eq=False)
class Estimate:
    """By item and label: the share that the full team would give, and its 90% interval."""

    mean: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True, eq=False)
class Head:
    question: Question
    prior: Floats
    """The team's distribution for a text that the model knows nothing about."""
    weight: float
    """The text's part in the blend with the prior; zero without evidence that it helps."""
    validation_js: float | None
    prior_js: float | None
    """Both on the same held-out items; None if there were none."""
    annotator_ids: tuple[str, ...]
    offsets: Floats
    """By annotator and label."""
    members: dict[str, float]
    """The team, and how much each of them counts in its distribution."""
    covariance: Floats
    """Of an item's true logits around the prediction."""
    trained_ids: tuple[str, ...]
    held_out: Floats
    """By trained item: base logits that its own votes had no part in."""

    def team(self, logits: Floats) -> Floats:
        """By item: the mean of the team's distributions. A row of NaN stays NaN."""
        anchor = np.log(self.prior)
        return softmax(anchor + self.weight * (np.asarray(logits, dtype=float) - anchor))

    def personal(self, logits: Floats, annotator_ids: Sequence[str]) -> Floats:
        """For each row of logits, the distribution of the annotator named beside it."""
        if not self.offsets.any():
            return self.team(logits)
        distinct, rows = np.unique(logits, axis=0, return_inverse=True)
        centres = self.centres(distinct)[rows.reshape(-1)]
        return mix(centres + self.leanings(annotator_ids), normal_crowd(self.covariance))

    def leanings(self, annotator_ids: Sequence[str]) -> Floats:
        """Logit offsets by annotator and label; zeros for someone unknown."""
        return with_newcomer(self.offsets)[self._positions(annotator_ids)]

    @cached_property
    def concentration(self) -> float:
        """How many votes a prediction is worth: the Dirichlet with the model's own variance."""
        typical = self.held_out[:: 1 + len(self.held_out) // 64]
        centres = self.centres(typical if len(typical) else np.log(self.prior)[None])
        draws = normal_crowd(self.covariance)
        shares = mix((centres[:, None] + draws).reshape(-1, len(self.prior)), self._crowd)
        shares = shares.reshape(len(centres), len(draws), -1)
        mean = shares.mean(axis=1)
        ratio = (mean * (1 - mean)).sum() / max(shares.var(axis=1).sum(), 1e-12)
        return float(np.clip(ratio - 1, 0.05, 1000))

    def centres(self, logits: Floats) -> Floats:
        """The prior mean of the item term that gives the team's predicted distribution."""
        draws = normal_crowd(self.covariance)
        people = self._crowd
        if len(people) > 1:
            # Everyone appears equally often, with draws in an order unrelated to theirs.
            people = np.repeat(people, 2 * max(1, CROWD_SIZE // len(people) // 2), axis=0)
            half = normal_crowd(self.covariance, len(people))[: len(people) // 2]
            draws = np.stack([half, -half], axis=1).reshape(people.shape)
        return unmix(self.team(logits), people + draws)

    def estimate(self, logits: Floats, votes: Votes) -> Estimate:
        """What the full team would say of each item of `votes`; `logits` has a row for each.

        Members' votes count as cast, and the others' are predicted from the text, the votes, and
        who cast them. An item with NaN logits is estimated without its text.
        """
        if votes.question.labels != self.question.labels:
            raise AcalError(
                f"The labels of {self.question.name!r} have changed since the model was trained. "
                "Train it again."
            )
        logits = np.where(np.isnan(logits), np.log(self.prior), logits)
        # A prediction for a trained item already holds its votes, which must not count twice.
        trained = _positions(self._trained_rows, votes.item_ids)
        logits[trained >= 0] = self.held_out[trained[trained >= 0]]
        result = np.empty((3, *logits.shape))
        for begin in range(0, len(logits), _ITEMS_PER_PASS):
            rows = slice(begin, begin + _ITEMS_PER_PASS)
            part = votes.select((votes.item >= rows.start) & (votes.item < rows.stop))
            part = replace(part, item_ids=votes.item_ids[rows], item=part.item - begin)
            result[:, rows] = self._estimate(logits[rows], part)
        return Estimate(*result)

    def _estimate(self, logits: Floats, votes: Votes) -> tuple[Floats, Floats, Floats]:
        leanings = self.leanings(votes.annotator_ids)
        centres = self.centres(logits)
        uncertainty = np.tile(self.covariance, (len(centres), 1, 1))
        if len(votes):
            ballots = Ballots(votes)
            effects = ItemEffects(ballots, centres[ballots.items], self.covariance)
            effects.settle(leanings)
            centres[ballots.items], uncertainty[ballots.items] = effects.mean, effects.uncertainty

        crowd = representatives(self.leanings(list(self.members)), np.ones(len(self.members)))
        in_team = np.array([name in self.members for name in votes.annotator_ids], dtype=bool)
        cast = votes.select(in_team[votes.annotator])
        counts, voters = cast.item_counts(), Ballots(cast)
        size = max(len(self.members), 1)
        absent = size - counts.sum(axis=1, keepdims=True)

        # The moments, over the posterior, of the absent members' distribution.
        roots = np.linalg.cholesky(uncertainty)
        draws = normal_crowd(np.eye(len(self.prior)), 32)
        mean, square = np.zeros((2, *centres.shape))
        for draw in draws:
            drawn = centres + roots @ draw
            rest = size * mix(drawn, crowd)
            rest[voters.items] -= voters.expected(drawn[voters.items], leanings)
            rest = np.maximum(rest, 1e-9)
            rest /= rest.sum(axis=1, keepdims=True)
            mean += rest / len(draws)
            square += rest**2 / len(draws)
        low, high = _count_interval(mean, square - mean**2, absent)
        expected = absent * mean
        return (
            (counts + expected) / size,
            (counts + np.minimum(low, expected)) / size,
            (counts + np.maximum(high, expected)) / size,
        )

    def _positions(self, annotator_ids: Sequence[str]) -> Indices:
        return _positions(self._annotator_rows, annotator_ids)

    @cached_property
    def _crowd(self) -> Floats:
        return representatives(
            self.leanings(list(self.members)), np.fromiter(self.members.values(), float)
        )

    @cached_property
    def _annotator_rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.annotator_ids)}

    @cached_property
    def _trained_rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.trained_ids)}


def _positions(rows: dict[str, int], names: Sequence[str]) -> Indices:
    return np.array([rows.get(name, -1) for name in names], dtype=np.int64)


def _count_interval(mean: Floats, variance: Floats, people: Indices) -> tuple[Floats, Floats]:
    """Bounds on how many of `people` would choose a label whose probability is itself unsure."""
    mean = np.clip(mean, 1e-6, 1 - 1e-6)
    largest = mean * (1 - mean)
    variance = np.maximum(variance, 0)
    total = variance + (largest - variance) / np.maximum(people, 1)
    strength = np.maximum(largest / total - 1, 1e-2)
    low, high = (
        np.round(people * betaincinv(strength * mean, strength * (1 - mean), level))
        for level in ((1 - INTERVAL) / 2, (1 + INTERVAL) / 2)
    )
    return low, high
