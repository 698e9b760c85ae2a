"""The terms, the checks and the links as the manager sets them, with no Label Studio."""

import re
import socket
from pathlib import Path

import lxml.html
import pytest
from starlette.testclient import TestClient

from acal.campaign.joining import open_joining
from acal.campaign.seats import parse_terms, stored_terms
from acal.campaign.workspace import Workspace
from acal.errors import AcalError
from acal.web.gateway.app import create_gateway
from tests.campaign.stored import email
from tests.web.dashboard.client import Dashboard, hidden_fields, words

MANUAL = (Path(__file__).parents[2] / "docs" / "joining.md").read_text(encoding="utf-8")
TERMS, PLATFORM = re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)
CHECKS = re.search(r"```csv\n(.*?)```", MANUAL, re.DOTALL)[1]


@pytest.fixture
def project(fresh, monkeypatch):
    monkeypatch.setenv("ACAL_GATEWAY_PORT", "9091")
    monkeypatch.setenv("ACAL_GATEWAY_URL", "https://label.example.com")
    with socket.socket() as away:
        away.bind(("127.0.0.1", 0))
        monkeypatch.setenv("LABEL_STUDIO_URL", f"http://127.0.0.1:{away.getsockname()[1]}")
        yield fresh


def visitor(project):
    app = create_gateway(project.workspace, lambda _: None)
    return TestClient(app, base_url="https://label.example.com")


def test_with_the_gateway_off_its_commands_say_how_to_switch_it_on(fresh, run, monkeypatch):
    monkeypatch.setenv("ACAL_GATEWAY_PORT", "off")
    Path("terms.toml").write_text(TERMS)
    for command in (("join", "open", "terms.toml"), ("annotators", "link"), ("checks", "a.csv")):
        with pytest.raises(AcalError, match="gateway_port"):
            run(*command)


def test_it_starts_before_label_studio_is_connected_and_follows_its_address(project, monkeypatch):
    monkeypatch.delenv("LABEL_STUDIO_URL")
    workspace = Workspace(project.workspace.home / "empty")
    workspace.home.mkdir()
    with TestClient(app := create_gateway(workspace, lambda _: None)) as client:
        assert client.get("/health").is_success
    for url in ("http://127.0.0.1:9", "http://localhost:9"):
        (workspace.home / ".env").write_text(f"LABEL_STUDIO_URL={url}\n")
        assert app.state.gateway.studio.url == url


def test_behind_https_the_cookie_is_secure_and_forms_pass_the_proxy(project, run):
    client = visitor(project)
    link = run("annotators", "link", email(1)).split()[1]
    assert link.startswith("https://label.example.com/link/")
    assert "secure" in client.get(link, follow_redirects=False).headers["set-cookie"]
    proxied = {"host": "backend:9091", "origin": "https://label.example.com"}
    assert "You are logged out" in client.post("/logout", headers=proxied).text


def test_a_blank_email_revokes_nobodys_link(project, run):
    links = run("annotators", "link")
    with pytest.raises(AcalError, match="blank"):
        run("annotators", "link", " ", "--new")
    assert "is blank" in Dashboard(project).post("annotators/link", email="").text
    assert run("annotators", "link") == links


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("seats = 40", ""), "seats is not valid: it is missing"),
        (("quota", "qouta"), "qouta is not valid: there is no such key"),
        (("quota = 50", "quota = 0"), "quota is not valid"),
        (('"Under 30" = 20', '"under 30" = 20'), "survey 1 .*'under 30', which is none"),
        (("quota = 50", 'completion_url = "javascript:1"'), "completion_url is not valid"),
        (('"age"', "age"), "is not TOML"),
    ],
)
def test_a_mistake_in_the_terms_is_named(change, message):
    with pytest.raises(AcalError, match=message):
        parse_terms(TERMS.replace(*change), "terms.toml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_terms_are_read_as_they_were_saved(project, run, encoding):
    consent = "Vos réponses à l'étude seront publiées.\nVous serez payé 9 € de l'heure."
    text = f'consent = """{consent}"""\nseats = 2\nquota = 3\n'
    Path("terms.toml").write_text(text, encoding, newline="\r\n")
    run("join", "open", "terms.toml")
    with project.store() as store:
        assert store.joining.recruitment().terms["consent"] == consent


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("text,answer\nChoose Pointed.,Pointed\n", r"named after a question \(tone\)"),
        ("text,tone\nChoose Pointed.,Sharp\n", "row 2: 'Sharp' is no answer"),
        ("text,tone\nChoose Pointed.,Pointed\nChoose Neutral.,\n", "row 3: a check needs"),
    ],
)
def test_a_faulty_table_of_checks_changes_nothing(project, run, table, message):
    Path("checks.csv").write_text(CHECKS)
    run("checks", "checks.csv")
    Path("checks.csv").write_text(table)
    with pytest.raises(AcalError, match=message):
        run("checks", "checks.csv")
    with project.store() as store:
        assert [check.expected["tone"] for check in store.checks.all()] == ["Pointed", "Friendly"]


def shown_terms(dashboard):
    """What a browser would send of the form."""
    form = lxml.html.fromstring(dashboard.page("joining")).xpath("//form[.//*[@name='consent']]")[0]
    return {
        name: text.removeprefix("\n").replace("\n", "\r\n") for name, text in form.form_values()
    }


def saved_terms(project):
    with project.store() as store:
        return stored_terms(store)


def test_terms_may_begin_with_a_byte_order_mark_and_prolifics_link_is_whole(project, run):
    Path("terms.toml").write_text(PLATFORM + TERMS, "utf-8-sig")
    assert run("join", "open", "terms.toml").strip().endswith("&SESSION_ID={{%SESSION_ID%}}")


def test_the_form_gives_back_the_terms_that_it_shows(project):
    terms = parse_terms(PLATFORM + TERMS.replace('"Under 30" = 20, ', ""), "")
    open_joining(project, terms)
    dashboard = Dashboard(project)
    assert "is open" in dashboard.post("joining/open", **shown_terms(dashboard)).text
    assert saved_terms(project) == terms


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"seats": "forty"}, "“Seats” is not valid: it should be a whole number"),
        ({"options:0": "Young"}, "A number of seats has no choice beside it."),
        ({"name:0": " "}, "“Short name” of survey question 1 is not valid: it is missing."),
        ({"question:1": "Where?", "name:1": "place", "options:1": "Here"}, "needs 2 or more"),
    ],
)
def test_a_mistake_in_the_form_is_named_and_nothing_typed_is_lost(project, typed, message):
    open_joining(project, terms := parse_terms(TERMS, ""))
    dashboard = Dashboard(project)
    long_text = "Please read this. " * 1000
    form = shown_terms(dashboard) | typed | {"consent": long_text}
    page = dashboard.post("joining/open", **form).text
    assert message in words(page)
    assert long_text in page
    assert saved_terms(project) == terms


def test_the_manager_recruits_from_the_dashboard(project, run):
    dashboard = Dashboard(project)
    typed = {"consent": "We keep your labels.", "seats": "40", "quota": "10"}
    typed |= {"id_parameter": "PROLIFIC_PID", "question:0": "How old are you?", "name:0": "age"}
    typed |= {"options:0": "Under 30\r\n30 or over\r\n", "seats:0": "20\r\n20"}
    dashboard.post("joining/open", **shown_terms(dashboard) | typed)
    run("pause")
    assert "get no tasks until you start" in dashboard.words("joining")
    started = dashboard.post(
        "start", start=1, **hidden_fields(dashboard.page("start/cost"), "start")
    )
    assert (started.url.path, "Share the join link" in started.text) == (
        f"{dashboard.base}joining",
        True,
    )
    dashboard.post("joining/checks", files={"file": ("checks.csv", CHECKS)})
    link = re.search(r"/join/[\w-]+", dashboard.page("joining"))[0] + "?PROLIFIC_PID=P1"
    (stranger := visitor(project)).get(link)
    stranger.post(link, data={"consent": "1", "surveyed": "yes", "question-0": "Under 30"})
    said = dashboard.words("joining")
    assert "1 of 40 seats taken: Under 30, 1 of 20; 30 or over, 0 of 20." in said
    assert "These seats come to 400 answers" in said
    assert "2 checks in use" in said
    assert "Nobody is on this list" in dashboard.post("pay", kind="approvals").text
    dashboard.post("joining/close")
    assert "The join link is closed" in dashboard.words("joining")
