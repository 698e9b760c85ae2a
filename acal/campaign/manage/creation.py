"""A new project with its tasks. However often it is asked for or interrupted, there is one."""

import json
from collections.abc import Sequence
from pathlib import Path

from acal.campaign.config import parse_config
from acal.campaign.manage.attaching import attach, create_project
from acal.campaign.manage.importing import Data, Imported, add_tasks
from acal.campaign.workspace.project import AttachedProject
from acal.campaign.workspace.workspace import Workspace
from acal.digests import digest
from acal.errors import AcalError
from acal.files import write_text
from acal.labelstudio.connection import RefusedError

_WAIT_SECONDS = 600


def set_up_project(
    workspace: Workspace,
    title: str,
    config: str,
    rows: Sequence[Data],
    instructions: str = "",
    *,
    paused: bool = False,
) -> tuple[AttachedProject, Imported]:
    """Create it, fill it, and only then attach it."""
    title = title.strip()
    form = digest(workspace.studio_url, title, config, instructions)
    made_from, intent = digest(title, config, instructions, rows), workspace.folder / "new" / form
    with workspace.database.lock("new projects", _WAIT_SECONDS):
        project_id, imported = _made_already(workspace, made_from), Imported(0, len(rows))
        if project_id is None:
            project_id = _begun(workspace, intent, title, config) or create_project(
                workspace, title, config, instructions
            )
            imported = _fill(workspace, project_id, config, rows)
        project = attach(workspace, project_id, paused=paused, made_from=made_from).project
        intent.unlink(missing_ok=True)
    return project, imported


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
            f"Project {project_id} does not have all its tasks yet. {error}",
            terminal="Then run the same command again, which completes that project.",
            browser="Then send the same form again, which completes that project.",
        ) from error
