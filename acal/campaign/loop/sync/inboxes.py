"""Reads the inboxes: which copies they hold, and what people did with them."""

import logging
from collections.abc import Collection, Mapping, Sequence
from datetime import timedelta

from acal.campaign.learning.suggestions import SUGGESTIONS_FIELD
from acal.campaign.loop import marks
from acal.campaign.loop.sync.main_project import OVERLAP
from acal.campaign.loop.sync.recorder import Recorder
from acal.labelstudio.client import Studio
from acal.labelstudio.connection import RefusedError
from acal.labelstudio.projects import Counts
from acal.labelstudio.tasks import StudioTask
from acal.store.assignments import State
from acal.store.inboxes import Copy, Inbox
from acal.store.rows import now
from acal.store.store import Store
from acal.store.tasks import Task

_log = logging.getLogger(__name__)

# No counter shows an edit, so each pass also reads the inboxes that have waited longest.
_SWEPT_A_PASS = 2
_SWEEP_AFTER = timedelta(seconds=20)


def sync_inboxes(
    studio: Studio,
    store: Store,
    counts: Mapping[int, Counts],
    nudged: Collection[int],
    thorough: bool,
) -> None:
    """Read the inboxes that changed, those that a webhook named, and a few more; or all."""
    inboxes = store.inboxes.all()
    waiting = [(i.read_at, i.id) for i in inboxes if i.read_at and now() - i.read_at > _SWEEP_AFTER]
    wanted = {*nudged, *(inbox_id for _, inbox_id in sorted(waiting)[:_SWEPT_A_PASS])}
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


def read_moved_inboxes(studio: Studio, store: Store, busy: Inbox | None) -> list[Inbox]:
    """Read those whose counters have moved, but for one that is being written."""
    inboxes = [inbox for inbox in store.inboxes.all() if inbox is not busy and inbox.cursor]
    counts = studio.projects.counts([inbox.id for inbox in inboxes])
    moved = [inbox for inbox in inboxes if inbox.id in counts and _differs(store, inbox, counts)]
    for inbox in moved:
        read_inbox(studio, store, inbox, whole=False)
    return moved


def read_copies(studio: Studio, store: Store, copies: Sequence[Copy]) -> None:
    """Read these copies again. A draft shows in no list of changes and in no counter."""
    for inbox in map(store.inboxes.get, sorted({copy.inbox_id for copy in copies})):
        ids = [copy.studio_id for copy in copies if copy.inbox_id == inbox.id]
        _store(studio, store, inbox, studio.tasks.get(inbox.id, ids))


def _differs(store: Store, inbox: Inbox, counts: Mapping[int, Counts]) -> bool:
    if inbox.totals is None:
        with store.transaction():
            store.copies.count_totals(inbox)
    return [counts[inbox.id].tasks, counts[inbox.id].annotations] != inbox.totals


def read_inbox(studio: Studio, store: Store, inbox: Inbox, whole: bool) -> None:
    started = studio.server_time
    since = None if whole or inbox.cursor is None else inbox.cursor - OVERLAP
    seen: set[int] = set()
    try:
        for page in studio.tasks.changed(inbox.id, since):
            _store(studio, store, inbox, page)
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


def _store(
    studio: Studio,
    store: Store,
    inbox: Inbox,
    page: Sequence[StudioTask],
    confirmed: bool = False,
) -> None:
    with store.transaction():
        doubtful = _record(studio, store, inbox, page, confirmed)
    # A task that is being deleted can be listed without its annotations, so look again.
    if doubtful:
        _store(studio, store, inbox, studio.tasks.get(inbox.id, doubtful), confirmed=True)


def _record(
    studio: Studio, store: Store, inbox: Inbox, page: Sequence[StudioTask], confirmed: bool
) -> list[int]:
    """Returns the copies that have lost an answer, unless that is `confirmed`."""
    owner = store.inboxes.owner(inbox.id)
    tasks = _tasks(store, page)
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


def _tasks(store: Store, page: Sequence[StudioTask]) -> dict[int, Task]:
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
