import pytest
from fastapi.testclient import TestClient

from acal.campaign.workspace import Workspace
from acal.routing.connecting import backend_password
from acal.server import limits
from acal.server.app import create_app

PASSWORD = "a long password"


@pytest.fixture
def client(tmp_path, monkeypatch):
    monkeypatch.setenv("ACAL_PASSWORD", PASSWORD)
    return TestClient(create_app(Workspace(tmp_path)))


@pytest.mark.parametrize("path", ["/setup", "/predict", "/train", "/webhook"])
def test_only_the_password_and_its_derivative_get_in(client, path):
    body = {"project": "3.1798189513", "tasks": [], "action": "START_TRAINING"}
    derived = backend_password(client.app.state.services.workspace.deployment)
    statuses = [
        client.post(path, json=body, auth=auth).status_code
        for auth in (None, ("acal", "wrong"), ("acal", PASSWORD), ("acal", derived))
    ]
    assert statuses == [401, 401, 200, 200]


def test_health_readiness_and_events_need_no_password(client):
    assert client.get("/health").json() == {"status": "UP"}
    assert client.get("/ready").json() == {"database": True, "jobs": True, "loop": True}
    assert client.post("/webhook?project=4", json={"action": "ANNOTATION_CREATED"}).is_success


def test_a_project_that_is_not_attached_gets_an_empty_answer_and_stays_unattached(client, tmp_path):
    client.auth = ("acal", PASSWORD)
    body = {"project": "3.1798189513", "tasks": [{"id": 1, "data": {"text": "Noted."}}]}
    assert client.post("/setup", json=body).json() == {"model_version": "untrained"}
    assert client.post("/predict", json=body).json() == {
        "results": [],
        "model_version": "untrained",
    }
    assert client.post("/train", json=body).is_success
    assert Workspace(tmp_path).campaigns() == []


def test_a_malformed_request_is_explained_but_not_repeated(client):
    body = {"access_token": "hunter2", "tasks": "hunter2"}
    answer = client.post("/predict", json=body, auth=("acal", PASSWORD))
    assert answer.status_code == 422
    assert answer.json()["detail"][0]["loc"] == ["body", "tasks"]
    assert "hunter2" not in answer.text


@pytest.mark.parametrize("declared", [True, False])
def test_a_body_over_the_limit_is_refused(client, monkeypatch, declared):
    monkeypatch.setattr(limits, "MOST_MEGABYTES", 1)
    body = b" " * 2**20 + b"{}"
    assert client.post("/webhook", content=body if declared else iter([body])).status_code == 413
