"""Servers as child processes on loopback: any, and a Label Studio with its people's sessions."""

import os
import secrets
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import httpx

from acal.data.results import Result
from acal.errors import AcalError
from acal.files import replacing, write_text

_START_SECONDS = 600
_STOP_SECONDS = 15
_DATABASE = "label_studio.sqlite3"
_ENVIRONMENT = {
    "COLLECT_ANALYTICS": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "LATEST_VERSION_CHECK": "false",
    "FEATURE_FLAGS_OFFLINE": "true",
    "ML_BLOCK_LOCAL_IP": "false",
    "SSRF_PROTECTION_ENABLED": "false",
}
# Label Studio reads these, and they would lead it to the user's real server or database.
_FOREIGN = ("LABEL_STUDIO_", "DJANGO_", "POSTGRE_", "REDIS_", "HEARTEX_", "DATABASE_", "HOST")
_START = "from label_studio.server import main; main()"
# It commits several times a request, and waiting for the disk takes longer than all the rest.
_HURRY = """
import gc
from django.db.backends.signals import connection_created
def hurry(connection, **_): connection.cursor().execute("PRAGMA synchronous = OFF")
connection_created.connect(hurry)
gc.set_threshold(50_000)
"""


@dataclass(frozen=True)
class Process:
    name: str
    url: str
    log: Path
    popen: subprocess.Popen[bytes]

    def check(self) -> None:
        if self.popen.poll() is not None:
            last = self.log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise AcalError(f"{self.name} has stopped: {last} Its log is {self.log}.")


def free_port(preferred: int = 0) -> int:
    """The preferred port if it is free, or else any, kept for a server that starts soon."""
    for port in (preferred, 0):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)) as probe:
            # Hanging up first leaves the port in TIME_WAIT. For that minute a server can listen
            # on it, but the system gives it to no outgoing connection and no other probe.
            with socket.create_connection(probe.getsockname()):
                probe.accept()[0].close()
            return int(probe.getsockname()[1])
    raise AcalError("Cannot listen on 127.0.0.1. Check this machine's loopback interface.")


@contextmanager
def running(
    name: str, command: Sequence[str], folder: Path, environment: Mapping[str, str], port: int
) -> Iterator[Process]:
    """Start a server, wait until its /health answers, and stop it when the block ends."""
    log = folder / f"{name.lower().replace(' ', '-')}.log"
    with log.open("ab") as output:
        popen = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        process = Process(name, f"http://127.0.0.1:{port}", log, popen)
        _wait_until_healthy(process)
        yield process
    finally:
        popen.terminate()
        try:
            popen.wait(_STOP_SECONDS)
        except (subprocess.TimeoutExpired, KeyboardInterrupt):
            popen.kill()
            popen.wait()


def _wait_until_healthy(process: Process) -> None:
    deadline = time.monotonic() + _START_SECONDS
    with httpx.Client(timeout=5, trust_env=False, follow_redirects=True) as client:
        while time.monotonic() < deadline:
            process.check()
            with suppress(httpx.HTTPError):
                if client.get(f"{process.url}/health").is_success:
                    return
            time.sleep(0.2)
    raise AcalError(f"{process.name} did not start in time. Its log is {process.log}.")


@contextmanager
def local_studio(
    folder: Path, port: int, environment: Mapping[str, str] = {}, *, hurried: bool = False
) -> Iterator[Process]:
    """Run it until the block ends. Unless the environment names an owner, it has none yet.

    A `hurried` one does not wait for the disk, so a power cut can damage its database.
    """
    template, database = _template(), folder / _DATABASE
    folder.mkdir(parents=True, exist_ok=True)
    fresh = not database.exists()
    if fresh:
        # Label Studio cannot read its own key back if it starts with $, and voids every token.
        write_text(folder / ".env", f"SECRET_KEY={secrets.token_hex()}\n")
        if template.exists():
            shutil.copyfile(template, database)
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(_FOREIGN)}
    own = {**_ENVIRONMENT, **environment, "LABEL_STUDIO_BASE_DATA_DIR": str(folder.absolute())}
    command = [sys.executable, "-c", _HURRY * hurried + _START, "start"]
    command += ["--no-browser", "--internal-host", "127.0.0.1", "--port", str(port)]
    with running("Label Studio", command, folder, inherited | own, port) as process:
        if fresh and not template.exists():
            _keep_as_template(database, template)
        yield process


def is_first_start() -> bool:
    return not _template().exists()


def _template() -> Path:
    """An empty, migrated database: migrating takes most of a first start."""
    try:
        installed = version("label-studio")
    except PackageNotFoundError:
        raise AcalError(
            "The demo needs Label Studio itself. Install acal with its extra `studio` on Python "
            "3.11 to 3.13, or run scripts/demo in a checkout."
        ) from None
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "acal" / f"label-studio-{installed}.sqlite3"


def _keep_as_template(database: Path, template: Path) -> None:
    with (
        suppress(AcalError),
        replacing(template) as scratch,
        closing(sqlite3.connect(database)) as source,
        closing(sqlite3.connect(scratch)) as copy,
    ):
        source.backup(copy)


class StudioSession:
    """A person's own session in Label Studio, through the routes that their browser uses."""

    def __init__(
        self, url: str, email: str, password: str, invite_token: str = "", *, exists: bool = False
    ) -> None:
        """Sign up, or log in if it `exists`. The API cannot make an account that can log in."""
        self.email, self.password = email, password
        limits = httpx.Limits(max_keepalive_connections=0)
        self.http = httpx.Client(base_url=url, timeout=120, limits=limits, trust_env=False)
        path = "/user/login/" if exists else f"/user/signup/?token={invite_token}"
        self.http.get(path)
        form = {"email": email, "password": password, "how_find_us": "Other", "elaborate": "-"}
        form["csrfmiddlewaretoken"] = self.http.cookies.get("csrftoken") or ""
        if not self.http.post(path, data=form).is_redirect:
            raise AcalError(f"Label Studio did not let {email} in. Check its log.")
        self.id: int = self.call("GET", "/api/current-user/whoami")["id"]

    def call(self, method: str, path: str, body: object = None) -> Any:
        response = self.http.request(method, path, json=body).raise_for_status()
        return response.json() if response.content else None

    def personal_access_token(self) -> str:
        return str(self.call("POST", "/api/token/")["token"])

    def next_task(self, project: int) -> dict[str, Any] | None:
        """What the labelling stream would show now."""
        response = self.http.post(f"/api/dm/actions?id=next_task&project={project}", json={})
        return None if response.status_code == 404 else dict(response.raise_for_status().json())

    def submit(self, task: int, result: Result, seconds: float, *, skip: bool = False) -> int:
        body = {"result": result, "lead_time": seconds, "was_cancelled": skip}
        return int(self.call("POST", f"/api/tasks/{task}/annotations/", body)["id"])
