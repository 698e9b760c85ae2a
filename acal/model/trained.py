"""A trained model: from texts to base logits, and on through each question's head."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from acal.annotations import Floats, Text, Votes
from acal.errors import AcalError
from acal.model.embeddings import Embedder
from acal.model.heads import Estimate, Head
from acal.model.kernel import KernelHead
from acal.model.spec import ModelSpec
from acal.questions import Question

if TYPE_CHECKING:
    from acal.model.network import Network

_TEXTS_PER_PASS = 16_384


@dataclass(frozen=True, eq=False)
class FineTuned:
    network: Network
    item_ids: frozenset[str]
    """Every item that it has learned from, warm starts included."""
    votes: int


@dataclass(frozen=True, eq=False)
class Model:
    """Immutable, so safe to use from several threads."""

    spec: ModelSpec
    heads: dict[str, Head]
    """By question name. A head has the `prior`, `weight`, `validation_js` and `prior_js`."""
    fields: int
    mixtures: dict[str, tuple[float, float]]
    """By question name: the factors of the embeddings' logits and of the network's."""
    kernel: KernelHead | None
    fine_tuned: FineTuned | None
    embedder: Embedder

    @property
    def questions(self) -> tuple[Question, ...]:
        return tuple(head.question for head in self.heads.values())

    @property
    def annotator_ids(self) -> tuple[str, ...]:
        return next(iter(self.heads.values())).annotator_ids

    def logits(self, texts: Sequence[Text]) -> dict[str, Floats]:
        """By question name: each text's base logits, which the heads take."""
        logits = {
            name: np.tile(np.log(head.prior), (len(texts), 1)) for name, head in self.heads.items()
        }
        readable = [row for row, text in enumerate(texts) if not is_blank(text)]
        for begin in range(0, len(readable), _TEXTS_PER_PASS):
            rows = readable[begin : begin + _TEXTS_PER_PASS]
            for name, change in self._changes([texts[row] for row in rows]):
                logits[name][rows] += change
        return logits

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

    def _changes(self, texts: Sequence[Text]) -> list[tuple[str, Floats]]:
        of_kernel, of_network = map(any, zip(*self.mixtures.values(), strict=True))
        if (of_kernel or of_network) and any(len(text) != self.fields for text in texts):
            raise AcalError(
                f"The model reads {self.fields} text field(s), and was given another number. "
                "If the labelling config has changed, train it again."
            )
        changes = []
        if self.kernel and of_kernel:
            for name, logits in self.kernel.logits(self.embedder.embed_fields(texts)).items():
                change = logits - np.log(self.heads[name].prior)
                changes.append((name, self.mixtures[name][0] * change))
        if self.fine_tuned and of_network:
            outputs = by_question(self.fine_tuned.network.outputs(texts), self.questions)
            changes += [(name, self.mixtures[name][1] * part) for name, part in outputs.items()]
        return changes


def is_blank(text: Text) -> bool:
    return all(not string or string.isspace() for string in text)


def by_question(outputs: Floats, questions: Sequence[Question]) -> dict[str, Floats]:
    ends = np.cumsum([len(question.labels) for question in questions])
    parts = np.split(outputs, ends[:-1], axis=1)
    return {question.name: part for question, part in zip(questions, parts, strict=True)}
