"""Time and memory of `acal plan`, `camps` and `judge` as a crowd grows.

python -m benchmarks.crowd
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.commands import run_acal
from benchmarks.tables import excerpt, hardware, publish

CROWDS = (2_500, 5_000, 10_000)
ANSWERS_EACH, OVERLAP = 30, 10


def write_crowd(folder: Path, people: int) -> None:
    """Two camps, who part on a third of the items; and a model that sides with the first."""
    rng, items = np.random.default_rng(0), people * ANSWERS_EACH // OVERLAP
    person = np.concatenate([rng.permutation(people) for _ in range(ANSWERS_EACH)])
    item, score = np.arange(len(person)) // OVERLAP, 2 * rng.normal(size=items)
    side = np.where((item % 3 == 0) & (person % 2 == 1), -1, 1)
    label = np.where(side * score[item] + 0.5 * rng.normal(size=len(item)) > 0, "yes", "no")
    tables = {
        "answers": {"item_id": item, "annotator_id": person, "label": label},
        "people": {"annotator_id": np.arange(people), "region": rng.choice([*"NESW"], people)},
        "model": {"item_id": np.arange(items), "label": np.where(score > 0, "yes", "no")},
    }
    for name, columns in tables.items():
        pd.DataFrame(columns).to_csv(folder / f"{name}.csv", index=False)


def measure(people: int) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        write_crowd(Path(folder), people)
        source = f"{folder}/answers.csv", "--annotator-info", f"{folder}/people.csv"
        runs = (
            run_acal("plan", *source),
            run_acal("camps", *source),
            run_acal("judge", *source, "--judges", f"{folder}/model.csv"),
        )
    cells = ("failed" if run.status else f"{run.peak:,.0f} MB, {run.seconds:.0f} s" for run in runs)
    return [f"{people:,}", f"{people * ANSWERS_EACH:,}", *cells]


if __name__ == "__main__":
    header = ["Annotators", "Answers", "`acal plan`", "`acal camps`", "`acal judge`"]
    rows = [measure(people) for people in CROWDS]
    shown = excerpt(header, rows, keep=lambda row: row == rows[-1])
    publish("crowd", f"{shown}\n\nOn {hardware()}.")
