"""A workspace whose Label Studio is in memory, for commands that make projects."""

import json

import pytest

from acal.campaign.workspace import Workspace
from tests.campaign.loop.memory_studio import MemoryStudio
from tests.campaign.stored import email


class Commands:
    """For a class that has the fixture `acal`."""

    def run(self, *arguments):
        done = self.acal(*arguments)
        assert done.status == 0, done.err
        return done.out

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json"))


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    studio = MemoryStudio(map(email, range(1, 7)))
    studio.tasks.create_once = lambda project, tasks, after: studio.tasks.create(project, tasks)
    monkeypatch.setattr(Workspace, "studio", studio)
    monkeypatch.setenv("LABEL_STUDIO_URL", "http://studio.invalid")
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", studio.token)
    monkeypatch.chdir(tmp_path)
    return Workspace(tmp_path)
