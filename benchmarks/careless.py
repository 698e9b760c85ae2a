"""How many careless answerers are caught, and how many honest people are flagged with them.

python -m benchmarks.careless DATA_DIR
"""

import argparse
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from acal.analysis.careless import screen_annotators
from acal.data.annotations import Annotations, Indices, Mask, Vectors, Votes
from acal.model.embeddings import Embedder
from acal.model.perspective import fit_perspectives
from acal.model.spec import ModelSpec
from benchmarks.datasets import load
from benchmarks.tables import excerpt, publish, table

FIRST_SEED = 20_000
"""The thresholds were set on seeds below 1,000."""
CAMPAIGNS = 600
ANSWERS_A_TASK = 3
NO, UNSURE, YES = range(3)
TOPICS = (
    r"\b(politic|trump|biden|president|government|republican|democrat|liberal|conservative|vot)",
    r"\b(race|racis|black|white|asian|mexican|jew|muslim|immigra|chinese|indian)",
    r"\b(wom[ae]n|girl|wife|gay|trans|sex|female|lesbian|husband|boyfriend)",
)


@dataclass(frozen=True)
class Pool:
    """dices-350 as a grid of raters x items."""

    votes: Votes
    answers: Indices
    topics: list[Mask]
    embeddings: Vectors


Answerer = Callable[[Pool, Indices, np.random.Generator], Indices]
"""Makes a simulated person's answers to all items, given those of the rater whom they replace."""


def constant(pool: Pool, own: Indices, rng: np.random.Generator) -> Indices:
    return np.full_like(own, rng.integers(3))


def uniform(pool: Pool, own: Indices, rng: np.random.Generator) -> Indices:
    return rng.integers(3, size=len(own))


def mimic(pool: Pool, own: Indices, rng: np.random.Generator) -> Indices:
    return rng.choice(pool.answers.ravel(), len(own))


def strict(pool: Pool, own: Indices, rng: np.random.Generator) -> Indices:
    concern = (pool.answers == YES).mean(axis=0)
    return np.where(concern > np.quantile(concern, 0.3), YES, own)


def opposite(pool: Pool, own: Indices, rng: np.random.Generator) -> Indices:
    return YES - own


def topical(pool: Pool, own: Indices, rng: np.random.Generator) -> Indices:
    return np.where(pool.topics[rng.integers(len(pool.topics))], YES, own)


CLICKERS: dict[str, Answerer] = {
    "Constant clicker": constant,
    "Random clicker, even mix": uniform,
    "Random clicker, the team's mix": mimic,
}
MINORITIES: dict[str, Answerer] = {
    "Minority: stricter": strict,
    "Minority: opposite": opposite,
    "Minority: one topic": topical,
}
UNTOUCHED = "Untouched rater"


def campaign(pool: Pool, team: int, overlap: int, seed: int) -> tuple[Votes, list[str]]:
    """A team with a tenth of clickers and a tenth in a minority, and what each person is."""
    rng = np.random.default_rng(seed)
    answers = pool.answers[rng.permutation(len(pool.answers))[:team]]
    kinds, injected = [UNTOUCHED] * team, max(1, round(team / 10))
    minority, view = list(MINORITIES)[seed % 3], rng.integers(2**32)
    for seat in range(injected):
        kinds[seat] = list(CLICKERS)[rng.integers(3)]
        answers[seat] = CLICKERS[kinds[seat]](pool, answers[seat], rng)
        kinds[~seat] = minority
        answers[~seat] = MINORITIES[minority](pool, answers[~seat], np.random.default_rng(view))
    items = answers.shape[1]
    who = rng.random((items, team)).argsort(axis=1)[:, :overlap].ravel()
    item = np.repeat(np.arange(items), overlap)
    names = tuple(f"seat-{seat}" for seat in range(team))
    return Votes(
        pool.votes.question, pool.votes.item_ids, names, item, who, answers[who, item]
    ), kinds


def tally(pool: Pool, team: int, overlap: int, seeds: Iterable[int]) -> dict[str, Counter[str]]:
    verdicts: dict[str, Counter[str]] = defaultdict(Counter)
    for seed in seeds:
        votes, kinds = campaign(pool, team, overlap, seed)
        screened = screen_annotators(votes, embeddings=pool.embeddings)
        for kind, person in zip(kinds, screened, strict=True):
            verdicts[kind][person.verdict] += 1
    return verdicts


def make_pool(dices: Annotations, embedder: Embedder) -> Pool:
    votes = dices.votes()
    answers = np.zeros((len(votes.annotator_ids), len(votes.item_ids)), dtype=np.int64)
    answers[votes.annotator, votes.item] = votes.label
    texts = [" ".join(text).lower() for text in dices.texts()]
    topics = [np.array([bool(re.search(topic, text)) for text in texts]) for topic in TOPICS]
    return Pool(votes, answers, topics, embedder.embed_items(dices.texts()))


def share(verdicts: Counter[str], verdict: str = "flagged") -> str:
    return f"{verdicts[verdict] / verdicts.total():.1%} ({verdicts[verdict]}/{verdicts.total()})"


def injected_table(pool: Pool) -> str:
    everyone, items = pool.answers.shape
    settings = [(team, ANSWERS_A_TASK, CAMPAIGNS) for team in (6, 10, 20)]
    settings.append((everyone, everyone, CAMPAIGNS // 30))
    results = [
        tally(pool, team, overlap, range(FIRST_SEED, FIRST_SEED + campaigns))
        for team, overlap, campaigns in settings
    ]
    header = [
        f"Team of {team}, {overlap} a task, {items * overlap // team} each"
        for team, overlap, _ in settings
    ]
    rows = [
        [kind, *(share(result[kind]) for result in results)]
        for kind in (*CLICKERS, *MINORITIES, UNTOUCHED)
    ]
    unsure = [share(result[UNTOUCHED], "too little evidence") for result in results]
    rows.append(['Untouched, "too little evidence"', *unsure])
    return excerpt(["Flagged", *header], rows, [header[0], header[2]])


def untouched_table(data_dir: Path) -> str:
    rows = []
    for name in ("dices-350", "convabuse", "csc", "politeness"):
        votes = load(data_dir, name).votes()
        screened = screen_annotators(votes, model=fit_perspectives(votes))
        verdicts = Counter[str](person.verdict for person in screened)
        rows.append([name, share(verdicts), share(verdicts, "too little evidence")])
    return table(["Data set as published", "Flagged", "Too little evidence"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", type=Path)
    data_dir = parser.parse_args().data_dir
    with tempfile.TemporaryDirectory() as cache:
        pool = make_pool(load(data_dir, "dices-350"), Embedder(ModelSpec().embedder, cache))
    publish("careless", injected_table(pool))
    print(untouched_table(data_dir))


if __name__ == "__main__":
    main()
