"""The experiments of van der Meer et al. (2024): `python -m benchmarks.paper DATA_DIR`."""

import time

import numpy as np

from acal.cli.simulate import PAPER_ANNOTATORS, PAPER_SAMPLES
from acal.model.spec import ModelSpec
from acal.simulation.experiment import PASSIVE, Combination, Protocol, combinations
from acal.simulation.grid import run_grid
from acal.simulation.presentation import difference, quality_table
from acal.simulation.replay import replay
from acal.simulation.summary import summarise
from benchmarks.replays import DICES_NOTE, Bench, run_tables
from benchmarks.tables import hardware, publish, table

PAPERS_MODEL = ModelSpec("tinybert", annotator_aware=False, soft_labels="softmax")
PAPERS_TEXT = ("response",)
RANDOM = Combination("random", "random")


def grid(bench: Bench) -> None:
    data = bench.data("dices-350", PAPERS_TEXT)
    protocol = Protocol(rounds=9, model=PAPERS_MODEL, max_load=None)
    everything = combinations(PAPER_SAMPLES, PAPER_ANNOTATORS, passive=True)
    runs = run_grid(data, everything, protocol, range(3), bench.embedder, bench.cache / "runs")
    summary = summarise(runs, data, protocol)
    behaviour = [
        [
            run["name"],
            difference(run["js_against_baseline"], 3) if run["js_against_baseline"] else "",
            f"{np.mean([point['largest_round_share'] for point in run['curve'][1:]]):.0%}",
            *(f"{run['curve'][-1][f'entropy_too_{way}']:.0%}" for way in ("high", "low")),
        ]
        for run in summary["runs"]
        if run["samples"] != PASSIVE.samples
    ]
    header = ["Run", "JS against random (95% interval)", "Largest share of a round"]
    publish(
        "paper-grid",
        f"{table(*quality_table(summary))}\n\n"
        + table([*header, "Entropy too high", "Entropy too low"], behaviour)
        + "\n\n`python -m benchmarks.paper DATA_DIR --only paper-grid`. Plain TinyBERT on the "
        "response alone, the softmax scale, no load limit, 3 seeds; ± is the standard deviation. "
        f"The schedule is shorter than the paper's 50 rounds of 20 epochs: a warm-up and "
        f"{protocol.rounds} rounds of 280 annotations on dices-350, each going on from the last "
        "network for up to "
        f"{PAPERS_MODEL.max_epochs} epochs in proportion to what is new. Δ% is bounded by that "
        f"schedule. Entropy alignment is at the last round. {DICES_NOTE} {hardware()}.",
    )


def half_of_dices(bench: Bench) -> None:
    data = bench.data("dices-990")
    # With the warm-up, 36 rounds of 792 are just under half of the training annotations.
    model = ModelSpec(annotator_aware=False, soft_labels="softmax")
    protocol = Protocol(rounds=35, model=model)
    runs = run_grid(
        data, [RANDOM, PASSIVE], protocol, range(5), bench.embedder, bench.cache / "runs"
    )
    header, rows = quality_table(summarise(runs, data, protocol))
    kept = [
        at for at, title in enumerate(header) if "annotator" not in title and "worst" not in title
    ]
    publish(
        "paper-half",
        table([header[at] for at in kept], [[row[at] for at in kept] for row in rows])
        + f"\n\n`python -m benchmarks.paper DATA_DIR --only paper-half`. The plain `{model.kind}` "
        "model on context and response of dices-990, on the softmax scale, with at most half of "
        "the training annotations; 5 splits. Target: JS at most 0.080 and F1 at least 70. The "
        f"paper's best is 0.098 and 63.1 with 62%. {DICES_NOTE} {hardware()}.",
    )


def fifty_rounds(bench: Bench) -> None:
    data = bench.data("dices-990", PAPERS_TEXT)
    protocol = Protocol(rounds=50, model=PAPERS_MODEL, max_load=None)
    wall, cpu = time.perf_counter(), time.process_time()
    run = replay(data, Combination("entropy", "random"), protocol, 0, bench.embedder)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    scores = (f"{run[whose]['js']:.3f}" for whose in ("test", "prior"))
    row = ["50 rounds of 792 on dices-990", "180 s", f"{wall:.0f} s", f"{cpu:.0f} s", *scores]
    publish(
        "fifty-rounds",
        table(["Work", "Target", "Time", "CPU time", "Test JS", "Prior's JS"], [row])
        + "\n\n`python -m benchmarks.paper DATA_DIR --only fifty-rounds`. One run of entropy with "
        "random annotators, as `acal simulate --paper` makes it, on the response alone: planning, "
        f"training and scoring `tinybert` in every round. {hardware()}.",
    )


if __name__ == "__main__":
    run_tables(
        __doc__, {"paper-grid": grid, "paper-half": half_of_dices, "fifty-rounds": fifty_rounds}
    )
