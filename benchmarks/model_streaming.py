"""`acal predict` on ever more texts: its speed, and its peak memory.

Usage: python -m benchmarks.model_streaming DATA_DIR
"""

import csv
import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

from acal.data.fields import TextField
from acal.formats.model_export import Origin, export
from acal.model.content import Mixture
from acal.model.spec import ModelSpec
from acal.model.training import train
from benchmarks.datasets import load
from benchmarks.replays import Bench, run_tables
from benchmarks.tables import excerpt, hardware, publish

PARTS = (
    ("Word counts", Mixture(words=1), (30_000, 1_000_000)),
    ("The network (TinyBERT)", Mixture(network=1), (30_000, 1_000_000)),
    ("The embedder (MiniLM)", Mixture(kernel=1), (10_000, 50_000)),
)


def predict(folder: Path, texts: list[str], count: int) -> tuple[float, float]:
    """Processor seconds and peak megabytes of the command, on so many texts that all differ."""
    source = folder.with_name("texts.csv")
    with source.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["item_id", "text"])
        writer.writerows((n, f"{text} {n}") for n, text in enumerate(islice(cycle(texts), count)))
    # A child's peak counts that of its parent, so a small process starts it.
    command = ["-m", "acal", "predict", folder, source, "-o", source.with_name("out.csv")]
    printed = subprocess.run(
        [sys.executable, "-c", _MEASURING, sys.executable, *map(str, command)],
        env=os.environ | {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"},
        check=True,
        capture_output=True,
    )
    seconds, kilobytes = map(float, printed.stdout.split()[-2:])
    return seconds, kilobytes / 1024


_MEASURING = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


def streaming(bench: Bench) -> None:
    data = load(bench.data_dir, "convabuse")
    votes = data.votes()
    hybrid = train(data.texts(), [votes], ModelSpec(), bench.embedder)
    origin = Origin("convabuse", len(votes.item_ids), len(votes), len(data.annotators), False)
    texts, rows = [text for (text,) in data.texts()], []
    assert hybrid.content.network, "The network did not help, so it was not kept."
    for name, mixture, sizes in PARTS:
        mixtures = dict.fromkeys(hybrid.content.mixtures, mixture)
        model = replace(hybrid, content=replace(hybrid.content, mixtures=mixtures))
        with tempfile.TemporaryDirectory() as scratch:
            export(model, [], [TextField("text", "text")], origin, folder := Path(scratch, "model"))
            for count in sizes:
                seconds, megabytes = predict(folder, texts, count)
                rows.append([name, f"{count:,}", f"{seconds:.0f} s", f"{megabytes:,.0f} MB"])
    header = ["The model uses", "Texts", "Time", "Peak memory"]
    shown = excerpt(header, rows, keep=lambda row: row in rows[1::2])
    publish("model-streaming", f"{shown}\n\nProcessor time, on one of {hardware()}.")


if __name__ == "__main__":
    run_tables(__doc__, {"model-streaming": streaming})
