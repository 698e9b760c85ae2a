"""A simulation's progress: a line for each run, and on a terminal a bar as well."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from acal.cli.output import note, stderr
from acal.routing.simulation.experiment import Combination
from acal.routing.simulation.grid import Observer
from acal.routing.simulation.replay import Record


class _Bar(Observer):
    def __init__(self, progress: Progress, runs: int, rounds: int) -> None:
        self._progress, self._runs, self._rounds, self._done = progress, runs, rounds, 0
        self._task = progress.add_task("", total=runs * rounds)

    def started(self, combination: Combination, seed: int) -> None:
        self._progress.update(self._task, description=f"{combination.name}, seed {seed}")

    def round_done(self) -> None:
        self._progress.advance(self._task)

    def finished(self, combination: Combination, record: Record, *, reused: bool) -> None:
        self._done += 1
        self._progress.update(self._task, completed=self._done * self._rounds)
        note(
            f"[{self._done}/{self._runs}] {combination.name}, seed {record['seed']}: "
            f"JS {record['test']['js']:.4f}{' (saved earlier)' * reused}"
        )


@contextmanager
def watching(runs: int, rounds: int) -> Iterator[Observer]:
    name = TextColumn("{task.description}", markup=False)
    columns = name, BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    note(f"Runs to replay: {runs}. The first also embeds the texts, which can take minutes.")
    with Progress(*columns, console=stderr, transient=True, disable=not stderr.is_terminal) as bar:
        try:
            yield _Bar(bar, runs, rounds)
        except KeyboardInterrupt:
            note("Stopped. The same command goes on from the finished runs.")
            raise
