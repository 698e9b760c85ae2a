"""Makes the inboxes match the stored assignments. No copy is ever deleted."""

import math
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from acal.campaign import marks
from acal.campaign.campaign import current_config
from acal.campaign.learning.suggestions import suggestions
from acal.campaign.loop.changes import Poller, read_copies
from acal.campaign.settings.fields import CampaignSettings
from acal.labelstudio.client import Studio
from acal.labelstudio.connection import RefusedError
from acal.model.embeddings import Embedder
from acal.store.annotators import is_made_up
from acal.store.assignments import Assignment
from acal.store.inboxes import Copy, Inbox
from acal.store.store import Store

Records = Callable[[Sequence[Assignment]], list[dict[str, Any]]]
"""What Label Studio is sent as each assignment's copy."""

# A marker keeps a copy out of the stream, but not out of its owner's postponed tasks.
_HIDDEN: dict[str, Any] = {"overlap": 0, "is_labeled": True}
_SERVED: dict[str, Any] = {"overlap": 2, "is_labeled": False}


def fill_inboxes(
    studio: Studio,
    store: Store,
    settings: CampaignSettings,
    embedder: Callable[[], Embedder],
    listener: Poller,
    seconds: float,
) -> bool:
    """Returns whether every inbox is filled.

    After so many seconds, those that only need more tasks are left to the next pass. By then
    someone quick may need them more.
    """
    records, deadline = partial(_records, studio, store, settings, embedder), math.inf
    is_complete = True
    for inbox in store.inboxes.out_of_step():
        listener.catch_up(store)
        if inbox.unread:
            continue
        wanted, changes = _changes(store, inbox)
        if changes.only_top_up and time.monotonic() > deadline:
            is_complete = False
            continue
        deadline = min(deadline, time.monotonic() + seconds)
        with store.transaction():
            try:
                if changes.overtaken:
                    # A draft shows only when its copy is read, and one that has a draft stays.
                    read_copies(studio, store, changes.overtaken)
                    wanted, changes = _changes(store, inbox)
                _write(studio, store, records, listener, inbox, wanted, changes)
            except RefusedError as error:
                # One inbox's trouble must not stop the others. A 404 mends itself at the next read.
                if error.status != 404:
                    inbox.problem = str(error)
    _hide_withdrawn(studio, store, listener)
    return is_complete


@dataclass(frozen=True)
class InboxChanges:
    new: list[int]
    """The tasks that need a new copy, in order."""
    rewritten: list[Copy]
    """Copies that are outdated, or withdrawn and wanted again."""
    surplus: list[Copy]
    overtaken: list[Copy]
    """Wanted, but in the way of an urgent task. Their tasks are among the `new`."""
    brings_urgent: bool

    @property
    def only_top_up(self) -> bool:
        others = self.rewritten or self.surplus or self.overtaken or self.brings_urgent
        return bool(self.new) and not others


def _changes(store: Store, inbox: Inbox) -> tuple[dict[int, Assignment], InboxChanges]:
    """With the assignments that it should serve, by task."""
    wanted = {row.task_id: row for row in store.assignments.delivered_to(inbox.annotator_id)}
    tasks, open_copies = store.tasks.by_id(wanted), store.copies.open_in(inbox.id)
    urgent = {task.id for task in tasks if task.prioritised or wanted[task.id].by_hand}
    missing = wanted.keys() - {copy.task_id for copy in open_copies}
    withdrawn = [copy for copy in store.copies.of_tasks(missing, inbox.id) if copy.markers]
    return wanted, arrange(list(wanted), urgent, open_copies, withdrawn)


def _write(
    studio: Studio,
    store: Store,
    records: Records,
    listener: Poller,
    inbox: Inbox,
    wanted: dict[int, Assignment],
    changes: InboxChanges,
) -> None:
    leaving = [*changes.surplus, *changes.overtaken]
    if not (changes.new or changes.rewritten or leaving):
        return
    with store.transaction():
        inbox.unread = True
        for copy in leaving:
            # Outdated, so that it is written whole if it is ever served again.
            copy.to_hide = copy.outdated = True

    _import(studio, store, records, listener, inbox, [wanted[task] for task in changes.new])
    for copy in changes.rewritten:
        assert copy.task_id is not None
        studio.tasks.update(copy.studio_id, **records([wanted[copy.task_id]])[0], **_SERVED)
        for marker in copy.markers:
            studio.tasks.delete_annotation(marker)
        # Open at once, since the gateway serves only what the store holds as open.
        copy.open, copy.outdated, copy.to_hide = True, False, False
    owner = store.inboxes.owner(inbox.id).user_id
    for copy in leaving:
        # A skip in the owner's name takes it out of their stream, yet an open tab still saves.
        marker_fields = {"result": [], "was_cancelled": True, "import_id": marks.WITHDRAWN}
        try:
            studio.tasks.annotate(copy.studio_id, completed_by=owner, **marker_fields)
        except RefusedError as error:
            if error.status != 400:  # The account is gone, and its stream with it.
                raise
        copy.open = False
    # New copies are known by now. Markers are learned by reading.
    inbox.unread = bool(leaving) or any(copy.markers for copy in changes.rewritten)


def _hide_withdrawn(studio: Studio, store: Store, listener: Poller) -> None:
    for copy in store.copies.to_hide():
        listener.catch_up(store)
        if not copy.open:
            with suppress(RefusedError):
                studio.tasks.update(copy.studio_id, **_HIDDEN)
            with store.transaction():
                copy.to_hide = False


def _import(
    studio: Studio,
    store: Store,
    records: Records,
    listener: Poller,
    inbox: Inbox,
    rows: Sequence[Assignment],
) -> None:
    if not rows:
        return

    def isolate(error: RefusedError) -> None:
        """One bad task fails the request for them all."""
        if error.status not in (400, 413):
            raise error
        if len(rows) > 1:
            for half in (rows[: len(rows) // 2], rows[len(rows) // 2 :]):
                _import(studio, store, records, listener, inbox, half)
        else:
            with store.transaction():
                store.tasks.note_refusal(store.tasks.get(rows[0].task_id), str(error))

    try:
        write = partial(studio.tasks.create, inbox.id, records(rows))
    except RefusedError as error:
        isolate(error)
        return
    # What the listener is refused says nothing of these tasks.
    outcome = listener.during(store, inbox, write)
    try:
        created = outcome()
    except RefusedError as error:
        isolate(error)
    else:
        with store.transaction():
            tasks = {own: row.task_id for own, row in zip(created, rows, strict=True)}
            store.copies.add(inbox.id, tasks)


def _records(
    studio: Studio,
    store: Store,
    settings: CampaignSettings,
    embedder: Callable[[], Embedder],
    rows: Sequence[Assignment],
) -> list[dict[str, Any]]:
    config = current_config(store)
    tasks = [store.tasks.get(row.task_id) for row in rows]
    shown = studio.tasks.as_shown(store.project.id, {task.studio_id: task.data for task in tasks})
    hints = suggestions(config, settings, embedder, [config.text(task.data) for task in tasks])
    return [
        {
            "data": config.shown_data(shown[task.studio_id]) | hint,
            "meta": marks.copy_meta(task, row),
        }
        for task, row, hint in zip(tasks, rows, hints, strict=True)
    ]


_WEBHOOKS_A_PASS = 10


def watch_inboxes(studio: Studio, store: Store, listener: Poller) -> None:
    """Add a few webhooks. They only make the loop quicker, so they must not hold it up."""
    backend_url = store.project.backend_url
    if backend_url is None:
        return
    # A stranger works only through the gateway, which wakes the loop itself.
    strangers = {one.id for one in store.annotators.all() if is_made_up(one.email)}
    others = [inbox for inbox in store.inboxes.all() if inbox.annotator_id not in strangers]
    for inbox in [inbox for inbox in others if inbox.watched_by != backend_url][:_WEBHOOKS_A_PASS]:
        with suppress(RefusedError):
            studio.backends.watch(inbox.id, backend_url)
        with store.transaction():
            inbox.watched_by = backend_url
        listener.catch_up(store)


def arrange(
    wanted: Sequence[int],
    urgent: Collection[int],
    open_copies: Sequence[Copy],
    withdrawn: Sequence[Copy],
) -> InboxChanges:
    """`wanted` and `urgent` are task ids. A copy with a draft keeps its place."""
    preferred = sorted((*open_copies, *withdrawn), key=lambda c: (c.open, c.has_draft, c.studio_id))
    best = {copy.task_id: copy for copy in preferred}
    places = [
        best[task].studio_id if task in best else math.inf for task in wanted if task in urgent
    ]
    last_urgent = max(places, default=0)
    found = {task: best[task] for task in wanted if task in best}
    in_the_way = {
        task: copy
        for task, copy in found.items()
        if task not in urgent and copy.studio_id < last_urgent and not copy.has_draft
    }
    # The first of them may be on screen. If so it is answered there, long before it comes again.
    on_screen = min(in_the_way, key=lambda task: in_the_way[task].studio_id, default=None)
    new = [task for task in wanted if task not in found or task in in_the_way]
    return InboxChanges(
        new=sorted(new, key=lambda task: (task not in urgent, task == on_screen)),
        rewritten=[
            copy
            for task, copy in found.items()
            if task not in in_the_way and (copy.outdated or not copy.open)
        ],
        surplus=[copy for copy in open_copies if copy not in found.values()],
        overtaken=[copy for copy in in_the_way.values() if copy.open],
        brings_urgent=any(task in urgent for task in new),
    )
