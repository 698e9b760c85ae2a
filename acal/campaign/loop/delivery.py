"""Makes the inboxes match the stored assignments. No copy is ever deleted.

Label Studio serves open copies in the order of their ids, which cannot be changed. So for an
urgent task to come next, the copies before it are withdrawn and written again behind it.
"""

import math
import time
from collections.abc import Collection, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from acal.campaign import marks
from acal.campaign.campaign import current_config
from acal.campaign.learning.suggestions import suggestions
from acal.campaign.loop.changes import Poller, read_copies
from acal.campaign.loop.inboxes import maintain_inboxes
from acal.campaign.workspace import AttachedProject
from acal.labelstudio.connection import RefusedError
from acal.store.annotators import is_made_up
from acal.store.assignments import Assignment
from acal.store.inboxes import Copy, Inbox
from acal.store.store import Store

_WEBHOOKS_A_PASS = 10
# A marker keeps a copy out of the stream, but not out of its owner's postponed tasks.
_HIDDEN: dict[str, Any] = {"overlap": 0, "is_labeled": True}
_SERVED: dict[str, Any] = {"overlap": 2, "is_labeled": False}


def deliver(
    project: AttachedProject, poller: Poller, admitted: Collection[int], seconds: float
) -> bool:
    """The `admitted` newcomers get an inbox first. Returns whether every inbox is filled."""
    studio = project.studio
    # Newcomers have nothing to do meanwhile, so they go before the gateway's writes.
    with project.store() as store, studio.write_lock.kept() if admitted else nullcontext():
        delivery = Delivery(project, store, poller)
        maintain_inboxes(studio, store, delivery.settings, admitted)
        is_filled = delivery.fill_inboxes(seconds)
        if is_filled:
            delivery.add_webhooks()
    return is_filled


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


def arrange(
    wanted: Sequence[int],
    urgent: Collection[int],
    open_copies: Sequence[Copy],
    withdrawn: Sequence[Copy],
) -> InboxChanges:
    """What makes a stream serve the `wanted` tasks, the `urgent` first. A draft keeps its place."""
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


class Delivery:
    """One pass's writes to the inboxes. New answers are read between them, so rows can change."""

    def __init__(self, project: AttachedProject, store: Store, poller: Poller) -> None:
        self._studio, self._store, self._poller = project.studio, store, poller
        self.settings = project.settings
        self._embedder = partial(project.models.text_embedder, project.campaign())

    def fill_inboxes(self, seconds: float) -> bool:
        """Returns whether every inbox is filled.

        After so many seconds, those that only need more tasks are left to the next pass. By then
        someone quick may need them more.
        """
        store, deadline, is_complete = self._store, math.inf, True
        for inbox in store.inboxes.out_of_step():
            self._poller.poll(store)
            if inbox.unread:
                continue
            wanted, changes = self._changes(inbox)
            if changes.only_top_up and time.monotonic() > deadline:
                is_complete = False
                continue
            deadline = min(deadline, time.monotonic() + seconds)
            with store.transaction():
                try:
                    if changes.overtaken:
                        # A draft shows only when its copy is read, and one that has a draft stays.
                        read_copies(self._studio, store, changes.overtaken)
                        wanted, changes = self._changes(inbox)
                    self._write(inbox, wanted, changes)
                except RefusedError as error:
                    # One inbox's trouble must not stop the others. The next read mends a 404.
                    if error.status != 404:
                        inbox.problem = str(error)
        self._hide_withdrawn()
        return is_complete

    def add_webhooks(self) -> None:
        """A few at a time. They only make the loop quicker, so they must not hold it up."""
        store, url = self._store, self._store.project.backend_url
        if url is None:
            return
        # A stranger works only through the gateway, which wakes the loop itself.
        strangers = {one.id for one in store.annotators.all() if is_made_up(one.email)}
        others = [inbox for inbox in store.inboxes.all() if inbox.annotator_id not in strangers]
        for inbox in [inbox for inbox in others if inbox.watched_by != url][:_WEBHOOKS_A_PASS]:
            with suppress(RefusedError):
                self._studio.backends.watch(inbox.id, url)
            with store.transaction():
                inbox.watched_by = url
            self._poller.poll(store)

    def _changes(self, inbox: Inbox) -> tuple[dict[int, Assignment], InboxChanges]:
        """With the assignments that it should serve, by task."""
        store = self._store
        wanted = {row.task_id: row for row in store.assignments.delivered_to(inbox.annotator_id)}
        tasks, open_copies = store.tasks.by_id(wanted), store.copies.open_in(inbox.id)
        urgent = {task.id for task in tasks if task.prioritised or wanted[task.id].by_hand}
        missing = wanted.keys() - {copy.task_id for copy in open_copies}
        withdrawn = [copy for copy in store.copies.of_tasks(missing, inbox.id) if copy.markers]
        return wanted, arrange(list(wanted), urgent, open_copies, withdrawn)

    def _write(self, inbox: Inbox, wanted: dict[int, Assignment], changes: InboxChanges) -> None:
        leaving = [*changes.surplus, *changes.overtaken]
        if not (changes.new or changes.rewritten or leaving):
            return
        with self._store.transaction():
            inbox.unread = True
            for copy in leaving:
                # Outdated, so that it is written whole if it is ever served again.
                copy.to_hide = copy.outdated = True
        if changes.new:
            self._import(inbox, [wanted[task] for task in changes.new])
        for copy in changes.rewritten:
            assert copy.task_id is not None
            self._rewrite(copy, wanted[copy.task_id])
        owner = self._store.inboxes.owner(inbox.id).user_id
        for copy in leaving:
            self._withdraw(copy, owner)
        # New copies are known by now. Markers are learned by reading.
        inbox.unread = bool(leaving) or any(copy.markers for copy in changes.rewritten)

    def _import(self, inbox: Inbox, rows: Sequence[Assignment]) -> None:
        try:
            write = partial(self._studio.tasks.create, inbox.id, self._records(rows))
        except RefusedError as error:
            self._isolate(inbox, rows, error)
            return
        # What the poller is refused says nothing of these tasks.
        outcome = self._poller.during(self._store, inbox, write)
        try:
            created = outcome()
        except RefusedError as error:
            self._isolate(inbox, rows, error)
            return
        with self._store.transaction():
            tasks = {own: row.task_id for own, row in zip(created, rows, strict=True)}
            self._store.copies.add(inbox.id, tasks)

    def _isolate(self, inbox: Inbox, rows: Sequence[Assignment], error: RefusedError) -> None:
        """One bad task fails the request for them all."""
        if error.status not in (400, 413):
            raise error
        if middle := len(rows) // 2:
            self._import(inbox, rows[:middle])
            self._import(inbox, rows[middle:])
        else:
            with self._store.transaction():
                self._store.tasks.note_refusal(self._store.tasks.get(rows[0].task_id), str(error))

    def _rewrite(self, copy: Copy, row: Assignment) -> None:
        self._studio.tasks.update(copy.studio_id, **self._records([row])[0], **_SERVED)
        for marker in copy.markers:
            self._studio.tasks.delete_annotation(marker)
        # Open at once, since the gateway serves only what the store holds as open.
        copy.open, copy.outdated, copy.to_hide = True, False, False

    def _withdraw(self, copy: Copy, owner: int | None) -> None:
        """A skip in the owner's name takes it out of their stream, yet an open tab still saves."""
        marker = {"result": [], "was_cancelled": True, "import_id": marks.WITHDRAWN}
        try:
            self._studio.tasks.annotate(copy.studio_id, completed_by=owner, **marker)
        except RefusedError as error:
            if error.status != 400:  # The account is gone, and its stream with it.
                raise
        copy.open = False

    def _hide_withdrawn(self) -> None:
        for copy in self._store.copies.to_hide():
            self._poller.poll(self._store)
            if not copy.open:
                with suppress(RefusedError):
                    self._studio.tasks.update(copy.studio_id, **_HIDDEN)
                with self._store.transaction():
                    copy.to_hide = False

    def _records(self, rows: Sequence[Assignment]) -> list[dict[str, Any]]:
        """What Label Studio is sent as each assignment's copy."""
        store, config = self._store, current_config(self._store)
        tasks = [store.tasks.get(row.task_id) for row in rows]
        data = {task.studio_id: task.data for task in tasks}
        shown = self._studio.tasks.as_shown(store.project.id, data)
        texts = [config.text(task.data) for task in tasks]
        hints = suggestions(config, self.settings, self._embedder, texts)
        return [
            {
                "data": config.shown_data(shown[task.studio_id]) | hint,
                "meta": marks.copy_meta(task, row),
            }
            for task, row, hint in zip(tasks, rows, hints, strict=True)
        ]
