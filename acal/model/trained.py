"""A trained model: from texts to base logits, and on through each question's head."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from acal.data.annotations import Floats, Text, Votes
from acal.data.questions import Question
from acal.model.content import ContentModel
from acal.model.content.model import is_blank
from acal.model.heads import Estimate, Head
from acal.model.spec import ModelSpec

__all__ = ["Model", "is_blank"]


@dataclass(frozen=True, eq=False)
class Model:
    """Immutable, so safe to use from several threads."""

    heads: dict[str, Head]
    """By question name. A head has the `prior`, `weight`, `validation_js` and `prior_js`."""
    content: ContentModel

    @property
    def spec(self) -> ModelSpec:
        return self.content.spec

    @property
    def fields(self) -> int:
        return self.content.fields

    @property
    def questions(self) -> tuple[Question, ...]:
        return tuple(head.question for head in self.heads.values())

    @property
    def annotator_ids(self) -> tuple[str, ...]:
        return next(iter(self.heads.values())).annotator_ids

    def logits(self, texts: Sequence[Text]) -> dict[str, Floats]:
        """By question name: each text's base logits, which the heads take."""
        return self.content.logits(texts)

    def predict(self, texts: Sequence[Text]) -> dict[str, Floats]:
        """By question name: the team's distribution for each text. A blank one gets the prior."""
        return {name: self.heads[name].team(z) for name, z in self.logits(texts).items()}

    def personal(self, texts: Sequence[Text], annotator_ids: Sequence[str]) -> dict[str, Floats]:
        """By question name: the distribution for each (text, annotator) pair."""
        distinct: dict[Text, int] = {}
        rows = [distinct.setdefault(tuple(text), len(distinct)) for text in texts]
        return {
            name: self.heads[name].personal(logits[rows], annotator_ids)
            for name, logits in self.logits(list(distinct)).items()
        }

    def estimate(self, texts: Sequence[Text], votes: Votes) -> Estimate:
        """What the full team would say of each item of `votes`, whose texts these are."""
        name = votes.question.name
        return self.heads[name].estimate(self.logits(texts)[name], votes)

    def leanings(self, question: str, annotator_ids: Sequence[str]) -> Floats:
        return self.heads[question].leanings(annotator_ids)

    def concentration(self, question: str) -> float:
        return self.heads[question].concentration
