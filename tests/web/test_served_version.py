"""Label Studio asks for a prediction wherever a task has none of the version that /setup names.

So if /predict answered with an older version, each "Retrieve predictions" would store one more.
"""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient

from acal.campaign.workspace import Workspace
from acal.model.content import ContentModel
from acal.web import predictor
from acal.web.app import create_app
from tests.campaign.stored_campaign import train_model
from tests.servers import wait_for


@pytest.fixture
def loading(monkeypatch):
    """A version finishes loading only while this is set."""
    allowed = threading.Event()
    allowed.set()
    monkeypatch.setattr(ContentModel, "warm_up", lambda _: allowed.wait())
    yield allowed
    allowed.set()


@pytest.fixture
def backend(underway, monkeypatch):
    """The server, with a thread in place of the model's process, and its upkeep run by hand."""
    client, apart = TestClient(create_app(Workspace())), Workspace()
    monkeypatch.setattr(predictor, "own_workspace", lambda: apart)
    services, child = client.app.state.services, ThreadPoolExecutor(1)
    services.predictor = predictor.Predictor(services.workspace, child)
    body = {"project": underway.uid, "tasks": [{"data": {"text": "Noted."}}]}

    def named():
        return client.post("/setup", json=body).json()["model_version"]

    def served():
        return client.post("/predict", json=body).json()["results"][0]["model_version"]

    def warm():
        services.predictor.warm()
        child.submit(int).result()

    yield SimpleNamespace(
        named=named, served=served, warm=warm, start_warming=services.predictor.warm
    )
    child.shutdown(wait=False)


def test_a_new_version_is_named_once_it_answers(underway, loading, backend):
    assert (backend.named(), backend.served()) == ("v0001", "v0001")
    loading.clear()
    train_model(underway)
    backend.warm()
    assert (backend.named(), backend.served()) == ("v0001", "v0001")
    loading.set()
    wait_for(lambda: backend.warm() or backend.named() == "v0002", "the new version")
    assert backend.served() == "v0002"


def test_a_version_published_while_the_first_loads_is_not_named_yet(underway, loading, backend):
    loading.clear()
    backend.start_warming()
    train_model(underway)
    named = backend.named()
    loading.set()
    assert named == "v0001"
    assert backend.served() >= named


def damage(project, version):
    for weights in (project.models.versions.folder / version).glob("*.safetensors"):
        weights.write_bytes(weights.read_bytes()[:-9])


def test_a_damaged_version_is_not_named(underway, loading, backend):
    train_model(underway)
    damage(underway, "v0002")
    backend.warm()
    assert (backend.named(), backend.served()) == ("v0001", "v0001")


def test_the_stock_server_answers_with_the_version_that_it_names(underway, loading, monkeypatch):
    wsgi = pytest.importorskip("backend._wsgi", reason="label-studio-ml is not installed")
    workspace = Workspace()
    monkeypatch.setattr(wsgi, "own_workspace", lambda: workspace)
    monkeypatch.setattr("backend.model.own_workspace", lambda: workspace)
    client = wsgi.create_app().test_client()
    body = {"project": underway.uid, "schema": "<View/>", "tasks": [{"data": {"text": "Noted."}}]}

    def named():
        return client.post("/setup", json=body).json["model_version"]

    def served():
        return client.post("/predict", json=body).json["results"][0]["model_version"]

    train_model(underway)
    assert (named(), served()) == ("v0002", "v0002")
    train_model(underway)
    damage(underway, "v0003")
    assert (served(), named()) == ("v0002", "v0002")
