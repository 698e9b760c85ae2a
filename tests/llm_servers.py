"""Two real servers of OpenAI's chat protocol, each with the same small model on a free port."""

import os
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from acal.cli.demo.servers import free_port, running
from tests.servers import program

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SLOTS, TOKENS_A_SLOT = 4, 2048
# scripts/test puts llama.cpp, the converted model and a newer Jinja here.
_INSTALLED = Path(__file__).parents[1] / ".venv"


@dataclass(frozen=True)
class ChatServer:
    url: str
    model: str
    key: str


def _installed(name):
    path = _INSTALLED / name
    return path if path.exists() else pytest.skip(f".venv/{name} is missing: scripts/test makes it")


@contextmanager
def _serving(name, command, folder, **environment):
    port = free_port()
    command = [*map(str, command), "--host", "127.0.0.1", "--port", str(port)]
    # llama-server takes options from these, and they would be the developer's own.
    kept = {key: value for key, value in os.environ.items() if not key.startswith("LLAMA_")}
    environment |= {"OMP_NUM_THREADS": "1"}
    with running(name, command, folder, kept | environment, port) as process:
        yield f"{process.url}/v1"


@pytest.fixture(scope="session")
def llama_server(tmp_path_factory):
    """It gives log probabilities, keeps to a schema, and refuses any other key."""
    server = program("llama-server", str(_INSTALLED / "llama.cpp/bin/llama-server"))
    weights = _installed("smollm2-135m.gguf")
    model, key = "smollm2", "test-key-1"
    command = [server, "--model", weights, "--alias", model, "--api-key", key, "--threads", 1]
    command += ["--parallel", SLOTS, "--ctx-size", SLOTS * TOKENS_A_SLOT]
    with _serving("llama-server", command, tmp_path_factory.mktemp("llama")) as url:
        yield ChatServer(url, model, key)


@pytest.fixture(scope="session")
def transformers_server(tmp_path_factory):
    """It needs only Python. It ignores the key, a schema and a request for log probabilities."""
    command = [Path(sys.executable).with_name("transformers"), "serve", MODEL]
    command += ["--device", "cpu", "--dtype", "float32", "--max-model-len", TOKENS_A_SLOT]
    folder, jinja = tmp_path_factory.mktemp("transformers"), _installed("chat-jinja")
    with _serving("transformers", command, folder, PYTHONPATH=str(jinja)) as url:
        yield ChatServer(url, MODEL, "unchecked")
