"""The demo's campaign: its servers, project and people, and annotators who answer by themselves."""

import os
import secrets
import shlex
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

import httpx
import numpy as np

from acal.campaign import marks
from acal.campaign.attachment import set_up_project
from acal.campaign.exports import complete_annotations
from acal.campaign.joining import close_joining, join_status, open_joining
from acal.campaign.loop.passes import run_pass
from acal.campaign.pool import SOURCE_ID
from acal.campaign.seats import SurveyQuestion, Terms
from acal.campaign.settings.fields import SECRETS, Deployment
from acal.campaign.status import CampaignStatus, campaign_status
from acal.campaign.team.roster import add_annotators, pause_annotators
from acal.campaign.team.work import team_workloads
from acal.campaign.workspace import AttachedProject, Workspace
from acal.cli.demo.samples import Script
from acal.cli.demo.servers import (
    Process,
    StudioSession,
    free_port,
    is_first_start,
    local_studio,
    running,
)
from acal.cli.fixes import worded
from acal.cli.output import note, say, stderr
from acal.errors import AcalError
from acal.files import write_text
from acal.formats.export import export
from acal.model.hub import fetch, locate
from acal.store.database import BusyError
from acal.store.rows import now

_MANAGER, _VISITOR = "manager@example.com", "you@example.com"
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
_TYPICAL_SECONDS = 6
_REST_SECONDS = 0.5
_REPORT_SECONDS = 10
_LULL_SECONDS = 8
_VISITOR_PATIENCE = timedelta(seconds=60)


@dataclass(frozen=True)
class Demo:
    script: Script
    project: AttachedProject
    studio: Process
    acal: Process
    password: str
    accounts: dict[str, StudioSession]
    """Of the simulated annotators, by their names in the script."""
    _rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def welcome(self) -> None:
        project = self.project
        links = {one.email: one.link for one in team_workloads(project, project.campaign())}
        joining = join_status(project)
        join_line = (
            f"  Join link     {joining.link}   (try it in a private window)\n" if joining else ""
        )
        say(
            f"\n{self.script.notice}\n\n"
            f"  Dashboard     {self.acal.url}\n"
            f"  Your inbox    {links[_VISITOR]}   (through the gateway, as {_VISITOR})\n"
            f"{join_line}"
            f"  Main project  {self.studio.url}/projects/{project.id}/data   "
            f"(log in as {_MANAGER})\n"
            f"  Password      {self.password}   (for the dashboard and the main project)\n\n"
            f"For other commands, such as `acal status`: "
            f"export ACAL_HOME={shlex.quote(str(project.workspace.home))}\n"
            "Ctrl-C stops everything.\n"
        )

    def run(self, replay: bool, *, stay: bool) -> None:
        """Report until it is stopped, and export the campaign whenever it finishes.

        With `replay`, the simulated annotators work through their inboxes by themselves.
        """
        reported_at = busy_at = time.monotonic()
        last_report, exported = "", -1
        while True:
            self.studio.check()
            self.acal.check()
            try:
                answered = replay and sum(map(self._answer_next, self.accounts))
            except httpx.HTTPError:
                answered = 0  # Label Studio was busy; the task is served again.
            if answered:
                busy_at = time.monotonic()
            else:
                time.sleep(_REST_SECONDS)
            status = campaign_status(self.project)
            report = _progress(status)
            if time.monotonic() - reported_at > _REPORT_SECONDS and report != last_report:
                reported_at, last_report = time.monotonic(), report
                say(report)
            if replay and time.monotonic() - busy_at > _LULL_SECONDS:
                with suppress(BusyError):  # A long pass has the project; the lull goes on.
                    self._stop_waiting(status)
            is_complete = status.state == "finished" and not status.unmirrored
            if is_complete and status.annotations != exported:
                exported, last_report = status.annotations, report
                path = self.project.workspace.home / "annotations.csv"
                # These accounts are nobody's own, and their names say whose labels they replay.
                export(complete_annotations(self.project), path, identify=True)
                say(f"{report}\nFinished. {worded(status.reason or '')}\nExported to {path}")
                if not stay:
                    return
                say(
                    "The servers stay up until Ctrl-C. To go on, raise the budget and resume "
                    "people."
                )

    def _answer_next(self, name: str) -> bool:
        """From the annotator's own account. Returns whether they had a task."""
        account = self.accounts[name]
        with self.project.store() as store:
            annotator = store.annotators.with_account(account.id)
            inbox = annotator and store.inboxes.of(annotator.id)
            if not inbox or all(copy.inbox_id != inbox.id for copy in store.copies.open()):
                return False
            shown = account.next_task(inbox.id)
            key = marks.mark_in(shown["meta"]).get("key", "") if shown else ""
            task = store.tasks.by_key([key]).get(key)
        if not shown or not task:
            return False
        answer = self.script.answers[name].get(task.data.get(SOURCE_ID, ""), {})
        seconds = round(float(_TYPICAL_SECONDS * self._rng.lognormal(0, 0.4)), 1)
        account.submit(shown["id"], self.script.config.result(answer), seconds, skip=not answer)
        return True

    def _stop_waiting(self, status: CampaignStatus) -> None:
        """Once only visitors have work left, it goes to the simulated annotators."""
        holders = [person for person in status.annotators if person.in_inbox or person.planned]
        simulated = {account.email for account in self.accounts.values()}
        if status.state != "running" or any(person.email in simulated for person in holders):
            return
        joining = join_status(self.project)
        seen = [person.last_answer for person in holders if person.last_answer]
        seen += [joiner.consented_at for joiner in joining.annotators] if joining else []
        if any(now() - moment < _VISITOR_PATIENCE for moment in seen):
            return
        if self.project.campaign().progress.expected_annotators:
            close_joining(self.project)
            say("Nobody has taken the free seat, so the join link is closed.")
        for person in holders:
            pause_annotators(self.project, [person.email])
            say(
                f"Only {person.email} has work left, so that seat is paused and the others "
                "finish it."
            )


def _progress(status: CampaignStatus) -> str:
    if status.state == "finished" and status.unmirrored:
        return f"Copying the last answers to the main project: {status.unmirrored:,} to go."
    return (
        f"Round {status.round}: {status.annotations:,} answers, {status.tasks.labelled:,} of "
        f"{status.tasks.total:,} tasks labelled, model {status.model.version or 'not yet trained'}."
    )


@contextmanager
def started_demo(
    script: Script, folder: Path, studio_port: int | None, port: int | None
) -> Iterator[Demo]:
    """Its servers run until the block ends."""
    _forget_real_deployment()
    studio_port, port = _port(studio_port, 8080, "--studio-port"), _port(port, 9090, "--port")
    first = is_first_start()
    _make_folder(folder)
    password = f"demo-{secrets.token_hex(4)}"
    with _step("Fetching the pretrained models (about 100 MB, once)"):
        settings = Workspace(folder).settings_file.campaign(0)
        if script.config.text_fields:
            fetch(settings.model_spec)
        if script.config.image_fields:
            locate(settings.image_encoder)
    with ExitStack() as servers:
        with _step("Starting Label Studio" + (" (a minute or two, the first time)" * first)):
            studio = servers.enter_context(_studio(folder / "label-studio", studio_port, password))
        with _step("Creating the project and its people"):
            manager = StudioSession(studio.url, _MANAGER, password, exists=True)
            token, invite = manager.personal_access_token(), manager.call("GET", "/api/invite")
            variables = {"LABEL_STUDIO_URL": studio.url, "LABEL_STUDIO_API_KEY": token}
            variables |= {"ACAL_PASSWORD": password, "ACAL_PORT": str(port)}
            variables["ACAL_GATEWAY_PORT"] = str(free_port(port + 1 if port < 65535 else 0))
            write_text(folder / ".env", "".join(f"{k}={v}\n" for k, v in variables.items()))
            accounts = {
                name: StudioSession(studio.url, f"{name}@example.com", password, invite["token"])
                for name in script.answers
            }
            project = _create_project(Workspace(folder), script)
        with _step("Starting acal"):
            command = [sys.executable, "-m", "acal", "up"]
            acal = servers.enter_context(running("acal", command, folder, os.environ, port))
        yield Demo(script, project, studio, acal, password, accounts)


@contextmanager
def _step(text: str) -> Iterator[None]:
    started = time.monotonic()
    if not stderr.is_terminal:
        note(f"{text}...")
    with stderr.status(f"{text}..."):
        yield
    note(f"{text}: done in {time.monotonic() - started:.0f} s.")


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


def _studio(folder: Path, port: int, password: str) -> AbstractContextManager[Process]:
    """Nobody can sign up there, so its owner is made as it starts."""
    closed = {"DISABLE_SIGNUP_WITHOUT_LINK": "true"}
    if is_first_start():
        # The database of a first start is kept for later ones, and must hold no account.
        with local_studio(folder, port, closed):
            pass
    owner = {"LABEL_STUDIO_USERNAME": _MANAGER, "LABEL_STUDIO_PASSWORD": password}
    return local_studio(folder, port, closed | owner)


def _create_project(workspace: Workspace, script: Script) -> AttachedProject:
    raters = {
        item: ["you", *(name for name, own in script.answers.items() if item in own)]
        for item in script.tasks
    }
    partial = any(len(names) <= len(script.answers) for names in raters.values())
    # A pool this small needs a larger random sample to have a test set worth showing.
    percent = 20 if len(script.tasks) >= 200 else 35
    changes: dict[str, object] = {"ordinal": script.ordinal, "irr_percent": percent}
    changes |= {"eligibility_field": _RATERS} if partial else {}
    rows = [
        {SOURCE_ID: item, **texts} | ({_RATERS: raters[item]} if partial else {})
        for item, texts in script.tasks.items()
    ]
    project, _ = set_up_project(workspace, script.title, script.config.xml, rows)
    workspace.settings_file.change(project.id, changes)
    add_annotators(project, [_VISITOR, *(f"{name}@example.com" for name in script.answers)])
    # A data set's tasks go only to those who labelled them, so nobody new could be given one.
    if not partial:
        open_joining(project, _TERMS)
    with project.locked():
        with project.store() as store:
            for annotator in store.annotators.all() if partial else ():
                annotator.attributes = {_RATERS: annotator.email.partition("@")[0]}
        run_pass(project)
    return project
