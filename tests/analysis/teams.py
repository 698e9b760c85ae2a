"""Simulated teams whose camps are known."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from acal.data.annotations import Annotations, Floats, Indices, Mask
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
    shape: Literal["normal", "even", "lopsided", "tailed"] = "normal"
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
        return _annotations(label, asked, self.labels, self.scale), camp

    def _leanings(self, rng: np.random.Generator, size: int) -> Floats:
        if self.shape == "even":
            return rng.uniform(-(3**0.5), 3**0.5, size)
        if self.shape == "tailed":
            return rng.standard_t(3, size) / 3**0.5
        return rng.exponential(size=size) - 1 if self.shape == "lopsided" else rng.normal(size=size)


@dataclass(frozen=True)
class Planted:
    """Each item has a right label, and on some the second camp takes another to be right."""

    people: int | None = None
    """By default from 6 to 12."""
    each: int = 60
    """Answers a person, at three an item."""
    labels: int = 3
    split: float = 0.25
    noise: float | tuple[float, float] = 0.1
    """The share of blind answers, or the range of that share among people."""
    second: float = 0.5
    """The second camp's share of the team."""
    pace: float = 1.0
    """How many times as likely the busiest is to be asked as the least busy."""

    @property
    def camps(self) -> tuple[float, ...]:
        return (1 - self.second, self.second) if self.split else (1,)

    def draw(self, seed: int) -> tuple[Annotations, Indices]:
        rng = np.random.default_rng(seed)
        people = self.people or 6 + seed % 7
        camp = (np.arange(people) < round(people * self.second) * bool(self.split)).astype(int)
        shape = people, people * self.each // 3
        other = rng.integers(1, self.labels, shape[1]) * (rng.random(shape[1]) < self.split)
        label = (rng.integers(self.labels, size=shape[1]) + camp[:, None] * other) % self.labels
        noise = rng.uniform(np.min(self.noise), np.max(self.noise), (people, 1))
        label = np.where(rng.random(shape) < noise, rng.integers(self.labels, size=shape), label)
        waits = rng.exponential(size=shape).T / rng.permutation(np.geomspace(1, self.pace, people))
        asked = waits.argsort(axis=1).argsort(axis=1).T < 3
        return _annotations(label, asked, self.labels, "nominal"), camp


@dataclass(frozen=True)
class Flaggers:
    """Two groups of three, who flag the 5% and the 20% of the items that seem worst to them."""

    items: int = 1000
    camps = (3, 3)

    def draw(self, seed: int) -> tuple[Annotations, Indices]:
        rng, camp = np.random.default_rng(seed), np.repeat([0, 1], 3)
        seems = 0.9 * rng.normal(size=self.items) + 0.44 * rng.normal(size=(6, self.items))
        label = (seems > np.where(camp, 0.84, 1.64)[:, None]).astype(int)
        return _annotations(label, np.ones(label.shape, dtype=bool), 2, "nominal"), camp


def _annotations(label: Indices, asked: Mask, width: int, scale: Scale) -> Annotations:
    """`label` and `asked` are by annotator and item."""
    annotators = pd.Index([f"annotator-{at + 1}" for at in range(label.shape[0])])
    items = pd.Index([f"item-{at + 1}" for at in range(label.shape[1])])
    labels, (who, item) = pd.Index([str(at + 1) for at in range(width)]), np.nonzero(asked)
    columns = {"item_id": items[item], "annotator_id": annotators[who]}
    return Annotations(
        pd.DataFrame(columns).assign(label=labels[label[asked]], question="label"),
        (Question("label", tuple(labels), scale),),
        pd.DataFrame({"text": "The text of " + items}, index=items),
        pd.DataFrame(index=annotators),
        ("text",),
    )
