"""Attaching a Label Studio project, or creating one to attach."""

from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from acal.campaign.config import ordered_questions, parse_config
from acal.errors import AcalError
from acal.loop import marks
from acal.loop.cycle import sync
from acal.loop.sealing import is_sealed, unseal
from acal.loop.sync.roster import marked_inboxes
from acal.manage.rekeying import new_pseudonym_key
from acal.store.projects import Project
from acal.store.recovery import Repair
from acal.studio.projects import StudioProject
from acal.workspace.project import AttachedProject
from acal.workspace.workspace import Workspace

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


def attach(workspace: Workspace, project_id: int) -> Attached:
    """Start from whatever the project holds. Safe to repeat."""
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
        inboxes_found = _register(workspace, found)
        project = workspace.project(project_id)
        sync(project)
    return Attached(project, inboxes_found)


def _register(workspace: Workspace, found: StudioProject) -> int:
    known = {project.id: project for project in workspace.projects()}
    if found.id in known:
        if known[found.id].uid != found.uid:
            raise AcalError(
                f"{workspace.home} already runs a project {found.id} of another Label Studio. "
                "Check LABEL_STUDIO_URL, or use another folder for this server."
            )
        return 0
    studio = workspace.studio
    earlier = marked_inboxes(studio.projects.newer_than(found.id), found.uid)
    keys = (unseal(mark.pseudonym_key, studio.token, found.uid) for mark in earlier.values())
    key = next(filter(None, keys), None)
    with workspace.database.store(found.id) as store:
        project = Project(id=found.id, uid=found.uid, title=found.title)
        project.pseudonym_key = key or new_pseudonym_key()
        project.first_release = any(
            mark.first_release or not is_sealed(mark.pseudonym_key) for mark in earlier.values()
        )
        # The server's clock is read to the second, and an answer of this second came before.
        started_at = studio.server_time + timedelta(seconds=1)
        project.started_at = min((inbox.created_at for inbox in earlier), default=started_at)
        store.attach(project)
        store.configs.add(found.label_config, found.instructions, project.started_at)
        if earlier:
            store.recovery.require(Repair.STORE_LOST)
        if earlier and not key:
            store.recovery.notify(
                "pseudonyms-changed",
                "Exports have new pseudonyms: the earlier key opens only with the token that acal "
                "used then. If you have that token, remove this database before the loop runs, "
                "and attach the project with it.",
            )
    return len({mark.user_id for mark in earlier.values()})


def _unknown_project(
    workspace: Workspace, project_id: int, projects: Sequence[StudioProject]
) -> AcalError:
    mains = [f"{p.id} ({p.title})" for p in projects if not marks.InboxMark.find(p.description)]
    fix = f"It has: {', '.join(mains[-10:])}." if mains else "Create one with `acal init --title`."
    return AcalError(
        f"The Label Studio at {workspace.studio_url} has no project {project_id}. {fix}"
    )
