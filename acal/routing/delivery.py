"""Makes the inboxes match the stored assignments. No copy is ever deleted."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from acal.campaign.campaign import Campaign
from acal.routing import marks
from acal.routing.assignments import withdraw_open
from acal.routing.suggestions import suggestions
from acal.store.ledger import Ledger
from acal.store.tables import Assignment, Copy, Inbox, Member, Task
from acal.strategies.snapshot import PairState
from acal.studio.connection import RefusedError


def deliver(campaign: Campaign, ledger: Ledger) -> None:
    wanted: dict[int, dict[int, Assignment]] = defaultdict(dict)
    delivered = ledger.find(Assignment, state=PairState.DELIVERED)
    for row in sorted(delivered, key=lambda row: row.since):
        wanted[row.member_id][row.task_id] = row
    open_copies: dict[int, list[Copy]] = defaultdict(list)
    for copy in ledger.find(Copy, open=True, task_id=Ledger.SET):
        open_copies[copy.inbox_id].append(copy)
    for inbox in ledger.find(Inbox, unread=False):
        try:
            _reconcile(campaign, ledger, inbox, wanted[inbox.member_id], open_copies[inbox.id])
        except RefusedError as error:
            # One inbox's trouble must not stop the others. A 404 mends itself at the next read.
            if error.status != 404:
                inbox.problem = str(error)
        ledger.commit()


def _reconcile(
    campaign: Campaign,
    ledger: Ledger,
    inbox: Inbox,
    wanted: dict[int, Assignment],
    open_copies: Sequence[Copy],
) -> None:
    kept: dict[int | None, Copy] = {}
    surplus = []
    for copy in sorted(open_copies, key=lambda copy: not copy.has_draft):
        if copy.task_id in wanted and copy.task_id not in kept:
            kept[copy.task_id] = copy
        else:
            surplus.append(copy)
    missing = [task_id for task_id in wanted if task_id not in kept]
    outdated = [copy for copy in kept.values() if copy.outdated]
    if not (missing or surplus or outdated):
        return
    inbox.unread = True
    ledger.commit()

    tasks = campaign.studio.tasks
    earlier = ledger.find(Copy, inbox_id=inbox.id, task_id=missing)
    reopened = {copy.task_id: copy for copy in earlier if copy.markers}
    new = [wanted[task_id] for task_id in missing if task_id not in reopened]
    _import(campaign, ledger, inbox, new)
    for copy in (*outdated, *reopened.values()):
        assert copy.task_id is not None
        tasks.update(copy.studio_id, **_records(campaign, ledger, [wanted[copy.task_id]])[0])
        for marker in copy.markers:
            tasks.delete_annotation(marker)
        copy.outdated = False
    owner = ledger.get(Member, inbox.member_id).user_id
    for copy in surplus:
        # A skip in the owner's name takes it out of their stream, yet an open tab still saves.
        marker_fields = {"result": [], "was_cancelled": True, "import_id": marks.WITHDRAWN}
        try:
            tasks.annotate(copy.studio_id, completed_by=owner, **marker_fields)
        except RefusedError as error:
            if error.status != 400:
                raise
            copy.open = False  # The account is gone, and its stream with it.
    # New copies are known by now. Markers are learned by reading.
    inbox.unread = bool(surplus or reopened)


def _import(campaign: Campaign, ledger: Ledger, inbox: Inbox, rows: Sequence[Assignment]) -> None:
    if not rows:
        return
    try:
        created = campaign.studio.tasks.create(inbox.id, _records(campaign, ledger, rows))
    except RefusedError as error:
        if error.status not in (400, 413):
            raise
        # One bad task fails a whole import.
        if len(rows) > 1:
            _import(campaign, ledger, inbox, rows[: len(rows) // 2])
            _import(campaign, ledger, inbox, rows[len(rows) // 2 :])
        else:
            ledger.get(Task, rows[0].task_id).problem = str(error)
            withdraw_open(ledger, task_id=rows[0].task_id)
    else:
        # An id may be that of a copy which someone has just deleted.
        ledger.remove(Copy, inbox_id=inbox.id, studio_id=created)
        for studio_id, row in zip(created, rows, strict=True):
            ledger.add(Copy(inbox_id=inbox.id, studio_id=studio_id, task_id=row.task_id))
    ledger.commit()


def _records(
    campaign: Campaign, ledger: Ledger, rows: Sequence[Assignment]
) -> list[dict[str, Any]]:
    config = campaign.config(ledger)
    tasks = [ledger.get(Task, row.task_id) for row in rows]
    texts = [config.text(task.data) for task in tasks]
    hints = suggestions(config, campaign.settings, campaign.embedder, texts)
    return [
        {"data": config.shown_data(task.data) | hint, "meta": marks.copy_meta(task, row)}
        for task, row, hint in zip(tasks, rows, hints, strict=True)
    ]
