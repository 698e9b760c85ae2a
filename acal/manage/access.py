"""Label Studio's address and token, as a manager gives them in the browser."""

import os
import re
from collections.abc import Mapping

from dotenv import set_key
from pydantic import TypeAdapter, ValidationError

from acal.errors import AcalError
from acal.settings.fields import Address
from acal.studio.client import Studio
from acal.workspace.workspace import Workspace

_URL, _TOKEN = "LABEL_STUDIO_URL", "LABEL_STUDIO_API_KEY"
_PAGE = re.compile(r"/(projects|user|organization)([/?].*)?$")
"""People copy the address of the page that they are on."""


def is_connected(workspace: Workspace) -> bool:
    return None not in (
        workspace.deployment.label_studio_url,
        workspace.deployment.label_studio_api_key,
    )


def save_access(workspace: Workspace, url: str, token: str) -> None:
    """Try them, and keep them in `.env`. A stored token is never sent to a new address."""
    url, token = _read_address(url), _read_token(token)
    require_not_overridden({_URL: url, _TOKEN: token})
    try:
        known = {project.uid for project in Studio(url, token).projects.all()}
    except AcalError as error:
        told = str(error).replace(_TOKEN, "this form").replace(_URL, "the address")
        raise AcalError(told) from error
    if missing := [project.id for project in workspace.projects() if project.uid not in known]:
        raise AcalError(
            f"That Label Studio does not have the attached project {missing[0]}. Give the address "
            "of the one that has, and a token from the same organization."
        )
    keep_in_env_file(workspace, {_URL: url, _TOKEN: token})


def require_not_overridden(values: Mapping[str, str]) -> None:
    for variable, value in values.items():
        if (os.environ.get(variable) or value).strip().rstrip("/") != value.rstrip("/"):
            raise AcalError(
                f"The server was started with another {variable}, which overrides this page. "
                "Have it changed there, and the server restarted."
            )


def keep_in_env_file(workspace: Workspace, values: Mapping[str, str]) -> None:
    path = workspace.home / ".env"
    try:
        path.touch(mode=0o600)
        for variable, value in values.items():
            set_key(path, variable, value)
    except OSError as error:
        raise AcalError(f"Cannot write {path}: {error.strerror}. Check its permissions.") from error


def _read_address(text: str) -> str:
    try:
        url: str | None = TypeAdapter(Address).validate_python(_PAGE.sub("", text.strip()))
    except ValidationError:
        url = None
    if url is None:
        raise AcalError("That is no web address. Give one like http://localhost:8080.")
    return url


def _read_token(text: str) -> str:
    token = text.strip().removeprefix("Token ").removeprefix("Bearer ")
    if not re.fullmatch(r"[\w.-]+", token, re.ASCII):
        raise AcalError("That is not a token. Copy it again from Label Studio, whole.")
    return token
