"""Simulated teams whose camps are known."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from acal.data.annotations import Annotations, Floats, Indices
from acal.data.questions import Question, Scale


@dataclass(frozen=True)
class Team:
    """An answer is the item's score, plus the annotator's leanings and noise, cut into labels."""

    camps: tuple[int, ...] = (20,)
    """The size of each camp."""
    items: int = 200
    overlap: int | None = None
    """Answers an item; by default everyone's."""
    labels: int = 2
    scale: Scale = "nominal"
    contested: float = 0.3
    """The share of the items on which camps have scores of their own."""
    strictness: float = 0.0
    """The spread of a leaning that holds on all items."""
    opinion: float = 0.0
    """The spread of a leaning whose sign depends on the item."""
    shape: Literal["normal", "even", "lopsided"] = "normal"
    camp_strictness: float = 0.0
    rarity: float = 0.0
    """How far the scores are shifted towards the first label."""
    noisy: int = 0
    """So many further annotators of the first camp click blindly half of the time."""
    blind: int = 0
    fixed: int = 0

    def draw(self, seed: int) -> tuple[Annotations, Indices]:
        """The answers, and each annotator's camp; -1 for the blind and the fixed."""
        rng = np.random.default_rng(seed)
        sizes = (*self.camps, self.noisy, self.blind + self.fixed)
        camp = np.repeat([*range(len(self.camps)), 0, -1], sizes)
        annotators = len(camp)
        depth = self.labels if self.scale == "nominal" and self.labels > 2 else 1
        common = rng.normal(size=(self.items, depth))
        own = rng.normal(size=(len(self.camps), self.items, depth))
        if len(self.camps) == 2:
            own[1] = -own[0]
        score = np.where(rng.random((self.items, 1)) < self.contested, own, common)[camp]
        leaning = self.strictness * self._leanings(rng, annotators) + self.camp_strictness * camp
        score[:, :, 0] += leaning[:, None] - self.rarity
        slant = self.opinion * self._leanings(rng, annotators)
        score += slant[:, None, None] * rng.normal(size=(self.items, depth))
        score += 0.5 * rng.normal(size=score.shape)
        edges = np.linspace(-1.8, 1.8, self.labels + 1)[1:-1]
        label = score.argmax(axis=2) if depth > 1 else np.digitize(score[:, :, 0], edges)
        guessing = np.repeat([0, 0.5, 1, 0], (sum(self.camps), self.noisy, self.blind, self.fixed))
        guesses = rng.integers(self.labels, size=label.shape)
        label = np.where(rng.random(label.shape) < guessing[:, None], guesses, label)
        label[annotators - self.fixed :] = 0
        asked = rng.random(label.shape).argsort(axis=0) < (self.overlap or annotators)
        who, item = np.nonzero(asked)
        return self._annotations(who, item, label[asked], camp), camp

    def _leanings(self, rng: np.random.Generator, size: int) -> Floats:
        if self.shape == "even":
            return rng.uniform(-(3**0.5), 3**0.5, size)
        return rng.exponential(size=size) - 1 if self.shape == "lopsided" else rng.normal(size=size)

    def _annotations(
        self, who: Indices, item: Indices, label: Indices, camp: Indices
    ) -> Annotations:
        annotators = pd.Index([f"annotator-{at + 1}" for at in range(len(camp))])
        items = pd.Index([f"item-{at + 1}" for at in range(self.items)])
        labels = pd.Index([str(at + 1) for at in range(self.labels)])
        columns = {"item_id": items[item], "annotator_id": annotators[who], "label": labels[label]}
        return Annotations(
            pd.DataFrame(columns).assign(question="label"),
            (Question("label", tuple(labels), self.scale),),
            pd.DataFrame({"text": "The text of " + items}, index=items),
            pd.DataFrame(index=annotators),
            ("text",),
        )
