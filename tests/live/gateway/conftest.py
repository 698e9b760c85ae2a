import threading

import pytest

from acal.cli.demo.servers import free_port
from acal.web.gateway import pages
from acal.web.gateway.app import serving_gateway
from tests.live.gateway.visitors import Visitor
from tests.live.lab import email


class Site:
    """The gateway, in this process. Passes of the loop run only when a test asks for one."""

    def __init__(self, lab):
        self.lab, self._running = lab, None
        self.woken = threading.Event()

    def recruit(self, tasks, terms, **settings):
        """Attach a project with nobody on its team, and return its join link."""
        self.lab.create(tasks)
        self.lab.run("init", "--project", self.lab.project)
        self.lab.configure(**settings)
        return self.open(terms)

    def open(self, terms):
        (self.lab.home / "terms.toml").write_text(terms)
        return self.lab.run("join", "open", "terms.toml").strip()

    def start(self):
        self._running = serving_gateway(self.lab.workspace, lambda _: self.woken.set())
        self.url = self._running.__enter__()

    def stop(self):
        if self._running:
            self._running.__exit__(None, None, None)

    def link(self, name, *options):
        return self.lab.run("annotators", "link", email(name), *options).split()[1]

    def visitor(self, name=None, address=None):
        visitor = Visitor(self.lab, self.url, address)
        self.lab.callback(visitor.http.close)
        if name:
            visitor.open(self.link(name))
        return visitor


@pytest.fixture
def site(lab, monkeypatch):
    monkeypatch.setenv("ACAL_GATEWAY_PORT", str(free_port()))
    monkeypatch.setattr(pages, "HOLD_SECONDS", 0)
    made = Site(lab)
    yield made
    made.stop()
