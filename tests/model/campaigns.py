"""Simulated campaigns whose truth is known, and an embedder that needs no model."""

import zlib
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from acal.data.annotations import Votes
from acal.data.questions import Question
from acal.model.embeddings import Embedder

TONE = Question("tone", ("rude", "neutral", "kind"), "ordinal")
MOODS = ("awful", "poor", "plain", "good", "lovely")
THINGS = ("soup", "film", "song", "hotel", "book", "game", "park", "shop")


class WordVectors:
    def __init__(self):
        self.seen = []

    def encode(self, strings):
        self.seen += strings
        vectors = np.full((len(strings), 64), 1e-3, dtype=np.float32)
        for row, string in enumerate(strings):
            for word in string.split():
                vectors[row, zlib.crc32(word.encode(errors="replace")) % 64] += 1
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


class WordEmbedder(Embedder):
    def __init__(self, cache_dir, name="words"):
        super().__init__(name, cache_dir, encoder := WordVectors())
        self.seen = encoder.seen


@dataclass
class Campaign:
    texts: list
    everyone: Votes
    """Every person's answer to every item."""
    harshness: np.ndarray

    @property
    def shares(self):
        return self.everyone.item_counts() / len(self.harshness)

    def sample(self, per_item, preference=0.0):
        """Some people for each item, the more likely the higher their `preference`."""
        items, people = len(self.texts), len(self.harshness)
        keys = np.random.default_rng(1).gumbel(size=(items, people)) + preference
        chosen = np.argsort(-keys, axis=1)[:, :per_item]
        return self.everyone.select((np.arange(items)[:, None] * people + chosen).ravel())


def simulate(items=150, people=30, *, signal=0.8, seed=0):
    rng = np.random.default_rng(seed)
    mood = rng.integers(len(MOODS), size=items)
    texts = [(f"{MOODS[m]} {rng.choice(THINGS)} {n}",) for n, m in enumerate(mood)]
    harshness = np.linspace(-1.5, 1.5, people)
    kindness = (signal * (mood - 2) + rng.normal(0, 0.6, items))[:, None] - harshness
    chances = softmax(kindness.reshape(-1, 1) * np.array([-1.0, 0, 1]), axis=1)
    label = (rng.random((len(chances), 1)) > chances.cumsum(axis=1)[:, :-1]).sum(axis=1)
    everyone = Votes(
        TONE,
        tuple(f"item-{n}" for n in range(items)),
        tuple(f"annotator-{n}" for n in range(people)),
        np.repeat(np.arange(items), people),
        np.tile(np.arange(people), items),
        label,
    )
    return Campaign(texts, everyone, harshness)
