import os
import sys
import warnings
from dataclasses import dataclass
from unittest.mock import patch

import pytest
from hypothesis import settings

pytest_plugins = ["tests.llm_servers"]
pytest.register_assert_rewrite("tests.live.lab")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def _own_environment():
    """No test sees the developer's deployment, or leaves a variable or a key file behind."""
    foreign = ("ACAL_", "LABEL_STUDIO_", "REDIS_URL")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
    with patch.dict(os.environ, kept | {"ACAL_PSEUDONYM_KEY": "a key for tests"}, clear=True):
        yield


@pytest.fixture(scope="session")
def encoder():
    """TinyBERT's name, or MiniLM's, a larger BERT, where a mirror of the hub lacks TinyBERT."""
    from acal.errors import AcalError
    from acal.model.hub import locate
    from acal.model.spec import ModelSpec

    try:
        locate(ModelSpec.encoder)
    except AcalError as error:
        warnings.warn(f"The tests fine-tune {ModelSpec.embedder} instead. {error}", stacklevel=1)
        return ModelSpec.embedder
    return ModelSpec.encoder


@pytest.fixture
def with_encoder(encoder, _own_environment):
    """For tests whose commands fine-tune a network."""
    os.environ["ACAL_ENCODER"] = encoder


@pytest.fixture
def acal(capsys, _own_environment):
    """Run the command line in this process. No command finds a real `acal up` at its port."""
    from acal.cli.app import main
    from acal.cli.demo.servers import free_port

    os.environ["ACAL_PORT"] = str(free_port())

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Outcome(stopped.value.code or 0, *capsys.readouterr())

    return run


def pytest_collection_modifyitems(items):
    for item in items:
        if "llama_server" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") == "true" and reporter.stats.get("skipped"):
        print("\nWith CI=true, a skipped test is a failure.", file=sys.stderr)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
