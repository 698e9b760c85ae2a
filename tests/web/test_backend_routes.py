import importlib
import time

import pytest
from fastapi.testclient import TestClient
from starlette.exceptions import HTTPException

from acal.campaign.attachment import backend_password
from acal.campaign.workspace import Workspace
from acal.web.app import create_app
from acal.web.guards import Throttle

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
    assert Workspace(tmp_path).projects() == []


def test_a_malformed_request_is_explained_but_not_repeated(client):
    body = {"access_token": "hunter2", "tasks": "hunter2"}
    answer = client.post("/predict", json=body, auth=("acal", PASSWORD))
    assert answer.status_code == 422
    assert answer.json()["detail"][0]["loc"] == ["body", "tasks"]
    assert "hunter2" not in answer.text


@pytest.mark.parametrize("declared", [True, False])
@pytest.mark.parametrize(
    ("path", "auth", "megabytes"),
    [("/predict", ("acal", PASSWORD), 100), ("/webhook", None, 1), ("/dashboard/login", None, 1)],
)
def test_a_body_over_the_limit_is_refused(client, declared, path, auth, megabytes):
    body = b"password=" + b" " * megabytes * 2**20
    answer = client.post(
        path,
        content=body if declared else iter([body]),
        auth=auth,
        headers={"content-type": "application/x-www-form-urlencoded"},
    )
    assert answer.status_code == 413
    assert f"over {megabytes} MB" in answer.text


@pytest.mark.parametrize("path", ["/setup", "/predict", "/train"])
def test_no_byte_of_a_body_is_read_without_the_password(client, path):
    def body():
        raise AssertionError("The body was read")
        yield

    assert client.post(path, content=body()).status_code == 401


@pytest.fixture(params=["acal up", "label-studio-ml"])
def post(request, client, tmp_path, monkeypatch):
    """Sends JSON text to either server, and gives the status."""
    headers = {"content-type": "application/json"}
    if request.param == "acal up":
        return lambda path, text, auth: (
            client.post(path, content=text, auth=auth, headers=headers).status_code
        )
    wsgi = pytest.importorskip("backend._wsgi", reason="label-studio-ml is not installed")
    importlib.reload(wsgi)  # It remembers wrong passwords.
    monkeypatch.setattr(wsgi, "own_workspace", lambda: Workspace(tmp_path))
    monkeypatch.setattr(wsgi, "init_app", lambda *_, **__: wsgi.Flask(wsgi.__name__))
    monkeypatch.setattr(wsgi.LabelStudioMLManager, "fetch", lambda: None)
    flask = wsgi.create_app().test_client()
    return lambda path, text, auth: (
        flask.post(path, data=text, auth=auth, headers=headers).status_code
    )


def test_a_body_that_costs_far_more_than_its_size_is_refused(post):
    def nested(depth):
        return '{"tasks": [{"data": {"text": ' + "[" * depth + "]" * depth + "}}]}"

    auth = ("acal", PASSWORD)
    assert [post("/predict", nested(n), auth) for n in (50, 700, 100_000)] == [200, 400, 400]
    assert post("/predict", '{"tasks": [' + "{}," * 1_600_000 + "{}]}", auth) == 413
    assert post("/webhook", nested(700), None) == 400
    assert post("/webhook", " " * 2**20 + "{}", None) == 413
    assert post("/webhook", " " * 2**20 + "{}", auth) == 200


def test_wrong_passwords_are_throttled_across_the_routes(post):
    paths = ["/setup", "/predict", "/webhook", "/train", "/setup"]
    body = '{"action": "START_TRAINING", "tasks": []}'
    for path in paths:
        assert post(path, body, ("acal", PASSWORD)) != 429
        assert post(path, body, ("acal", "wrong")) == 401
    assert post("/setup", body, ("acal", PASSWORD)) == 429
    assert post("/webhook", "{}", None) == 200
    time.sleep(2)
    assert post("/setup", body, ("acal", PASSWORD)) == 200


def test_each_further_wrong_password_doubles_the_wait_of_its_own_address():
    throttle, waits = Throttle(), []
    assert not any(throttle.guess("guesser", lambda: False) for _ in range(4))
    for _ in range(2):
        time.sleep(sum(waits))
        assert not throttle.guess("guesser", lambda: False)
        with pytest.raises(HTTPException) as refused:
            throttle.guess("guesser", lambda: True)
        waits.append(int(refused.value.headers["Retry-After"]))
    assert waits == [2, 4]
    assert throttle.guess("someone else", lambda: True)


def test_the_metrics_are_no_way_round_the_throttle(client):
    statuses = [client.get("/metrics", auth=("acal", "wrong")).status_code for _ in range(6)]
    assert statuses == [401] * 5 + [429]
