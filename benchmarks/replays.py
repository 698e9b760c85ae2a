"""What the benchmarks on public data share."""

import argparse
import hashlib
import json
import sys
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from acal.files import write_text
from acal.model.embeddings import Embedder
from acal.model.spec import ModelSpec
from acal.routing.simulation.summary import paired

_CODE = ("acal", "benchmarks", "tests")

Figures = dict[str, float]


@dataclass(frozen=True)
class Bench:
    data_dir: Path
    cache: Path
    embedder: Embedder

    @cached_property
    def fingerprint(self) -> str:
        root = Path(__file__).parents[1]
        code = (path for name in _CODE for path in (root / name).rglob("*.py"))
        digest = hashlib.sha256()
        for path in sorted((*code, root / "constraints.txt", *self.data_dir.rglob("*.csv"))):
            digest.update(path.read_bytes())
        return digest.hexdigest()[:16]

    def saved(self, name: str, measure: Callable[..., Any], *arguments: Any) -> Any:
        """Measured once for this code and data, so that a benchmark can go on where it stopped."""
        path = self.cache / "results" / self.fingerprint / f"{name}.json"
        if not path.exists():
            write_text(path, json.dumps(measure(*arguments)))
        return json.loads(path.read_text())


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


def replayed(measure: Callable[[int], Figures], seeds: int) -> pd.DataFrame:
    """A row for each seed."""
    with ProcessPoolExecutor() as workers:
        return pd.DataFrame(workers.map(measure, range(seeds))).astype(float)


def mean_and_spread(values: Sequence[float], places: int = 4) -> str:
    return f"{np.mean(values):.{places}f} ± {np.std(values, ddof=1):.{places}f}"


def relative_change(values: Sequence[float], baseline: Sequence[float]) -> str:
    """The mean of the paired changes in percent, with its 95% interval; bold if that excludes 0."""
    percents = [100 * value / other for value, other in zip(values, baseline, strict=True)]
    change = paired(percents, [100] * len(percents))
    low, high = change["ci"]
    return bold_if_clear(f"{change['value']:+.1f}% ({low:+.1f} to {high:+.1f})", low, high)


def bold_if_clear(text: str, low: float, high: float) -> str:
    """A change is clear if its interval excludes zero."""
    return f"**{text}**" if low > 0 or high < 0 else text
