"""Setting a campaign up in the browser. Nothing is routed until the manager starts it."""

import os
import re
import socket
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from urllib.parse import urlsplit
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from dotenv import set_key
from pydantic import TypeAdapter, ValidationError

from acal.campaign import adjustments
from acal.campaign.adjustments import resume_routing
from acal.campaign.marks import InboxMark
from acal.campaign.settings.fields import Address, is_loopback
from acal.campaign.status import NO_TASKS
from acal.campaign.workspace import AttachedProject, Workspace
from acal.errors import AcalError
from acal.formats.tasks import MEDIA
from acal.labelstudio.client import Studio
from acal.labelstudio.projects import StudioProject

QUESTION = "answer"
USUAL_STUDIO_URL = "http://localhost:8080"
_PAGE = re.compile(r"/(projects|user|organization)([/?].*)?$")
"""People copy the address of the page that they are on."""
MEDIA_TAGS = {kind: kind.capitalize() for kind in MEDIA}


@dataclass(frozen=True)
class SimpleQuestion:
    wording: str
    labels: Sequence[str]
    multiple: bool = False
    rationale: bool = False


def is_connected(workspace: Workspace) -> bool:
    deployment = workspace.deployment
    return None not in (deployment.label_studio_url, deployment.label_studio_api_key)


def save_access(workspace: Workspace, url: str, token: str) -> None:
    """A stored token is never sent to a new address."""
    url = _read_address(_PAGE.sub("", url.strip()), USUAL_STUDIO_URL)
    token = token.strip().removeprefix("Token ").removeprefix("Bearer ")
    if not re.fullmatch(r"[\w.-]+", token, re.ASCII):
        raise AcalError("That is not a token. Copy it again from Label Studio, whole.")
    with saving_variables(workspace, {"LABEL_STUDIO_URL": url, "LABEL_STUDIO_API_KEY": token}):
        known = {project.uid for project in Studio(url, token).projects.all()}
        attached = {project.uid for project in workspace.projects()}
        # Some may have been deleted, so only a new address that has none of them is a mistake.
        if attached and not attached & known and url != workspace.deployment.label_studio_url:
            raise AcalError(
                "That Label Studio has none of the attached projects. Give the address of the one "
                "that has, and a token from the same organization."
            )


def attachable_projects(workspace: Workspace) -> list[StudioProject]:
    """The newest first."""
    attached = {project.uid for project in workspace.projects()}
    everything = reversed(workspace.studio.projects.all())
    return [p for p in everything if p.uid not in attached and not InboxMark.find(p.description)]


def field_names(columns: Sequence[str]) -> dict[str, str]:
    """By column. A config can name one only by letters, digits and underscores."""
    names = [re.sub(r"\W+", "_", column, flags=re.ASCII).strip("_") for column in columns]
    taken = [*names, *(f"column_{number}" for number in range(1, len(names) + 1))]
    return {
        column: name if name[:1].isalpha() and taken.count(name) == 1 else f"column_{number}"
        for number, (column, name) in enumerate(zip(columns, names, strict=True), 1)
    }


def simple_config(shown: Mapping[str, str], question: SimpleQuestion) -> str:
    """`shown` has the kind of each column that annotators see: text, image, audio or video."""
    labels = list(dict.fromkeys(filter(None, map(str.strip, question.labels))))
    if not shown:
        raise AcalError("No column was chosen. Choose those that annotators should see.")
    if len(labels) < 2:
        raise AcalError("A question needs two or more labels. Write one on each line.")
    for text in (question.wording, *labels):
        if re.search(r"\$\w", text):
            raise AcalError(
                f"Label Studio would read the dollar sign in {text!r} as the name of a column. "
                "Put a space after it."
            )
    view, fields = Element("View"), list(field_names(list(shown)).values())
    for (column, kind), field in zip(shown.items(), fields, strict=True):
        if len(shown) > 1:
            SubElement(view, "Header", value=column.replace("$", ""), size="5")
        SubElement(view, MEDIA_TAGS.get(kind, "Text"), name=f"shown_{field}", value=f"${field}")
    target = f"shown_{fields[0]}"
    if question.wording.strip():
        SubElement(view, "Header", value=question.wording.strip())
    choices = SubElement(view, "Choices", name=QUESTION, toName=target)
    choices.attrib |= (
        {"choice": "multiple"}
        if question.multiple
        else {"choice": "single-radio", "required": "true"}
    )
    for label in labels:
        SubElement(choices, "Choice", value=label)
    if question.rationale:
        SubElement(
            view, "TextArea", name="why", toName=target, placeholder="Why?", maxSubmissions="1"
        )
    indent(view)
    return tostring(view, encoding="unicode")


def save_gateway(workspace: Workspace, place: str, typed: str) -> str:
    """Annotators label `here`, at an `address`, or in Label `studio` itself."""
    deployment, file = workspace.deployment, workspace.settings_file
    if place == "studio":
        file.change_deployment({"gateway_port": None})
        return "The gateway is off, and annotators log in to Label Studio itself."
    host, port, url = "127.0.0.1", deployment.usual_gateway_port, None
    # An address that was just typed counts, even if its button was not chosen too.
    if place == "address" or typed.strip() not in ("", deployment.gateway_url):
        url = _read_address(typed, "https://label.example.com")
        parts, host = urlsplit(url), deployment.gateway_host
        if parts.path:
            raise AcalError(f"The address cannot have a path. Give it without {parts.path}.")
        # Any other address is a proxy's, which forwards to the gateway where it is.
        if parts.scheme == "http" and parts.port:
            host, port = "127.0.0.1" if is_loopback(parts.hostname or "") else "0.0.0.0", parts.port
    if file.overriding_variable("gateway_host"):
        host = deployment.gateway_host
    if port != deployment.gateway_port:
        _require_free(host, port)
    file.change_deployment({"gateway_url": url, "gateway_host": host, "gateway_port": port})
    return f"Annotators' links lead to {workspace.deployment.gateway_address}."


def start(project: AttachedProject, changes: Mapping[str, str]) -> str:
    if not project.campaign().pool.routable.any():
        raise AcalError(NO_TASKS)
    if changes:
        adjustments.change_settings(project, changes)
    resume_routing(project)
    return "The campaign has started."


@contextmanager
def saving_variables(workspace: Workspace, values: Mapping[str, str]) -> Iterator[None]:
    """The block tries them. If it does not fail, they are kept in `.env`."""
    for variable, value in values.items():
        if (os.environ.get(variable) or value).strip().rstrip("/") != value.rstrip("/"):
            raise AcalError(
                f"The server was started with another {variable}, which overrides a saved one. "
                "Have it changed there, and the server restarted."
            )
    yield
    path = workspace.home / ".env"
    try:
        path.touch(mode=0o600)
        for variable, value in values.items():
            set_key(path, variable, value)
    except OSError as error:
        raise AcalError(f"Cannot write {path}: {error.strerror}. Check its permissions.") from error


def _read_address(text: str, example: str) -> str:
    with suppress(ValidationError):
        if url := TypeAdapter(Address).validate_python(text):
            return str(url)
    raise AcalError(f"That is no web address. Give one like {example}.")


def _require_free(host: str, port: int) -> None:
    try:
        socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        ).close()
    except OSError as error:
        raise AcalError(
            f"The gateway cannot listen on port {port}: {error.strerror}. "
            "Give an address with another port."
        ) from None
