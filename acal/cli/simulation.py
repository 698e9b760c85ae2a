"""What `acal simulate` replays, and its runs. Each is saved, so that it is made only once."""

import hashlib
import inspect
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import product
from pathlib import Path

from filelock import FileLock, Timeout
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

import acal
from acal.cli.output import note, stderr
from acal.cli.source import Source
from acal.data.annotations import Annotations, is_blank
from acal.errors import AcalError, Note
from acal.files import write_text
from acal.formats.history import history_for, history_texts
from acal.formats.predictions import judges_for
from acal.model.embeddings import Embedder
from acal.routing.simulation.comparison import compare
from acal.routing.simulation.experiment import (
    PASSIVE,
    Combination,
    Protocol,
    Subset,
    replayable,
)
from acal.routing.simulation.live import LiveSettings
from acal.routing.simulation.replay import Record, replay
from acal.routing.simulation.summary import Runs
from acal.routing.strategies.base import annotator_strategy, needs_embeddings, sample_strategy


def replayed_data(
    annotations: Annotations,
    source: Source,
    grid: list[Combination],
    history: list[Path] | None,
    judges: list[Path] | None,
) -> Subset:
    """The annotations, with any history and judges."""
    earlier, texts = None, {}
    notes: list[Note] = []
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
        notes.append(Note(f"Items left out for lack of a text or an answer: {left_out:,}."))
    if all(map(is_blank, data.texts)):
        _refuse_readers(grid)
        notes.append(
            Note(
                "The data has no texts, so the model learns from the answers alone. If it has "
                "some, name their column with --text-column, and their table with --items."
            )
        )
        data = replace(data, texts=[()] * len(data.texts))
    for line in notes:
        note(line.after("Note:"))
    return data


def _refuse_readers(grid: list[Combination]) -> None:
    for run in grid:
        if run != PASSIVE and needs_embeddings(run.policy):
            raise AcalError(
                f"The run {run.name} reads the texts, and the data has none. Name their column "
                "with --text-column and their table with --items, or choose other strategies."
            )


def run_grid(
    data: Subset,
    grid: Sequence[Combination],
    protocol: Protocol,
    seeds: Sequence[int],
    embedder: Embedder,
    folder: Path,
) -> Runs:
    """A run saved in `folder` is reused if its data, settings and code are all the same."""
    common, total, rounds = (
        _fingerprint(data, protocol),
        len(grid) * len(seeds),
        protocol.rounds + 1,
    )
    runs: Runs = {combination: [] for combination in grid}
    note(f"Runs to replay: {total}. The first also embeds the texts, which can take minutes.")
    with _progress() as bar:
        task = bar.add_task("", total=total * rounds)
        for done, (seed, combination) in enumerate(product(seeds, grid), 1):
            name = f"{combination.name}, seed {seed}"
            path = _path(folder, common, combination, seed, _users_code(combination))
            saved = record = _saved(path, "curve")
            if record is None:
                bar.update(task, description=name)
                record = replay(
                    data, combination, protocol, seed, embedder, lambda: bar.advance(task)
                )
                write_text(path, json.dumps(record))
            runs[combination].append(record)
            bar.update(task, completed=done * rounds)
            reused = " (saved earlier)" if saved else ""
            note(f"[{done}/{total}] {name}: JS {record['test']['js']:.4f}{reused}")
    return runs


def run_live(
    data: Subset, settings: LiveSettings, seeds: Sequence[int], embedder: Embedder, folder: Path
) -> Record:
    """Runs are saved as a grid's are. Processes that are given the same folder share them out."""
    policy = settings.policy
    strategies = Combination(policy.sample_strategy, policy.annotator_strategy)
    common = _fingerprint(data, settings), _users_code(strategies)
    folder.mkdir(parents=True, exist_ok=True)
    note(f"Campaigns to replay: {len(seeds)}. Each can take minutes.")

    def run(runs: Mapping[str, Callable[[], Record]]) -> list[Record]:
        records: dict[str, Record] = {}
        # What another process is at is left for last, and then waited for.
        for patience, (name, make) in product((0, -1), runs.items()):
            path = _path(folder, common, name)
            if name not in records:
                with suppress(Timeout), FileLock(path.with_suffix(".lock"), timeout=patience):
                    saved = _saved(path, "error")
                    records[name] = saved or make()
                    write_text(path, json.dumps(records[name]))
                    reused = " (saved earlier)" if saved else ""
                    note(f"{name}: squared error {records[name]['error']:.4f}{reused}")
        return [records[name] for name in runs]

    return compare(data, settings, seeds, embedder, run)


def _path(folder: Path, *key: object) -> Path:
    return folder / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}.json"


@contextmanager
def _progress() -> Iterator[Progress]:
    """A bar, on a terminal."""
    name = TextColumn("{task.description}", markup=False)
    columns = name, BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    with Progress(*columns, console=stderr, transient=True, disable=not stderr.is_terminal) as bar:
        try:
            yield bar
        except KeyboardInterrupt:
            note("Stopped. The same command goes on from the finished runs.")
            raise


def _saved(path: Path, key: str) -> Record | None:
    try:
        record = json.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return None
    return record if isinstance(record, dict) and key in record else None


def _fingerprint(data: Subset, protocol: Protocol | LiveSettings) -> str:
    attributes = None if data.attributes is None else data.attributes.to_csv()
    digest = hashlib.sha256(ascii((protocol, data.texts, data.history_texts, attributes)).encode())
    for votes in filter(None, (data.votes, data.history)):
        digest.update(ascii((votes.question, votes.item_ids, votes.annotator_ids)).encode())
        for column in (votes.item, votes.annotator, votes.label):
            digest.update(column.tobytes())
    if data.judges:
        digest.update(ascii(data.judges.names).encode() + data.judges.probabilities.tobytes())
    # All of the package, so that no list of what a run depends on can fall behind.
    for path in sorted(Path(acal.__file__).parent.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def _users_code(combination: Combination) -> list[bytes]:
    classes: list[type] = []
    if ":" in combination.samples:
        classes.append(sample_strategy(combination.samples))
    if ":" in combination.annotators:
        classes.append(annotator_strategy(combination.annotators))
    return [Path(inspect.getfile(found)).read_bytes() for found in classes]
