import pytest

from acal.cli.demo.servers import free_port
from acal.web.gateway.app import serving_gateway
from acal.web.gateway.state import Limits
from tests.live.gateway.visitors import Visitor
from tests.live.lab import email


class Site:
    """The gateway, in this process. Passes of the loop run only when a test asks for one."""

    def __init__(self, lab):
        self.lab, self._running = lab, None

    def recruit(self, tasks, terms, **settings):
        """Attach a project with nobody on its team, and return its join link."""
        self.lab.create(tasks)
        self.lab.run("init", "--project", self.lab.project)
        self.lab.configure(**settings)
        return self.open(terms)

    def open(self, terms):
        (self.lab.home / "terms.toml").write_text(terms)
        return self.lab.run("join", "open", "terms.toml").strip()

    def start(self, **rates):
        limits = Limits(hold_seconds=0, **rates)
        self._running = serving_gateway(self.lab.workspace, lambda _: None, limits)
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
    made = Site(lab)
    yield made
    made.stop()
