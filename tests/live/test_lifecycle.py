"""Creating, detaching and attaching again, each of which can be interrupted or repeated."""

import io
import json
import sqlite3
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

from acal.campaign.setup import save_access
from acal.campaign.workspace import Workspace
from acal.web.dashboard.sessions import dashboard_password
from tests.live.lab import TEXTS, email, tone
from tests.live.proxy import proxy_to
from tests.web.dashboard.client import PAGES, Dashboard, hidden_fields, words

PAIR = ("one", "two")


def titled(lab, title):
    """Each project of that title in Label Studio, with its number of tasks."""
    found = [one.id for one in lab.workspace.studio.projects.all() if one.title == title]
    return {n: counts.tasks for n, counts in lab.workspace.studio.projects.counts(found).items()}


def set_up_pages(workspace):
    """The dashboard, logged in, where no project need be attached."""
    pages = Dashboard(SimpleNamespace(workspace=workspace, id=None), logged_in=False)
    pages.log_in(dashboard_password(workspace))
    pages.base = "/dashboard/"
    pages.csrf = hidden_fields(pages.page("projects"), "logout")["csrf"]
    return pages


def test_init_makes_one_whole_project_however_it_is_interrupted(lab, monkeypatch):
    stranger = lab.create(1, title="Broken off")
    (lab.home / "many.txt").write_text("".join(f"Message number {n}.\n" for n in range(1500)))
    (lab.home / "config.xml").write_text(lab.workspace.studio.projects.get(stranger).label_config)
    command = "init", "--title", "Broken off", "--config", "config.xml", "--tasks", "many.txt"
    proxy, held = lab.enter_context(proxy_to(lab.studio.url)), []
    monkeypatch.setenv("LABEL_STUDIO_URL", proxy.url)

    def lose_the_reply(method, path, forward):
        reply = forward()
        return None if method == "POST" and "/projects" in path else reply

    def hold_the_import(method, path, forward):
        return held.append(forward) if "/import" in path else forward()

    def commit_it_late(method, path, forward):
        reply = forward()
        if "/api/tasks" in path and held:
            held.pop()()
        return None if "ids=" in path else reply

    # The project, the first 1,000 tasks, the other 500, and the attaching.
    for proxy.interfere in (lose_the_reply, lose_the_reply, hold_the_import, commit_it_late):
        assert (lab.acal(*command).status, lab.workspace.projects()) == (2, [])
    proxy.interfere = lambda method, path, forward: forward()
    for _ in range(2):
        lab.run(*command)
        (made,) = lab.workspace.projects()
        assert titled(lab, "Broken off") == {stranger: 1, made.id: 1500}
        assert len(set(made.campaign().pool.texts)) == 1500

    (lab.home / "many.txt").write_text("Another campaign's text.\n")
    lab.run(*command)
    assert sorted(titled(lab, "Broken off").values()) == [1, 1, 1500]


def test_two_tabs_make_one_project_and_import_each_task_once(lab):
    lab.start(tasks=1, team=["one"])
    tabs = [Dashboard(lab.attached) for _ in range(2)]

    def at_once(upload, action, texts, **fields):
        file = {"file": ("texts.txt", "\n".join(texts).encode())}
        forms = [hidden_fields(tab.post(upload, file).text, action) | fields for tab in tabs]
        with ThreadPoolExecutor() as pool:
            replies = pool.map(lambda tab, form: tab.post(action, **form), tabs, forms)
            return [words(reply.text) for reply in replies]

    said = at_once("import/upload", "import", TEXTS[:4], **{"import": 1})
    assert (len(lab.tasks()), any("Not done" in page for page in said)) == (4, False)

    for tab in tabs:
        tab.base = "/dashboard/"
    form = {"title": "Twice", "labels": "Yes\nNo", "column:0": 1}
    said = at_once("setup/upload", "setup/create", TEXTS[:3], **form)
    assert (list(titled(lab, "Twice").values()), len(lab.workspace.projects())) == ([3], 2)
    assert all("with 3 tasks" in page for page in said)

    config = '<View><Text name="a" value="$text"/><Rating name="a" toName="a"/></View>'
    for page in at_once("setup/upload", "setup/create", TEXTS[:3], config=config, **form):
        assert ("non-unique names" in page, "label_config" in page) == (True, False)


def test_a_deleted_project_is_detached_with_its_last_answers(lab, monkeypatch):
    lab.start(tasks=3, team=PAIR, irr_percent=0, min_annotations=2)
    assert lab.work("one", 2) + lab.work("two", 1) == 3
    inboxes = [lab.inbox(name) for name in PAIR]
    lab.workspace.studio.projects.delete(lab.project)
    assert "detach it" in lab.acal("route").err
    monkeypatch.delenv("LABEL_STUDIO_API_KEY")
    save_access(Workspace(lab.home), lab.studio.url, lab.studio.legacy_token)

    assert "no longer has it" in lab.run("detach")
    assert (lab.workspace.projects(), lab.workspace.studio.projects.counts(inboxes)) == ([], {})
    assert lab.status()["annotations"] == 3
    assert "cannot be attached" in Dashboard(lab.attached).post("attach").text

    # Another Label Studio, or a restored one, gives the id out again.
    lab.create(2)
    with closing(sqlite3.connect(lab.home / ".acal" / "state.sqlite3")) as database, database:
        database.execute("UPDATE projects SET id = ?", [lab.project])
        owned = "SELECT t.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE c.name = ?"
        for (table,) in database.execute(owned, ["project_id"]).fetchall():
            database.execute(f"UPDATE {table} SET project_id = ?", [lab.project])
    lab.run("init", "--project", lab.project)
    assert (lab.status()["tasks"]["total"], lab.status()["annotations"]) == (2, 0)
    lab.run("annotators", "erase", email("two"), "--yes", "--project", -1)
    lab.run("export", "--identify", "-o", "kept.jsonl", "--project", -1)
    kept = map(json.loads, (lab.home / "kept.jsonl").read_text().splitlines())
    assert [row["annotator_id"] for row in kept] == [email("one")] * 2


def test_a_project_attached_again_begins_at_the_cost_with_its_answers_free(lab, monkeypatch):
    lab.start(tasks=4, team=PAIR, irr_percent=0, budget=4)
    lab.finish(PAIR)
    lab.run("detach")
    assert "is detached" in lab.acal("annotators", "add", email("one")).err

    # Then once more from Label Studio alone, as after a detaching that kept no rows.
    for home, earlier, team in ((lab.home, 4, PAIR), (lab.home / "elsewhere", 8, ["three"])):
        home.mkdir(exist_ok=True)
        monkeypatch.chdir(home)
        lab.workspace = Workspace(home)
        dashboard = set_up_pages(lab.workspace)
        dashboard.post("setup/attach", project=lab.project)
        dashboard.base += f"{lab.project}/"
        assert (lab.status()["annotations"], lab.status()["budget"]["spent"]) == (earlier, 0)
        assert "2 annotators on" in dashboard.words("start/people")
        lab.configure(irr_percent=0, budget=6, min_annotations=earlier // 4 + 1)
        lab.hire(*team)
        lab.route()
        assert not any(map(lab.waiting, team))
        page = dashboard.page("start/cost")
        assert "will cost up to 4 answers" in words(page)
        dashboard.post("start", **hidden_fields(page, "start"), start=1)
        lab.route()
        lab.finish(team)
        lab.check()
        assert (lab.status()["annotations"], lab.status()["budget"]["spent"]) == (earlier + 4, 4)
        lab.run("detach")

    lab.run("init", "--project", lab.project)
    assert {person["status"] for person in lab.status()["annotators"]} == {"removed"}


def test_the_next_campaign_gets_a_detached_ones_team_and_history(lab):
    lab.start(tasks=6, team=PAIR, irr_percent=0, model="embeddings")
    lab.finish(PAIR)
    lab.run("train")
    earlier, answers = lab.project, len(lab.submitted)
    lab.run("detach")
    dashboard = Dashboard(lab.attached)
    lab.callback(dashboard.http.app.state.services.predictor.stop)
    for path in PAGES:
        dashboard.page(path)
    assert "Download the model" in dashboard.words("detach")
    archive = zipfile.ZipFile(
        io.BytesIO(dashboard.http.get(f"{dashboard.base}model/download").content)
    )
    archive.extractall(lab.home)
    (lab.home / "new.txt").write_text("Noted.\n")
    lab.run("predict", f"project-{earlier}-model", "new.txt", "-o", "predicted.csv")

    lab.create(3)
    lab.studio.account("two").submit(lab.tasks()[0]["id"], tone("Neutral"), 1.0)
    lab.run("init", "--project", lab.project)
    dashboard = Dashboard(lab.attached)

    def statuses():
        return {person["email"]: person["status"] for person in lab.status()["annotators"]}

    dashboard.post("annotators/importer", email=email("two"))
    assert f"Learn from its {answers} answers" in dashboard.words("start/people")
    dashboard.post("annotators/copy", project=earlier)
    assert "--not-importer" in lab.acal("annotators", "add", email("two")).err
    assert statuses() == {email("one"): "active", email("two"): "importer"}
    dashboard.post("annotators/importer", **hidden_fields(dashboard.page("start"), "importer"))
    assert (statuses()[email("two")], lab.status()["annotations"]) == ("guest", 1)
    assert f"Remembered {answers}" in dashboard.post("annotators/remember", project=earlier).text

    lab.project, one = earlier, lab.studio.account("one").id
    Dashboard(lab.attached).post("annotators/erase", email=email("one"), confirmation=email("one"))
    assert earlier in [project.id for project in lab.workspace.projects_with_jobs()]
    lab.route()
    authors = {note["completed_by"] for task in lab.tasks() for note in task["annotations"]}
    assert (one in authors, list(statuses())) == (False, [email("two")])
