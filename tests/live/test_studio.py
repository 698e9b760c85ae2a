"""The calls of acal/labelstudio against Label Studio's quirks."""

import json
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from acal.cli.demo.servers import free_port
from acal.errors import AcalError
from acal.labelstudio.client import Studio
from tests.live.lab import CONFIG, tone
from tests.live.proxy import proxy_to


def test_every_create_that_is_replayed_ends_as_exactly_one(studio):
    def replay(method, path, forward):
        if method == "POST" and "/token/" not in path and "/actions" not in path:
            forward()
        return forward()

    def listed(path):
        return studio.manager.call("GET", path)

    with proxy_to(studio.url) as proxy:
        client = Studio(proxy.url, studio.token)
        earlier = client.projects.create_once(title="Replayed", label_config=CONFIG)
        client.tasks.create_once(earlier, [{"data": {"text": "Again."}}])
        proxy.interfere = replay
        project = client.projects.create_once(title="Replayed", label_config=CONFIG)
        found = listed("/api/projects/?title=Replayed")["results"]
        assert sorted(row["id"] for row in found) == [earlier, project]

        made = client.tasks.create_once(
            earlier, [{"data": {"text": t}} for t in ("Again.", "New.")]
        )
        tasks = listed(f"/api/tasks/?project={earlier}")["tasks"]
        assert [task["data"]["text"] for task in tasks] == ["Again.", "Again.", "New."]
        assert [task["id"] for task in tasks[1:]] == made

        client.backends.watch(project, "http://127.0.0.1:9")
        assert len(listed(f"/api/webhooks/?project={project}")) == 1
        first, second = ({"task": task, "result": tone("Neutral"), "score": 0.5} for task in made)
        assert not client.backends.add_predictions(earlier, [first])
        for prediction in (first, second):
            client.backends.replace_prediction(prediction)
        assert listed(f"/api/projects/{earlier}/model-versions/") == {"acal": 2}
        user_id = client.users.create("replayed@example.com")
        assert client.users.emails()[user_id] == "replayed@example.com"
        client.projects.delete(project)


def test_a_large_import_is_not_listed_again_but_every_other_change_is(studio):
    client = Studio(studio.url, studio.token)
    project = client.projects.create_once(title="Imported", label_config=CONFIG)

    def imported(count):
        return client.tasks.create(project, [{"data": {"text": "Hello."}}] * count)

    def listed(large):
        pages = client.tasks.changed_again(project, since, read_at, large)
        return {task.id for page in pages for task in page}

    _, edited = imported(2)
    since = datetime.now(UTC)
    answered, skipped, later, *_ = imported(10)
    client.tasks.update(edited, data={"text": "Edited."})
    client.tasks.annotate(answered, result=tone("Neutral"))
    client.tasks.annotate(skipped, result=[], was_cancelled=True)
    read_at = datetime.now(UTC)
    client.tasks.update(later, data={"text": "Edited later."})
    (new,) = imported(1)
    assert listed(large=5) == {edited, answered, skipped, later, new}
    assert len(listed(large=12)) == 12
    client.projects.delete(project)


@contextmanager
def _bare_server(release):
    """Answers with no Date header, as uWSGI does."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response_only(200)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"release": release, "count": 0, "results": []}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield Studio(f"http://127.0.0.1:{server.server_port}", "token")
        server.shutdown()


@pytest.mark.parametrize("release", ["1.13.1", "1.17.0.post0", "0.9"])
def test_an_old_label_studio_is_refused_by_its_version(release):
    with _bare_server(release) as client, pytest.raises(AcalError, match=f"{release}.*1.18 or"):
        client.projects.all()


@pytest.mark.parametrize("release", ["1.18.0", "1.100.1", "2.3"])
def test_time_moves_on_a_server_that_sends_no_date(release, monkeypatch):
    class Later(datetime):
        @classmethod
        def now(cls, tz):
            return datetime.now(tz) + timedelta(hours=1)

    with _bare_server(release) as client:
        monkeypatch.setattr("acal.labelstudio.connection.datetime", Later)
        assert client.projects.all() == []
        assert client.server_time > datetime.now(UTC) + timedelta(minutes=59)
        assert (client.version, client.tells_time) == (release, False)


def test_a_text_is_kept_at_the_first_try_beside_a_project_with_a_webhook(studio):
    client = Studio(studio.url, studio.token)
    project = studio.manager.call("POST", "/api/projects/", {"title": "Watched"})["id"]
    hook = {"project": project, "url": f"http://127.0.0.1:{free_port()}/webhook"}
    studio.manager.call("POST", "/api/webhooks/", hook)
    client.kept_texts.write(f"text {project}", "kept")
    assert client.kept_texts.read(f"text {project}") == "kept"
    assert studio.manager.call("GET", f"/api/label_links/?project={project}")["results"] == []
    assert f"text {project}" not in [found.title for found in client.projects.all()]
