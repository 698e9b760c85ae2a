"""Registers `acal up` with Label Studio as a project's ML backend."""

import hmac
import logging

from acal.campaign.settings.fields import Deployment
from acal.campaign.workspace.project import AttachedProject
from acal.labelstudio.connection import RefusedError

_log = logging.getLogger(__name__)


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


def connect_backend(project: AttachedProject) -> str | None:
    """Returns why Label Studio refused, if it did. Routing then goes on by polling."""
    deployment = project.installation.deployment
    url, problem = deployment.backend_url or deployment.own_url, None
    try:
        project.studio.backends.connect(project.id, url, backend_password(deployment))
    except RefusedError as error:
        problem = str(error)
    with project.store() as store:
        row = store.project
        if problem and problem != row.backend_problem:
            _log.warning("%s Routing works without it, by polling.", problem)
        row.backend_url, row.backend_problem = None if problem else url, problem
    return problem
