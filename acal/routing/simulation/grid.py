"""Runs every combination on every seed, and keeps each finished run so that a grid can resume."""

import hashlib
import inspect
import json
from collections.abc import Sequence
from pathlib import Path

import acal
from acal.files import write_text
from acal.model.embeddings import Embedder
from acal.routing.simulation.experiment import Combination, Protocol, Subset
from acal.routing.simulation.replay import Record, replay
from acal.routing.strategies.registry import annotator_strategy, sample_strategy

Runs = dict[Combination, list[Record]]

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
