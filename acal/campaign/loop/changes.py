"""Reads what has changed in the main project and in the inboxes, and has it recorded.

Counters and times of change say where to look. A slow sweep finds whatever they miss.
"""

import logging
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from datetime import timedelta
from typing import TypeVar

from acal.campaign import marks
from acal.campaign.campaign import current_config
from acal.campaign.learning.suggestions import SUGGESTIONS_FIELD
from acal.campaign.loop.recorder import Recorder
from acal.errors import AcalError
from acal.labelstudio.client import Studio
from acal.labelstudio.connection import RefusedError
from acal.labelstudio.projects import Counts
from acal.labelstudio.tasks import OVERLAP, StudioTask
from acal.store.assignments import State
from acal.store.inboxes import Copy, Inbox
from acal.store.recovery import Repair
from acal.store.rows import now
from acal.store.store import Store
from acal.store.tasks import Task

_log = logging.getLogger(__name__)

Value = TypeVar("Value")

_SWEPT_TASKS = 200
# No counter shows an edit, so each pass also reads the inboxes that have waited longest.
_SWEPT_INBOXES = 2
_SWEEP_AFTER = timedelta(seconds=20)


def read_answers(studio: Studio, store: Store, nudged: Collection[int], thorough: bool) -> None:
    """A `thorough` read does not trust the inboxes' counters. Webhooks named the `nudged`."""
    project_id = store.project.id
    counts = studio.projects.counts([project_id, *(inbox.id for inbox in store.inboxes.all())])
    if project_id not in counts:
        raise AcalError(f"Project {project_id} has just been deleted from Label Studio.")
    _read_main_project(studio, store, counts[project_id].tasks)
    read_inboxes(studio, store, counts, nudged, thorough)


def _store_page(
    studio: Studio,
    store: Store,
    page: Sequence[StudioTask],
    inbox: Inbox | None = None,
    confirmed: bool = False,
) -> None:
    """Some tasks of the main project, or of an inbox."""
    with store.transaction():
        if inbox is None:
            doubtful = _record_main_page(studio, store, page, confirmed)
        else:
            doubtful = _record_inbox_page(studio, store, inbox, page, confirmed)
    # A task that is being deleted can be listed without its annotations, so look again.
    if doubtful:
        again = studio.tasks.get((inbox or store.project).id, doubtful)
        _store_page(studio, store, again, inbox, confirmed=True)


def _read_main_project(studio: Studio, store: Store, tasks_there: int) -> None:
    """Read the tasks that changed. `tasks_there` is Label Studio's count from just before."""
    project = store.project
    started = studio.server_time
    if project.cursor is None:
        pages = studio.tasks.survey(project.id)
    else:
        pages = studio.tasks.changed_again(project.id, project.cursor - OVERLAP, project.cursor)
    for page in pages:
        _store_page(studio, store, page)
    # A deleted task shows in no list of changes, and neither may a slow import.
    if store.tasks.count_present() != tasks_there:
        known = set(store.tasks.studio_ids())
        read_tasks(studio, store, known ^ studio.tasks.ids(project.id))
    with store.transaction():
        project.cursor = started


def sweep_tasks(studio: Studio, store: Store) -> None:
    """Read the next few tasks, changed or not, to mend whatever the cursor missed."""
    studio_ids = store.tasks.studio_ids(store.project.swept_task, _SWEPT_TASKS)
    read_tasks(studio, store, studio_ids)
    with store.transaction():
        store.project.swept_task = studio_ids[-1] if len(studio_ids) == _SWEPT_TASKS else 0
        store.project.swept_at = now()


def read_tasks(studio: Studio, store: Store, studio_ids: Collection[int]) -> None:
    found = studio.tasks.get(store.project.id, sorted(studio_ids))
    gone = set(studio_ids) - {task.id for task in found}
    store.tasks.note_deleted(store.tasks.holding(gone))
    _store_page(studio, store, found)


def _record_main_page(
    studio: Studio, store: Store, page: Sequence[StudioTask], confirmed: bool
) -> list[int]:
    """Returns the tasks that have lost an answer or a final label, unless that is `confirmed`."""
    tasks, config = _main_tasks(store, page), current_config(store)
    recorder = Recorder(studio, store, [task.id for task in tasks])
    doubtful = []
    for task, found in zip(tasks, page, strict=True):
        mirrors = [a for a in found.annotations if marks.mirrored_source(a)]
        direct = [a for a in found.annotations if not (a in mirrors or marks.is_final(a))]
        vanished = recorder.vanished(task, direct, copy=None)
        shown = marks.shown_decision(task, found, config)
        changed = not task.decision_pending and shown != marks.stored_decision(task)
        if not confirmed and (vanished or (changed and task.decision and not shown.decision)):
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
            store.tasks.follow_decision(task, *shown)
    recorder.settle()
    return doubtful


def _main_tasks(store: Store, page: Sequence[StudioTask]) -> list[Task]:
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


def read_inboxes(
    studio: Studio,
    store: Store,
    counts: Mapping[int, Counts],
    nudged: Collection[int],
    thorough: bool,
) -> None:
    """Read the inboxes that changed, those that a webhook named, and a few more; or all."""
    inboxes = store.inboxes.all()
    waiting = [(i.read_at, i.id) for i in inboxes if i.read_at and now() - i.read_at > _SWEEP_AFTER]
    wanted = {*nudged, *(inbox_id for _, inbox_id in sorted(waiting)[:_SWEPT_INBOXES])}
    read = []
    for inbox in inboxes:
        if inbox.id not in counts:
            # Its answers stay, and the annotator gets a new inbox with their open work.
            if studio.projects.get(inbox.id) is None:
                _log.warning("Project %s: the inbox %s was deleted.", store.project.id, inbox.id)
                with store.transaction():
                    store.inboxes.delete(inbox)
        elif thorough or inbox.unread or inbox.id in wanted or _differs(store, inbox, counts):
            read_inbox(studio, store, inbox, whole=inbox.cursor is None)
            read.append(inbox)
    if unexplained := [inbox for inbox in read if _differs(store, inbox, counts)]:
        # Most often someone answered between the count and the read.
        counts = studio.projects.counts([inbox.id for inbox in unexplained])
        for inbox in unexplained:
            if inbox.id in counts and _differs(store, inbox, counts):
                read_inbox(studio, store, inbox, whole=True)


def _differs(store: Store, inbox: Inbox, counts: Mapping[int, Counts]) -> bool:
    if inbox.totals is None:
        with store.transaction():
            store.copies.count_totals(inbox)
    return list(counts[inbox.id]) != inbox.totals


def read_inbox(studio: Studio, store: Store, inbox: Inbox, whole: bool) -> None:
    started = studio.server_time
    since = None if whole or inbox.cursor is None else inbox.cursor - OVERLAP
    seen: set[int] = set()
    try:
        for page in studio.tasks.changed(inbox.id, since):
            _store_page(studio, store, page, inbox)
            seen.update(found.id for found in page)
    except RefusedError as error:
        if error.status != 404:
            raise
        with store.transaction():
            inbox.unread = True  # Deleted this moment; the next pass will see that.
        return
    with store.transaction():
        if whole:
            store.copies.delete(inbox.id, store.copies.studio_ids(inbox.id) - seen)
        inbox.cursor, inbox.read_at, inbox.unread = started, now(), False


def read_copies(studio: Studio, store: Store, copies: Sequence[Copy]) -> None:
    """Read these copies again. A draft shows in no list of changes and in no counter."""
    for inbox in map(store.inboxes.get, sorted({copy.inbox_id for copy in copies})):
        ids = [copy.studio_id for copy in copies if copy.inbox_id == inbox.id]
        _store_page(studio, store, studio.tasks.get(inbox.id, ids), inbox)


def _record_inbox_page(
    studio: Studio, store: Store, inbox: Inbox, page: Sequence[StudioTask], confirmed: bool
) -> list[int]:
    """Returns the copies that have lost an answer, unless that is `confirmed`."""
    owner = store.inboxes.owner(inbox.id)
    tasks = _copied_tasks(store, page)
    copies = _copies(store, inbox, page, tasks)
    recorder = Recorder(studio, store, [task.id for task in tasks.values()])
    doubtful = []
    for found in page:
        copy, task = copies[found.id], tasks.get(found.id)
        real = [annotation for annotation in found.annotations if not marks.is_marker(annotation)]
        vanished = recorder.vanished(task, real, copy) if task else []
        if vanished and not confirmed:
            doubtful.append(found.id)
            continue
        copy.markers = [marker.id for marker in found.annotations if marks.is_marker(marker)]
        store.copies.note_annotations(copy, len(found.annotations))
        copy.has_draft = found.has_draft
        copy.open = not copy.markers and all(a.author != owner.user_id for a in real)
        if task is None:
            continue
        state = State.DELIVERED if copy.open else State.WITHDRAWN
        recorder.copied(task, owner.id, marks.mark_in(found.meta), state, found.created_at)
        suggested = any(v for k, v in found.data.items() if k.startswith(SUGGESTIONS_FIELD))
        for annotation in real:
            recorder.submitted(task, annotation, copy, saw_suggestions=suggested)
        for answer in vanished:
            recorder.withdraw(answer, found.updated_at)
    recorder.settle()
    return doubtful


def _copied_tasks(store: Store, page: Sequence[StudioTask]) -> dict[int, Task]:
    """The main task of each copy that is ours, by the copy's id in Label Studio."""
    keys = {found.id: marks.mark_in(found.meta).get("key") for found in page}
    by_key = store.tasks.by_key({key for key in keys.values() if isinstance(key, str)})
    tasks = {}
    for found in page:
        key = keys[found.id]
        if not isinstance(key, str) or not (number := key.partition(".")[0]).isdecimal():
            continue
        if key not in by_key:
            # Met in a rebuild: the main task is gone, and this copy holds what is left of it.
            by_key[key] = Task(key=key, studio_id=int(number), data=found.data, deleted=True)
            store.tasks.add([by_key[key]])
        tasks[found.id] = by_key[key]
    return tasks


def _copies(
    store: Store, inbox: Inbox, page: Sequence[StudioTask], tasks: Mapping[int, Task]
) -> dict[int, Copy]:
    task_ids = {found.id: tasks[found.id].id if found.id in tasks else None for found in page}
    # A known id that holds another task is that of a deleted copy.
    known = store.copies.by_studio_id(inbox.id, task_ids)
    kept = {copy.studio_id: copy for copy in known if copy.task_id == task_ids[copy.studio_id]}
    new = store.copies.add(inbox.id, {own: of for own, of in task_ids.items() if own not in kept})
    return kept | {copy.studio_id: copy for copy in new}


class Poller:
    """Reads new answers while a pass is writing, so that none of them waits for the pass to end.

    It reads every so many `seconds`, or with None never. Rows can change at each call.
    """

    def __init__(self, studio: Studio, seconds: float | None = None) -> None:
        self._studio, self._seconds = studio, seconds
        self._polled_at = time.monotonic()

    def poll(self, store: Store, busy: Inbox | None = None) -> list[Inbox]:
        """If it is time, reads the inboxes that have moved but for `busy`, and returns them."""
        if self._seconds is None or self._seconds_left() > 0:
            return []
        inboxes = [inbox for inbox in store.inboxes.all() if inbox is not busy and inbox.cursor]
        counts = self._studio.projects.counts([inbox.id for inbox in inboxes])
        moved = [one for one in inboxes if one.id in counts and _differs(store, one, counts)]
        for inbox in moved:
            read_inbox(self._studio, store, inbox, whole=False)
        self._polled_at = time.monotonic()
        return moved

    def during(self, store: Store, busy: Inbox, write: Callable[[], Value]) -> Callable[[], Value]:
        """Polls until a request to this inbox has ended. Call the result for its outcome.

        On SQLite, Label Studio puts off an import that meets a submit: by 3 s, then 6 s and so on.
        """
        if self._seconds is None:
            return write
        with ThreadPoolExecutor(1) as thread:
            writing: Future[Value] = thread.submit(write)
            while wait([writing], self._seconds_left()).not_done:
                self.poll(store, busy)
        return writing.result

    def _seconds_left(self) -> float:
        return max(self._polled_at + (self._seconds or 0) - time.monotonic(), 0)
