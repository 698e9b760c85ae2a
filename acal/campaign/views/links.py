"""The addresses at which annotators label."""

from urllib.parse import urlsplit

from acal.campaign.settings.fields import Deployment, is_loopback
from acal.campaign.workspace.project import Installation
from acal.errors import AcalError
from acal.store.joining import Recruitment
from acal.store.links import Link
from acal.store.store import Store


def gateway_url(deployment: Deployment) -> str:
    if deployment.gateway_address is None:
        raise AcalError(
            "The gateway is off.",
            terminal='Remove gateway_port = "off" from the settings.',
            browser="Switch it on.",
            page="start/people#gateway",
        )
    return deployment.gateway_address


def reach_note(deployment: Deployment) -> str | None:
    """For a terminal, beside a link to the gateway that nobody elsewhere could open."""
    if not is_loopback(urlsplit(deployment.gateway_address or "").hostname or ""):
        return None
    return (
        "Links to the gateway work on this machine only. For people elsewhere, set gateway_url "
        "(docs/gateway.md), and `acal annotators list` then shows their links."
    )


def annotator_links(installation: Installation, store: Store) -> dict[int, str]:
    """Where each annotator labels: by their personal link, or with none in their inbox."""
    deployment = installation.deployment
    links, inboxes = {}, store.inboxes.all()
    if deployment.gateway_port is not None:
        links = {own: personal_link(deployment, link) for own, link in store.links.valid().items()}
        if deployment.gateway_is_set_up:
            return links
        holders = store.links.holders()
        inboxes = [inbox for inbox in inboxes if inbox.annotator_id not in holders]
    return links | {inbox.annotator_id: installation.inbox_link(inbox.id) for inbox in inboxes}


def personal_link(deployment: Deployment, link: Link) -> str:
    return f"{gateway_url(deployment)}/link/{link.token}"


def join_link(deployment: Deployment, recruitment: Recruitment) -> str:
    return f"{gateway_url(deployment)}/join/{recruitment.token}"
