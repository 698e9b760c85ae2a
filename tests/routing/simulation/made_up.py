"""A small simulated data set, and an embedder that needs no model."""

import zlib

import numpy as np
import pandas as pd

from acal.data.annotations import Annotations
from acal.data.questions import Question
from acal.model.embeddings import Embedder
from acal.routing.simulation.experiment import replayable

LABELS = ("no", "unsure", "yes")
TOPICS = ("awful gloomy weather", "a plain ordinary day", "lovely bright sunshine")


class WordVectors:
    """The sum of a fixed random vector for each word."""

    def encode(self, strings):
        vectors = np.zeros((len(strings), 24), dtype=np.float32)
        for row, string in enumerate(strings):
            for word in string.split():
                vectors[row] += np.random.default_rng(zlib.crc32(word.encode())).normal(size=24)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


class WordEmbedder(Embedder):
    def __init__(self):
        super().__init__("words", None, encoder=WordVectors())


def long_table(items=50, people=6):
    rng = np.random.default_rng(0)
    leanings = rng.normal(scale=0.6, size=(people, 3))
    rows = [
        (
            f"item-{item}",
            f"annotator-{person}",
            LABELS[np.argmax(3 * np.eye(3)[item % 3] + leanings[person] + rng.gumbel(size=3))],
            f"{TOPICS[item % 3]} on day {item}",
        )
        for item in range(items)
        for person in range(people)
    ]
    return pd.DataFrame(rows, columns=["item_id", "annotator_id", "label", "text"])


def data_set(table=None):
    table = long_table() if table is None else table
    annotations = Annotations(
        table.drop(columns="text").assign(question="mood"),
        (Question("mood", LABELS),),
        table.groupby("item_id", sort=False)[["text"]].first(),
        pd.DataFrame(index=pd.Index(table["annotator_id"].unique())),
        ("text",),
    )
    return replayable(annotations)
