import base64
import json
import socket

import pytest

from acal.cli.demo.servers import free_port
from tests.live.lab import CONFIG, TEXTS, email, tone


@pytest.mark.parametrize("kind", ["token", "legacy_token"])
def test_both_kinds_of_token_run_the_loop(lab, monkeypatch, kind):
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", getattr(lab.studio, kind))
    lab.start(tasks=2, team=["one"])
    lab.finish(["one"])
    lab.check()
    assert getattr(lab.studio, kind) not in (lab.home / "acal.toml").read_text()


def test_a_half_labelled_project_starts_from_its_answers(lab):
    imported = [{"result": tone(label)} for label in ("Neutral", "Pointed")]
    lab.create([{"data": {"text": TEXTS[9]}, "annotations": imported}])
    lab.add_tasks([{"text": text} for text in TEXTS[:3]])
    for task in lab.tasks()[1:3]:
        lab.submit("one", task)

    shown = lab.run("init", "--project", lab.project, "--importer", email("manager"))
    rows = [line.split() for line in shown.splitlines()]
    assert [email("manager"), "2", "0", "an", "importer"] in rows
    assert [email("one"), "2", "0", "a", "person"] in rows
    assert "will cost" in shown

    lab.hire("one")
    lab.route()
    assert {task["data"]["text"] for task in lab.waiting("one")} == {TEXTS[9], TEXTS[2]}
    status = lab.status()
    assert (status["annotations"], status["budget"]["spent"]) == (2, 0)


def test_init_creates_a_project_and_no_row_is_imported_twice(lab):
    (lab.home / "a.csv").write_text("id;body\n007;Noted.\n7;Noted.\n8;Fine.\n", "utf-16")
    (lab.home / "b.txt").write_text("Fine.\nSure.\n")
    header = "Коллега прислал вам это сообщение. Каким вам кажется тон письма?"
    config = CONFIG.replace("</View>", f'<Header value="{header}"/></View>')
    (lab.home / "config.xml").write_text(config, "cp1251")
    options = "--config", "config.xml", "--tasks", "a.csv", "--text-column", "body"
    assert "is read as" in lab.acal("init", "--title", "From a file", *options).err
    lab.project = lab.attached.id
    assert header in lab.attached.main_project().label_config

    assert "Imported 0 tasks; 3 were there" in lab.run("import", "a.csv", "--text-column", "body")
    assert "Imported 1 task; 1 were there" in lab.run("import", "b.txt")
    assert [(task["data"].get("item_id"), task["data"]["text"]) for task in lab.tasks()] == [
        ("007", "Noted."),
        ("7", "Noted."),
        ("8", "Fine."),
        (None, "Sure."),
    ]


def test_a_text_file_uploaded_in_label_studio_is_routed(lab):
    lab.create(0)
    upload = {"file": ("lines.txt", b"Noted.\nFine.\n")}
    lab.manager.http.post(f"/api/projects/{lab.project}/import", files=upload).raise_for_status()
    lab.run("init", "--project", lab.project)
    lab.hire("one")
    lab.route()
    assert {task["data"]["text"] for task in lab.waiting("one")} == {"Noted.", "Fine."}


def _expired_token():
    parts = ({"alg": "HS256", "typ": "JWT"}, {"token_type": "refresh", "exp": 1_000_000_000})
    encoded = (base64.urlsafe_b64encode(json.dumps(p).encode()).decode().strip("=") for p in parts)
    return ".".join([*encoded, "c2lnbmF0dXJl"])


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("LABEL_STUDIO_URL", lambda _: f"http://127.0.0.1:{free_port()}", "Cannot reach"),
        ("LABEL_STUDIO_URL", lambda s: f"{s.url}/projects/1/data", "does not answer like"),
        ("LABEL_STUDIO_URL", lambda _: "localhost:8080", "an address like"),
        ("LABEL_STUDIO_URL", lambda _: "", "LABEL_STUDIO_URL is not set"),
        ("LABEL_STUDIO_API_KEY", lambda _: "0123456789abcdef", "rejected the token"),
        ("LABEL_STUDIO_API_KEY", lambda s: s.token[:-6] + "abcdef", "rejected the token"),
        ("LABEL_STUDIO_API_KEY", lambda _: _expired_token(), "has expired"),
        ("LABEL_STUDIO_API_KEY", lambda _: "", "LABEL_STUDIO_API_KEY is not set"),
        ("ACAL_BUDGET", lambda _: "lots", "ACAL_BUDGET = 'lots' is not valid"),
        ("ACAL_QUESTION", lambda _: "mood", "Use one of: tone"),
    ],
)
def test_a_bad_connection_or_setting_gets_one_message(lab, monkeypatch, variable, value, message):
    lab.create(0)
    monkeypatch.setenv(variable, value(lab.studio))
    outcome = lab.acal("init", "--project", lab.project)
    assert outcome.status == 2
    assert message in outcome.err
    assert len(outcome.err.splitlines()) == 1
    assert not (lab.home / "acal.toml").exists()


def test_mistakes_about_projects_and_people_name_the_fix(lab, monkeypatch):
    monkeypatch.setenv("ACAL_GATEWAY_PORT", "off")

    def refusal(*arguments):
        outcome = lab.acal(*arguments)
        assert outcome.status == 2
        return outcome.err

    assert "`acal init --project ID`" in refusal("status")
    lab.create(0, '<View><Image name="image" value="$image"/></View>', "Pictures")
    assert "nothing to answer" in refusal("init", "--project", lab.project)
    assert f"{lab.project} (Pictures)" in refusal("init", "--project", 99_999)

    lab.start(tasks=1, team=["one"], config=CONFIG)
    assert "is an inbox" in refusal("init", "--project", lab.inbox("one"))
    two = lab.studio.account("two").email
    assert f"Did you mean {two}?" in refusal("annotators", "add", two, "twoo@example.com")
    assert "is not in this campaign" in refusal("annotators", "pause", email("one"), two)
    assert [(p["email"], p["status"]) for p in lab.json("annotators", "list")] == [
        (email("one"), "active")
    ]


def test_up_refuses_a_busy_port_and_an_open_address_without_a_password(lab):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = lab.acal("up", "--port", taken.getsockname()[1])
    assert (outcome.status, "is in use" in outcome.err) == (2, True)
    outcome = lab.acal("up", "--host", "0.0.0.0")
    assert (outcome.status, "needs a password" in outcome.err) == (2, True)
