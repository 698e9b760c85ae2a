"""Whatever fails, the dashboard and the gateway answer with words and a way on."""

import re
import socket
import sqlite3

import pytest
from fastapi.testclient import TestClient

from acal.campaign.links import issue_links
from acal.campaign.workspace import AttachedProject
from acal.web.gateway.app import create_gateway
from acal.web.gateway.state import Gateway
from tests.campaign.stored import email, give
from tests.web.dashboard.client import PAGES, Dashboard, words
from tests.web.dashboard.test_guards import routes

ODD = ("x", "-1", "1e400", "9" * 5000, "²\0")
BROWSER = {"accept": "text/html"}


@pytest.fixture
def project(fresh, monkeypatch):
    """Its Label Studio is away: the port is ours, and nothing listens on it."""
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        monkeypatch.setenv("LABEL_STUDIO_URL", f"http://127.0.0.1:{port.getsockname()[1]}")
        monkeypatch.setenv("LABEL_STUDIO_API_KEY", "token")
        monkeypatch.setenv("ACAL_GATEWAY_PORT", "9091")
        give(fresh, 1, {1: "Neutral", 2: "Pointed"})
        yield fresh


def annotator(project, **options):
    app = create_gateway(project.workspace, lambda _: None)
    client = TestClient(app, headers=BROWSER, **options)
    client.get("/link/" + issue_links(project, [email(1)])[email(1)].rpartition("/")[2])
    return client


def lose_a_table(project, name):
    with sqlite3.connect(project.workspace.folder / "state.sqlite3") as database:
        database.execute(f"ALTER TABLE {name} RENAME TO lost")


def said(response):
    """The words of a page that has a link or a form to go on by."""
    assert response.headers["content-type"].startswith("text/html"), response.url
    assert re.search("<a |<form", response.text.partition("<main")[2]), response.url
    return words(response.text)


def test_every_route_takes_missing_and_odd_values(project):
    """An exception in a route would be raised here."""
    dashboard = Dashboard(project)
    pages = [dashboard.page(path) for path in (*PAGES, "tasks/1", "annotators/1")]
    found = (re.findall(r'name="(.*?)"|[?;](\w+)=', page.partition("<main")[2]) for page in pages)
    names = {"".join(match) for matches in found for match in matches} - {"csrf", "confirmed"}
    assert {"budget", "task", "page", "quota"} <= names
    for values in ({}, *(dict.fromkeys(names, odd) for odd in ODD)):
        short = {name: value[:40] for name, value in values.items()}
        for path in routes("GET"):
            response = dashboard.http.get(path, params=short, follow_redirects=False)
            assert response.status_code < 400 or said(response), path
        for path in routes("POST"):
            form = values | {"csrf": dashboard.csrf}
            response = dashboard.http.post(path, data=form, follow_redirects=False)
            assert response.status_code < 400 or said(response), path


@pytest.mark.parametrize(
    "path", ["1/tasks/x", "1/annotators/9", "1/tasks/1/media/9", "9/", "1/x", "1/pause", "logout"]
)
def test_a_wrong_address_is_a_page(project, path):
    response = Dashboard(project).http.get(f"/dashboard/{path}")
    assert response.is_client_error
    assert not re.search("Not Found|Not Allowed", said(response))


def test_a_bug_in_the_dashboard_is_logged_and_its_details_stay_there(project, monkeypatch, caplog):
    dashboard = Dashboard(project)
    http = TestClient(
        dashboard.http.app, cookies=dashboard.http.cookies, raise_server_exceptions=False
    )
    monkeypatch.setattr(AttachedProject, "campaign", lambda *_: {}["a private detail"])
    for response in (
        http.get(dashboard.base),
        http.post(f"{dashboard.base}pause", data={"csrf": dashboard.csrf}),
    ):
        assert response.status_code == 500
        assert ("KeyError" in said(response), "private detail" in response.text) == (True, False)
        assert "default-src 'none'" in response.headers["content-security-policy"]
    assert "failed on POST '/dashboard/1/pause', with KeyError" in caplog.text


def test_every_page_says_when_the_database_fails(project, caplog):
    dashboard = Dashboard(project)
    lose_a_table(project, "projects")
    failed = [dashboard.http.get(dashboard.base + path) for path in PAGES]
    for response in (*failed, dashboard.post("pause")):
        assert (response.status_code, "Cannot use the database" in said(response)) == (503, True)
    assert "Cannot use the database" in caplog.text


def test_an_action_says_when_label_studio_is_away(project, caplog):
    told = said(Dashboard(project).post("annotators/add", emails="new@example.com"))
    assert re.search("Not done. .*Label Studio", told)
    assert "could not answer POST" in caplog.text


def test_a_file_that_is_too_large_gets_a_page(project):
    dashboard = Dashboard(project)
    response = dashboard.http.post(
        f"{dashboard.base}import/upload",
        data={"csrf": dashboard.csrf},
        headers={"content-length": str(2**30)},
    )
    assert (response.status_code, "over 100 MB" in said(response)) == (413, True)


def test_the_gateway_answers_wrong_requests_with_pages(project):
    client = annotator(project)
    for response in (
        client.get("/acal/nothing.css"),
        client.post("/join/x", data={"consent": "x" * 2**21}),
    ):
        assert response.is_client_error
        assert "Not Found" not in said(response)
    for path in ("/link/x", "/join/x", "/link/%00", "/join/%00", "/finish", "/x", "/projects/x/"):
        for method in ("GET", "POST"):
            assert words(client.request(method, path).text), path


def test_the_gateway_says_when_it_fails_and_logs_no_link(project, monkeypatch, caplog):
    client = annotator(project, raise_server_exceptions=False)
    lose_a_table(project, "members")
    assert "busy or restarting" in said(client.get("/"))

    monkeypatch.setattr(Gateway, "of", lambda _: {}["a private detail"])
    response = client.get("/link/a-secret")
    assert (response.status_code, response.headers["cache-control"]) == (500, "no-store")
    assert ("is safe" in said(response), "private detail" in response.text) == (True, False)
    assert "is safe" in client.get("/api/tasks/1", headers={"accept": "*/*"}).json()["detail"]
    own = [record.getMessage() for record in caplog.records if record.name.startswith("acal")]
    assert ("KeyError" in own[-1], "a-secret" in "".join(own)) == (True, False)
