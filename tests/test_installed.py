"""acal as strangers get it: a wheel, run outside the checkout."""

import csv
import os
import re
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import httpx
import pytest
import typer

from acal.cli.app import app
from acal.cli.demo.servers import free_port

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
def test_the_demo_replays_its_sample_to_an_export_and_stops_on_ctrl_c(installed, tmp_path):
    # A small budget, to be quick; a real server's address, which the demo must ignore.
    variables = {"ACAL_BUDGET": "36", "LABEL_STUDIO_URL": "http://127.0.0.1:1"}
    ports = "--port", str(free_port()), "--studio-port", str(free_port())
    with installed("demo", "--replay", "--dir", tmp_path / "demo", *ports, **variables) as demo:
        try:
            shown = ""
            while "Exported to" not in shown and (line := demo.stdout.readline()):
                shown += line
            assert "labels are simulated" in shown
            assert re.search(r"Join link +http:\S+/join/", shown)
            servers = set(re.findall(r"http://127\.0\.0\.1:\d+", shown))
            assert [httpx.get(f"{url}/health").status_code < 400 for url in servers] == [True] * 3
        finally:
            demo.send_signal(signal.SIGINT)
    assert demo.returncode == 0
    for url in servers:
        with pytest.raises(httpx.ConnectError):
            httpx.get(url)
    with (tmp_path / "demo" / "annotations.csv").open(encoding="utf-8-sig") as file:
        assert len(list(csv.DictReader(file))) == 36
