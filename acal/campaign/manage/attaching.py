"""Attaching a Label Studio project, or creating one to attach."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from acal.campaign.config import ordered_questions, parse_config
from acal.campaign.loop import marks
from acal.campaign.loop.cycle import sync
from acal.campaign.loop.sealing import is_sealed, unseal
from acal.campaign.loop.sync.roster import marked_inboxes
from acal.campaign.pseudonym_key import new_pseudonym_key
from acal.campaign.workspace.project import AttachedProject
from acal.campaign.workspace.workspace import Workspace
from acal.errors import AcalError
from acal.labelstudio.projects import StudioProject
from acal.store.annotators import Status, is_made_up
from acal.store.assignments import State
from acal.store.projects import Project
from acal.store.recovery import Repair
from acal.store.store import Store

_TITLE_LENGTHS = range(3, 51)


class Attached(NamedTuple):
    project: AttachedProject
    inboxes_found: int
    """From an earlier attaching, whose database is gone."""


def create_project(workspace: Workspace, title: str, config: str, instructions: str = "") -> int:
    if len(title) not in _TITLE_LENGTHS:
        raise AcalError(f"The title has {len(title)} characters. Label Studio takes 3 to 50.")
    parse_config(config).check()
    return workspace.studio.projects.create_once(
        title=title, label_config=config, expert_instruction=instructions
    )


def attach(
    workspace: Workspace, project_id: int, *, paused: bool = False, made_from: str | None = None
) -> Attached:
    """Start from whatever the project holds. Safe to repeat.

    With `paused`, a new campaign waits to be started. One that was under way always goes on.
    """
    found = workspace.studio.projects.get(project_id)
    if found is None:
        raise _unknown_project(workspace, project_id, workspace.studio.projects.all())
    if mark := marks.InboxMark.find(found.description):
        main = mark.project_uid.partition(".")[0]
        raise AcalError(f"Project {project_id} is an inbox. Attach its main project, {main}.")
    config = parse_config(found.label_config)
    config.check()
    ordered_questions(config, workspace.settings_file.campaign(project_id))
    workspace.settings_file.create(workspace.studio_url)
    with workspace.database.lock(f"project-{project_id}", wait=120):
        was_attached = any(project.uid == found.uid for project in workspace.projects())
        inboxes_found = 0 if was_attached else _register(workspace, found, paused)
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


def _register(workspace: Workspace, found: StudioProject, paused: bool) -> int:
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
    earlier: Sequence[marks.InboxMark],
    token: str,
) -> None:
    key = next(filter(None, (unseal(m.pseudonym_key, token, found.uid) for m in earlier)), None)
    project = Project(id=found.id, uid=found.uid, title=found.title, started_at=started_at)
    project.pseudonym_key = key or new_pseudonym_key()
    project.first_release = any(
        mark.first_release or not is_sealed(mark.pseudonym_key) for mark in earlier
    )
    store.attach(project)
    store.configs.add(found.label_config, found.instructions, started_at)
    if earlier:
        store.recovery.require(Repair.STORE_LOST)
    if earlier and not key:
        store.recovery.notify(
            "pseudonyms-changed",
            "Exports have new pseudonyms: the earlier key opens only with the token that acal "
            "used then. If you have that token, remove this database and "
            ".acal/register.sqlite3 before the loop runs, and attach the project with it.",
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
    for annotator in store.annotators.with_status(Status.ACTIVE, Status.PAUSED, Status.INVITED):
        # Strangers consented to the earlier campaign alone.
        if keep_team and not is_made_up(annotator.email):
            continue
        if annotator.status == Status.INVITED:
            store.annotators.delete(annotator)
        else:
            store.annotators.set_status(annotator, Status.REMOVED)


def _unknown_project(
    workspace: Workspace, project_id: int, projects: Sequence[StudioProject]
) -> AcalError:
    mains = [f"{p.id} ({p.title})" for p in projects if not marks.InboxMark.find(p.description)]
    fix = f"It has: {', '.join(mains[-10:])}." if mains else "Create one with `acal init --title`."
    return AcalError(
        f"The Label Studio at {workspace.studio_url} has no project {project_id}. {fix}"
    )
