"""Attaching a Label Studio project, creating one to attach, and detaching it.

Each can be interrupted and asked for again. Detaching removes only the inboxes and the backend:
the store keeps the whole campaign.
"""

import hmac
import json
import logging
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from acal.caching import digest
from acal.campaign.campaign import ordered_questions, parse_config
from acal.campaign.imports import Data, Imported, add_tasks, remember
from acal.campaign.loop.changes import read_copies, read_inbox
from acal.campaign.loop.mirror import mirror
from acal.campaign.loop.sync import sync
from acal.campaign.marks import InboxMark, marked_inboxes
from acal.campaign.pseudonym_key import new_pseudonym_key
from acal.campaign.register import exchange_register
from acal.campaign.settings.fields import Deployment
from acal.campaign.workspace import AttachedProject, Workspace
from acal.errors import AcalError, Action, Do, Note, Use
from acal.files import write_text
from acal.formats.placement import Placement
from acal.labelstudio.connection import RefusedError
from acal.labelstudio.kept_texts import is_sealed, unseal
from acal.labelstudio.projects import StudioProject
from acal.numbers import listing
from acal.store.annotators import ON_TEAM, is_made_up
from acal.store.assignments import State
from acal.store.inboxes import Copy
from acal.store.projects import Project
from acal.store.recovery import Repair
from acal.store.register_copies import PSEUDONYMS_CHANGED, REGISTER_FILE
from acal.store.rows import now
from acal.store.store import Store

_log = logging.getLogger(__name__)

TITLE_LENGTHS = range(3, 51)
_CREATION_WAIT_SECONDS = 600
_RECORD_FORMAT = 1


class Attached(NamedTuple):
    project: AttachedProject
    inboxes_found: int
    """From an earlier attaching, whose database is gone."""


def attach(
    workspace: Workspace, project_id: int, *, paused: bool = False, made_from: str | None = None
) -> Attached:
    """Start from whatever the project holds. Safe to repeat.

    With `paused`, a new campaign waits to be started. One that was under way always goes on.
    """
    found = workspace.studio.projects.get(project_id)
    if found is None:
        raise _unknown_project(workspace, project_id)
    if mark := InboxMark.find(found.description):
        main = mark.project_uid.partition(".")[0]
        raise AcalError(f"Project {project_id} is an inbox. Attach its main project, {main}.")
    config = parse_config(found.label_config)
    config.check()
    ordered_questions(config, workspace.settings_file.campaign(project_id))
    workspace.settings_file.create(workspace.studio_url)
    with workspace.database.lock(f"project-{project_id}", wait=120):
        was_attached = any(project.uid == found.uid for project in workspace.projects())
        inboxes_found = 0 if was_attached else _begin_campaign(workspace, found, paused)
        project = workspace.project(project_id)
        with project.store() as store:
            store.project.made_from = made_from or store.project.made_from
            is_unread = store.project.swept_at is None
        sync(project)
        with project.store() as store:
            # Where the store has no rows of an earlier campaign, Label Studio has just told of it.
            if is_unread and not store.inboxes.all():
                _close_earlier_campaign(store, keep_team=paused)
    return Attached(project, inboxes_found)


def _unknown_project(workspace: Workspace, project_id: int) -> AcalError:
    projects = workspace.studio.projects.all()
    mains = [f"{p.id} ({p.title})" for p in projects if not InboxMark.find(p.description)]
    cause = f"The Label Studio at {workspace.studio_url} has no project {project_id}."
    if not mains:
        return AcalError(cause, Do("Create one", Action.CREATE_PROJECT))
    return AcalError(f"{cause} It has: {', '.join(mains[-10:])}.")


def _begin_campaign(workspace: Workspace, found: StudioProject, paused: bool) -> int:
    """Or go on with the one that its inboxes tell of. Returns how many people have one."""
    known = next((row for row in workspace.database.projects() if row.id == found.id), None)
    if known and known.uid != found.uid:
        _vacate_id(workspace, found.id)
        known = None
    studio = workspace.studio
    earlier = marked_inboxes(studio.projects.newer_than(found.id), found.uid)
    # The server's clock is read to the second, and an answer of this second came before.
    started_at = studio.server_time + timedelta(seconds=1)
    started_at = min((inbox.created_at for inbox in earlier), default=started_at)
    with workspace.database.store(found.id) as store:
        if known is None:
            _add(store, found, started_at, list(earlier.values()), studio.token)
        elif earlier:
            # It was detached while its Label Studio was out of sight, and so never ended.
            store.project.detached_at = store.project.finished = None
            store.recovery.require(Repair.STORE_BEHIND)
        else:
            store.project.attach_again(started_at)
            _close_earlier_campaign(store, keep_team=paused)
        if paused and not earlier:
            store.project.pause()
    return len({mark.user_id for mark in earlier.values()})


def _vacate_id(workspace: Workspace, project_id: int) -> None:
    with workspace.database.store(project_id) as store:
        if not store.project.detached_at:
            raise AcalError(
                f"acal runs another project {project_id}, {store.project.title!r}, which this "
                "Label Studio does not have. If it was deleted, detach it first. Otherwise check "
                "LABEL_STUDIO_URL, or use another folder for this server."
            )
        store.project.vacate_id()


def _add(
    store: Store,
    found: StudioProject,
    started_at: datetime,
    earlier: Sequence[InboxMark],
    token: str,
) -> None:
    key = next(filter(None, (unseal(m.pseudonym_key, token, found.uid) for m in earlier)), None)
    project = Project(id=found.id, uid=found.uid, title=found.title, started_at=started_at)
    project.pseudonym_key = key or new_pseudonym_key()
    project.key_was_readable = any(
        mark.key_was_readable or not is_sealed(mark.pseudonym_key) for mark in earlier
    )
    if project.key_was_readable:
        project.keep_earliest_rules()
    store.attach(project)
    store.configs.add(found.label_config, found.instructions, started_at)
    if earlier:
        store.recovery.require(Repair.STORE_LOST)
    if earlier and not key:
        store.recovery.notify(
            PSEUDONYMS_CHANGED,
            "Exports have new pseudonyms: the earlier key opens only with the token that acal "
            "used then. If you have that token, remove this database and "
            f".acal/{REGISTER_FILE} before the loop runs, and attach the project with it.",
        )


def _close_earlier_campaign(store: Store, keep_team: bool) -> None:
    """Its answers cost the new one nothing, and its team is given no work unasked."""
    project, earlier = store.project, store.assignments.in_state(*State)
    for row in earlier:
        if row.since < project.started_at:
            row.charged = False
    last_round = max((row.round for row in earlier if row.round is not None), default=-1)
    if last_round >= project.first_round:
        project.begin_after(last_round)
    for annotator in store.annotators.with_status(*ON_TEAM):
        # Strangers consented to the earlier campaign alone.
        if not keep_team or is_made_up(annotator.email):
            store.annotators.remove(annotator)


def set_up_project(
    workspace: Workspace,
    title: str,
    config: str,
    rows: Sequence[Data],
    instructions: str = "",
    *,
    paused: bool = False,
    placement: Placement | None = None,
    repeats: AttachedProject | None = None,
    finish: Callable[[AttachedProject], None] | None = None,
) -> tuple[AttachedProject, Imported]:
    """Create it, fill it, and only then attach it. However often that is asked, there is one.

    It is never the project that it `repeats`. Once `finish` has succeeded it is not called again,
    so asking again undoes nothing that the manager has changed since.
    """
    title = title.strip()
    parts = title, config, instructions, *([repeats.uid] if repeats else [])
    made_from = digest(*parts, rows)
    intent = workspace.folder / "new" / digest(workspace.studio_url, *parts)
    with workspace.database.lock("new projects", _CREATION_WAIT_SECONDS):
        project_id, imported = _made_already(workspace, made_from), Imported(0, len(rows))
        if project_id is None:
            project_id = _begun(workspace, intent, title, config) or create_project(
                workspace, title, config, instructions
            )
            imported = _fill(workspace, project_id, config, rows)
        project = attach(workspace, project_id, paused=paused, made_from=made_from).project
        if finish and intent.exists():
            finish(project)
        if placement:
            remember(project, placement)
        intent.unlink(missing_ok=True)
    return project, imported


def create_project(workspace: Workspace, title: str, config: str, instructions: str = "") -> int:
    if len(title) not in TITLE_LENGTHS:
        raise AcalError(f"The title has {len(title)} characters. Label Studio takes 3 to 50.")
    parse_config(config).check()
    return workspace.studio.projects.create_once(
        title=title, label_config=config, expert_instruction=instructions
    )


def _made_already(workspace: Workspace, made_from: str) -> int | None:
    for row in workspace.database.projects():
        is_same = row.made_from == made_from and not row.detached_at
        if is_same and workspace.project(row.id).find_main_project():
            return row.id
    return None


def _begun(workspace: Workspace, intent: Path, title: str, config: str) -> int | None:
    """The project that an interrupted attempt created, whose id it may never have heard.

    The first attempt notes in `intent` the projects that look the same, as they are not its own.
    """
    alike = [
        found
        for found in workspace.studio.projects.all()
        if (found.title, found.label_config.split()) == (title, config.split())
    ]
    if not intent.exists():
        write_text(intent, json.dumps([found.uid for found in alike]))
    earlier = json.loads(intent.read_text("utf-8"))
    own = [found.id for found in alike if found.uid not in earlier]
    # On a busy SQLite, Label Studio replays a request that had half succeeded.
    workspace.studio.projects.delete_empty(own[:-1])
    return own[-1] if own else None


def _fill(workspace: Workspace, project_id: int, config: str, rows: Sequence[Data]) -> Imported:
    studio = workspace.studio
    try:
        present = {task.id: task.data for page in studio.tasks.survey(project_id) for task in page}
        return add_tasks(studio, project_id, parse_config(config), present, rows)
    except RefusedError:
        studio.projects.delete_empty([project_id])
        raise
    except AcalError as error:
        raise AcalError(
            error.note.after(
                f"Project {project_id} does not have all its tasks yet, and gets the rest when you "
                "create it again in the same way."
            )
        ) from error


def connect_backend(project: AttachedProject) -> Note | None:
    """Make this server the project's ML backend. Returns why Label Studio refused, if it did."""
    deployment = project.workspace.deployment
    url, problem = deployment.backend_url or deployment.own_url, None
    try:
        project.studio.backends.connect(project.id, url, backend_password(deployment))
    except RefusedError as error:
        problem = error.note
    with project.store() as store:
        row = store.project
        if problem and problem != row.backend_problem:
            _log.info("%s Routing works without it, by polling.", problem)
        row.backend_url, row.backend_problem = None if problem else url, problem
    return problem


def backend_password(deployment: Deployment) -> str | None:
    """What Label Studio is given. Any of its users could get at it, so it opens no dashboard."""
    if deployment.password is None:
        return None
    return hmac.digest(deployment.password.get_secret_value().encode(), b"backend", "sha256").hex()


def accepts_password(deployment: Deployment, given: str | None) -> bool:
    """Whether a caller of the ML backend's routes may come in."""
    if deployment.password is None:
        return True
    accepted = (deployment.password.get_secret_value(), backend_password(deployment) or "")
    return any(hmac.compare_digest((given or "").encode(), own.encode()) for own in accepted)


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
            Use("Have them submitted, or discard the drafts", discard_drafts=True),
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
