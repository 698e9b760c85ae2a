"""What an exported model knows of the team: its label mix, its camps, and no single person."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import betaincinv, softmax

from acal.data.annotations import Floats
from acal.data.privacy import SMALLEST_GROUP
from acal.data.questions import Question
from acal.model.content.calibration import fit_link
from acal.model.heads import Head, blend

INTERVAL = 0.9
_MOST_ITEMS = 300
_MOST_ANNOTATORS = 100
_LINK_SLACK = 30.0


@dataclass(frozen=True, eq=False)
class Camp:
    annotators: int
    link: Floats
    """From the terms of the team's shares to the camp's logits."""


@dataclass(frozen=True, eq=False)
class TeamHead:
    """One question's way from an item's logits to distributions."""

    question: Question
    prior: Floats
    weight: float
    concentration: float
    """How many answers a prediction is worth."""
    validation_js: float | None
    prior_js: float | None
    camps: dict[str, Camp]

    @classmethod
    def of(cls, head: Head, camps: Mapping[str, Sequence[str]]) -> Self:
        """`camps` has annotators' ids by camp. One so small that it names people is left out."""
        large = {name: ids for name, ids in camps.items() if len(ids) >= SMALLEST_GROUP}
        learned = {name: Camp(len(ids), _link(head, ids)) for name, ids in large.items()}
        figures = head.concentration, head.validation_js, head.prior_js
        return cls(head.question, head.prior, head.weight, *figures, learned)

    def team(self, logits: Floats) -> Floats:
        return blend(self.prior, self.weight, logits)

    def camp(self, name: str, logits: Floats) -> Floats:
        terms = _terms(self.team(logits))
        shares: Floats = softmax(terms @ self.camps[name].link, axis=1)
        return shares

    def interval(self, shares: Floats) -> tuple[Floats, Floats]:
        """Where each label's share of the whole team's answers would lie."""
        shares = np.clip(shares, 1e-6, 1 - 1e-6)
        for_it, against = self.concentration * shares, self.concentration * (1 - shares)
        low, high = (betaincinv(for_it, against, (1 + way * INTERVAL) / 2) for way in (-1, 1))
        return np.minimum(low, shares), np.maximum(high, shares)

    def to_json(self) -> dict[str, Any]:
        question = self.question
        camps = {
            n: {"annotators": c.annotators, "link": c.link.tolist()} for n, c in self.camps.items()
        }
        about = {"name": question.name, "labels": question.labels, "scale": question.scale}
        return vars(self) | {"question": about, "prior": self.prior.tolist(), "camps": camps}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        about = saved["question"]
        question = Question(about["name"], tuple(about["labels"]), about["scale"])
        camps = {n: Camp(c["annotators"], np.array(c["link"])) for n, c in saved["camps"].items()}
        built = {"question": question, "prior": np.array(saved["prior"]), "camps": camps}
        fields: dict[str, Any] = saved | built
        return cls(**fields)


def _link(head: Head, annotator_ids: Sequence[str]) -> Floats:
    """A regression that reproduces the mean of these people's predicted answers."""
    asked = annotator_ids[:: 1 + (len(annotator_ids) - 1) // _MOST_ANNOTATORS]
    seen = head.held_out[:: 1 + len(head.held_out) // _MOST_ITEMS]
    anchor = np.log(head.prior)
    # New items can lie further out than any that was seen.
    logits = np.vstack([anchor, seen, anchor + 1.5 * (seen - anchor)])
    answers = head.answers(np.repeat(logits, len(asked), axis=0), [*asked] * len(logits))
    shares = answers.reshape(len(logits), len(asked), -1).mean(axis=1)
    terms = _terms(head.team(logits))
    as_the_team = np.eye(terms.shape[1], len(head.prior))
    slack = np.full((len(as_the_team), 1), _LINK_SLACK)
    return fit_link(terms, shares, np.ones(len(logits)), as_the_team, slack)


def _terms(shares: Floats) -> Floats:
    """The logs let a camp lean. The rest let it lean more on some items than on others."""
    return np.hstack([np.log(np.maximum(shares, 1e-9)), shares, shares**2])
