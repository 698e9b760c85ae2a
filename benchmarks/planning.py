"""How long a round takes to plan, and the model to fit: `python -m benchmarks.planning`."""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from acal.data.annotations import Floats, Indices, Mask, Vectors, Votes
from acal.data.questions import Question
from acal.model.perspective import Perspectives, Posterior, fit_perspectives
from acal.routing.planner import plan
from acal.routing.policy import Policy
from acal.routing.simulation.crowd import answered, unstarted
from acal.routing.snapshot import Knowledge, Snapshot
from benchmarks.tables import hardware, publish, table

DIMENSIONS = 384


class MadeUp(NamedTuple):
    snapshot: Snapshot
    predictions: Floats
    leanings: Floats


def campaign(items: int, people: int, answers: int, eligible_share: float) -> MadeUp:
    """A made-up campaign, part-way through. People may label the items of some of 50 languages."""
    rng = np.random.default_rng(0)

    def vectors(count: int) -> Vectors:
        drawn = rng.standard_normal((count, DIMENSIONS), dtype=np.float32)
        return np.asarray(drawn / np.linalg.norm(drawn, axis=1, keepdims=True))

    language, speaks = rng.integers(50, size=items), rng.random((50, people)) < eligible_share

    def eligible(some: Indices) -> Mask:
        return np.asarray(speaks[language[some]])

    none = np.zeros(0, dtype=np.int64)
    ids = tuple(map(str, range(items))), tuple(map(str, range(people)))
    snapshot = replace(
        unstarted(Votes(Question("label", ("a", "b", "c")), *ids, none, none, none)),
        round=10,
        eligible=eligible,
        embeddings=vectors(items),
        label_embeddings=vectors(3),
    )
    predictions, leanings = rng.dirichlet([4, 2, 1], size=items), rng.normal(size=(people, 3))
    item, person = np.divmod(rng.choice(items * people, answers, replace=False), people)
    logits = rng.normal(size=(items, 3))[item] + rng.normal(0, 0.7, (people, 3))[person]
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    return MadeUp(
        answered(snapshot.with_planned(item, person), np.arange(answers), labels),
        predictions,
        leanings,
    )


def one_round(made_up: MadeUp, model: Perspectives, policy: Policy, size: int | None) -> str:
    """The time from the votes to the plan, with nothing kept from an earlier round."""
    snapshot, predictions, leanings = made_up
    start = time.perf_counter()
    posterior = Posterior(replace(model), snapshot.votes, eligible=snapshot.eligible)
    snapshot = replace(snapshot, knowledge=Knowledge(predictions, leanings, posterior))
    picks = plan(snapshot, policy, np.random.default_rng(0), size=size).picks
    if size not in (None, len(picks)):
        raise RuntimeError(f"The round has {len(picks)} assignments, not {size}.")
    return f"{time.perf_counter() - start:.2f} s"


def rounds() -> None:
    made_up = campaign(100_000, 1000, 150_000, eligible_share=0.8)
    model = fit_perspectives(made_up.snapshot.votes)
    one_round(made_up, model, Policy(), 10)  # Pays for the imports.
    some, every = (one_round(made_up, model, Policy(), size) for size in (2000, None))
    publish(
        "planning",
        f"With 100,000 tasks and 1,000 people, planning 2,000 assignments takes {some}, and\n"
        f"filling every backlog {every}, on {hardware()}.",
    )


def one_fit(people: int, answers: int) -> list[str]:
    snapshot, predictions, _ = campaign(answers // 10, people, answers, eligible_share=1)
    snapshot = replace(snapshot, embeddings=None)
    start = time.perf_counter()
    fit_perspectives(snapshot.votes, sources={"content": predictions})
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return [f"{answers:,}", f"{people:,}", f"{seconds:.0f} s", f"{peak:.1f} GB"]


def fit() -> None:
    people, answers = (1000, 10_000, 10_000), (1_000_000, 100_000, 1_000_000)
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as processes:
        rows = list(processes.map(one_fit, people, answers))
    print(table(["Answers", "People", "Time", "Memory"], rows), end="\n\n")
    sentence = "Fitting the perspective model to {} answers of {} people takes {} and {}, on {}."
    publish("perspective-fit", sentence.format(*rows[-1], hardware()))


if __name__ == "__main__":
    for part in sys.argv[1:] or ("fit", "rounds"):
        {"fit": fit, "rounds": rounds}[part]()
