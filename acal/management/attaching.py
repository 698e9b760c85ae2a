"""Attaching a Label Studio project, or creating one to attach."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from acal.campaign.campaign import Campaign, ordered_questions, parse_config
from acal.campaign.workspace import Workspace
from acal.errors import AcalError
from acal.routing import marks
from acal.routing.cycle import sync
from acal.routing.inboxes import adopt_inboxes
from acal.store.tables import Assignment, ConfigVersion, Project
from acal.studio.projects import StudioProject

_TITLE_LENGTHS = range(3, 51)


@dataclass(frozen=True)
class Attached:
    campaign: Campaign
    inboxes_found: int
    """From an earlier attaching, whose database is gone."""


def create_project(workspace: Workspace, title: str, config: str, instructions: str = "") -> int:
    if len(title) not in _TITLE_LENGTHS:
        raise AcalError(f"The title has {len(title)} characters. Label Studio takes 3 to 50.")
    parse_config(config)
    return workspace.studio.projects.create(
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
    ordered_questions(
        parse_config(found.label_config), workspace.settings_file.campaign(project_id)
    )
    workspace.settings_file.create(workspace.studio_url)
    with workspace.database.lock(f"project-{project_id}", wait=120):
        inboxes_found = _register(workspace, found)
        campaign = workspace.campaign(project_id)
        sync(campaign)
        with campaign.ledger() as ledger:
            if inboxes_found:
                rounds = ledger.frame(Assignment, "round")["round"].dropna()
                ledger.project.round = int(rounds.max()) if len(rounds) else 0
                ledger.project.pilot_done = ledger.project.round > 0
    return Attached(campaign, inboxes_found)


def _register(workspace: Workspace, found: StudioProject) -> int:
    known = {campaign.id: campaign for campaign in workspace.campaigns()}
    if found.id in known:
        if known[found.id].uid != found.uid:
            raise AcalError(
                f"{workspace.home} already runs a project {found.id} of another Label Studio. "
                "Check LABEL_STUDIO_URL, or use another folder for this server."
            )
        return 0
    studio = workspace.studio
    earlier = [
        (project, mark)
        for project in studio.projects.all()
        if (mark := marks.InboxMark.find(project.description)) and mark.project_uid == found.uid
    ]
    with workspace.database.ledger(found.id) as ledger:
        project = Project(id=found.id, uid=found.uid, title=found.title, config_version=1)
        project.pseudonym_key = earlier[0][1].pseudonym_key if earlier else secrets.token_hex(12)
        # The server's clock is read to the second, and an answer of this second came before.
        started_at = studio.server_time + timedelta(seconds=1)
        project.started_at = earlier[0][0].created_at if earlier else started_at
        ledger.add(project)
        ledger.flush()
        version = ConfigVersion(number=1, since=project.started_at)
        version.label_config, version.instructions = found.label_config, found.instructions
        ledger.add(version)
        # In the same transaction: the loop must never see the project without its people.
        adopt_inboxes(Campaign(workspace, found.id, found.uid), ledger)
    return len(earlier)


def _unknown_project(
    workspace: Workspace, project_id: int, projects: Sequence[StudioProject]
) -> AcalError:
    mains = [f"{p.id} ({p.title})" for p in projects if not marks.InboxMark.find(p.description)]
    fix = f"It has: {', '.join(mains[-10:])}." if mains else "Create one with `acal init --title`."
    return AcalError(
        f"The Label Studio at {workspace.studio_url} has no project {project_id}. {fix}"
    )
