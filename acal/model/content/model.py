"""From items to logits. Up to three parts read an item, and their changes to the prior add up."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from acal.data.annotations import Floats, Mask, Text, is_blank
from acal.data.questions import Question
from acal.errors import AcalError
from acal.model.embeddings import Embedder
from acal.model.regressions import KernelHead, WordHead
from acal.model.spec import ModelSpec

if TYPE_CHECKING:
    from acal.model.network import Network


_ITEMS_PER_PASS = 16_384


class Mixture(NamedTuple):
    """The factor of each part's change to the prior's logits; zero where it does not help."""

    kernel: float = 0.0
    network: float = 0.0
    words: float = 0.0


@dataclass(frozen=True, eq=False)
class ContentModel:
    """Immutable, so safe to use from several threads."""

    spec: ModelSpec
    questions: tuple[Question, ...]
    priors: dict[str, Floats]
    """By question name: the distribution for an item that nothing is known of."""
    fields: int
    """How many strings an item has: its texts, then the addresses of its images."""
    mixtures: dict[str, Mixture]
    kernel: KernelHead | None
    network: Network | None
    words: WordHead | None
    embedder: Embedder

    def logits(self, items: Sequence[Text]) -> dict[str, Floats]:
        """By question name: a row for each item. One that cannot be read gets the prior's."""
        logits = {name: np.tile(np.log(p), (len(items), 1)) for name, p in self.priors.items()}
        filled = np.flatnonzero([not is_blank(item) for item in items])
        for begin in range(0, len(filled), _ITEMS_PER_PASS):
            rows = filled[begin : begin + _ITEMS_PER_PASS]
            for name, change in self._changes([items[row] for row in rows]):
                logits[name][rows] += change
        return logits

    @property
    def used(self) -> Mixture:
        """Each part's largest factor. A part that helps with no question need not run."""
        return Mixture(*map(max, zip(*self.mixtures.values(), strict=True)))

    def warm_up(self) -> None:
        """Do the loading and importing that the first prediction would wait for."""
        if self.used.kernel:
            self.embedder.load(self.fields)
        if self.words:
            self.words.changes(self.embedder.texts_of([("",) * self.fields]))

    def _changes(self, items: Sequence[Text]) -> Iterator[tuple[str, Floats]]:
        used = self.used
        if any(used) and any(len(item) != self.fields for item in items):
            raise AcalError(
                f"The model reads {self.fields} text field(s) or images, and was given another "
                "number. If the labelling config has changed, train it again."
            )
        if self.kernel and used.kernel:
            vectors = self.embedder.embed_fields(items)
            seen = np.asarray(vectors.any(axis=(1, 2)))[:, None]
            for name, logits in self.kernel.logits(vectors).items():
                yield name, self.mixtures[name].kernel * seen * (logits - np.log(self.priors[name]))
        texts = self.embedder.texts_of(items)
        written = has_text(texts)[:, None]
        if self.network and used.network:
            for name, change in by_question(self.network.outputs(texts), self.questions).items():
                yield name, self.mixtures[name].network * written * change
        if self.words and used.words:
            for name, change in self.words.changes(texts).items():
                yield name, self.mixtures[name].words * written * change


def has_text(texts: Sequence[Text]) -> Mask:
    return np.array([not is_blank(text) for text in texts], dtype=bool)


def by_question(outputs: Floats, questions: Sequence[Question]) -> dict[str, Floats]:
    ends = np.cumsum([len(question.labels) for question in questions])
    parts = np.split(outputs, ends[:-1], axis=1)
    return {question.name: part for question, part in zip(questions, parts, strict=True)}
