import pytest

from acal.cli.demo.servers import free_port, local_studio
from tests.live.lab import Lab
from tests.servers import RedisServer, StudioServer, chromium


def pytest_collection_modifyitems(items):
    for item in items:
        if "studio" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def studio(tmp_path_factory):
    pytest.importorskip("label_studio", reason="Label Studio is not installed")
    local_files = {"LOCAL_FILES_SERVING_ENABLED": "true"}
    local_files["LOCAL_FILES_DOCUMENT_ROOT"] = str(tmp_path_factory.getbasetemp())
    with local_studio(tmp_path_factory.mktemp("label-studio"), free_port(), local_files) as process:
        yield StudioServer(process.url)


@pytest.fixture
def lab(studio, tmp_path, monkeypatch, acal, with_encoder):
    """An empty folder to run acal in, against the real Label Studio."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LABEL_STUDIO_URL", studio.url)
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", studio.token)
    with Lab(studio, tmp_path, acal) as made:
        yield made


@pytest.fixture
def redis(tmp_path):
    server = RedisServer(tmp_path)
    server.start()
    yield server
    server.stop()


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched
