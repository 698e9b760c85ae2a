"""Taking acal out of a project, which keeps every answer."""

import json
from pathlib import Path

from acal.campaign.attention import listing
from acal.campaign.campaign import Campaign
from acal.errors import AcalError
from acal.files import write_text
from acal.routing.assignments import withdraw_open
from acal.routing.cycle import mirror, sync
from acal.routing.sync.inboxes import read_copies, read_inbox
from acal.store.ledger import Ledger
from acal.store.tables import Answer, Copy, Inbox, Member, Project, Status, Task, now

_RECORD_FORMAT = 1


def detach(campaign: Campaign, *, discard_drafts: bool = False) -> Path:
    """Remove the inboxes, webhooks and backend. Returns the record kept of all that was stored."""
    with campaign.training_alone(), campaign.exclusively():
        sync(campaign)
        with campaign.ledger() as ledger:
            read_copies(campaign, ledger, ledger.find(Copy, open=True))
        _require_mirrored(campaign)
        with campaign.ledger() as ledger:
            _require_nothing_stranded(ledger, discard_drafts)
            # From here on, an interrupted detach does not have the loop make new inboxes.
            for member in ledger.find(Member, status=(Status.ACTIVE, Status.PAUSED)):
                member.status = Status.REMOVED
            withdraw_open(ledger)
            inbox_ids = [inbox.id for inbox in ledger.find(Inbox)]
        for inbox_id in inbox_ids:
            # Someone may still be answering, so each is read once more just before it goes.
            with campaign.ledger() as ledger:
                read_inbox(campaign, ledger, ledger.get(Inbox, inbox_id), whole=False)
            campaign.studio.projects.delete(inbox_id)
            with campaign.ledger() as ledger:
                ledger.remove(Inbox, id=inbox_id)
        _require_mirrored(campaign)
        campaign.studio.backends.disconnect(campaign.id)
        with campaign.ledger() as ledger:
            record = _write_record(campaign, ledger)
            ledger.remove(Project)
    return record


def _require_mirrored(campaign: Campaign) -> None:
    mirror(campaign)
    with campaign.ledger() as ledger:
        if pending := ledger.find(Answer, mirror_pending=True):
            raise AcalError(
                f"Not detached, as {len(pending):,} answers are not yet in the main project. "
                f"{pending[0].mirror_problem} Mend that, and run this again."
            )


def _require_nothing_stranded(ledger: Ledger, discard_drafts: bool) -> None:
    def owners(copies: list[Copy]) -> str:
        inboxes = ledger.find(Inbox, id={copy.inbox_id for copy in copies})
        return listing([ledger.get(Member, inbox.member_id).email for inbox in inboxes])

    if foreign := [copy for copy in ledger.find(Copy, task_id=None) if copy.annotations]:
        raise AcalError(
            f"Not detached: the inboxes of {owners(foreign)} hold answers on tasks that acal did "
            "not put there. Export those in Label Studio, delete the tasks, and run this again."
        )
    if not discard_drafts and (drafts := ledger.find(Copy, open=True, has_draft=True)):
        raise AcalError(
            f"Not detached: there are drafts in the inboxes of {owners(drafts)}. "
            "Have them submitted, or give --discard-drafts."
        )


def _write_record(campaign: Campaign, ledger: Ledger) -> Path:
    """What the main project cannot hold too: replaced answers, and those of deleted tasks."""
    tasks = {task.id: task for task in ledger.find(Task)}
    emails = {member.id: member.email for member in ledger.find(Member)}
    fields = ("result", "skipped", "lead_time", "created_at", "current", "deleted", "history")
    answers = [
        {"task": tasks[a.task_id].studio_id, "data": tasks[a.task_id].data}
        | {"annotator": emails[a.member_id]}
        | {name: getattr(a, name) for name in fields}
        for a in ledger.find(Answer)
    ]
    record = {"format": _RECORD_FORMAT, "pseudonym_key": ledger.project.pseudonym_key}
    path = campaign.folder / f"detached-{now():%Y-%m-%d-%H%M%S}.json"
    write_text(path, json.dumps(record | {"answers": answers}, default=str))
    return path
