"""Taking acal out of a project. Only the inboxes go: the store keeps the whole campaign."""

import json
from pathlib import Path

from acal.campaign.loop.cycle import mirror, sync
from acal.campaign.loop.sync.inboxes import read_copies, read_inbox
from acal.campaign.loop.sync.register import exchange_register
from acal.campaign.loop.sync.roster import marked_inboxes
from acal.campaign.workspace.project import AttachedProject
from acal.errors import AcalError
from acal.files import write_text
from acal.store.inboxes import Copy
from acal.store.rows import now
from acal.store.store import Store
from acal.web.report.numbers import listing

_RECORD_FORMAT = 1


def detach(project: AttachedProject, *, discard_drafts: bool = False) -> str:
    """Remove the inboxes, webhooks and backend. Returns what to tell."""
    with project.locked():
        if project.is_detached:
            return f"Project {project.id} is detached already."
        if exists := project.find_main_project() is not None:
            sync(project)
            _require_mirrored(project)
            _remove_inboxes(project, discard_drafts)
            _require_mirrored(project)
            project.studio.backends.disconnect(project.id)
            with project.store() as store:
                exchange_register(project.studio, store)
        else:
            _read_orphaned_inboxes(project)
            _remove_inboxes(project, discard_drafts)
        with project.store() as store:
            record = _write_record(project, store)
            store.project.detach()
    told = (
        "Its answers are in Label Studio, and acal keeps its people, pay and model."
        if exists
        else "Label Studio no longer has it, but acal keeps its answers, people, pay and model."
    )
    return f"Project {project.id} is detached. {told} A full record is in {record}."


def _read_orphaned_inboxes(project: AttachedProject) -> None:
    """With the main project gone this may be another server, so only marks say what is ours."""
    studio = project.studio
    marked = {p.id for p in marked_inboxes(studio.projects.newer_than(project.id), project.uid)}
    with project.store() as store:
        for inbox in store.inboxes.all():
            if inbox.id in marked:
                read_inbox(studio, store, inbox, whole=True)
            else:
                store.inboxes.delete(inbox)


def _remove_inboxes(project: AttachedProject, discard_drafts: bool) -> None:
    with project.store() as store:
        read_copies(project.studio, store, store.copies.open())
    with project.store() as store:
        _require_nothing_stranded(store, discard_drafts)
        # If this is interrupted, nobody joins or is given more work meanwhile.
        store.project.pause()
        if recruitment := store.joining.recruitment():
            recruitment.close()
        for annotator in store.annotators.all():
            store.assignments.withdraw_annotator(annotator.id)
        inbox_ids = [inbox.id for inbox in store.inboxes.all()]
    for inbox_id in inbox_ids:
        # Someone may still be answering, so each is read once more just before it goes.
        with project.store() as store:
            read_inbox(project.studio, store, store.inboxes.get(inbox_id), whole=False)
        project.studio.projects.delete(inbox_id)
        with project.store() as store:
            store.inboxes.delete(store.inboxes.get(inbox_id))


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
