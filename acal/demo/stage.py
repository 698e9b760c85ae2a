"""Sets up the demo's servers, project and people."""

import os
import secrets
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from acal.campaign.campaign import Campaign
from acal.campaign.results import SOURCE_ID
from acal.campaign.workspace import Workspace
from acal.demo.accounts import Account
from acal.demo.local_studio import is_first_start, local_studio
from acal.demo.processes import Process, free_port, running
from acal.demo.script import Script
from acal.errors import AcalError
from acal.files import write_text
from acal.management.attaching import attach, create_project
from acal.management.importing import import_tasks
from acal.management.roster import add_people
from acal.model.hub import fetch
from acal.routing.cycle import run_pass
from acal.settings.fields import SECRETS, Deployment
from acal.store.tables import Member

MANAGER, VISITOR = "manager@example.com", "you@example.com"

_RATERS = "raters"
"""The data field that says who labelled a task in the source, and so can be asked about it."""


@dataclass(frozen=True)
class Stage:
    campaign: Campaign
    studio: Process
    acal: Process
    password: str
    accounts: dict[str, Account]


@contextmanager
def staged(
    script: Script,
    folder: Path,
    studio_port: int | None,
    port: int | None,
    step: Callable[[str], AbstractContextManager[object]],
) -> Iterator[Stage]:
    """`step` is entered around each wait, with what is being waited for."""
    _forget_real_deployment()
    studio_port, port = _port(studio_port, 8080, "--studio-port"), _port(port, 9090, "--port")
    first = is_first_start()
    _make_folder(folder)
    password = f"demo-{secrets.token_hex(4)}"
    with step("Fetching the two models (about 110 MB, once)"):
        fetch(Workspace(folder).settings_file.pretrained())
    with ExitStack() as servers:
        with step("Starting Label Studio" + (" (a minute or two, the first time)" * first)):
            studio = servers.enter_context(local_studio(folder / "label-studio", studio_port))
        with step("Creating the project and its people"):
            token = Account(studio.url, MANAGER, password).personal_access_token()
            variables = {"LABEL_STUDIO_URL": studio.url, "LABEL_STUDIO_API_KEY": token}
            variables |= {"ACAL_PASSWORD": password, "ACAL_PORT": str(port)}
            write_text(folder / ".env", "".join(f"{k}={v}\n" for k, v in variables.items()))
            Account(studio.url, VISITOR, password)
            accounts = {
                name: Account(studio.url, f"{name}@example.com", password)
                for name in script.answers
            }
            campaign = _create_campaign(Workspace(folder), script)
        with step("Starting acal"):
            command = [sys.executable, "-m", "acal", "up"]
            acal = servers.enter_context(running("acal", command, folder, os.environ, port))
        yield Stage(campaign, studio, acal, password, accounts)


def _create_campaign(workspace: Workspace, script: Script) -> Campaign:
    project = create_project(workspace, script.title, script.config.xml)
    campaign = attach(workspace, project).campaign
    raters = {
        item: ["you", *(name for name, own in script.answers.items() if item in own)]
        for item in script.tasks
    }
    partial = any(len(names) <= len(script.answers) for names in raters.values())
    # A pool this small needs a larger random sample to have a test set worth showing.
    changes = {"ordinal": script.ordinal, "irr_percent": 20}
    changes |= {"eligibility_field": _RATERS} if partial else {}
    workspace.settings_file.change(project, changes)
    rows = [
        {SOURCE_ID: item, **texts} | ({_RATERS: raters[item]} if partial else {})
        for item, texts in script.tasks.items()
    ]
    import_tasks(campaign, rows)
    add_people(campaign, [VISITOR, *(f"{name}@example.com" for name in script.answers)])
    with campaign.exclusively():
        with campaign.ledger() as ledger:
            for member in ledger.find(Member) if partial else ():
                member.attributes = {_RATERS: member.email.partition("@")[0]}
        run_pass(campaign)
    return campaign


def _forget_real_deployment() -> None:
    """The user's own server, database and queue must stay untouched."""
    names = {"ACAL_HOME", "LABEL_STUDIO_URL", *SECRETS.values()}
    names |= {f"ACAL_{name.upper()}" for name in Deployment.model_fields}
    for name in list(os.environ):
        if name.upper() in names:
            del os.environ[name]
    os.environ["no_proxy"] = (
        f"127.0.0.1,{os.environ.get('no_proxy', os.environ.get('NO_PROXY', ''))}"
    )


def _port(asked: int | None, usual: int, flag: str) -> int:
    port = free_port(asked or usual)
    if asked not in (None, port):
        raise AcalError(f"Port {asked} is in use. Stop that program, or give another with {flag}.")
    return port


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise AcalError(f"{folder} is not empty. Give --dir a new folder.")
    except OSError as error:
        raise AcalError(
            f"Cannot use {folder}: {error.strerror}. Give --dir a new folder."
        ) from None
