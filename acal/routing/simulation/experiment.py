"""What to replay, and on which data."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from acal.data.annotations import Annotations, Indices, Judges, Mask, Text, Votes, is_blank
from acal.errors import AcalError
from acal.model.embeddings import Embedder
from acal.model.perspective import Team
from acal.model.spec import ModelSpec
from acal.model.training import Model, train
from acal.routing.policy import DEFAULT_POLICY, Policy
from acal.routing.snapshot import Snapshot
from acal.routing.strategies.base import annotator_strategy, needs_embeddings, sample_strategy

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

    @property
    def policy(self) -> Policy:
        """The default one, with these strategies."""
        chooser = "random" if self.annotators == ORACLE else self.annotators
        return Policy(sample_strategy=self.samples, annotator_strategy=chooser)


PASSIVE = Combination("passive", ORACLE)
DEFAULT = Combination(DEFAULT_POLICY.sample_strategy, DEFAULT_POLICY.annotator_strategy)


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
    max_load: float | None = DEFAULT_POLICY.max_load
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
class Subset:
    """Some items, with their texts and all their votes, and what else a model may learn from."""

    texts: list[Text]
    votes: Votes
    attributes: pd.DataFrame | None = None
    history: Votes | None = None
    judges: Judges | None = None
    history_texts: Mapping[str, Text] = field(default_factory=dict)

    def subset(self, items: Indices) -> "Subset":
        """`items` are in rising order."""
        votes = self.votes.select(np.isin(self.votes.item, items))
        item_ids = tuple(votes.item_ids[item] for item in items)
        votes = replace(votes, item_ids=item_ids, item=np.searchsorted(items, votes.item))
        texts = [self.texts[item] for item in items]
        judges = self.judges and self.judges.for_items(item_ids)
        return replace(self, texts=texts, votes=votes, judges=judges)

    def trained(self, collected: Votes, spec: ModelSpec, embedder: Embedder, team: Team) -> Model:
        """A model of some of the votes."""
        name = collected.question.name
        return train(
            self.texts,
            [collected],
            spec,
            embedder,
            team=team,
            attributes=self.attributes,
            history={name: self.history} if self.history else None,
            history_texts=self.history_texts,
            judges={name: self.judges} if self.judges else None,
        )

    def embedded(self, snapshot: Snapshot, policy: Policy, embedder: Embedder) -> Snapshot:
        """The snapshot with the vectors, if a strategy reads them."""
        if not needs_embeddings(policy):
            return snapshot
        items, labels = embedder.embed_items(self.texts), embedder.embed(self.votes.question.labels)
        return replace(snapshot, embeddings=items, label_embeddings=labels)


class Split(NamedTuple):
    training: Subset
    validation: Subset
    test: Subset


def replayable(
    annotations: Annotations,
    question: str | None = None,
    *,
    history: Votes | None = None,
    judges: Judges | None = None,
) -> Subset:
    """The items that have an answer and, unless none has one, a text."""
    votes = annotations.votes(question)
    whole = Subset(annotations.texts(), votes, annotations.annotators, history, judges)
    readable: Mask = np.array([not is_blank(text) for text in whole.texts], dtype=bool)
    usable = np.flatnonzero((readable | ~readable.any()) & votes.item_counts().any(axis=1))
    if len(usable) < FEWEST_ITEMS:
        raise AcalError(
            f"Only {len(usable)} items can be replayed, which is too few to split. "
            f"Give a data set with at least {FEWEST_ITEMS}."
        )
    return whole.subset(usable)


def split(data: Subset, seed: int) -> Split:
    """80/10/10 by item."""
    place = np.random.default_rng(seed).permutation(len(data.texts)) / len(data.texts)
    parts = place < 0.8, (place >= 0.8) & (place < 0.9), place >= 0.9
    return Split(*(data.subset(np.flatnonzero(part)) for part in parts))


def batch_size(protocol: Protocol, training: Subset) -> int:
    usual = min(len(training.votes) // 20, len(training.texts))
    return protocol.batch_size or max(usual, 1)
