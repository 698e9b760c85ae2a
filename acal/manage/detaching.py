"""Taking acal out of a project, which keeps every answer."""

import json
from pathlib import Path

from acal.errors import AcalError
from acal.files import write_text
from acal.loop.cycle import mirror, sync
from acal.loop.sync.inboxes import read_copies, read_inbox
from acal.store.annotators import Status
from acal.store.inboxes import Copy
from acal.store.rows import now
from acal.store.store import Store
from acal.views.attention import listing
from acal.workspace.project import AttachedProject

_RECORD_FORMAT = 1


def detach(project: AttachedProject, *, discard_drafts: bool = False) -> Path:
    """Remove the inboxes, webhooks and backend. Returns the record kept of all that was stored."""
    with project.training_locked(), project.locked():
        sync(project)
        with project.store() as store:
            read_copies(project.studio, store, store.copies.open())
        _require_mirrored(project)
        with project.store() as store:
            _require_nothing_stranded(store, discard_drafts)
            # From here on, an interrupted detach does not have the loop make new inboxes.
            for annotator in store.annotators.with_status(Status.ACTIVE, Status.PAUSED):
                store.annotators.set_status(annotator, Status.REMOVED)
            inbox_ids = [inbox.id for inbox in store.inboxes.all()]
        for inbox_id in inbox_ids:
            # Someone may still be answering, so each is read once more just before it goes.
            with project.store() as store:
                read_inbox(project.studio, store, store.inboxes.get(inbox_id), whole=False)
            project.studio.projects.delete(inbox_id)
            with project.store() as store:
                store.inboxes.delete(store.inboxes.get(inbox_id))
        _require_mirrored(project)
        project.studio.backends.disconnect(project.id)
        # Nobody could be erased from them later.
        project.models.forget()
        with project.store() as store:
            record = _write_record(project, store)
            store.detach()
    database = project.installation.database
    if database.shared and not database.projects():
        database.shared.forget_vectors()
    return record


def _require_mirrored(project: AttachedProject) -> None:
    mirror(project)
    with project.store() as store:
        if pending := store.answers.refused_mirrors():
            raise AcalError(
                f"Not detached, as {len(pending):,} answers are not yet in the main project. "
                f"{pending[0].mirror_problem} Mend that, and try again."
            )


def _require_nothing_stranded(store: Store, discard_drafts: bool) -> None:
    def owners(copies: list[Copy]) -> str:
        return listing(sorted({store.inboxes.owner(copy.inbox_id).email for copy in copies}))

    if foreign := [copy for copy in store.copies.foreign() if copy.annotations]:
        raise AcalError(
            f"Not detached: the inboxes of {owners(foreign)} hold answers on tasks that acal did "
            "not put there. Export those in Label Studio, delete the tasks, and try again."
        )
    drafts = [copy for copy in store.copies.open() if copy.has_draft]
    if drafts and not discard_drafts:
        raise AcalError(
            f"Not detached: there are drafts in the inboxes of {owners(drafts)}.",
            terminal="Have them submitted, or give --discard-drafts.",
            browser="Have them submitted, or tick “Discard drafts”.",
        )


def _write_record(project: AttachedProject, store: Store) -> Path:
    """What the main project cannot hold too: replaced answers, and those of deleted tasks."""
    tasks = {task.id: task for task in store.tasks.all()}
    emails = {annotator.id: annotator.email for annotator in store.annotators.all()}
    fields = ("result", "skipped", "lead_time", "created_at", "current", "deleted", "history")
    answers = [
        {"task": tasks[a.task_id].studio_id, "data": tasks[a.task_id].data}
        | {"annotator": emails[a.annotator_id]}
        | {name: getattr(a, name) for name in fields}
        for a in store.answers.all()
    ]
    record = {"format": _RECORD_FORMAT, "pseudonym_key": store.project.pseudonym_key}
    path = project.folder / f"detached-{now():%Y-%m-%d-%H%M%S}.json"
    write_text(path, json.dumps(record | {"answers": answers}, default=str))
    return path
