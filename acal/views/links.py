"""The addresses of the gateway."""

from acal.errors import AcalError
from acal.settings.fields import Deployment
from acal.store.joining import Recruitment
from acal.store.links import Link
from acal.store.store import Store
from acal.workspace.installation import Installation


def gateway_url(deployment: Deployment) -> str:
    if deployment.gateway_port is None:
        raise AcalError(
            "The gateway is off.",
            terminal="Set gateway_port = 9091 in acal.toml, and restart `acal up`.",
            browser="Whoever runs the server can switch it on, with the setting gateway_port.",
        )
    place = {"host": deployment.gateway_host, "port": deployment.gateway_port}
    return deployment.gateway_url or deployment.model_copy(update=place).own_url


def annotator_links(installation: Installation, store: Store) -> dict[int, str]:
    """Where each annotator labels: by their personal link, or with no gateway in their inbox."""
    deployment = installation.deployment
    if deployment.gateway_port is None:
        return {i.annotator_id: installation.inbox_link(i.id) for i in store.inboxes.all()}
    return {own: personal_link(deployment, link) for own, link in store.links.valid().items()}


def personal_link(deployment: Deployment, link: Link) -> str:
    return f"{gateway_url(deployment)}/link/{link.token}"


def join_link(deployment: Deployment, recruitment: Recruitment) -> str:
    return f"{gateway_url(deployment)}/join/{recruitment.token}"
