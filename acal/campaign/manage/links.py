"""Issuing and revoking personal links, and logging in by one."""

from collections.abc import Sequence

from acal.campaign.team import find_annotator
from acal.campaign.views.links import gateway_url, personal_link
from acal.campaign.workspace.project import AttachedProject
from acal.campaign.workspace.workspace import Workspace
from acal.store.annotators import Status, tidy_emails
from acal.store.links import Standing

_LINKED = (Status.ACTIVE, Status.PAUSED)


def issue_links(
    project: AttachedProject, emails: Sequence[str] = (), *, new: bool = False
) -> dict[str, str]:
    """The link of each, or of the whole team, valid for `link_days` from now.

    With `new`, the old link stops working and every session that it opened ends.
    """
    deployment = project.installation.deployment
    gateway_url(deployment)
    with project.store() as store:
        named = [find_annotator(store, email) for email in tidy_emails(emails)]
        links = {}
        for annotator in named or store.annotators.with_status(*_LINKED):
            if new:
                store.links.revoke(annotator.id)
                if consent := store.joining.consent_of(annotator.id):
                    consent.resume_digest = None
            link = store.links.issue(annotator.id, deployment.link_days)
            links[annotator.email] = personal_link(deployment, link)
    return links


def issue_missing_links(project: AttachedProject) -> None:
    """For a team that was added before the gateway was switched on."""
    with project.store() as store:
        for annotator in store.annotators.with_status(*_LINKED):
            if store.links.of(annotator.id) is None:
                store.links.issue(annotator.id, project.installation.deployment.link_days)


def session_key(workspace: Workspace, token: str) -> str | None:
    """What logs in the owner of this link, if it is valid."""
    with workspace.database.gateway() as queries:
        link = queries.link(token)
    return link.session_key if link else None


def end_sessions(workspace: Workspace, standing: Standing) -> None:
    with workspace.project(standing.project_id).store() as store:
        if link := store.links.of(standing.annotator_id):
            link.end_sessions()
