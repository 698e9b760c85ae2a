"""Reads the inboxes: which copies they hold, and what people did with them."""

import logging
from collections.abc import Collection, Mapping, Sequence
from datetime import timedelta

from acal.campaign.campaign import Campaign
from acal.routing import marks
from acal.routing.sync.main_project import OVERLAP
from acal.routing.sync.recorder import Recorder
from acal.store.ledger import Ledger
from acal.store.tables import Copy, Inbox, Member, Task, now
from acal.strategies.snapshot import PairState
from acal.studio.connection import RefusedError
from acal.studio.projects import Counts
from acal.studio.tasks import StudioTask

_log = logging.getLogger(__name__)

# No counter shows an edit, so each pass also reads the inboxes that have waited longest.
_SWEPT_A_PASS = 2
_SWEEP_AFTER = timedelta(seconds=20)


def sync_inboxes(
    campaign: Campaign,
    ledger: Ledger,
    counts: Mapping[int, Counts],
    nudged: Collection[int],
    thorough: bool,
) -> None:
    """Read the inboxes that changed, those that a webhook named, and a few more; or all."""
    inboxes, totals = ledger.find(Inbox), ledger.inbox_totals()
    waiting = [(i.read_at, i.id) for i in inboxes if i.read_at and now() - i.read_at > _SWEEP_AFTER]
    wanted = {*nudged, *(inbox_id for _, inbox_id in sorted(waiting)[:_SWEPT_A_PASS])}
    read = []
    for inbox in inboxes:
        if inbox.id not in counts:
            # Its answers stay, and the member gets a new inbox with their open work.
            if campaign.studio.projects.get(inbox.id) is None:
                _log.warning("Project %s: the inbox %s was deleted.", campaign.id, inbox.id)
                ledger.remove(Inbox, id=inbox.id)
                ledger.commit()
        elif thorough or inbox.unread or inbox.id in wanted or _differs(inbox, counts, totals):
            read_inbox(campaign, ledger, inbox, whole=inbox.cursor is None)
            read.append(inbox)
    totals = ledger.inbox_totals()
    if unexplained := [inbox for inbox in read if _differs(inbox, counts, totals)]:
        # Most often someone answered between the count and the read.
        counts = campaign.studio.projects.counts([inbox.id for inbox in unexplained])
        for inbox in unexplained:
            if inbox.id in counts and _differs(inbox, counts, totals):
                read_inbox(campaign, ledger, inbox, whole=True)


def read_copies(campaign: Campaign, ledger: Ledger, copies: Sequence[Copy]) -> None:
    """Read these copies again. A draft shows in no list of changes and in no counter."""
    for inbox in ledger.find(Inbox, id={copy.inbox_id for copy in copies}):
        ids = [copy.studio_id for copy in copies if copy.inbox_id == inbox.id]
        _store(campaign, ledger, inbox, campaign.studio.tasks.get(inbox.id, ids))


def _differs(
    inbox: Inbox, counts: Mapping[int, Counts], totals: Mapping[int, tuple[int, int]]
) -> bool:
    return counts[inbox.id] != Counts(*totals.get(inbox.id, (0, 0)))


def read_inbox(campaign: Campaign, ledger: Ledger, inbox: Inbox, whole: bool) -> None:
    started = campaign.studio.server_time
    since = None if whole or inbox.cursor is None else inbox.cursor - OVERLAP
    seen: set[int] = set()
    try:
        for page in campaign.studio.tasks.changed(inbox.id, since):
            _store(campaign, ledger, inbox, page)
            seen.update(found.id for found in page)
    except RefusedError as error:
        if error.status != 404:
            raise
        inbox.unread = True  # Deleted this moment; the next pass will see that.
    else:
        if whole:
            known = ledger.frame(Copy, "studio_id", inbox_id=inbox.id)["studio_id"].tolist()
            ledger.remove(Copy, inbox_id=inbox.id, studio_id=set(known) - seen)
        inbox.cursor, inbox.read_at, inbox.unread = started, now(), False
    ledger.commit()


def _store(
    campaign: Campaign,
    ledger: Ledger,
    inbox: Inbox,
    page: Sequence[StudioTask],
    confirmed: bool = False,
) -> None:
    owner = ledger.get(Member, inbox.member_id)
    tasks = _tasks(ledger, page)
    copies = _copies(ledger, inbox, page, tasks)
    recorder = Recorder(campaign, ledger, [task.id for task in tasks.values()])
    doubtful = []
    for found in page:
        copy, task = copies[found.id], tasks.get(found.id)
        real = [annotation for annotation in found.annotations if not marks.is_marker(annotation)]
        vanished = recorder.vanished(task, real, copy) if task else []
        if vanished and not confirmed:
            doubtful.append(found.id)
            continue
        copy.markers = [marker.id for marker in found.annotations if marks.is_marker(marker)]
        copy.annotations, copy.has_draft = len(found.annotations), found.has_draft
        copy.open = not copy.markers and all(a.author != owner.user_id for a in real)
        if task is None:
            continue
        state = PairState.DELIVERED if copy.open else PairState.WITHDRAWN
        recorder.assigned(task, owner.id, marks.mark_in(found.meta), state, found.created_at)
        suggested = any(v for k, v in found.data.items() if k.startswith(marks.SUGGESTIONS_FIELD))
        for annotation in real:
            recorder.submitted(task, annotation, copy, saw_suggestions=suggested)
        for answer in vanished:
            recorder.delete(answer)
    recorder.settle()
    ledger.commit()
    # A task that is being deleted can be listed without its annotations, so look again.
    if doubtful:
        again = campaign.studio.tasks.get(inbox.id, doubtful)
        _store(campaign, ledger, inbox, again, confirmed=True)


def _tasks(ledger: Ledger, page: Sequence[StudioTask]) -> dict[int, Task]:
    """The main task of each copy that is ours, by the copy's id in Label Studio."""
    keys = {found.id: marks.mark_in(found.meta).get("key") for found in page}
    by_key = {task.key: task for task in ledger.find(Task, key=set(filter(None, keys.values())))}
    tasks = {}
    for found in page:
        key = keys[found.id]
        if not isinstance(key, str) or not (number := key.partition(".")[0]).isdecimal():
            continue
        if key not in by_key:
            # Met in a rebuild: the main task is gone, and this copy holds what is left of it.
            lost = Task(key=key, studio_id=int(number), data=found.data, deleted=True)
            by_key[key] = ledger.add(lost)
        tasks[found.id] = by_key[key]
    ledger.flush()
    return tasks


def _copies(
    ledger: Ledger, inbox: Inbox, page: Sequence[StudioTask], tasks: Mapping[int, Task]
) -> dict[int, Copy]:
    known = ledger.find(Copy, inbox_id=inbox.id, studio_id=[found.id for found in page])
    copies = {copy.studio_id: copy for copy in known}
    for found in page:
        task_id = tasks[found.id].id if found.id in tasks else None
        if found.id in copies and copies[found.id].task_id != task_id:
            # The copy was deleted, and its id has gone to another.
            ledger.remove(Copy, id=copies.pop(found.id).id)
        if found.id not in copies:
            copy = Copy(inbox_id=inbox.id, studio_id=found.id, task_id=task_id)
            copies[found.id] = ledger.add(copy)
    ledger.flush()
    return copies
