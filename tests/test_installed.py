"""acal as strangers get it: a wheel, run outside the checkout."""

import csv
import os
import re
import signal
import subprocess
import sys
import zipfile
from pathlib import Path
from urllib.parse import urljoin

import httpx
import pytest
import typer

from acal.campaign.settings.fields import CampaignSettings
from acal.campaign.status import campaign_status
from acal.campaign.workspace import Workspace
from acal.cli.app import app
from acal.cli.demo.servers import free_port
from tests.servers import wait_for
from tests.web.dashboard.client import words

ROOT = Path(__file__).parents[1]


def every_command(command, path=()):
    yield path, command
    for name, child in getattr(command, "commands", {}).items():
        yield from every_command(child, (*path, name))


def test_every_commands_help_has_an_example_of_itself():
    found = every_command(typer.main.get_command(app))
    assert [
        path for path, c in found if f"Example: {' '.join(['acal', *path])}" not in c.help
    ] == []


def test_version(acal):
    assert re.fullmatch(r"acal \d+\.\d+\.\d+\n", acal("--version").out)


@pytest.fixture(scope="module")
def installed(tmp_path_factory, encoder):
    """Runs the wheel's acal, which comes before the checkout's on the path."""
    pytest.importorskip("label_studio", reason="Label Studio is not installed")
    folder = tmp_path_factory.mktemp("installed")
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, ROOT], check=True)
    (wheel,) = folder.glob("*.whl")
    assert "acal/py.typed" in zipfile.ZipFile(wheel).namelist()
    subprocess.run([*pip, "install", "--no-deps", "--target", folder / "site", wheel], check=True)
    environment = os.environ | {"PYTHONPATH": str(folder / "site"), "PYTHONUNBUFFERED": "1"}
    environment["ACAL_ENCODER"] = encoder
    where = [sys.executable, "-c", "import acal; print(acal.__file__)"]
    assert str(folder) in subprocess.check_output(where, env=environment, cwd=folder, text=True)

    def start(*arguments, **variables):
        return subprocess.Popen(
            [folder / "site" / "bin" / "acal", *map(str, arguments)],
            env=environment | variables,
            cwd=folder,
            stdout=subprocess.PIPE,
            text=True,
        )

    return start


@pytest.mark.slow
def test_the_demo_reaches_its_picture_by_itself_and_stops_on_ctrl_c(installed, tmp_path):
    # A real server's address, which the demo must ignore.
    variables, home = {"LABEL_STUDIO_URL": "http://127.0.0.1:1"}, tmp_path / "demo"
    ports = "--port", str(free_port()), "--studio-port", str(free_port())
    with installed("demo", "--replay", "--dir", home, *ports, **variables) as demo:

        def said_until(wanted):
            said = ""
            while wanted not in said:
                line = demo.stdout.readline()
                assert line, said
                said += line
            return said

        try:
            shown = said_until("(password ")
            assert "labels are simulated" in shown
            servers = set(re.findall(r"http://127\.0\.0\.1:\d+", shown))
            assert [httpx.get(f"{url}/health").status_code < 400 for url in servers] == [True] * 3
            assert_picture(*re.search(r"(http:\S+) +\(password (\S+)\)", shown).groups())
            said_until("Exported to")
            project = Workspace(home).project()
            assert project.settings == CampaignSettings()
            wait_for(lambda: inbox_sizes(project)["you@example.com"] >= 10, "the visitor's tasks")
            join_link = re.search(r"Join link +(\S+)", shown)[1]
            assert "This is a demo" in httpx.get(join_link, follow_redirects=True).text
        finally:
            demo.send_signal(signal.SIGINT)
    assert demo.returncode == 0
    for url in servers:
        with pytest.raises(httpx.ConnectError):
            httpx.get(url)
    with (home / "annotations.csv").open(encoding="utf-8-sig") as file:
        assert len(list(csv.DictReader(file))) == 600


def assert_picture(address, password):
    with httpx.Client(timeout=60) as browser:
        browser.post(urljoin(address, "../login"), data={"password": password})
        seen = words(browser.get(address).text).partition("Tasks labelled")[0]
    share = r"\S+% \(\S+% to \S+%\)"
    assert re.search(f"Over the pool of 200 items, {share} of the team", seen)
    for system in ("old", "new"):
        assert re.search(f"By system .* {system} assistant {share}", seen)
    assert re.search("2 distinct points of view.* Camp A 4 annotators .* Camp B 4 annotators", seen)
    assert re.search(r"answers tell as much as about \S+ counted votes. Answers given 3.0", seen)


def inbox_sizes(project):
    return {one.email: one.in_inbox for one in campaign_status(project).annotators}
