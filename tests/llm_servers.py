"""A real server of OpenAI's chat protocol, with a small real model on a free port."""

import os
from dataclasses import dataclass
from pathlib import Path

import pytest

from acal.cli.demo.servers import free_port, running
from tests.servers import program

SLOTS, TOKENS_A_SLOT = 4, 2048
# scripts/test puts llama.cpp and the converted model here.
_INSTALLED = Path(__file__).parents[1] / ".venv"


@dataclass(frozen=True)
class ChatServer:
    url: str
    model: str
    key: str


@pytest.fixture(scope="session")
def llama_server(tmp_path_factory):
    """It gives log probabilities, keeps to a schema, and refuses any other key."""
    server = program("llama-server", str(_INSTALLED / "llama.cpp/bin/llama-server"))
    if not (weights := _INSTALLED / "smollm2-135m.gguf").exists():
        pytest.skip(f"{weights.name} is missing: scripts/test makes it")
    model, key, port = "smollm2", "test-key-1", free_port()
    command = [server, "--model", weights, "--alias", model, "--api-key", key, "--threads", 1]
    command += ["--parallel", SLOTS, "--ctx-size", SLOTS * TOKENS_A_SLOT]
    command += ["--host", "127.0.0.1", "--port", port]
    # It takes options from these, and they would be the developer's own.
    kept = {name: value for name, value in os.environ.items() if not name.startswith("LLAMA_")}
    folder, environment = tmp_path_factory.mktemp("llama"), kept | {"OMP_NUM_THREADS": "1"}
    with running("llama-server", list(map(str, command)), folder, environment, port) as process:
        yield ChatServer(f"{process.url}/v1", model, key)
