"""What Label Studio leaves unsaid about an answer, and what it must never say about the key."""

import csv
import json
import shutil

import pytest

from acal.campaign.erasure import what_remains
from acal.campaign.workspace import Workspace
from acal.cli.demo.servers import free_port, local_studio
from tests.live.lab import CONFIG, Lab, email, tone
from tests.live.proxy import proxy_to
from tests.release.recording import part
from tests.servers import StudioServer, wait_for

MORE = """<Choices name="urgent" toName="text">
<Choice value="Now"/><Choice value="Later"/></Choices>
<Choices name="topics" toName="text" choice="multiple"><Choice value="money"/></Choices></View>"""


def exported(lab, *options):
    lab.run("export", "-o", "out.csv", *options)
    with (lab.home / "out.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_each_answer_is_read_by_the_form_that_its_author_saw(lab):
    lab.start(tasks=5, team=["one"], irr_percent=0)
    one, copies = lab.studio.account("one"), lab.waiting("one")
    corrected = one.submit(copies[0]["id"], tone("Friendly"), 4.7)
    lab.route()
    changed = {"label_config": CONFIG.removesuffix("</View>") + MORE}
    lab.manager.call("PATCH", f"/api/projects/{lab.project}/", changed)
    lab.route()
    # The tab stays open for two tasks, and is then reloaded.
    one.submit(copies[1]["id"], tone("Neutral"), 600)
    kept = one.submit(copies[2]["id"], tone("Neutral"), 0.01)
    one.submit(copies[3]["id"], [*tone("Neutral"), part("topics", "money")], 0.01)
    one.submit(copies[4]["id"], tone("Neutral"), 0.01)
    lab.route()
    more = {"result": [*tone("Friendly"), part("urgent", "Now")], "lead_time": 9}
    one.call("PATCH", f"/api/annotations/{corrected}/", more)
    one.call("PATCH", f"/api/annotations/{kept}/", {"result": tone("Neutral"), "lead_time": 27.8})
    lab.route()
    lab.manager.call("PATCH", f"/api/annotations/{kept}/", {"lead_time": 99})

    rows, texts = exported(lab), [copy["data"]["text"] for copy in copies]
    new = {(texts.index(r["text"]), r["question"]): r["label"] for r in rows}
    assert {key: label for key, label in new.items() if key[1] != "tone"} == {
        (0, "urgent"): "Now",
        (0, "topics.money"): "no",
        (3, "topics.money"): "yes",
        (4, "topics.money"): "no",
    }
    seconds = {row["text"]: float(row["lead_time"]) for row in rows}
    mirrored = {task["data"]["text"]: task["annotations"][0]["lead_time"] for task in lab.tasks()}
    assert seconds == mirrored == dict(zip(texts, (9, 600, 27.8, 0.01, 0.01), strict=True))


def test_what_is_done_in_the_main_project_is_followed(lab):
    lab.start(tasks=8, team=["one"], irr_percent=50, irr_annotators=2)
    one, (changed, deleted, prefilled, *others) = lab.studio.account("one"), lab.tasks()
    body = {"task": prefilled["id"], "result": tone("Neutral"), "model_version": "acal"}
    shown = lab.manager.call("POST", "/api/predictions/", body)["id"]
    body = {"result": tone("Neutral"), "parent_prediction": shown}
    one.call("POST", f"/api/tasks/{prefilled['id']}/annotations/", body)
    for task in (changed, deleted):
        one.submit(task["id"], tone("Friendly"), 1)
        lab.run("tasks", "decide", task["id"], "Neutral")
    lab.route()
    first, second = (a["id"] for t in lab.tasks() for a in t["annotations"] if a["ground_truth"])
    lab.manager.call("PATCH", f"/api/annotations/{first}/", {"result": tone("Pointed")})
    lab.manager.call("DELETE", f"/api/annotations/{second}/")
    lab.route(thorough=False)
    rows = exported(lab, "--final-labels")
    assert {int(r["item_id"]): (r["final_label"], r["saw_suggestions"]) for r in rows} == {
        changed["id"]: ("Pointed", "False"),
        deleted["id"]: ("", "False"),
        prefilled["id"]: ("", "True"),
    }

    def sampled():
        shown = {t["data"]["text"]: lab.json("tasks", "show", t["id"]) for t in lab.tasks()}
        return {text: task["random_sample"] for text, task in shown.items()}

    before = sampled()
    for task in others:
        lab.manager.call("DELETE", f"/api/tasks/{task['id']}/")
    lab.route()
    lab.run("tasks", "restore", *(task["id"] for task in others))
    assert sampled() == before


def test_an_import_keeps_rows_that_differ_in_anything(lab):
    shown = '<View><Header value="$channel"/><Image name="picture" value="$picture"/>'
    lab.create(0, CONFIG.replace("<View>", shown))
    lab.run("init", "--project", lab.project)
    rows = ["Noted.,mail,a.png,1", "Noted.,chat,a.png,2", "Noted.,mail,b.png,3", ",mail,c.png,4"]
    lines = ["text,channel,picture,batch", *rows, "Noted. ,mail,a.png,5"]
    (lab.home / "rows.csv").write_text("\n".join(lines))
    assert "Imported 5 tasks. 1 task will look the same" in lab.run("import", "rows.csv")


def test_doubled_inboxes_go_and_a_rebuild_takes_the_one_in_use(lab, monkeypatch):
    lab.start(tasks=2, team=["one"], irr_percent=0)
    lab.work("one", 1)
    inbox = lab.manager.call("GET", f"/api/projects/{lab.inbox('one')}/")
    key = lab.attached.pseudonym_key
    assert key not in json.dumps([inbox, lab.tasks(inbox["id"])])
    twin = {name: inbox[name] for name in ("title", "description", "label_config")}
    double = lab.manager.call("POST", "/api/projects/", twin)["id"]

    lab.workspace.database.close()
    shutil.rmtree(lab.home / ".acal")
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", lab.studio.legacy_token)
    lab.workspace = Workspace(lab.home)
    said = lab.acal("init", "--project", lab.project).err
    for lost in ("quotas", "daily caps", "attributes", "left-out", "priorities", "withdrawn"):
        assert lost in said
    assert "new pseudonyms" in said
    assert (lab.inbox("one"), lab.attached.pseudonym_key != key) == (inbox["id"], True)
    assert lab.manager.http.get(f"/api/projects/{double}/").status_code == 404
    lab.route()
    lab.check()


def test_a_final_label_that_label_studio_replays_is_written_once(lab, monkeypatch):
    lab.start(tasks=1, team=["one"])
    lab.work("one")
    lab.run("tasks", "decide", lab.tasks()[0]["id"], "Neutral")
    with proxy_to(lab.studio.url) as proxy:
        proxy.interfere = lambda method, path, forward: (
            forward() and forward() if "/annotations/" in path else forward()
        )
        monkeypatch.setenv("LABEL_STUDIO_URL", proxy.url)
        lab.workspace = Workspace(lab.home)
        lab.route()
    lab.check()
    assert [a["ground_truth"] for a in lab.tasks()[0]["annotations"]].count(True) == 1


def test_erasing_takes_drafts_and_predictions_and_names_other_projects(lab):
    other = lab.create(1, title="Other")
    lab.run("init", "--project", other)
    lab.hire("one")
    lab.start(tasks=4, team=["one", "two"], irr_percent=0, budget=4)
    lab.work("one", 1)
    lab.route()
    main, copy = lab.tasks()[0]["id"], lab.waiting("two")[0]["id"]
    for name in ("one", "two"):
        for task in (main, copy):
            draft = {"result": tone("Neutral")}
            lab.studio.account(name).call("POST", f"/api/tasks/{task}/drafts", draft)
    for version in ("acal", "their own"):
        body = {"task": main, "result": tone("Neutral"), "model_version": version}
        lab.manager.call("POST", "/api/predictions/", body)

    lab.run("annotators", "erase", email("one"), "--yes", "--project", lab.project)
    for task in (main, copy):
        drafts = lab.manager.call("GET", f"/api/tasks/{task}/drafts")
        assert [draft["user"] for draft in drafts] == [email("two")]
    versions = lab.manager.call("GET", f"/api/projects/{lab.project}/model-versions/")
    assert versions == {"their own": 1}
    assert f"{other} (Other)" in what_remains(lab.attached, email("one"))


@pytest.mark.slow
def test_a_server_with_default_settings_refuses_the_backend_and_routing_goes_on(
    tmp_path, monkeypatch, acal
):
    pytest.importorskip("label_studio", reason="Label Studio is not installed")
    defaults = {"ML_BLOCK_LOCAL_IP": "true", "SSRF_PROTECTION_ENABLED": "true"}
    with local_studio(tmp_path / "strict", free_port(), defaults) as process:
        strict = StudioServer(process.url)
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("LABEL_STUDIO_URL", strict.url)
        monkeypatch.setenv("LABEL_STUDIO_API_KEY", strict.token)
        with Lab(strict, tmp_path, acal) as lab:
            lab.start(tasks=3, team=["one"], irr_percent=0, inbox_depth=1)
            lab.up()
            wait_for(lambda: not lab.work("one") and lab.is_finished(), "the campaign's end")
            lab.check()
            status = lab.status()
            assert not any("blocks local" in line for line in status["attention"])
            (line,) = (line for line in status["notes"] if "blocks local" in line)
            assert all(setting in line for setting in defaults)
            assert "Routing works without it" in line
