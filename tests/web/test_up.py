"""A database has one `acal up`, and no copy of its folder changes the campaign behind its back."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest

from acal.campaign.workspace import Workspace
from acal.cli.demo.servers import free_port, running
from tests.campaign.stored_campaign import stored_campaign
from tests.servers import PASSWORD, PostgresServer, wait_for

pytestmark = pytest.mark.slow

UP = [sys.executable, "-m", "acal", "up"]


@pytest.fixture
def cleanup(monkeypatch):
    """With Redis named and nothing there, `acal up` runs no job, and so loads no model."""
    monkeypatch.setenv("ACAL_GATEWAY_PORT", "off")
    monkeypatch.setenv("LABEL_STUDIO_URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", "unused")
    monkeypatch.setenv("REDIS_URL", f"redis://127.0.0.1:{free_port()}/0")
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def postgres(cleanup, monkeypatch):
    server = PostgresServer(PASSWORD)
    server.start()
    cleanup.callback(server.remove)
    monkeypatch.setenv("ACAL_DATABASE_URL", server.url())
    return server


def up(cleanup, folder):
    port = free_port()
    return cleanup.enter_context(
        running("acal", [*UP, "--port", str(port)], folder, os.environ, port)
    )


def refusal(acal, monkeypatch, folder, *command):
    monkeypatch.chdir(folder)
    outcome = acal(*command)
    assert outcome.status == 2
    return outcome.err


def whereabouts(server, folder):
    return f"on {socket.gethostname()} in {folder}, at {server.url}, as process {server.popen.pid}"


def test_a_second_in_the_folder_is_refused_until_the_first_is_killed(
    cleanup, tmp_path, acal, monkeypatch
):
    first = up(cleanup, tmp_path)
    assert whereabouts(first, tmp_path) in refusal(acal, monkeypatch, tmp_path, "up")
    first.popen.kill()
    up(cleanup, tmp_path)


def test_an_older_copy_of_the_folder_never_takes_the_settings_back(
    cleanup, postgres, tmp_path, acal, monkeypatch
):
    home, older = tmp_path / "server", tmp_path / "older"
    home.mkdir()
    (home / "acal.toml").write_text("# Ours.\nlink_days = 7\ndaily_cap = 5\n")
    server = stored_campaign(home, 10, 2, {"budget": 10})
    shutil.copytree(home, older)
    first = up(cleanup, home)
    monkeypatch.chdir(home)
    assert acal("set", "budget=20").status == 0
    (tmp_path / "worker").mkdir()
    worker, stale = Workspace(tmp_path / "worker").project(), Workspace(older).project()

    assert whereabouts(first, home) in refusal(acal, monkeypatch, older, "up")
    assert "out-of-date acal.toml" in refusal(acal, monkeypatch, older, "set", "inbox_depth=3")
    assert worker.settings == stale.settings == server.settings
    assert worker.settings.budget == 20
    assert "budget = 10" in (older / "acal.toml").read_text()

    postgres.stop()
    postgres.start()
    wait_for(lambda: holds_a_lock(worker), "the first to take its lock again")
    assert whereabouts(first, home) in refusal(acal, monkeypatch, older, "up")

    first.popen.kill()
    up(cleanup, older)
    wait_for(lambda: "budget = 20" in (older / "acal.toml").read_text(), "the copy to catch up")
    assert "budget = 10" in (older / "acal.toml.old").read_text()
    assert stale.workspace.deployment.link_days == 7
    assert acal("set", "inbox_depth=3").status == 0
    assert (worker.settings.budget, worker.settings.daily_cap) == (20, 5)
    assert server.settings.inbox_depth == worker.settings.inbox_depth == 3


def test_one_that_lost_its_place_during_a_restart_of_postgresql_stops(cleanup, postgres, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    first = up(cleanup, tmp_path)
    first.popen.send_signal(signal.SIGSTOP)
    postgres.stop()
    postgres.start()
    second = up(cleanup, elsewhere)
    first.popen.send_signal(signal.SIGCONT)
    assert first.popen.wait(120) == 2
    assert whereabouts(second, elsewhere) in first.log.read_text()
    second.check()


def holds_a_lock(project):
    with project.workspace.database.shared.connect() as connection:
        query = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND classid > 0"
        return connection.exec_driver_sql(query).scalar()


def test_it_waits_for_postgresql_but_not_with_a_wrong_password(
    cleanup, postgres, tmp_path, acal, monkeypatch
):
    with monkeypatch.context() as mistaken:
        mistaken.setenv("ACAL_DATABASE_URL", postgres.url().replace(PASSWORD, "mistaken"))
        told = refusal(acal, monkeypatch, tmp_path, "up")
        assert ("authentication failed" in told, "mistaken" in told) == (True, False)
    postgres.stop()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    process = cleanup.enter_context(subprocess.Popen(UP, cwd=tmp_path, **pipes))
    cleanup.callback(process.kill)
    try:
        assert "Waiting for the database" in process.stdout.readline()
    finally:
        postgres.start()
    assert any("acal is up" in line for line in process.stdout)
