"""Pools drawn with replacement from a public data set, so that their prevalence is known."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from acal.data.annotations import Annotations, Floats, Indices, Judges, Votes
from acal.formats.predictions import judges_for
from acal.formats.reader import read
from acal.routing.snapshot import Snapshot


@dataclass(frozen=True, eq=False)
class Source:
    """What a team would say of each of the items from which pools are drawn."""

    votes: Votes
    dialogue: Indices
    """By item. Without dialogues, each item is its own."""
    is_high: Indices
    """By item: 1 in the slice in which the last label is more common, and 0 in the other."""
    judges: Judges | None

    def with_team(self, size: int, rng: np.random.Generator) -> "Source":
        people = np.sort(rng.choice(len(self.votes.annotator_ids), size, replace=False))
        votes = self.votes.select(np.isin(self.votes.annotator, people))
        names, annotator = tuple(map(str, people)), np.searchsorted(people, votes.annotator)
        return replace(self, votes=replace(votes, annotator_ids=names, annotator=annotator))

    @property
    def shares(self) -> Floats:
        """By item and label."""
        counts = self.votes.item_counts()
        return np.asarray(counts / counts.sum(axis=1, keepdims=True))

    def pool(self, size: int, rng: np.random.Generator) -> tuple[Votes, pd.DataFrame]:
        """Whole dialogues, with everyone's answers. `source` is each item's position here."""
        drawn = rng.integers(self.dialogue.max() + 1, size=size)
        items = pd.DataFrame({"dialogue": np.arange(size), "from": drawn}).merge(
            pd.DataFrame({"from": self.dialogue}).reset_index(names="source")
        )
        items = items[items["dialogue"] <= items["dialogue"].iloc[size - 1]].drop(columns="from")
        own = pd.DataFrame({"source": self.votes.item}).reset_index(names="vote")
        rows = items.reset_index(names="item").merge(own)
        items = items.set_axis(items.index.astype(str)).assign(
            gap=self.is_high[items["source"]],
            equal=rng.integers(2, size=size)[items["dialogue"]],
        )
        votes = self.votes.select(rows["vote"].to_numpy())
        return replace(votes, item_ids=tuple(items.index), item=rows["item"].to_numpy()), items


@cache
def source(data_dir: Path, name: str) -> Source:
    folder = data_dir / name
    data = read(folder / "annotations.csv", question="label")
    votes, judges = _seated(data.votes()), None
    if (folder / "judges.csv").exists():
        every = judges_for(data, folder / "judges.csv").for_items(votes.item_ids)
        at = [every.names.index("gpt-4o")]
        judges = replace(every, names=("gpt-4o",), probabilities=every.probabilities[at])
    ids = [item.rpartition("-")[0] if "dbdc" in name else item for item in votes.item_ids]
    counts = votes.item_counts()
    last = counts[:, -1] / counts.sum(axis=1)
    blurred = last + np.random.default_rng(0).normal(0, last.std(), len(last))
    return Source(
        votes, pd.factorize(pd.Series(ids))[0], 1 * (blurred > np.median(blurred)), judges
    )


def _seated(votes: Votes) -> Votes:
    """A team that rated every item. Where raters differ, seat 0 takes each item's mildest."""
    if len(votes) == len(votes.item_ids) * len(votes.annotator_ids):
        return votes
    answers = np.bincount(votes.item)
    seats = int(np.bincount(answers).argmax())
    votes = votes.select(answers[votes.item] == seats)
    leaning = pd.Series(votes.label).groupby(votes.annotator).transform("mean")
    seat = np.asarray(leaning.groupby(votes.item).rank(method="first") - 1, dtype=np.int64)
    items, item = np.unique(votes.item, return_inverse=True)
    ids, names = tuple(votes.item_ids[at] for at in items), tuple(map(str, range(seats)))
    return replace(votes, item_ids=ids, annotator_ids=names, item=item, annotator=seat)


def collected(snapshot: Snapshot, items: pd.DataFrame, strategy: str) -> Annotations:
    """A campaign's answers, as its export has them."""
    votes, pairs = snapshot.votes, snapshot.pairs
    people = len(votes.annotator_ids)
    drawn = (pairs.item * people + pairs.annotator)[pairs.random]
    random = np.isin(votes.item * people + votes.annotator, drawn)
    table = pd.DataFrame(
        {
            "item_id": pd.Index(votes.item_ids)[votes.item],
            "annotator_id": pd.Index(votes.annotator_ids)[votes.annotator],
            "question": votes.question.name,
            "label": pd.Index(votes.question.labels)[votes.label],
            "random": random,
            "strategy": np.where(random, "random-sample", strategy),
        }
    )
    return Annotations(table, (votes.question,), items, pd.DataFrame(index=[*votes.annotator_ids]))
