"""What the benchmarks of routing share."""

import argparse
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from acal.model.embeddings import Embedder
from acal.model.spec import ModelSpec
from acal.simulation.experiment import Part, replayable
from acal.simulation.summary import paired
from benchmarks.datasets import load

DICES_NOTE = (
    "The DICES copies come by way of JUDGE-BENCH, which dropped rater ids: on dices-350 an "
    "annotator is inferred from position, and on dices-990 it is only a slot."
)


@dataclass(frozen=True)
class Bench:
    data_dir: Path
    cache: Path
    embedder: Embedder

    def data(self, name: str, text_columns: tuple[str, ...] = ()) -> Part:
        annotations = load(self.data_dir, name)
        columns = text_columns or annotations.text_columns
        return replayable(replace(annotations, text_columns=columns))


def run_tables(description: str | None, tables: Mapping[str, Callable[[Bench], None]]) -> None:
    """A benchmark's command line: the data folder, and which of its tables to make."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("--only", choices=tables, action="append", help="make just this table")
    parser.add_argument("--cache", type=Path, default=Path(".acal/benchmarks"))
    options = parser.parse_args()
    bench = Bench(options.data_dir, options.cache, Embedder(ModelSpec.embedder, options.cache))
    for name in options.only or tables:
        print(f"Making the table {name}.", file=sys.stderr)
        tables[name](bench)


def mean_and_spread(values: Sequence[float], places: int = 4) -> str:
    return f"{np.mean(values):.{places}f} ± {np.std(values, ddof=1):.{places}f}"


def relative_change(values: Sequence[float], baseline: Sequence[float]) -> str:
    """The mean of the paired changes in percent, with its 95% interval; bold if that excludes 0."""
    percents = [100 * value / other for value, other in zip(values, baseline, strict=True)]
    change = paired(percents, [100] * len(percents))
    low, high = change["ci"]
    text = f"{change['value']:+.1f}% ({low:+.1f} to {high:+.1f})"
    return f"**{text}**" if low > 0 or high < 0 else text
