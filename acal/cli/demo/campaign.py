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
from itertools import cycle, islice
from pathlib import Path

import httpx
import numpy as np

from acal.campaign.attachment import set_up_project
from acal.campaign.exports import complete_annotations
from acal.campaign.joining import close_joining, join_status, open_joining
from acal.campaign.learning.training import training_set
from acal.campaign.loop.passes import run_pass
from acal.campaign.pool import SOURCE_ID
from acal.campaign.seats import SurveyQuestion, Terms
from acal.campaign.settings.fields import SECRETS, Deployment
from acal.campaign.status import CampaignStatus, campaign_status
from acal.campaign.tasks import assign
from acal.campaign.team.roster import add_annotators, pause_annotators, resume_annotators
from acal.campaign.team.work import Workload, team_workloads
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
from acal.store.annotators import Status
from acal.store.assignments import DONE, OPEN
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
_REST_SECONDS = 1
_REPORT_SECONDS = 10
_LULL_SECONDS = 8
_LATE = 0.8
"""With this share of the budget spent, the rest will soon be only what is kept for visitors."""
_HAND = 10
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
    started_at: float
    _rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))
    _answered: set[int] = field(default_factory=set)
    """Copies, by their ids in Label Studio. The store has them as open until they are read."""
    _paused: set[str] = field(default_factory=set)
    """The visitors whose work went to the others."""

    def welcome(self, replay: bool) -> None:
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
        if replay:
            say("The annotators are starting. The results take about two minutes on two cores.")

    def run(self, replay: bool, *, stay: bool) -> None:
        """Report until it is stopped. Each time the campaign finishes, say so and export it.

        With `replay`, the simulated annotators work through their inboxes by themselves.
        """
        while True:
            self._announce(self._label(replay))
            if not stay:
                break
            self._host_visitors()
        next(status for status in self._statuses() if not status.unmirrored)
        self._export()

    def _label(self, replay: bool) -> CampaignStatus:
        """Until the campaign is finished and its last model is trained."""
        busy_at, statuses, turns = time.monotonic(), self._statuses(), cycle(self.accounts)
        while (status := next(statuses)).state != "finished" or not self._has_learnt():
            if not replay:
                continue
            with suppress(httpx.HTTPError):  # Label Studio was busy; the task is still open.
                if any(map(self._answer_inbox, islice(turns, len(self.accounts)))):
                    busy_at = time.monotonic()
            budget, is_lull = status.budget, time.monotonic() - busy_at > _LULL_SECONDS
            if status.state == "running" and (is_lull or budget.spent > _LATE * budget.total):
                with suppress(BusyError):  # A long pass has the project.
                    self._stop_waiting(status)
        return status

    def _announce(self, status: CampaignStatus) -> None:
        minutes, seconds = divmod(round(time.monotonic() - self.started_at), 60)
        say(
            f"\nFinished. {worded(status.reason or '')}\n"
            f"The results are on the Overview, {minutes} min {seconds} s after the start:\n\n"
            f"  {self.acal.url}/dashboard/{status.project}/   (password {self.password})\n"
        )

    def _export(self) -> None:
        path = self.project.workspace.home / "annotations.csv"
        # These accounts are nobody's own, and their names say whose labels they replay.
        export(complete_annotations(self.project), path, identify=True)
        say(f"Exported to {path}")

    def _host_visitors(self) -> None:
        """Keep tasks in the visitors' inboxes, until the simulated annotators have work again.

        Meanwhile the last answers reach the main project, and then the campaign is exported.
        """
        while self._paused:
            with suppress(AcalError):  # The manager may have removed them.
                resume_annotators(self.project, [self._paused.pop()])
        if join_status(self.project):
            open_joining(self.project, None)
        if self.project.settings.budget is None:
            say("Visitors now get tasks by hand, on top of the budget: try your links above.")
        say("To have the team go on, raise the budget. Ctrl-C stops everything.")
        is_exported = False
        for status in self._statuses():
            if not (is_exported or status.unmirrored):
                is_exported = True
                self._export()
            if any(_in_hand(one) for one in status.annotators if one.email in self._simulated):
                return
            for person in status.annotators:
                is_visitor = person.status == Status.ACTIVE and person.email not in self._simulated
                # It is topped up before it is empty, or the campaign would finish.
                if is_visitor and _in_hand(person) < _HAND:
                    with suppress(AcalError):  # A budget that the manager set is never passed.
                        self._hand_out(person)

    def _statuses(self) -> Iterator[CampaignStatus]:
        """For as long as the servers run. Progress is reported now and then."""
        reported_at, last_report = time.monotonic(), None
        while True:
            self.studio.check()
            self.acal.check()
            status = campaign_status(self.project)
            report, last_report = _progress(status), last_report or _progress(status)
            if time.monotonic() - reported_at > _REPORT_SECONDS and report != last_report:
                reported_at, last_report = time.monotonic(), report
                say(report)
            due = time.monotonic() + _REST_SECONDS
            yield status
            time.sleep(max(due - time.monotonic(), 0))

    @property
    def _simulated(self) -> set[str]:
        return {account.email for account in self.accounts.values()}

    def _has_learnt(self) -> bool:
        """Whether no further model is to be expected."""
        versions, current = self.project.models.versions, training_set(self.project.campaign())
        with self.project.store() as store:
            if current.is_empty or store.project.training_error:
                return True
        latest = versions.latest()
        return latest is not None and versions.facts(latest)["content"] == current.content

    def _answer_inbox(self, name: str) -> bool:
        """From the annotator's own account. Returns whether they had any task.

        Label Studio is what the demo waits for. So it is not asked for the next task, and answers
        come in runs, which the loop reads with one request.
        """
        account, lock = self.accounts[name], self.project.studio.write_lock
        with self.project.store() as store:
            annotator = store.annotators.with_account(account.id)
            inbox = annotator and store.inboxes.of(annotator.id)
            items = {
                copy.studio_id: store.tasks.get(copy.task_id).data.get(SOURCE_ID, "")
                for copy in (store.copies.open_in(inbox.id) if inbox else ())
                if copy.task_id is not None and copy.studio_id not in self._answered
            }
        for copy, item in items.items():
            answer = self.script.answers[name].get(item, {})
            seconds = round(float(_TYPICAL_SECONDS * self._rng.lognormal(0, 0.4)), 1)
            # As the gateway does: on SQLite, a write that meets the loop's is put off for seconds.
            with lock.kept():
                lock.wait_to_send("POST")
                account.submit(copy, self.script.config.result(answer), seconds, skip=not answer)
            self._answered.add(copy)
        return bool(items)

    def _stop_waiting(self, status: CampaignStatus) -> None:
        """Unless a visitor is at work, their part of the budget goes to the others."""
        joining = join_status(self.project)
        visitors = [one for one in status.annotators if one.email not in self._simulated]
        seen = [person.last_answer for person in visitors if person.last_answer]
        seen += [joiner.consented_at for joiner in joining.annotators] if joining else []
        if any(now() - moment < _VISITOR_PATIENCE for moment in seen):
            return
        active = [one for one in visitors if one.status == Status.ACTIVE]
        idle = [one.email for one in active if _in_hand(one) or one.email == _VISITOR]
        if idle or self.project.campaign().progress.expected_annotators:
            pause_annotators(self.project, idle)
            self._paused.update(idle)
            close_joining(self.project)
            say("The others take over the visitors' work. Your links wait until they are done.")

    def _hand_out(self, person: Workload) -> None:
        campaign = self.project.campaign()
        at = [one.email for one in campaign.annotators].index(person.email)
        rows, quota = campaign.assignments, campaign.annotators[at].quota
        had = rows["item"][(rows["annotator"] == at) & rows["state"].isin([*OPEN, *DONE])]
        unseen = np.setdiff1d(np.flatnonzero(campaign.pool.routable), had)
        room = _HAND if quota is None else max(min(quota - len(had), _HAND), 0)
        for item in self._rng.permutation(unseen)[:room]:
            assign(self.project, campaign.pool.item_ids[item], [person.email])


def _in_hand(person: Workload) -> int:
    return person.in_inbox + person.planned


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
    started_at = time.monotonic()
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
        yield Demo(script, project, studio, acal, password, accounts, started_at)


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
        with local_studio(folder, port, closed, hurried=True):
            pass
    owner = {"LABEL_STUDIO_USERNAME": _MANAGER, "LABEL_STUDIO_PASSWORD": password}
    return local_studio(folder, port, closed | owner, hurried=True)


def _create_project(workspace: Workspace, script: Script) -> AttachedProject:
    raters = {
        item: ["you", *(name for name, own in script.answers.items() if item in own)]
        for item in script.tasks
    }
    partial = any(len(names) <= len(script.answers) for names in raters.values())
    # These describe the data. Whatever is a choice keeps its default.
    changes: dict[str, object] = {"ordinal": script.ordinal} if script.ordinal else {}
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
