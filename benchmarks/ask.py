"""What `acal ask` itself costs, against an endpoint in another process that answers at once.

Run it from the repository's root: python -m benchmarks.ask
"""

import csv
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import run_acal
from benchmarks.tables import hardware, publish, table

SIZES = (10_000, 50_000)
_PROJECT = (
    "import pathlib, sys, tests.campaign.stored_campaign as stored\n"
    "stored.stored_campaign(pathlib.Path(sys.argv[1]), int(sys.argv[2]), 1)"
)


def _file(folder: Path, tasks: int) -> list[str]:
    with (folder / "tasks.csv").open("w", newline="") as file:
        rows = ((n, f"Message {n}. {'Thanks for sending this over. ' * 8}") for n in range(tasks))
        csv.writer(file).writerow(["id", "text"])
        csv.writer(file).writerows(rows)
    (folder / "guide.txt").write_text("How does this message come across?")
    paths = {"--instructions": "guide.txt", "-o": "labels.csv"}
    named = [part for flag, name in paths.items() for part in (flag, str(folder / name))]
    return [str(folder / "tasks.csv"), "--labels", "Friendly,Neutral,Pointed", *named]


def _project(folder: Path, tasks: int) -> list[str]:
    """Made in a child, since a command's peak starts from this process's."""
    subprocess.run([sys.executable, "-c", _PROJECT, folder, str(tasks)], check=True)
    return []


def _rows(url: str) -> Iterator[list[str]]:
    model = ["--endpoint", url, "--llm", "mock", "--input-price", "1", "--output-price", "1"]
    for name, make, tasks in (
        *(("File", _file, n) for n in SIZES),
        ("Project", _project, SIZES[0]),
    ):
        with TemporaryDirectory() as folder:
            os.environ["ACAL_HOME"] = folder
            command = ["ask", *make(Path(folder), tasks), *model, "--cap", "100", "--yes"]
            first, again = run_acal(*command), run_acal(*command)
        if first.status or again.status:
            raise SystemExit(f"acal {' '.join(command)} failed.")
        seconds = (f"{run.seconds:.0f} s" for run in (first, again))
        yield [name, f"{tasks:,}", *seconds, f"{first.peak:.0f} MB"]


def main() -> None:
    with subprocess.Popen(
        [sys.executable, "-m", "tests.mock_llm"], stdout=subprocess.PIPE, text=True
    ) as mock:
        try:
            assert mock.stdout
            rows = list(_rows(mock.stdout.readline().strip()))
        finally:
            mock.kill()
    header = ["Tasks from", "Tasks", "First run", "Second run", "Peak memory"]
    print(table(header, rows), end="\n\n")
    _, tasks, seconds, _, memory = rows[-1]
    publish(
        "ask", f"On a project of {tasks} tasks it takes {seconds} and {memory}, on {hardware()}."
    )


if __name__ == "__main__":
    main()
