"""Deny by default, against the real Label Studio."""

import http.client
import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from acal.web.gateway.upstream import Upstream
from tests.live.lab import email, tone

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
# These name no id, and answer for the asker's own inbox or with nothing.
SCOPED = {
    *("/api/current-user/whoami", "/api/dm/columns/", "/api/dm/project/", "/api/dm/views/"),
    *("/api/label_links/", "/api/ml/", "/api/tasks/", "/api/users/", "/api/version/"),
}
PUBLIC = ("/static/", "/react-app/")


@pytest.fixture
def team(lab, site, monkeypatch):
    """Two annotators, each with an answer and a draft, and a log of what Label Studio is sent."""
    lab.start(tasks=8, team=("one", "two"), irr_percent=0, budget=8)
    site.start(requests="100000/minute")
    made = SimpleNamespace(sent=[])
    for name in ("one", "two"):
        visitor = site.visitor(name)
        answered = visitor.next_task()
        annotation = visitor.answer(answered)
        task = visitor.next_task()
        draft = visitor.http.post(f"/api/tasks/{task['id']}/drafts", json={"result": []}).json()
        visitor.ids = {"projects": visitor.inbox, "tasks": task["id"], "users": visitor.user_id}
        visitor.ids |= {"annotations": annotation, "drafts": draft["id"]}
        visitor.answered, visitor.task = answered, task
        setattr(made, name, visitor)
    fetch = Upstream.fetch

    def logged(self, method, path, *arguments, **options):
        made.sent.append((method, path))
        return fetch(self, method, path, *arguments, **options)

    monkeypatch.setattr(Upstream, "fetch", logged)
    return made


def installed_patterns(folder):
    quiet = {"LATEST_VERSION_CHECK": "false", "SENTRY_DSN": "", "FEATURE_FLAGS_OFFLINE": "true"}
    environment = os.environ | quiet | {"LABEL_STUDIO_BASE_DATA_DIR": str(folder / "patterns")}
    command = [sys.executable, "-P", Path(__file__).with_name("url_patterns.py"), folder / "urls"]
    subprocess.run(command, env=environment, check=True, capture_output=True)
    return (folder / "urls").read_text().splitlines()


def filled(pattern, ids):
    """Each id is of the kind that the path names before it."""
    with_ids = re.sub(
        r"(\w+)/\{\w+\}", lambda m: f"{m[1]}/{ids.get(m[1], ids['projects'])}", pattern
    )
    return re.sub(r"\{\w+\}", "json", with_ids)


def test_every_route_of_label_studio_is_refused_or_scoped(lab, team):
    patterns = installed_patterns(lab.home)
    assert len(patterns) > 200
    assert "/api/projects/{pk}/export" in patterns
    main = {"projects": lab.project, "tasks": lab.tasks()[0]["id"], "users": lab.manager.id}
    secrets = [email("two"), "manager@", "acal-gateway", "[acal", team.two.task["data"]["text"]]
    body = {"result": tone("Pointed")}

    def walk(patterns, ids):
        passed = set()
        for pattern in patterns:
            for method in METHODS:
                reply = team.one.http.request(method, filled(pattern, ids), json=body)
                assert not [secret for secret in secrets if secret in reply.text], pattern
                assert "sessionid" not in reply.headers.get("set-cookie", "")
                if reply.status_code != 403:
                    passed.add((method, pattern))
        return passed

    with_ids = [p for p in patterns if "{" in p and not p.startswith(PUBLIC)]
    # The gateway has pages of its own at these.
    plain = [p for p in patterns if "{" not in p and p not in ("/", "/logout")]
    assert {p for p in walk(plain, {}) if not p[1].startswith(PUBLIC)} == {
        ("GET", path) for path in SCOPED
    }
    assert walk(with_ids, team.two.ids) == set()
    assert walk([p for p in with_ids if "projects/" in p or "tasks/" in p], main) == set()
    assert {method for method, _ in team.sent} == {"GET"}
    assert team.one.http.get("/api/a-route-of-a-newer-server/").status_code == 403

    # With their own ids, only the stream's routes pass: no export, import, delete or settings.
    assert walk([p for p in with_ids if "/admin/" not in p], team.one.ids) == {
        ("GET", "/api/projects/{pk}/"),
        ("GET", "/api/projects/{pk}/label-stream-history/"),
        ("GET", "/projects/{pk}/data/"),
        ("GET", "/api/tasks/{pk}/"),
        ("POST", "/api/tasks/{pk}/annotations/"),
        ("POST", "/api/tasks/{pk}/drafts"),
        ("PATCH", "/api/annotations/{pk}/"),
        ("PATCH", "/api/drafts/{pk}/"),
        ("DELETE", "/api/drafts/{pk}/"),
    }
    for task in (team.one.answered, team.one.task):
        lab.submitted[task["data"]["text"], team.one.user_id] = tone("Pointed")
    lab.route()
    lab.check()


def test_no_spelling_of_a_request_reaches_another_annotators_work(lab, site, team):
    one, own, other = team.one, team.one.ids, team.two.ids

    def raw(path):
        """httpx would tidy the path."""
        connection = http.client.HTTPConnection(urlsplit(site.url).netloc)
        cookie = "; ".join(f"{name}={value}" for name, value in one.http.cookies.items())
        connection.request("GET", path, headers={"cookie": cookie})
        status = connection.getresponse().status
        connection.close()
        return status

    mine, theirs = f"/api/projects/{own['projects']}", other["projects"]
    assert raw(mine) == 200
    for path in (
        *(f"{mine}/../{theirs}", f"{mine}/%2e%2e/{theirs}", f"{mine}%2f..%2f{theirs}"),
        *(f"{mine};/../{theirs}", f"{mine}%0a", f"{mine}%00", f"/{mine}", f"{mine}//"),
        *(f"{mine}.json", f"/api/projects/0{theirs}", f"/api/projects/+{theirs}"),
        *("/static/../api/users/", "/static/%2e%2e/api/users/", "/static/..%5capi/users/"),
        *("/static/%252e%252e/api/users/", "/react-app/./../api/users", "/API/users"),
        *("/data/upload/../../api/users/", "/data/local-files/?d=label_studio.sqlite3"),
        *(f"/api/dm/project?project={theirs}", f"/api/dm/project?%70roject={theirs}"),
        f"/api/dm/project?project={own['projects']}&project={theirs}",
        f"/api/dm/project?project={theirs}&project={own['projects']}",
        f"/tasks/{other['tasks']}/resolve/?fileuri=czM6Ly9h",
    ):
        assert raw(path) in (403, 404), path
    assert raw("/acal/../app.py") == 404
    assert "@" not in one.http.get("/static/none", headers={"host": "a/api/users/?"}).text

    for action in ("delete_tasks", "next_task&id=delete_tasks", "NEXT_TASK", ""):
        assert one.http.post(f"/api/dm/actions?id={action}", json={}).status_code == 403
    for name in ("X-HTTP-Method-Override", "X-HTTP-Method", "X-Method-Override"):
        assert one.http.get(mine, headers={name: "DELETE"}).status_code == 403
    assert one.http.post(f"{mine}?_method=GET", data={"_method": "GET"}).status_code == 403
    for forged in (
        *({"completed_by": other["users"]}, {"completed_by": str(other["users"])}),
        *({"completed_by": {"id": other["users"]}}, {"updated_by": lab.manager.id}),
        *({"task": other["tasks"]}, {"project": theirs}, {"draft_id": other["drafts"]}),
        *({"parent_annotation": other["annotations"]}, {"parent_prediction": 1}),
    ):
        assert one.send(one.task, **forged).status_code == 403, forged
        body = {"result": tone("Pointed"), **forged}
        assert (
            one.http.patch(f"/api/annotations/{own['annotations']}", json=body).status_code == 403
        )
    submit = f"/api/tasks/{own['tasks']}/annotations"
    for foreign in (
        *({"origin": "https://elsewhere.example"}, {"origin": "null"}),
        *({"sec-fetch-site": "cross-site"}, {"sec-fetch-site": "same-site"}),
        {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"},
    ):
        assert one.http.post(submit, json={"result": []}, headers=foreign).status_code == 403
        assert one.http.post("/logout", headers=foreign).status_code == 403
    assert one.http.get(mine, headers={"sec-fetch-site": "cross-site"}).status_code == 403
    for content, status in (
        (b" " * 2**20 + b"{}", 413),
        (b'{"result": ' + b"[" * 700 + b"]" * 700 + b"}", 400),
        (b'{"result": [{"type": "choices", "value": {"choices": [{}]}}]}', 400),
        (b'{"result": [{"type": "textarea", "value": {"text": ["\\u0000"]}}]}', 400),
        (b'{"result": [{"type": "number", "value": {"number": 1e999}}]}', 400),
        (b'{"result": "[]"}', 400),
        (b"result=[]", 400),
    ):
        assert one.http.post(submit, content=content).status_code == status
    assert {method for method, _ in team.sent} == {"GET"}

    # What passes is rebuilt: no flag, mark or credential of theirs goes on.
    final = [tone("Pointed")[0] | {"meta": {"acal": {"final": True}}}]
    reply = one.http.post(
        f"{submit}?was_cancelled=1",
        json={"result": final, "ground_truth": True, "import_id": 7_000_000_000_002},
        headers={"authorization": f"Bearer {lab.studio.token}", "x-api-key": "key"},
    )
    stored = lab.manager.call("GET", f"/api/annotations/{reply.json()['id']}/")
    assert (stored["completed_by"], stored["import_id"]) == (one.user_id, None)
    assert not any((stored["ground_truth"], stored["was_cancelled"], stored["result"][0]["meta"]))
    lab.submitted[one.task["data"]["text"], one.user_id] = tone("Pointed")

    # A manager's glance into the inbox, and a prediction there, stay unseen.
    task = one.next_task()
    glance = lab.manager.submit(task["id"], tone("Friendly"), 1)
    lab.submitted[task["data"]["text"], lab.manager.id] = tone("Friendly")
    lab.manager.call("POST", "/api/predictions/", {"task": task["id"], "result": tone("Friendly")})
    seen = one.http.get(f"/api/tasks/{task['id']}").json()
    assert (seen["annotations"], seen["predictions"], "meta" in seen) == ([], [], False)
    assert one.http.patch(f"/api/annotations/{glance}", json={"result": []}).status_code == 403
    lab.route()
    lab.check()
