"""Every button can be pressed again, later or at the same moment, to no further effect."""

import re
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

import acal.web.dashboard
from acal.caching import digest
from acal.campaign import setup as access
from acal.campaign.loop.passes import run_pass
from acal.campaign.workspace import Workspace
from acal.store.flags import FlagReason
from acal.web.app import create_app
from acal.web.dashboard import pages
from acal.web.dashboard.pages import setup
from acal.web.dashboard.sessions import dashboard_password
from tests.campaign.loop.memory_studio import MemoryStudio
from tests.campaign.stored import email, everything, give, pairs, plan
from tests.campaign.test_messages import Hook, serve
from tests.mock_llm import model
from tests.web.dashboard.client import Dashboard, hidden_fields, words

__all__ = ["model", "serve"]

TASKS = {"file": ("tasks.csv", "text\n" + "\n".join(f"Text number {n}" for n in range(12)))}
QUESTION = {"column:0": 1, "wording": "Is it?", "labels": "yes\nno", "kind": "single"}


def answered(tab, response):
    """The message that the browser would go on to show."""
    assert response.status_code in (200, 303), words(response.text)
    page = tab.get(response.headers["location"]).text if response.is_redirect else ""
    found = re.search(r'class="message (\w+)" role=.*?</p>', page, re.DOTALL)
    assert not (found and found[1] == "refused"), found[0]
    return words(f"<main>{found[0].partition('>')[2]}") if found else ""


class Manager:
    """Logged in twice, and heavy-handed."""

    def __init__(self, workspace, studio):
        self.workspace, self.studio, self.pressed = workspace, studio, set()
        app = create_app(workspace)
        self.tabs = [TestClient(app), TestClient(app)]
        for tab in self.tabs:
            tab.post("/dashboard/login", data={"password": dashboard_password(workspace)})
        self.stale = []

    def form(self, tab):
        return hidden_fields(tab.get("/dashboard/setup/connect").text, "setup/connect")

    def state(self):
        home = self.workspace.home
        files = [path.read_text() for path in (home / ".env", home / "acal.toml") if path.exists()]
        stored = [everything(project) for project in self.workspace.projects()[:1]]
        return files, stored, self.studio.projects.all(), deepcopy(self.studio.tasks.rows)

    def press(self, path, files=None, **fields):
        """Twice at once, then again from the same page and from the other tab."""
        self.pressed.add(re.sub(r"^-?\d+/", "", path))
        forms = {tab: self.form(tab) for tab in self.tabs}
        first = self.tabs[0]

        def send(tab):
            data = forms[tab] | fields
            return tab.post(f"/dashboard/{path}", data=data, files=files, follow_redirects=False)

        with ThreadPoolExecutor() as clicks:
            responses = list(clicks.map(send, [first, first]))
        told = answered(first, responses[1])
        before = self.state()
        for tab in reversed(self.tabs):
            last = send(tab)
            assert answered(tab, last) == told, path
        assert self.state() == before, path
        done = int(self.form(first)["shown_after"]) - int(forms[first]["shown_after"])
        assert done <= 1, path
        if done:
            self.stale.append(send)
        return last

    def upload(self, path, files=TASKS):
        """The id under which the file is held."""
        return self.press(path, files).headers["location"].partition("upload=")[2]

    def new_project(self, title, files=TASKS):
        self.press(
            "setup/create", upload_id=self.upload("setup/upload", files), title=title, **QUESTION
        )
        (project,) = (one for one in self.studio.projects.all() if one.title == title)
        return self.workspace.project(project.id)


@pytest.fixture
def manager(tmp_path, monkeypatch):
    studio = MemoryStudio(map(email, (1, 2, 3)))
    studio.tasks.create_once = lambda project, tasks, after=None: studio.tasks.create(
        project, tasks
    )
    monkeypatch.setattr(Workspace, "studio", studio)
    monkeypatch.setattr(access, "Studio", lambda *_: studio)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "acal.toml").write_text("")
    return Manager(Workspace(tmp_path), studio)


def label(project, studio):
    """Everyone answers what they have been given."""
    run_pass(project)
    result = project.campaign().config.result({"answer": "yes"})
    with project.store() as store:
        inboxes = {one.id: store.inboxes.owner(one.id).user_id for one in store.inboxes.all()}
    for inbox, user in inboxes.items():
        for copy in studio.tasks.stream(inbox, user):
            studio.tasks.annotate(copy.id, result, user)
    run_pass(project)


def test_every_button_can_be_repeated(manager, serve, model):
    manager.press("setup/connect", url="http://studio.invalid", token="token")
    earlier = manager.new_project("Earlier")
    number = manager.studio.projects.create(
        title="Later", label_config=earlier.campaign().config.xml
    )
    manager.press("setup/attach", project=number)
    manager.press(f"{earlier.id}/annotators/add", emails=f"{email(1)} {email(2)}")
    manager.press(
        f"{earlier.id}/start/gateway", reach="address", gateway_url="https://label.example.com"
    )
    page = manager.tabs[0].get(f"/dashboard/{earlier.id}/start/cost").text
    previewed = hidden_fields(page, "start")["previewed"]
    manager.press(f"{earlier.id}/start", start=1, previewed=previewed)
    label(earlier, manager.studio)

    def press(path, files=None, **fields):
        return manager.press(f"{number}/{path}", files, **fields)

    press("import", upload_id=manager.upload(f"{number}/import/upload"), **{"import": 1})
    press("annotators/copy", project=earlier.id)
    press("annotators/remember", project=earlier.id)
    answers = f"item_id,annotator_id,label\n1,{email(1)},yes\n1,{email(2)},no"
    held = manager.upload(f"{number}/annotators/history/upload", {"file": ("old.csv", answers)})
    press("annotators/history/remember", upload_id=held, reading=1)
    press("annotators/forget")
    press("annotators/attributes", {"file": ("team.csv", f"email,age\n{email(1)},30")})
    press("settings", budget=90)
    press("settings/apply", budget=90, pay_per_answer=1)
    press("pilot/start", tasks=2)
    press("resume")
    press("pause")
    press("resume")
    project = manager.workspace.project(number)
    label(project, manager.studio)
    press("pilot/end")

    tasks, items = project.campaign().pool.item_ids, project.campaign().column("item")
    decided, task = tasks[items[0]], min(set(tasks) - {tasks[item] for item in items})
    press("tasks/prioritise", task=task)
    press("tasks/assign", task=task, email=email(1))
    press("tasks/withdraw", task=task, email=email(1))
    for verdict in ("final", "undo", "disagreement", "discard"):
        page = manager.tabs[0].get(f"/dashboard/{number}/tasks/{decided}").text
        seen = hidden_fields(page, "tasks/decide")["seen"]
        press("tasks/decide", task=decided, seen=seen, verdict=verdict, **{"label:answer": "no"})
    press("tasks/restore", task=decided)

    press("judges/import", {"file": ("labels.csv", f"id,model,label\n{task},small,yes")})
    press("judges/remove", model="small", confirmed=1)
    asked = {"endpoint": model.url, "llm": "large"}
    page = manager.tabs[0].get(press("judges/ask/try", **asked).headers["location"]).text
    assert len(model.requests) == 5
    press("judges/ask/start", stamp=hidden_fields(page, "ask/start")["stamp"], **asked)
    press("judges/ask/stop")
    press("judges/ask/resume")
    press("train")
    press("export", format="csv")
    press("report")
    press("rekey", confirmed=1)
    press("keep-key")
    hook = serve(Hook)
    press("messages", addresses=f"json://{hook.host}")
    assert len(hook.received) == 1
    press("messages/remove", address=digest(f"json://{hook.host}"))
    listed = press("pay", kind="team").text
    press("pay/record", payout=hidden_fields(listed, "pay/record")["payout"])
    press("joining/open", consent="I agree.", seats=3)
    press("joining/open", new_link=1)
    press("joining/checks", {"file": ("checks.csv", "text,answer\nChoose yes.,yes")})
    press("joining/close")
    press(
        "practice/upload", {"file": ("practice.csv", "text,answer,explanation\nIs it?,yes,It is.")}
    )
    press("practice/pick", task=decided, explanation="It is.", **{"accept:answer": "yes"})
    press("practice/pass-mark", percent=80)
    press("practice/remove")
    with project.store() as store:
        flagged = store.tasks.holding([int(decided)])[0]
        store.flags.put(store.annotators.named(email(1)).id, flagged, FlagReason.BROKEN, "")
    press("tasks/keep", task=decided, flags=1)

    press("annotators/link", email=email(1))
    press("annotators/limits", email=email(1), quota=20)
    press("annotators/leave-out", email=email(1))
    for change in ("pause", "resume", "remove"):
        press(f"annotators/{change}", email=email(1))
    press("annotators/importer", email=email(3))
    press("annotators/erase", email=email(2), confirmation=email(2))
    press("repeat", upload_id=manager.upload(f"{number}/repeat/upload"), make=1)
    press("detach", confirmed=1)
    press("attach")

    texts = "id,text\n" + "\n".join(f"t{n},Text number {n}" for n in range(240))
    large = manager.new_project("Large", {"file": ("tasks.csv", texts)})
    manager.press(f"{large.id}/annotators/add", emails=f"{email(1)} {email(3)}")
    manager.press(f"{large.id}/resume")
    labels = "item_id,label\n" + "\n".join(f"t{n},yes" for n in range(240))
    manager.press(f"{large.id}/judges/import", {"file": ("labels.csv", labels)})
    for _ in range(9):
        label(large, manager.studio)
    manager.press(f"{large.id}/judges/hand-over")
    manager.press(f"{large.id}/judges/take-back")

    # Long after, and whatever has happened since, no old page acts again.
    before = manager.state()
    for send in manager.stale[:-1]:
        assert "not done again" in answered(manager.tabs[1], send(manager.tabs[1]))
    assert manager.state() == before

    routes = (route for router in (setup.projectless, *pages.routers()) for route in router.routes)
    missed = [
        route.path
        for route in routes
        if "POST" in route.methods
        and not any(route.path_regex.match(f"/{path}") for path in manager.pressed)
    ]
    assert missed == [], "Press these buttons too."


def test_every_form_is_made_by_the_macro_that_dates_it():
    templates = Path(acal.web.dashboard.__file__).with_name("templates").rglob("*.html")
    posting = {path.name for path in templates if 'method="post"' in path.read_text()}
    assert posting == {"parts.html", "login.html", "layout.html"}


@pytest.mark.parametrize("first", ["tab", "command"])
def test_a_second_resume_leaves_a_pilot_running(fresh, run, first):
    run("pilot", 5)
    plan(fresh)
    task, annotator = min(pairs(fresh))
    give(fresh, task, {annotator: "Neutral"})
    run("pause")
    dashboard = Dashboard(fresh)
    form = hidden_fields(dashboard.page(""), "resume")
    run("resume") if first == "command" else dashboard.post("resume", **form)
    before = everything(fresh)
    assert "The pilot goes on" in dashboard.post("resume", **form).text
    assert everything(fresh) == before


def test_a_stale_page_that_asks_for_what_a_command_has_done_is_not_refused(fresh, run):
    dashboard = Dashboard(fresh)
    stale = hidden_fields(dashboard.page("tasks/1"), "tasks/decide") | {"label:tone": "Pointed"}
    for verdict, command in (("final", ["decide", 1, "Pointed"]), ("discard", ["discard", 1])):
        run("tasks", *command)
        assert "Not done" not in dashboard.post("tasks/decide", verdict=verdict, **stale).text


def test_a_new_page_can_do_the_same_again_and_a_refusal_is_not_remembered(fresh, run):
    dashboard, keys = Dashboard(fresh), {fresh.pseudonym_key}
    for _ in range(2):
        dashboard.post("rekey", confirmed=1, **hidden_fields(dashboard.page("export"), "rekey"))
        keys.add(fresh.pseudonym_key)
    assert len(keys) == 3

    form = hidden_fields(dashboard.page("tasks/1"), "tasks/assign") | {"email": email(1)}
    run("annotators", "pause", email(1))
    assert "Not done" in dashboard.post("tasks/assign", **form).text
    run("annotators", "resume", email(1))
    dashboard.post("tasks/assign", **form)
    assert pairs(fresh) == {(1, 1)}
