"""The real servers that tests run against, each on a free port."""

import shutil
import subprocess
import time
from contextlib import contextmanager
from functools import cached_property

import pytest

from acal.demo.accounts import Account
from acal.demo.processes import free_port

PASSWORD = "test-password-1"


def wait_for(condition, what, seconds=120):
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

    def __init__(self, url):
        self.url = url
        self.manager = Account(url, "manager@example.com", PASSWORD)
        self.token = self.manager.personal_access_token()
        self._accounts = {}

    def account(self, name):
        if name not in self._accounts:
            self._accounts[name] = Account(self.url, f"{name}@example.com", PASSWORD)
        return self._accounts[name]

    @cached_property
    def legacy_token(self):
        both = {"api_tokens_enabled": True, "legacy_api_tokens_enabled": True}
        self.manager.call("POST", "/api/jwt/settings", both)
        return self.manager.call("GET", "/api/current-user/token")["token"]


class RedisServer:
    def __init__(self, folder):
        self._port, self._folder = free_port(), folder
        self.url = f"redis://127.0.0.1:{self._port}/0"

    def start(self):
        command = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(self._port)]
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
