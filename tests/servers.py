"""The real servers that tests run against, each on a free port."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import pytest

from acal.cli.demo.servers import StudioSession, free_port

PASSWORD = "test-password-1"


def wait_for(condition, what, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}"
        time.sleep(0.2)
    return found


def program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    return found or pytest.skip(f"{names[0]} is not installed, and could not be")


class StudioServer:
    """A running Label Studio, its owner, and accounts that sign up when first named."""

    def __init__(self, url, owner_exists=False):
        self.url = url
        self.manager = StudioSession(url, "manager@example.com", PASSWORD, exists=owner_exists)
        self.token = self.manager.personal_access_token()
        self._invite = self.manager.call("GET", "/api/invite")["token"]
        self._accounts = {}

    def account(self, name, invite=None):
        if name not in self._accounts:
            self._accounts[name] = StudioSession(
                self.url, f"{name}@example.com", PASSWORD, invite or self._invite
            )
        return self._accounts[name]

    @cached_property
    def legacy_token(self):
        both = {"api_tokens_enabled": True, "legacy_api_tokens_enabled": True}
        self.manager.call("POST", "/api/jwt/settings", both)
        return self.manager.call("GET", "/api/current-user/token")["token"]


class RedisServer:
    def __init__(self, folder):
        self.port, self._folder = free_port(), folder
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        command = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port)]
        self._process = subprocess.Popen(
            [*command, "--save", ""], cwd=self._folder, stdout=subprocess.DEVNULL
        )
        wait_for(self._answers, "Redis")

    def stop(self):
        self._process.kill()
        self._process.wait()

    def _answers(self):
        from redis import Redis, RedisError

        try:
            return Redis.from_url(self.url).ping()
        except RedisError:
            return False


class PostgresServer:
    """It refuses to run as root, so there it runs as the user that its package made."""

    def __init__(self, password):
        self.port, self.folder = free_port(), Path(tempfile.mkdtemp(prefix="acal-postgres-"))
        debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin/initdb")))
        self._programs = Path(program("initdb", *debian)).resolve().parent
        self._user = "postgres" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self.folder, self._user)
        (self.folder / "password").write_text(password)
        self._password = password
        login = ["--username=postgres", "--pwfile=password", "--auth=scram-sha-256"]
        self._run("initdb", "--pgdata=data", "--encoding=UTF8", "--no-sync", *login)

    def url(self, database="postgres"):
        return f"postgresql://postgres:{self._password}@127.0.0.1:{self.port}/{database}"

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k {self.folder} -c fsync=off"
        self._run("pg_ctl", "start", "--pgdata=data", "--log=log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--pgdata=data", "--mode=fast")

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)

    def execute(self, script):
        self._run("psql", "-h", "127.0.0.1", "-p", str(self.port), "-U", "postgres", script=script)

    def _run(self, name, *arguments, script=""):
        subprocess.run(
            [self._programs / name, *arguments],
            input=script.encode(),
            stdout=subprocess.DEVNULL,
            cwd=self.folder,
            env=os.environ | {"PGPASSWORD": self._password},
            user=self._user,
            check=True,
        )


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    path = program("chromium", "chromium-browser", "google-chrome")
    # Label Studio's pages ask other hosts for fonts and tips; a test stays on this machine.
    offline = "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-gpu", offline])
        yield browser
        browser.close()
