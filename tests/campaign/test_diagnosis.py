"""The doctor, where neither Label Studio nor the server answers."""

import json
import socket

import pytest


@pytest.fixture
def failures(fresh, run, monkeypatch):
    """The doctor's failed checks, by name. The port is ours, and nothing listens on it."""

    def failed():
        checks = json.loads(run("doctor", "--json"))["checks"]
        return {check["name"]: check["detail"] for check in checks if not check["ok"]}

    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        monkeypatch.setenv("LABEL_STUDIO_URL", f"http://127.0.0.1:{port.getsockname()[1]}")
        monkeypatch.setenv("LABEL_STUDIO_API_KEY", "a-token-of-ours")
        monkeypatch.setenv("ACAL_PORT", str(port.getsockname()[1]))
        monkeypatch.setenv("container", "docker")
        yield failed


@pytest.mark.slow
def test_each_failure_names_its_command_or_variable(failures):
    found = failures()
    assert "start it with `acal up`" in found["acal up"]
    assert "localhost is that container itself" in found["acal to Label Studio"]
    assert "LABEL_STUDIO_URL" in found["acal to Label Studio"]
