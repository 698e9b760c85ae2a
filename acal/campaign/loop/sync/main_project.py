"""Reads the main project: its config, its tasks and the annotations on them."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from acal.campaign.config import current_config, parse_config
from acal.campaign.loop import marks
from acal.campaign.loop.sync.decisions import found_standing, stored_standing
from acal.campaign.loop.sync.recorder import Recorder
from acal.errors import AcalError
from acal.labelstudio.client import Studio
from acal.labelstudio.projects import StudioProject
from acal.labelstudio.tasks import StudioTask
from acal.store.recovery import Repair
from acal.store.rows import now
from acal.store.store import Store
from acal.store.tasks import Task

OVERLAP = timedelta(seconds=10)
"""A change is stamped before it is committed, so each read starts before the last one did."""

_SWEPT_TASKS = 200


def sync_config(store: Store, found: StudioProject, server_time: datetime) -> str | None:
    """Note a new config or new instructions. Returns why a new config cannot be used, if so."""
    with store.transaction():
        store.project.title, store.project.show_instructions = found.title, found.show_instructions
        last = store.configs.current()
        if (found.label_config, found.instructions) != (last.label_config, last.instructions):
            try:
                parse_config(found.label_config).check()
            except AcalError as error:
                return f"{error} The inboxes keep the earlier config."
            store.configs.add(found.label_config, found.instructions, server_time)
            store.tasks.forget_refusals()
    return None


def sync_tasks(studio: Studio, store: Store, tasks_there: int) -> None:
    """Read the tasks that changed. `tasks_there` is Label Studio's count from just before."""
    project = store.project
    started = studio.server_time
    if project.cursor is None:
        pages = studio.tasks.survey(project.id)
    else:
        pages = studio.tasks.changed_again(project.id, project.cursor - OVERLAP, project.cursor)
    for page in pages:
        _store(studio, store, page)
    # A deleted task shows in no list of changes, and neither may a slow import.
    if store.tasks.count_present() != tasks_there:
        known = set(store.tasks.studio_ids())
        read_tasks(studio, store, known ^ studio.tasks.ids(project.id))
    with store.transaction():
        project.cursor = started


def sweep_tasks(studio: Studio, store: Store) -> None:
    """Read the next few tasks in turn, changed or not, to mend whatever the cursor missed."""
    studio_ids = store.tasks.studio_ids(store.project.swept_task, _SWEPT_TASKS)
    read_tasks(studio, store, studio_ids)
    with store.transaction():
        store.project.swept_task = studio_ids[-1] if len(studio_ids) == _SWEPT_TASKS else 0
        store.project.swept_at = now()


def read_tasks(studio: Studio, store: Store, studio_ids: Collection[int]) -> None:
    found = studio.tasks.get(store.project.id, sorted(studio_ids))
    gone = set(studio_ids) - {task.id for task in found}
    store.tasks.note_deleted(store.tasks.holding(gone))
    _store(studio, store, found)


def _store(
    studio: Studio, store: Store, page: Sequence[StudioTask], confirmed: bool = False
) -> None:
    with store.transaction():
        doubtful = _record(studio, store, page, confirmed)
    # A task that is being deleted can be listed without its annotations, so look again.
    if doubtful:
        _store(studio, store, studio.tasks.get(store.project.id, doubtful), confirmed=True)


def _record(studio: Studio, store: Store, page: Sequence[StudioTask], confirmed: bool) -> list[int]:
    """Returns the tasks that have lost an answer or a final label, unless that is `confirmed`."""
    tasks, config = _match(store, page), current_config(store)
    recorder = Recorder(studio, store, [task.id for task in tasks])
    doubtful = []
    for task, found in zip(tasks, page, strict=True):
        mirrors = [a for a in found.annotations if marks.mirrored_source(a)]
        direct = [a for a in found.annotations if not (a in mirrors or marks.is_final(a))]
        vanished = recorder.vanished(task, direct, copy=None)
        standing = found_standing(task, found, config)
        changed = not task.decision_pending and standing != stored_standing(task)
        if not confirmed and (vanished or (changed and task.decision and not standing[0])):
            doubtful.append(found.id)
            continue
        for annotation in direct:
            recorder.submitted(task, annotation)
        recorder.mirrors(task, mirrors, found.updated_at)
        for answer in vanished:
            recorder.withdraw(answer)
        if changed and store.recovery.is_due(Repair.STUDIO_BEHIND):
            task.decision_pending = True
        elif changed:
            store.tasks.follow_decision(task, *standing)
    recorder.settle()
    return doubtful


def _match(store: Store, page: Sequence[StudioTask]) -> list[Task]:
    """The stored task for each of these, added or brought up to date."""
    keys = {marks.task_key(found) for found in page} | set(map(_restored_key, page))
    by_key = store.tasks.by_key(keys)
    holders = store.tasks.holding({found.id for found in page})
    tasks, edited = [], []
    for found in page:
        key = _restored_key(found)
        rival = by_key.get(key)
        if not key or (rival and not rival.deleted and rival.studio_id != found.id):
            key = marks.task_key(found)
        task = by_key.get(key)
        if task is None:
            task = by_key[key] = Task(key=key, data=found.data)
        elif task.data != found.data:
            task.data, task.problem = found.data, None
            edited.append(task.id)
        task.studio_id, task.deleted = found.id, False
        tasks.append(task)
    store.tasks.add(tasks)
    matched = {task.key for task in tasks}
    store.tasks.note_deleted([task for task in holders if task.key not in matched])
    for copy in store.copies.of_tasks(edited):
        copy.outdated = True
    return tasks


def _restored_key(found: StudioTask) -> str:
    return str(marks.mark_in(found.meta).get("key", ""))
