"""Where annotators label: the gateway's address, and the personal links that log them in there."""

from collections.abc import Sequence
from urllib.parse import urlsplit

from acal.campaign.settings.fields import Deployment, is_loopback
from acal.campaign.workspace import AttachedProject, Workspace
from acal.errors import AcalError, Action, Do, Note
from acal.store.annotators import Status
from acal.store.links import Link, Standing
from acal.store.store import Store

_LINKED = (Status.ACTIVE, Status.PAUSED)


def gateway_url(deployment: Deployment) -> str:
    if deployment.gateway_address is None:
        raise AcalError(
            'The gateway is off, since the settings have gateway_port = "off".',
            Do("Switch it on", Action.SET_UP_GATEWAY),
        )
    return deployment.gateway_address


def local_only_note(deployment: Deployment) -> Note | None:
    """To go beside a link to the gateway that nobody elsewhere could open."""
    if not is_loopback(urlsplit(deployment.gateway_address or "").hostname or ""):
        return None
    return Note(
        "Links to the gateway work on this machine only. For people elsewhere, set gateway_url "
        "(docs/deployment.md).",
        Do("Then see their links", Action.LIST_ANNOTATORS),
    )


def personal_link(deployment: Deployment, link: Link) -> str:
    return f"{gateway_url(deployment)}/link/{link.token}"


def annotator_links(workspace: Workspace, store: Store) -> dict[int, str]:
    """Where each annotator labels: by their personal link, or with none in their inbox."""
    deployment = workspace.deployment
    links, inboxes = {}, store.inboxes.all()
    if deployment.gateway_port is not None:
        links = {own: personal_link(deployment, link) for own, link in store.links.valid().items()}
        if deployment.gateway_is_set_up:
            return links
        holders = store.links.holders()
        inboxes = [inbox for inbox in inboxes if inbox.annotator_id not in holders]
    return links | {inbox.annotator_id: workspace.inbox_link(inbox.id) for inbox in inboxes}


def issue_links(
    project: AttachedProject, emails: Sequence[str] = (), *, new: bool = False
) -> dict[str, str]:
    """The link of each, or of the whole team, valid for `link_days` from now.

    With `new`, the old link stops working and every session that it opened ends.
    """
    deployment = project.workspace.deployment
    gateway_url(deployment)
    links = {}
    with project.store() as store:
        named = store.annotators.all_named(emails)
        if emails and not named:
            raise AcalError("The email is blank, so no link was changed. Say whose link it is.")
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
                store.links.issue(annotator.id, project.workspace.deployment.link_days)


def session_key(workspace: Workspace, token: str) -> str | None:
    """What logs in the owner of this link, if it is valid."""
    with workspace.database.gateway() as queries:
        link = queries.link(token)
    return link.session_key if link else None


def end_sessions(project: AttachedProject, standing: Standing) -> None:
    with project.store() as store:
        if link := store.links.of(standing.annotator_id):
            link.end_sessions()
