"""The speed and memory of the agreement figures, and how often their intervals hold the truth.

python -m benchmarks.agreement [DATA_DIR]
"""

import argparse
import multiprocessing
import tempfile
import timeit
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import krippendorff
import numpy as np
import pandas as pd

from acal.analysis.agreement import measure_agreement
from acal.analysis.coefficients import krippendorff_alpha
from acal.data.annotations import Annotations
from acal.data.questions import Question, Scale
from benchmarks.commands import run_acal
from benchmarks.datasets import load
from benchmarks.tables import hardware, publish, table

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


def best_time(work: Callable[[], object], repeat: int = 7) -> float:
    return min(timeit.repeat(work, number=1, repeat=repeat))


def alpha_row(csc: Annotations, scale: Scale) -> list[str]:
    votes = csc.votes()
    question = Question("label", votes.question.labels, scale)
    grid = np.full((len(votes.annotator_ids), len(votes.item_ids)), np.nan)
    grid[votes.annotator, votes.item] = votes.label
    counts = votes.item_counts()

    def ours() -> float | None:
        return krippendorff_alpha(votes.item_counts().astype(float), question).value

    def theirs() -> float:
        return float(krippendorff.alpha(grid, level_of_measurement=scale))

    own, from_grid = best_time(ours), best_time(theirs)
    from_counts = best_time(
        lambda: krippendorff.alpha(value_counts=counts, level_of_measurement=scale)
    )
    return [
        scale,
        f"{ours():.6f} / {theirs():.6f}",
        f"{1000 * own:.2f} ms",
        f"{1000 * from_grid:.1f} ms ({from_grid / own:.0f}x)",
        f"{1000 * from_counts:.1f} ms ({from_counts / own:.1f}x)",
    ]


def time_figures(size: tuple[int, int, int], path: Path) -> float:
    """Time the figures alone, and leave the table at `path`."""
    annotations = simulated(*size)
    annotations.table.drop(columns="question").to_csv(path, index=False)
    repeat = 3 if len(annotations.table) < 1_000_000 else 1
    return best_time(lambda: measure_agreement(annotations), repeat)


def size_row(size: tuple[int, int, int]) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "annotations.csv"
        # A child's peak memory starts from its parent's, so this process has to stay small.
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            figures = pool.apply(time_figures, (size, path))
        run = run_acal("agreement", str(path), "--json")
        report = run_acal("report", str(path), "-o", str(path.with_suffix(".html")))
        prevalence = run_acal("prevalence", str(path), "--json")
    if run.status or report.status or prevalence.status:
        raise RuntimeError(f"A command failed on {size}.")
    items, people, overlap = size
    counts = (f"{number:,}" for number in (items * overlap, people, overlap))
    commands = (f"{one.seconds:.1f} s, {one.peak:.0f} MB" for one in (run, prevalence, report))
    return [*counts, f"{figures:.2f} s", *commands]


def coverage_table() -> str:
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
        columns.append([f"{held[name] / STUDIES:.0%}" for name in truth])
    header = [
        f"{items} items, {overlap} of {people} people each" for items, people, overlap in designs
    ]
    return table(["Figure", *header], zip((f"`{name}`" for name in truth), *columns, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", type=Path, nargs="?", help="Without it, only sizes are timed.")
    data_dir = parser.parse_args().data_dir
    sizes = table(
        [
            "Annotations",
            "Annotators",
            "An item",
            "Figures",
            "`agreement`",
            "`prevalence`",
            "`report`",
        ],
        map(size_row, SIZES),
    )
    publish(
        "agreement-size",
        f"{sizes}\n\nSimulated answers on a five-point scale. Figures is `measure_agreement` "
        "alone. The commands are `acal agreement FILE.csv --json`, the same for `prevalence`, and "
        f"`acal report FILE.csv`, from start to exit. {hardware()}.",
    )
    if data_dir is None:
        return
    csc = load(data_dir, "csc")
    scales: tuple[Scale, ...] = ("nominal", "ordinal", "interval")
    alphas = table(
        ["Scale", "Alpha: acal / package", "acal", "Package, from ratings", "Package, from counts"],
        (alpha_row(csc, scale) for scale in scales),
    )
    publish(
        "agreement-alpha",
        f"{alphas}\n\ncsc, against the krippendorff package, best of 7. acal starts from the "
        f"ratings and also computes the interval. {hardware()}.",
    )
    publish(
        "agreement-intervals",
        f"{coverage_table()}\n\nThe share of {STUDIES} simulated studies whose 95% interval holds "
        "the value that 100,000 items give.",
    )


if __name__ == "__main__":
    main()
