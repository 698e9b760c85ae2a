"""A study on a Label Studio in memory: strangers at the gateway, and a manager at the commands."""

import html
import io
import json
import re
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from datetime import datetime, timedelta
from functools import cache
from http.cookiejar import CookieJar

import httpx
import pytest
import typer
from starlette.testclient import TestClient

from acal.campaign.attachment import attach, create_project
from acal.campaign.loop.passes import run_pass
from acal.campaign.workspace import Workspace
from acal.cli.app import app
from acal.data.label_config import LabelConfig
from acal.labelstudio.connection import RefusedError
from acal.store import rows
from acal.web.gateway.app import create_gateway
from acal.web.gateway.state import Limits
from tests.campaign.loop.memory_studio import MemoryStudio
from tests.servers import wait_for

CODE = "C0DE1234"
CONFIG = """<View><Text name="text" value="$text"/>
<Choices name="tone" toName="text"><Choice value="a"/><Choice value="b"/></Choices></View>"""
PLATFORM = {
    "id_parameter": "PROLIFIC_PID",
    "completion_code": CODE,
    "platform_reward": 1,
    "platform_currency": "GBP",
}
RETURN = "Please return your submission"


class Api:
    """The part of Label Studio's HTTP API that the gateway calls."""

    def __init__(self, studio):
        self.tasks, self.served, self.is_down = studio.tasks, {}, False

    def __call__(self, request):
        if self.is_down:
            raise httpx.ConnectError("It is down.")
        path = request.url.path
        if path == "/user/login/":
            return httpx.Response(302, headers={"location": "/", "set-cookie": "sessionid=1"})
        name = f"{request.method}_{re.sub(r'[^a-z]+', '_', path).strip('_')}".lower()
        ids = map(int, re.findall(r"\d+", path))
        body = json.loads(request.content) if request.content else None
        try:
            found = getattr(self, name)(*ids, **({"body": body} if body else {}))
        except RefusedError:
            return httpx.Response(409)
        return httpx.Response(404) if found is None else httpx.Response(200, json=found)

    def post_api_dm_actions(self, body):
        owner, wanted = int(body["filters"]["items"][0]["value"]), body["selectedItems"]["included"]
        for task in (self.tasks.rows[n] for n in sorted(wanted) if n in self.tasks.rows):
            if task in self.tasks.stream(task.project, owner):
                self.served.setdefault(task.project, []).append(task.id)
                return self.get_api_tasks(task.id)
        return None

    def get_api_projects_label_stream_history(self, project):
        return [{"taskId": task, "annotationId": None} for task in self.served.get(project, [])]

    def get_api_tasks(self, number):
        if task := self.tasks.rows.get(number):
            answers = list(map(self.get_api_annotations, task.annotations))
            record = {"id": number, "project": task.project, "data": task.data}
            return record | {"annotations": answers, "drafts": []}
        return None

    def get_api_annotations(self, number):
        for task in self.tasks.rows.values():
            if one := task.annotations.get(number):
                record = {"id": number, "task": task.id, "project": task.project}
                record |= {"result": one.result, "was_cancelled": one.skipped}
                return record | {"completed_by": one.author, "import_id": one.import_id}
        return None

    def post_api_tasks_annotations(self, task, body):
        return self.get_api_annotations(self.tasks.annotate(task, **body))

    def patch_api_annotations(self, number, body):
        self.tasks.update_annotation(number, **body)
        return self.get_api_annotations(number)


class Study(ExitStack):
    """Answers earn 0.50 GBP. Passes of the loop run only when a test asks for one."""

    def __init__(self, home, tasks=20):
        super().__init__()
        self.home, self.studio, self._ahead = home, MemoryStudio([]), timedelta()
        self.api, study = Api(self.studio), self

        class Clock(datetime):
            @classmethod
            def now(cls, tz=None):
                return datetime.now(tz) + study._ahead

        patch = self.enter_context(pytest.MonkeyPatch.context())
        patch.setattr(rows, "datetime", Clock)
        patch.setattr(Workspace, "studio", self.studio)
        patch.setattr(httpx, "AsyncHTTPTransport", lambda **_: httpx.MockTransport(self.api))
        patch.setenv("ACAL_GATEWAY_PORT", "9091")
        patch.chdir(home)
        (home / "acal.toml").write_text('label_studio_url = "http://studio.invalid"\n')
        self.workspace = Workspace(home)
        self.callback(self.workspace.database.close)
        main = create_project(self.workspace, "Main", CONFIG)
        self.studio.tasks.create(main, [{"data": {"text": f"Text {n}"}} for n in range(tasks)])
        attach(self.workspace, main)
        self.run("set", "pay_per_answer=0.5", "currency=GBP", "irr_percent=0", "budget=40")
        self.start_gateway()

    def start_gateway(self):
        limits = Limits(links="10000/minute", hold_seconds=0)
        self.gateway = create_gateway(self.workspace, lambda _: None, limits)
        self.http = self.enter_context(TestClient(self.gateway, follow_redirects=False))

    @property
    def project(self):
        return self.workspace.project()

    def run(self, *arguments):
        """A command's output; its notes are left in `notes`. A refusal is raised."""
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as notes:
            _command().main(list(map(str, arguments)), standalone_mode=False)
        self.notes = notes.getvalue()
        return out.getvalue()

    def open(self, survey="", **terms):
        terms = {"consent": "We keep your labels.", "seats": 3, "quota": 3} | terms
        lines = (f"{key} = {json.dumps(value)}\n" for key, value in terms.items() if value)
        (self.home / "terms.toml").write_text("".join(lines) + survey)
        self.link = (
            "/join/" + re.search(r"/join/([\w-]+)", self.run("join", "open", "terms.toml"))[1]
        )

    def route(self):
        with (project := self.project).locked():
            run_pass(project)

    def wait(self, **time):
        self._ahead += timedelta(**time)

    def joined(self):
        """By platform id."""
        status = json.loads(self.run("join", "status", "--json"))
        return {one["participant_id"]: one for one in status["annotators"]}

    def manage(self, action, stranger, *more):
        command = ("set", "--leave-out") if action == "leave-out" else (action,)
        return self.run("annotators", *command, self.joined()[stranger.id]["email"], *more)

    def approvals(self, *options):
        return set(self.run("join", "pay", *options).split())

    def payout(self, *command):
        """The sums that a command lists, by person, and the payout's name."""
        lines = self.run(*(command or ("join", "pay", "--bonuses"))).split()
        names = re.findall(r"--paid (\w+)", self.notes)
        sums = {who: float(amount) for who, amount in (line.split(",") for line in lines)}
        return sums, names[-1] if names else None

    def stranger(self, name, answers=0, *survey):
        """One who has joined, and given so many answers."""
        stranger = Stranger(self, name)
        assert stranger.join(*survey) == "Instructions"
        self.route()
        for _ in range(answers):
            assert stranger.answer()
            self.route()
        return stranger


class Stranger:
    """One browser."""

    def __init__(self, study, name):
        self.study, self.id, self.cookies = study, name, CookieJar()
        self.page, self.saw_code, self.answers = "", False, []

    def request(self, method, url, **content):
        http = self.study.http
        http.cookies = self.cookies
        response = http.request(method, url, **content)
        self.saw_code |= CODE in response.text
        wait_for(lambda: not self.study.gateway.state.gateway.placing_check, "a check")
        return response

    def visit(self, url="/", form=None):
        """The heading of the page that they end on, or "labelling"."""
        method = "GET" if form is None else "POST"
        response = self.request(method, url, data=form, headers={"accept": "text/html"})
        if to := response.headers.get("location"):
            return "labelling" if to.startswith("/projects/") else self.visit(to)
        self.page = html.unescape(response.text)
        return re.search(r"<h1>(.*?)</h1>", self.page)[1]

    def join(self, *survey, consent="1"):
        link = f"{self.study.link}?PROLIFIC_PID={self.id}"
        if (heading := self.visit(link)) != "Before you take part":
            return heading
        answers = {f"question-{number}": answer for number, answer in enumerate(survey)}
        return self.visit(link, {"consent": consent, "surveyed": "yes", **answers})

    def answer(self, label="a", seconds=4.5):
        """The task that they answered, if there was one. No label is a skip."""
        task = self.request("POST", "/api/dm/actions?id=next_task", json={})
        if not task.is_success:
            return None
        url = f"/api/tasks/{task.json()['id']}/annotations"
        saved = self.request("POST", url, json=_submission(label, seconds)).raise_for_status()
        if label:
            self.answers.append(saved.json()["id"])
        return task.json()["data"]["text"]

    def next_task(self):
        """Label Studio's record of it, or the page that they are sent to."""
        reply = self.request("POST", "/api/dm/actions?id=next_task", json={})
        return reply.json() if reply.is_success else reply.headers["x-acal-go-to"]

    def press(self, url):
        """The button of the form on their page, with the fields that it sends."""
        fields = re.findall(
            r'<(?:input type="hidden"|button) name="(.*?)" value="(.*?)"', self.page
        )
        return self.visit(url, dict(fields))

    def flag(self, reason="broken", comment="", task=None):
        """By default their next task, whose text is returned."""
        task = task or self.next_task()
        self.visit("/flag", {"task": task["id"], "reason": reason, "comment": comment})
        return task["data"]["text"]

    def correct(self, label):
        """Go back to their last answer, and press Update, or with no label Skip."""
        url = f"/api/annotations/{self.answers[-1]}"
        return self.request("PATCH", url, json=_submission(label)).is_success


def _submission(label, seconds=4.5):
    result = LabelConfig.parse(CONFIG).result({"tone": label}) if label else []
    return {"result": result, "lead_time": seconds, "was_cancelled": not label}


@cache
def _command():
    return typer.main.get_command(app)
