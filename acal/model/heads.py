"""All that follows an item's content: the blend with the prior, and the perspective model.

Plain numpy over per-item base logits, so it works from saved arrays without torch. A row of those
has the team's logit for each label, and then the same for each side that the team parts into.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import softmax

from acal.data.annotations import Floats, Indices, Judges, Mask, Votes
from acal.data.questions import Question
from acal.model.perspective import (
    Perspectives,
    Posterior,
    fit_perspectives,
    judge_sources,
    stored,
)
from acal.model.targets import with_sides

CONTENT = "content"
"""The name of the source that reads an item's text and images."""
_NUMBERS = ("weight", "validation_js", "prior_js")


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
    perspectives: Perspectives
    trained_ids: tuple[str, ...]
    held_out: Floats
    """By trained item: base logits that its own votes had no part in."""
    side_priors: Floats
    """By side and label."""

    @property
    def annotator_ids(self) -> tuple[str, ...]:
        return self.perspectives.annotator_ids

    @property
    def members(self) -> dict[str, float]:
        return self.perspectives.members

    @property
    def knows_people(self) -> bool:
        """Whether its perspective model has learned from any answer."""
        return bool(self.perspectives.answers.any())

    @property
    def unread(self) -> Floats:
        """The base logits of an item whose content says nothing."""
        return np.asarray(np.log(np.append(self.prior, self.side_priors)))

    def team(self, logits: Floats) -> Floats:
        """By item: the mean of the team's distributions. A row of NaN stays NaN."""
        return blend(self.prior, self.weight, logits)

    def team_with_judges(self, logits: Floats, judges: Judges | None) -> Floats:
        """The same, going by the judges too. They have a row for each row of `logits`."""
        team = self.team(logits)
        if judges is None:
            return team
        sources = self._read(logits) | judge_sources(judges, judges.item_ids)
        weights = self.perspectives.prior_weights(sources, len(team))
        shares = (weights @ self.perspectives.team_table.T).astype(float)
        shares /= shares.sum(axis=1, keepdims=True)
        return np.where(judges.covered.T.any(axis=1, keepdims=True), shares, team)

    def personal(self, logits: Floats, annotator_ids: Sequence[str]) -> Floats:
        """`answers`, drawn towards the team as far as each annotator is little known.

        That costs the average annotator a little, and spares those whom a few answers misplace.
        """
        own = self.perspectives.reliability(annotator_ids)[:, None]
        shrunk = self.answers(logits, annotator_ids) ** own * self.team(logits) ** (1 - own)
        return np.asarray(shrunk / shrunk.sum(axis=1, keepdims=True))

    def answers(self, logits: Floats, annotator_ids: Sequence[str]) -> Floats:
        """For each row of logits, the distribution of the annotator named beside it."""
        model = self.perspectives
        if not model.habits.any() or not len(logits):
            return self.team(logits)
        distinct, rows = np.unique(logits, axis=0, return_inverse=True)
        rows, team, sources = rows.reshape(-1), self.team(distinct), self._read(distinct)
        people, names = pd.factorize(pd.Index(annotator_ids))
        unseen = Posterior(model, _no_votes(self.question, len(team), names), sources)
        own = unseen.answers(rows, people.astype(np.int64))
        if len(self.side_priors):
            return own
        # With no sides to go by, the content's own prediction is the finer one.
        mean = model.prior_weights(sources, len(team)) @ model.team_table.T
        own *= (team / mean)[rows]
        return np.asarray(own / own.sum(axis=1, keepdims=True))

    def leanings(self, annotator_ids: Sequence[str]) -> Floats:
        """Logit offsets by annotator and label; zeros for someone unknown."""
        return self.perspectives.leanings(annotator_ids)

    @cached_property
    def concentration(self) -> float:
        """How many votes a prediction is worth: the Dirichlet with the model's own variance."""
        typical = self.held_out[:: 1 + len(self.held_out) // 64]
        typical = typical if len(typical) else self.unread[None]
        weights = self.perspectives.prior_weights(self._read(typical), len(typical))
        table = self.perspectives.team_table.astype(float).T
        mean = weights @ table
        ratio = (mean * (1 - mean)).sum() / max((weights @ table**2 - mean**2).sum(), 1e-12)
        return float(np.clip(ratio - 1, 0.05, 1000))

    def sources(
        self, logits: Floats | None, item_ids: Sequence[str], judges: Judges | None = None
    ) -> dict[str, Floats]:
        """What is known of some items before their votes. `logits` may have rows of NaN."""
        known = np.full((len(item_ids), len(self.unread)), np.nan if logits is None else logits)
        # A prediction for a trained item already holds its votes, which must not count twice.
        trained = pd.Index(self.trained_ids).get_indexer(pd.Index(item_ids))
        known[trained >= 0] = self.held_out[trained[trained >= 0]]
        return judge_sources(judges, item_ids) | self._read(known)

    def posterior(
        self,
        logits: Floats,
        votes: Votes,
        judges: Judges | None = None,
        eligible: Callable[[Indices], Mask] | None = None,
    ) -> Posterior:
        """`logits` has a row for each item of `votes`, which may be newer than the model."""
        sources = self.sources(logits, votes.item_ids, judges)
        return Posterior(self.perspectives, votes, sources, eligible=eligible)

    def _read(self, logits: Floats) -> dict[str, Floats]:
        return content_sources(self.prior, self.weight, self.side_priors, logits)

    def to_stored(self) -> tuple[dict[str, Any], stored.Arrays]:
        names, arrays = stored.to_stored(self.perspectives)
        names |= asdict(self.question) | {key: getattr(self, key) for key in _NUMBERS}
        arrays |= {"prior": self.prior, "held_out": self.held_out, "sides": self.side_priors}
        return names | {"trained_ids": self.trained_ids}, arrays

    @classmethod
    def from_stored(cls, saved: Mapping[str, Any], arrays: stored.Arrays) -> Self:
        """Of a head in format 1 it reads the content's part alone, and knows nobody's habits.

        Its predictions are as they were, and the next training learns the people again.
        """
        question = Question(saved["name"], tuple(saved["labels"]), saved["scale"])
        prior, held_out = arrays["prior"], arrays["held_out"]
        if "offsets" in arrays:
            no_votes = _no_votes(question, 0, saved["annotator_ids"])
            model = fit_perspectives(no_votes, team=saved["members"])
        else:
            model = stored.from_stored(question, saved, arrays)
        weight, validation_js, prior_js = (saved[key] for key in _NUMBERS)
        trained_ids = tuple(saved["trained_ids"])
        figures = weight, validation_js, prior_js
        sides = arrays.get("sides", np.zeros((0, len(prior))))
        return cls(question, prior, *figures, model, trained_ids, held_out, sides)


def blend(prior: Floats, weight: float, logits: Floats) -> Floats:
    anchor, own = np.log(prior), np.asarray(logits, dtype=float)[:, : len(prior)]
    return np.asarray(softmax(anchor + weight * (own - anchor), axis=1))


def side_shares(logits: Floats, labels: int) -> Floats:
    """By side, item and label."""
    by_side = logits.reshape(len(logits), logits.shape[1] // labels, labels).transpose(1, 0, 2)
    return np.asarray(softmax(by_side, axis=2)[1:])


def content_sources(
    prior: Floats, weight: float, side_priors: Floats, logits: Floats
) -> dict[str, Floats]:
    """For the perspective model. A side is silent where the content says nothing of it."""
    sources = {CONTENT: blend(prior, weight, logits)} if weight else {}
    for number, shares in enumerate(side_shares(logits, len(prior))):
        if (told := np.abs(shares - side_priors[number]).max(axis=1) > 1e-9).any():
            sources[f"{CONTENT} of side {number + 1}"] = np.where(told[:, None], shares, np.nan)
    return sources


def base_logits(content: Mapping[str, Floats], question: Question, sides: int) -> Floats:
    """From the content model's logits, which go by the names of the question and its sides."""
    return np.hstack([content[asked.name] for asked in with_sides(question, sides)])


def content_priors(question: Question, prior: Floats, of_sides: Floats) -> dict[Question, Floats]:
    return dict(zip(with_sides(question, len(of_sides)), [prior, *of_sides], strict=True))


def _no_votes(question: Question, items: int, annotator_ids: Iterable[str]) -> Votes:
    none = np.zeros(0, dtype=np.int64)
    return Votes(question, ("",) * items, tuple(annotator_ids), none, none, none)
