"""How long one round takes to plan: `python -m benchmarks.planning`."""

import time
import tracemalloc
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from acal.annotations import Indices, Mask, Vectors, Votes
from acal.questions import Question
from acal.simulation.bookkeeping import answered, applied, no_pairs
from acal.strategies.planner import plan
from acal.strategies.policy import Policy
from acal.strategies.registry import names
from acal.strategies.snapshot import PairState, Snapshot
from acal.strategies.tally import Tally
from benchmarks.tables import hardware, publish, table

DIMENSIONS = 384


def campaign(items: int, people: int, answers: int, eligible_share: float) -> Snapshot:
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
    snapshot = Snapshot(
        Votes(Question("label", ("a", "b", "c")), *ids, none, none, none),
        no_pairs(),
        active=np.ones(people, dtype=bool),
        routable=np.ones(items, dtype=bool),
        round=10,
        eligible=eligible,
        embeddings=vectors(items),
        label_embeddings=vectors(3),
        predictions=rng.dirichlet([4, 2, 1], size=items),
        leanings=rng.normal(size=(people, 3)),
    )
    item, person = np.divmod(rng.choice(items * people, answers, replace=False), people)
    pairs = Tally(snapshot, snapshot.pairs).adding(item, person, PairState.PLANNED).pairs
    labels = rng.choice(3, size=answers, p=[0.6, 0.3, 0.1])
    return answered(replace(snapshot, pairs=pairs), np.arange(answers), labels)


def planning(snapshot: Snapshot, policy: Policy, size: int | None) -> Callable[[], int]:
    return lambda: len(plan(snapshot, policy, np.random.default_rng(0), size=size).assignments)


def seconds(work: Callable[[], int], expected: int) -> str:
    """The median time of three runs, after one that pays for imports."""
    times = []
    for _ in range(4):
        start = time.perf_counter()
        if (assigned := work()) != expected:
            raise RuntimeError(f"The round has {assigned} assignments, not {expected}.")
        times.append(time.perf_counter() - start)
    return f"{np.median(times[1:]):.3f} s"


def peak_bytes(work: Callable[[], int]) -> int:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def main() -> None:
    small = campaign(792, 172, 792 * 25, eligible_share=73 / 172)
    tracemalloc.start()
    large = campaign(100_000, 1000, 150_000, eligible_share=0.8)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    rows = []
    for name in names("annotator"):
        live = Policy(annotator_strategy=name)
        paper = replace(live, irr_percent=0, max_annotations=172, budget=10**6)
        big_round = planning(large, live, 2000)
        memory = f"{(held + peak_bytes(big_round)) / 1e6:,.0f} MB"
        rows.append(
            [name, seconds(planning(small, paper, 792), 792), seconds(big_round, 2000), memory]
        )
    first = plan(large, Policy(), np.random.default_rng(0))
    filling = seconds(planning(large, Policy(), None), len(first.assignments))
    resting = seconds(planning(applied(large, first), Policy(), None), 0)
    header = [
        "Annotator strategy",
        "792 items, 172 people",
        "2,000 of 100,000, 1,000 people",
        "Memory",
    ]
    publish(
        "planning",
        table(header, [["*Target*", "0.1 s", "2 s", "1,000 MB"], *rows])
        + f"\n\nAt the larger size, filling all 1,000 backlogs from empty "
        f"({len(first.assignments):,} assignments) takes {filling}, and finding that no round is "
        f"due takes {resting}."
        "\n\n`python -m benchmarks.planning`. The time for one round with the load limit on, on "
        "made-up campaigns with eligibility rules and 25 or 1.5 answers an item. Memory is the "
        f"larger campaign's snapshot plus the round's peak allocation. {hardware()}.",
    )


if __name__ == "__main__":
    main()
