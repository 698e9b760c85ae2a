"""Sets up the demo's servers, project and people."""

import os
import secrets
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from acal.campaign.joining import open_joining
from acal.campaign.loop.cycle import run_pass
from acal.campaign.manage.attaching import attach, create_project
from acal.campaign.manage.importing import import_tasks
from acal.campaign.pool import SOURCE_ID
from acal.campaign.seats import SurveyQuestion, Terms
from acal.campaign.settings.fields import SECRETS, Deployment
from acal.campaign.team import add_annotators
from acal.campaign.workspace.project import AttachedProject
from acal.campaign.workspace.workspace import Workspace
from acal.cli.demo.accounts import Account
from acal.cli.demo.local_studio import is_first_start, local_studio
from acal.cli.demo.processes import Process, free_port, running
from acal.cli.demo.script import Script
from acal.errors import AcalError
from acal.files import write_text
from acal.model.hub import fetch, locate

MANAGER, VISITOR = "manager@example.com", "you@example.com"

_RATERS = "raters"
"""The data field that says who labelled a task in the source, and so can be asked about it."""
_TERMS = Terms(
    consent="This is a demo. Your answers stay on this computer, and you can withdraw them.",
    seats=1,
    quota=10,
    completion_code="DEMO",
    survey=(
        SurveyQuestion(name="age", question="How old are you?", options=("Under 30", "30 or over")),
    ),
)


@dataclass(frozen=True)
class Stage:
    project: AttachedProject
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
    with step("Fetching the pretrained models (about 100 MB, once)"):
        settings = Workspace(folder).settings_file.campaign(0)
        if script.config.text_fields:
            fetch(settings.model_spec)
        if script.config.image_fields:
            locate(settings.image_encoder)
    with ExitStack() as servers:
        with step("Starting Label Studio" + (" (a minute or two, the first time)" * first)):
            studio = servers.enter_context(_studio(folder / "label-studio", studio_port, password))
        with step("Creating the project and its people"):
            manager = Account(studio.url, MANAGER, password, exists=True)
            token, invite = manager.personal_access_token(), manager.call("GET", "/api/invite")
            variables = {"LABEL_STUDIO_URL": studio.url, "LABEL_STUDIO_API_KEY": token}
            variables |= {"ACAL_PASSWORD": password, "ACAL_PORT": str(port)}
            variables["ACAL_GATEWAY_PORT"] = str(free_port(port + 1 if port < 65535 else 0))
            write_text(folder / ".env", "".join(f"{k}={v}\n" for k, v in variables.items()))
            accounts = {
                name: Account(studio.url, f"{name}@example.com", password, invite["token"])
                for name in script.answers
            }
            project = _create_project(Workspace(folder), script)
        with step("Starting acal"):
            command = [sys.executable, "-m", "acal", "up"]
            acal = servers.enter_context(running("acal", command, folder, os.environ, port))
        yield Stage(project, studio, acal, password, accounts)


def _studio(folder: Path, port: int, password: str) -> AbstractContextManager[Process]:
    """Nobody can sign up there, so its owner is made as it starts."""
    closed = {"DISABLE_SIGNUP_WITHOUT_LINK": "true"}
    if is_first_start():
        # The database of a first start is kept for later ones, and must hold no account.
        with local_studio(folder, port, closed):
            pass
    owner = {"LABEL_STUDIO_USERNAME": MANAGER, "LABEL_STUDIO_PASSWORD": password}
    return local_studio(folder, port, closed | owner)


def _create_project(workspace: Workspace, script: Script) -> AttachedProject:
    project_id = create_project(workspace, script.title, script.config.xml)
    project = attach(workspace, project_id).project
    raters = {
        item: ["you", *(name for name, own in script.answers.items() if item in own)]
        for item in script.tasks
    }
    partial = any(len(names) <= len(script.answers) for names in raters.values())
    # A pool this small needs a larger random sample to have a test set worth showing.
    percent = 20 if len(script.tasks) >= 200 else 35
    changes: dict[str, object] = {"ordinal": script.ordinal, "irr_percent": percent}
    changes |= {"eligibility_field": _RATERS} if partial else {}
    workspace.settings_file.change(project_id, changes)
    rows = [
        {SOURCE_ID: item, **texts} | ({_RATERS: raters[item]} if partial else {})
        for item, texts in script.tasks.items()
    ]
    import_tasks(project, rows)
    add_annotators(project, [VISITOR, *(f"{name}@example.com" for name in script.answers)])
    # A data set's tasks go only to those who labelled them, so nobody new could be given one.
    if not partial:
        open_joining(project, _TERMS)
    with project.locked():
        with project.store() as store:
            for annotator in store.annotators.all() if partial else ():
                annotator.attributes = {_RATERS: annotator.email.partition("@")[0]}
        run_pass(project)
    return project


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
