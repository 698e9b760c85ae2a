"""Outside models' labels for a project's tasks: from files, or from Label Studio.

Each model is a judge. Its labels are never answers; `Campaign.judges` has them by question.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np

from acal.campaign.campaign import current_config
from acal.campaign.learning.training import retrain
from acal.campaign.pool import SOURCE_ID, Pool, PoolJudges
from acal.campaign.workspace import AttachedProject
from acal.data.annotations import MOST_JUDGES, POOL_WEIGHT
from acal.data.label_config import LabelConfig
from acal.data.results import Result, chosen_values
from acal.errors import AcalError, Note
from acal.formats.columns import ITEM, key, lookup
from acal.formats.containers.opening import open_table
from acal.formats.layouts.identifiers import read_ids
from acal.formats.predictions import read_judges
from acal.labelstudio.backends import NAME
from acal.labelstudio.client import Studio
from acal.labelstudio.tasks import OVERLAP
from acal.store.judges import Judge, as_stored
from acal.store.rows import now
from acal.store.store import Store

_UNNAMED = "unnamed model"
_QUIET = timedelta(minutes=2)
_WORTH_READING = 0.1


def import_judges(project: AttachedProject, files: Sequence[Path]) -> list[Note]:
    """Keep the labels; a model's new label for a task replaces its old one. Says what was done.

    A table names tasks by their id in Label Studio, or by the id that they were imported with.
    """
    with project.locked():
        campaign = project.campaign()
        if not campaign.questions:
            raise AcalError(
                "The labelling config has no question that a model's label could answer."
            )
        pool = campaign.pool
        own_ids = zip(pool.data_field(SOURCE_ID), pool.item_ids, pool.flag("deleted"), strict=True)
        source_ids = {str(own): task for own, task, gone in own_ids if own is not None and not gone}
        if whole := _whole_pool(files, pool, source_ids):
            found = read_judges(files, campaign.questions, whole)
        else:
            found = read_judges(files, campaign.questions, pool.item_ids, source_ids)
        task_ids, told = pool.tasks["id"].to_numpy(), []
        with project.store() as store:
            for judges in found.values():
                question, stored = judges.question, store.judges.from_files()
                for name, given in zip(judges.names, judges.probabilities, strict=True):
                    if name == _asked_judge(store):
                        raise AcalError(
                            f"{name} is the model that the project asks, whose replies would "
                            "replace these labels. Give the file's model another name."
                        )
                    rows = given[: len(pool)]
                    new = rows.any(axis=1)
                    earlier = [stored[name]] if name in stored else []
                    if before := PoolJudges.of(earlier, pool).on(question):
                        rows = np.where(new[:, None], rows, before.probabilities[0])
                    kept = rows.any(axis=1)
                    by_task = dict(
                        zip(task_ids[kept].tolist(), rows[kept].round(6).tolist(), strict=True)
                    )
                    labels = earlier[0].labels if earlier else {}
                    store.judges.put(name, labels | {question.name: as_stored(question, by_task)})
                    about = f" on {question.name!r}" * (len(campaign.questions) > 1)
                    told.append(Note(f"Imported {name}'s labels{about} for {new.sum():,} tasks."))
            retrain(store, project.models)
    return [*told, *dict.fromkeys(note for judges in found.values() for note in judges.notes)]


def _asked_judge(store: Store) -> str | None:
    return row.judge if (row := store.asking.get()) else None


def _whole_pool(files: Sequence[Path], pool: Pool, source_ids: Mapping[str, str]) -> list[str]:
    """If the tasks are a sample of what the files label: each task's own id, and then the others.

    Those others are no mistake, and as many of them may be Label Studio's ids too, by chance.
    """
    if not any(pool.data_field(POOL_WEIGHT)):
        return []
    named: set[str] = set()
    for table in map(open_table, files):
        column = ITEM.find(table.name, table.columns) or lookup(table.columns, "source_id")
        if column is None or key(column) == "taskid":
            return []
        ids = set(read_ids(table, column).tolist())
        could_be_tasks = 2 * len(ids.intersection(pool.item_ids)) >= len(ids)
        if ids.isdisjoint(source_ids) or (could_be_tasks and not ids.issuperset(source_ids)):
            return []
        named |= ids
    own = {task: source_id for source_id, task in source_ids.items()}
    return [*(own.get(task, f"\0{task}") for task in pool.item_ids), *named.difference(source_ids)]


def imported_judges(project: AttachedProject) -> list[str]:
    """The models whose labels came from files or were asked for, and so can be removed here."""
    with project.store() as store:
        return list(store.judges.from_files())


def remove_judge(project: AttachedProject, name: str) -> str:
    with project.locked(), project.store() as store:
        is_asked = name == _asked_judge(store)
        if is_asked:
            store.asking.locked().remove()
        if judge := store.judges.from_files().get(name):
            store.judges.delete(judge)
            retrain(store, project.models)
        if is_asked:
            return f"The labels of {name} are removed, and it is no longer asked."
        if judge:
            return f"The labels that were imported for {name} are removed."
        if name in store.judges.in_studio():
            raise AcalError(
                f"The labels of {name} are predictions in Label Studio. Delete that model version "
                "there, under the project's Settings, Predictions."
            )
        names = ", ".join(store.judges.from_files()) or "none"
        raise AcalError(f"No labels were imported for a model {name!r}. Those there are: {names}.")


def sync_judges(
    studio: Studio,
    store: Store,
    own_versions: Collection[str],
    at_once: bool,
    last_sync: datetime | None = None,
) -> None:
    """Read the main project's predictions, each other model version as a judge.

    An import of predictions marks no task as changed, so a model's are read whole. Unless
    `at_once`, one that is still writing them is read again only when it has a tenth more.
    """
    project, stored = store.project, store.judges.in_studio()
    newest = [
        (version or _UNNAMED, {"count": count, "latest": latest, "config": project.config_version})
        for version, count, latest in studio.backends.prediction_versions(project.id)
        if version != NAME and version not in own_versions
    ]
    stamps = dict(newest[:MOST_JUDGES])
    for name in stored.keys() - stamps.keys():
        store.judges.delete(stored[name])
    due = {
        name
        for name, stamp in stamps.items()
        if stamp != (before := stored[name].stamp if name in stored else {})
        and (at_once or _is_worth_reading(stamp, before, studio.server_time))
    }
    settled = {name: judge for name, judge in stored.items() if judge.stamp == stamps.get(name)}
    if settled and last_sync:
        # An edit moves neither a version's count nor its time, but it does mark its task.
        since = studio.server_time - (now() - last_sync) - OVERLAP
        recent = _read(studio, store, settled, since).items()
        due |= {name for name, (labels, _) in recent if _differ(labels, settled[name])}
    for name, (labels, is_whole) in _read(studio, store, due).items() if due else ():
        # A task that is newer than the last sync has its prediction read next time.
        store.judges.put(name, labels, stamps[name] if is_whole else {})


def _read(
    studio: Studio, store: Store, names: Collection[str], since: datetime | None = None
) -> dict[str, tuple[dict[str, Any], bool]]:
    """By model: its labels, and whether the store knows all their tasks."""
    results: dict[str, dict[int, Result]] = {name: {} for name in names}
    for task, version, result in studio.tasks.predictions(store.project.id, since):
        if (version or _UNNAMED) in names and not _is_ours(result):
            results[version or _UNNAMED][task] = result
    found = {}
    for name, by_task in results.items():
        ids = {task.studio_id: task.id for task in store.tasks.holding(by_task)}
        labels = _labels(current_config(store), {ids[t]: by_task[t] for t in by_task if t in ids})
        found[name] = labels, len(ids) == len(by_task)
    return found


def _labels(config: LabelConfig, results: Mapping[int, Result]) -> dict[str, Any]:
    questions = {question.name: question for question in config.questions()}
    rows: dict[str, dict[int, list[float]]] = defaultdict(dict)
    for task, result in results.items():
        chosen = chosen_values(result)
        for name, label in config.answers(chosen).items() if chosen else ():
            if name in questions and (position := questions[name].position(label)) >= 0:
                rows[name][task] = [
                    int(at == position) for at in range(len(questions[name].labels))
                ]
    return {name: as_stored(questions[name], own) for name, own in rows.items()}


def _differ(some: Mapping[str, Any], judge: Judge) -> bool:
    for question, new in some.items():
        old = judge.labels.get(question, {"tasks": [], "rows": []})
        rows = dict(zip(old["tasks"], old["rows"], strict=True))
        if list(map(rows.get, new["tasks"])) != new["rows"]:
            return True
    return False


def _is_worth_reading(stamp: Mapping[str, Any], before: Mapping[str, Any], at: datetime) -> bool:
    grown = stamp["count"] >= (1 + _WORTH_READING) * before.get("count", 0)
    return grown or at - datetime.fromisoformat(stamp["latest"]) > _QUIET


def _is_ours(result: Result) -> bool:
    """Left by an earlier attachment, whose versions are no longer known by name."""
    metas = (part.get("meta") for part in result)
    return any(
        isinstance(meta, dict) and {"least_confident", "margin"} <= meta.keys() for meta in metas
    )
