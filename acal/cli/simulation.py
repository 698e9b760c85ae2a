"""Runs every combination on every seed, and keeps each finished run so that a grid can resume."""

import hashlib
import inspect
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

import acal
from acal.cli.output import note, stderr
from acal.cli.source import Source
from acal.data.annotations import Annotations, is_blank
from acal.errors import AcalError
from acal.files import write_text
from acal.formats.history import history_for, history_texts
from acal.formats.predictions import judges_for
from acal.model.embeddings import Embedder
from acal.routing.policy import Policy
from acal.routing.simulation.experiment import (
    ORACLE,
    PASSIVE,
    Combination,
    Protocol,
    Subset,
    replayable,
)
from acal.routing.simulation.replay import Record, replay
from acal.routing.simulation.summary import Runs
from acal.routing.strategies.base import annotator_strategy, needs_embeddings, sample_strategy

# A change to any of these makes saved runs stale.
_PACKAGES = ("analysis", "data", "model", "routing")


class Observer:
    """Hears of a grid's progress."""

    def started(self, combination: Combination, seed: int) -> None: ...

    def round_done(self) -> None: ...

    def finished(self, combination: Combination, record: Record, *, reused: bool) -> None: ...


def run_grid(
    data: Subset,
    combinations: Sequence[Combination],
    protocol: Protocol,
    seeds: Sequence[int],
    embedder: Embedder,
    folder: Path,
    observer: Observer | None = None,
) -> Runs:
    """A run saved in `folder` is reused if its data, settings and code are all the same."""
    observer = observer or Observer()
    common = _fingerprint(data, protocol)
    runs: Runs = {combination: [] for combination in combinations}
    for seed in seeds:
        for combination in combinations:
            key = repr((common, combination, seed, _users_code(combination))).encode()
            path = folder / f"{hashlib.sha256(key).hexdigest()[:24]}.json"
            saved = record = _saved(path)
            if record is None:
                observer.started(combination, seed)
                record = replay(data, combination, protocol, seed, embedder, observer.round_done)
                write_text(path, json.dumps(record))
            runs[combination].append(record)
            observer.finished(combination, record, reused=saved is not None)
    return runs


def _saved(path: Path) -> Record | None:
    try:
        record = json.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return None
    return record if isinstance(record, dict) and "curve" in record else None


def _fingerprint(data: Subset, protocol: Protocol) -> str:
    attributes = None if data.attributes is None else data.attributes.to_csv()
    digest = hashlib.sha256(ascii((protocol, data.texts, data.history_texts, attributes)).encode())
    for votes in filter(None, (data.votes, data.history)):
        digest.update(ascii((votes.question, votes.item_ids, votes.annotator_ids)).encode())
        for column in (votes.item, votes.annotator, votes.label):
            digest.update(column.tobytes())
    if data.judges:
        digest.update(ascii(data.judges.names).encode() + data.judges.probabilities.tobytes())
    for package in _PACKAGES:
        for path in sorted((Path(acal.__file__).parent / package).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def _users_code(combination: Combination) -> list[bytes]:
    classes: list[type] = []
    if ":" in combination.samples:
        classes.append(sample_strategy(combination.samples))
    if ":" in combination.annotators:
        classes.append(annotator_strategy(combination.annotators))
    return [Path(inspect.getfile(found)).read_bytes() for found in classes]


def replayed_data(
    annotations: Annotations,
    source: Source,
    grid: list[Combination],
    history: list[Path] | None,
    judges: list[Path] | None,
) -> Subset:
    earlier, texts = None, {}
    notes: list[str] = []
    if history:
        # It is read as the data is, since both usually come from the same tool.
        alike = replace(source, files=history, project=None, items=None, text_columns=None)
        answers = replace(alike, annotator_info=None).load()
        earlier, notes = history_for(annotations, answers, source.question)
        # A table of texts often has the earlier items too.
        listed = dict(zip(annotations.items.index, annotations.texts(), strict=True))
        texts = listed | history_texts(answers)
    labels = judges_for(annotations, judges, source.question) if judges else None
    data = replayable(annotations, source.question, history=earlier, judges=labels)
    data = replace(data, history_texts=texts)
    notes += labels.notes if labels else ()
    in_history = set(earlier.item_ids if earlier else ()) - set(data.votes.item_ids)
    if left_out := len(set(annotations.items.index) - in_history) - len(data.texts):
        notes.append(f"Items left out for lack of a text or an answer: {left_out:,}.")
    if all(map(is_blank, data.texts)):
        _refuse_readers(grid)
        notes.append(
            "The data has no texts, so the model learns from the answers alone. If it has some, "
            "name their column with --text-column, and their table with --items."
        )
        data = replace(data, texts=[()] * len(data.texts))
    for line in notes:
        note(f"Note: {line}")
    return data


def _refuse_readers(grid: list[Combination]) -> None:
    for run in grid:
        chooser = "random" if run.annotators == ORACLE else run.annotators
        if run != PASSIVE and needs_embeddings(
            Policy(sample_strategy=run.samples, annotator_strategy=chooser)
        ):
            raise AcalError(
                f"The run {run.name} reads the texts, and the data has none. Name their column "
                "with --text-column and their table with --items, or choose other strategies."
            )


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
