"""The time and memory of analysing a file, and how often agreement's intervals hold the truth.

python -m benchmarks.agreement [size] [intervals]
"""

import multiprocessing
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from acal.analysis.agreement import measure_agreement
from acal.data.annotations import Annotations
from acal.data.questions import Question
from benchmarks.commands import run_acal
from benchmarks.tables import excerpt, hardware, publish, table

LABELS = ("1", "2", "3", "4", "5")
SIZES = (
    # Items, annotators, answers to an item.
    (30, 3, 3),
    (20_000, 100, 3),
    (20_000, 8_000, 5),
    (200_000, 8_000, 5),
    (10_000, 8_000, 100),
    (125, 8_000, 8_000),
)
STUDIES = 400


def simulated(items: int, people: int, overlap: int, seed: int = 0) -> Annotations:
    """Answers on a five-point scale: the item's own level, with noise."""
    rng = np.random.default_rng(seed)
    who = np.concatenate([rng.choice(people, overlap, replace=False) for _ in range(items)])
    item = np.repeat(np.arange(items), overlap)
    level = rng.normal(2.4, 1, items)[item] + rng.normal(0, 0.6, len(item))
    item_ids = pd.Index([f"item-{number}" for number in range(items)])
    names = pd.Index([f"annotator-{number}" for number in range(people)])
    rows = {
        "item_id": item_ids.take(item),
        "annotator_id": names.take(who),
        "question": "label",
        "label": pd.Index(LABELS).take(level.round().clip(0, 4).astype(int)),
    }
    question = Question("label", LABELS, "ordinal")
    return Annotations(
        pd.DataFrame(rows), (question,), pd.DataFrame(index=item_ids), pd.DataFrame(index=names)
    )


def write_answers(size: tuple[int, int, int], path: Path) -> None:
    simulated(*size).table.drop(columns="question").to_csv(path, index=False)


def size_row(size: tuple[int, int, int]) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "annotations.csv"
        # A child's peak memory starts from its parent's, so this process has to stay small.
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.apply(write_answers, (size, path))
        run = run_acal("agreement", str(path), "--json")
        report = run_acal("report", str(path), "-o", str(path.with_suffix(".html")))
        prevalence = run_acal("prevalence", str(path), "--json")
    if run.status or report.status or prevalence.status:
        raise RuntimeError(f"A command failed on {size}.")
    items, people, overlap = size
    counts = (f"{number:,}" for number in (items * overlap, people, overlap))
    commands = (f"{one.seconds:.1f} s, {one.peak:.0f} MB" for one in (run, prevalence, report))
    return [*counts, *commands]


def size() -> None:
    header = ["Answers", "Annotators", "An item", "`agreement`", "`prevalence`", "`report`"]
    rows = [size_row(one) for one in SIZES]
    shown = excerpt(header, rows, [header[1], *header[3:]], lambda row: row in (rows[1], rows[3]))
    publish("agreement-size", f"{shown}\n\nOn {hardware()}.")


def intervals() -> None:
    designs = ((50, 2, 2), (100, 5, 3), (300, 20, 3), (1000, 80, 3))
    columns = []
    for items, people, overlap in designs:
        truth = measure_agreement(simulated(100_000, people, overlap, seed=STUDIES)).figures
        held: Counter[str] = Counter()
        for seed in range(STUDIES):
            figures = measure_agreement(simulated(items, people, overlap, seed)).figures
            for name, estimate in figures.items():
                value = truth[name].value
                if estimate.ci and value is not None:
                    held[name] += estimate.ci[0] <= value <= estimate.ci[1]
        columns.append([held[name] / STUDIES for name in truth])
    header = [
        f"{items} items, {overlap} of {people} people each" for items, people, overlap in designs
    ]
    rows = zip(truth, *([f"{rate:.0%}" for rate in column] for column in columns), strict=True)
    print(table(["Figure", *header], rows), end="\n\n")
    publish(
        "agreement-intervals",
        f"Those of {len(truth)} coefficients, in {len(designs)} designs, held the truth in "
        f"{np.min(columns):.0%} to {np.max(columns):.0%} of {STUDIES} simulated studies.",
    )


if __name__ == "__main__":
    for part in sys.argv[1:] or ("size", "intervals"):
        {"size": size, "intervals": intervals}[part]()
