"""A large campaign on a real Label Studio, for the benchmarks that need one."""

import os
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np

from acal.campaign.attachment import attach, create_project
from acal.campaign.team.roster import add_annotators
from acal.campaign.workspace import AttachedProject, Workspace
from acal.cli.demo.samples import sample_script
from acal.cli.demo.servers import Process, StudioSession, free_port, local_studio, running

TEAM = 100
ANSWERS_A_SECOND = 2

_SAMPLE = sample_script()
_MESSAGES = [task["text"] for task in _SAMPLE.tasks.values()]
_READERS = list(_SAMPLE.answers.values())


def made_up_text(number: int) -> str:
    size = len(_MESSAGES)
    return f"{_MESSAGES[number % size]} {_MESSAGES[number // size % size]} (Ticket {number})"


@dataclass
class LiveCampaign:
    workspace: Workspace
    manager: StudioSession
    project: int
    emails: list[str]
    cleanup: ExitStack
    answers: int = 0
    found_dry: int = 0
    _taken: set[int] = field(default_factory=set)
    _rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    @property
    def attached(self) -> AttachedProject:
        return self.workspace.project()

    def attach(self) -> None:
        add_annotators(attach(self.workspace, self.project).project, self.emails)

    def up(self) -> Process:
        port = free_port()
        command = [sys.executable, "-m", "acal", "up", "--port", str(port)]
        server = running("acal", command, self.workspace.home, os.environ, port)
        return self.cleanup.enter_context(server)

    def is_settled(self) -> bool:
        """Whether every inbox has its tasks and its webhook."""
        with self.attached.store() as store:
            stocked = len({copy.inbox_id for copy in store.copies.open()})
            return stocked == TEAM and all(inbox.watched_by for inbox in store.inboxes.all())

    def answer(self, person: int | None = None) -> None:
        """One simulated answer. By default the n-th person is 1/n as quick as the first."""
        speeds = 1 / np.arange(1, TEAM + 1)
        person = int(self._rng.choice(TEAM, p=speeds / speeds.sum())) if person is None else person
        with self.attached.store() as store:
            annotator = store.annotators.with_email(self.emails[person])
            assert annotator is not None
            inbox = store.inboxes.of(annotator.id)
            assert inbox is not None
            copies = [copy for copy in store.copies.open() if copy.inbox_id == inbox.id]
            copy = next((copy for copy in copies if copy.id not in self._taken), None)
            if copy is None:
                self.found_dry += 1
                return
            message = store.tasks.get(copy.task_id or 0).data["number"] % len(_MESSAGES)
        self._taken.add(copy.id)
        result = _SAMPLE.config.result(_READERS[person % len(_READERS)][str(message)])
        body = {"result": result, "completed_by": annotator.user_id, "lead_time": 5}
        self.manager.call("POST", f"/api/tasks/{copy.studio_id}/annotations/", body)
        self.answers += 1

    @contextmanager
    def team_at_work(self) -> Iterator[None]:
        stop = threading.Event()

        def work() -> None:
            # At random times: a steady beat would keep step with Label Studio's retries.
            due = time.monotonic()
            while not stop.wait(due - time.monotonic()):
                self.answer()
                due += self._rng.exponential(1 / ANSWERS_A_SECOND)

        thread = threading.Thread(target=work)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()


def _studio_database(postgres: str | None) -> dict[str, str]:
    if postgres is None:
        return {}
    url = urlsplit(postgres)
    parts = {"USER": url.username, "PASSWORD": url.password, "HOST": url.hostname, "PORT": url.port}
    given = {f"POSTGRE_{name}": str(value) for name, value in parts.items() if value}
    return given | {"POSTGRE_NAME": url.path[1:], "DJANGO_DB": "default"}


@contextmanager
def live_campaign(
    tasks: int,
    postgres: str | None = None,
    config: str = _SAMPLE.config.xml,
    data: Callable[[int], dict[str, str]] = lambda number: {"text": made_up_text(number)},
    team: int = TEAM,
) -> Iterator[LiveCampaign]:
    """A project with its tasks and its team's accounts, not yet attached."""
    with ExitStack() as cleanup:
        home = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="acal-")))
        server = local_studio(home / "label-studio", free_port(), _studio_database(postgres))
        studio = cleanup.enter_context(server)
        manager = StudioSession(studio.url, "manager@example.com", os.urandom(8).hex())
        for name in [name for name in os.environ if name.startswith(("ACAL_", "REDIS_"))]:
            del os.environ[name]
        os.environ["LABEL_STUDIO_URL"] = studio.url
        os.environ["LABEL_STUDIO_API_KEY"] = manager.personal_access_token()
        workspace = Workspace(home)
        project = create_project(workspace, "Scale", config)
        for start in range(0, tasks, 2000):
            numbers = range(start, min(start + 2000, tasks))
            rows = [{"data": {**data(n), "number": n}} for n in numbers]
            workspace.studio.tasks.create(project, rows)
        emails = [f"simulated-{number}@example.com" for number in range(team)]
        for email in emails:
            manager.call("POST", "/api/users/", {"email": email, "username": email})
        yield LiveCampaign(workspace, manager, project, emails, cleanup)
