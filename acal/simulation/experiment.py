"""What to replay, and on which data."""

from dataclasses import dataclass, field, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from acal.annotations import Annotations, Indices, Mask, Text, Votes
from acal.errors import AcalError
from acal.model.spec import ModelSpec
from acal.model.trained import is_blank
from acal.strategies.policy import Policy
from acal.strategies.registry import annotator_strategy, sample_strategy

ORACLE = "all"
"""In place of an annotator strategy: a chosen item gets all its annotations."""
FEWEST_ITEMS = 10


class Combination(NamedTuple):
    samples: str
    annotators: str

    @property
    def name(self) -> str:
        if self == PASSIVE:
            return "passive"
        return f"{self.samples} + {'oracle' if self.annotators == ORACLE else self.annotators}"


PASSIVE = Combination("passive", ORACLE)


@dataclass(frozen=True)
class Protocol:
    """All that the runs of a grid have in common."""

    rounds: int = 10
    """After the warm-up. A run ends sooner if the annotations run out."""
    batch_size: int | None = None
    """Annotations a round. The paper's by default: 5% of them, at most one a training item."""
    model: ModelSpec = field(default_factory=ModelSpec)
    min_annotations: int = 0
    max_annotations: int | None = None
    max_load: float | None = Policy.max_load
    speeds: tuple[float, ...] = ()
    """Dealt to the annotators, who then work through inboxes. With none, all answer at once."""


def combinations(samples: list[str], annotators: list[str], *, passive: bool) -> list[Combination]:
    for name in samples:
        sample_strategy(name)
    for name in annotators:
        if name != ORACLE:
            annotator_strategy(name)
    grid = [Combination(*pair) for pair in dict.fromkeys(product(samples, annotators))]
    return grid + [PASSIVE] * passive


@dataclass(frozen=True, eq=False)
class Part:
    """Some items, with their texts and all their votes."""

    texts: list[Text]
    votes: Votes

    def subset(self, items: Indices) -> "Part":
        """`items` are in rising order."""
        votes = self.votes.select(np.isin(self.votes.item, items))
        item_ids = tuple(votes.item_ids[item] for item in items)
        votes = replace(votes, item_ids=item_ids, item=np.searchsorted(items, votes.item))
        return Part([self.texts[item] for item in items], votes)


class Split(NamedTuple):
    training: Part
    validation: Part
    test: Part


def replayable(annotations: Annotations, question: str | None = None) -> Part:
    """The items that have both a text and an answer."""
    whole = Part(annotations.texts(), annotations.votes(question))
    readable: Mask = np.array([not is_blank(text) for text in whole.texts], dtype=bool)
    if not readable.any():
        raise AcalError(
            "The data has no texts for the model to read. Name their column with --text-column, "
            "and their table with --items if it is another file."
        )
    usable = np.flatnonzero(readable & whole.votes.item_counts().any(axis=1))
    if len(usable) < FEWEST_ITEMS:
        raise AcalError(
            f"Only {len(usable)} items have a text and an answer, which is too few to split. "
            f"Give a data set with at least {FEWEST_ITEMS}."
        )
    return whole.subset(usable)


def split(data: Part, seed: int) -> Split:
    """80/10/10 by item."""
    place = np.random.default_rng(seed).permutation(len(data.texts)) / len(data.texts)
    parts = place < 0.8, (place >= 0.8) & (place < 0.9), place >= 0.9
    return Split(*(data.subset(np.flatnonzero(part)) for part in parts))


def batch_size(protocol: Protocol, training: Part) -> int:
    usual = min(len(training.votes) // 20, len(training.texts))
    return protocol.batch_size or max(usual, 1)
