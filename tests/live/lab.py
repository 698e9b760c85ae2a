"""A campaign on the real Label Studio, driven as its manager and annotators would drive it."""

import json
import math
import os
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack
from functools import cached_property

from acal.campaign.loop.passes import Pacing, run_pass
from acal.campaign.settings.fields import Deployment
from acal.campaign.workspace import Workspace
from acal.cli.demo.samples import sample_script
from acal.cli.demo.servers import free_port, running
from acal.data.results import chosen_values
from acal.store.annotators import Status
from tests.servers import PASSWORD, wait_for

CONFIG = """<View><Text name="text" value="$text"/>
<Choices name="tone" toName="text"><Choice value="Friendly"/><Choice value="Neutral"/>
<Choice value="Pointed"/></Choices></View>"""
TEAM = ("one", "two", "three")
SAMPLE = sample_script()
TEXTS = [task["text"] for task in SAMPLE.tasks.values()]
_USUAL = {
    SAMPLE.tasks[item]["text"]: answer["tone"]
    for item, answer in SAMPLE.answers["simulated-charitable"].items()
}


def email(name):
    return f"{name}@example.com"


def tone(label):
    return [
        {"from_name": "tone", "to_name": "text", "type": "choices", "value": {"choices": [label]}}
    ]


class Lab(ExitStack):
    def __init__(self, studio, home, acal):
        super().__init__()
        self.studio, self.home, self.acal = studio, home, acal
        self.manager = studio.manager
        self.project = None
        self.pacing = Pacing(top_up_seconds=math.inf, mirror_seconds=math.inf)
        self.submitted = {}
        """What each (text, user id) should hold in the end: a result, or None for a skip."""

    def create(self, tasks=12, config=CONFIG, title="Tones"):
        """A project in Label Studio. `tasks` is a number of sample texts, or their data."""
        body = {"title": title, "label_config": config}
        self.project = self.manager.call("POST", "/api/projects/", body)["id"]
        self.add_tasks([{"text": t} for t in TEXTS[:tasks]] if isinstance(tasks, int) else tasks)
        return self.project

    def add_tasks(self, tasks):
        if tasks:
            self.manager.call("POST", f"/api/projects/{self.project}/import", tasks)

    def start(self, tasks=12, team=TEAM, config=CONFIG, **settings):
        """Create, attach and staff a project, and run the first pass."""
        self.create(tasks, config)
        self.run("init", "--project", self.project)
        self.configure(**settings)
        self.hire(*team)
        self.route()

    def configure(self, **settings):
        self.workspace.settings_file.change(self.project, settings)

    def hire(self, *names):
        emails = [self.studio.account(name).email for name in names]
        return self.run("annotators", "add", *emails, "--project", self.project)

    def run(self, *arguments):
        outcome = self.acal(*arguments)
        assert outcome.status == 0, outcome.err
        return outcome.out

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json", "--project", self.project))

    def status(self):
        return self.json("status")

    def is_finished(self):
        status = self.status()
        return status["state"] == "finished" and not status["unmirrored"]

    @cached_property
    def workspace(self):
        return Workspace(self.home)

    @property
    def attached(self):
        return self.workspace.project(self.project)

    def route(self, thorough=True):
        """One pass, without training, and with as much time as a slow machine needs."""
        with self.attached.locked():
            run_pass(self.attached, None if thorough else self.pacing)

    def up(self, **environment):
        """Run `acal up` until the test ends."""
        port = free_port()
        self.spare_gateway_port()
        command = [sys.executable, "-m", "acal", "up", "--port", str(port)]
        environment = {**os.environ, "ACAL_POLL_SECONDS": "1", **environment}
        return self.enter_context(running("acal", command, self.home, environment, port))

    def spare_gateway_port(self):
        """As if the default had been taken at an earlier start, so that no test listens there."""
        deployment = self.workspace.deployment
        if deployment.gateway_port == Deployment.model_fields["gateway_port"].default:
            self.workspace.settings_file.remember_gateway_port(free_port())

    def spawn(self, *arguments, **environment):
        """Run an acal command in the background, until the test ends."""
        process = subprocess.Popen(
            [sys.executable, "-m", "acal", *map(str, arguments)], env=os.environ | environment
        )
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def inbox(self, name):
        with self.attached.store() as store:
            return store.inboxes.of(store.annotators.with_email(email(name)).id).id

    def tasks(self, project=None):
        path = f"/api/tasks/?project={project or self.project}&fields=all&page_size=1000"
        return self.manager.call("GET", path)["tasks"]

    def waiting(self, name):
        """The inbox's tasks that are in its owner's stream."""
        owner = self.studio.account(name).id
        return [
            task
            for task in self.tasks(self.inbox(name))
            if all(annotation["completed_by"] != owner for annotation in task["annotations"])
        ]

    def submit(self, name, task, label=None, *, skip=False, result=None):
        """Answer a task, as listed by Label Studio, from this person's own session."""
        account, text = self.studio.account(name), task["data"]["text"]
        result = [] if skip else result or tone(label or _USUAL.get(text, "Neutral"))
        annotation = account.submit(task["id"], result, 4.5, skip=skip)
        self.submitted[text, account.id] = None if skip else result
        return annotation

    def work(self, name, most=None, label=None):
        tasks = self.waiting(name)[:most]
        for task in tasks:
            self.submit(name, task, label)
        return len(tasks)

    def finish(self, team=TEAM):
        while sum(self.work(name) for name in team):
            self.route()

    def log_in(self, page, url, name):
        page.goto(url)
        page.fill("input[name=email]", email(name))
        page.fill("input[name=password]", PASSWORD)
        page.click("button[type=submit]")

    def wait_for_erasures(self):
        """Under `acal up`, an erasure waits for any training that has begun."""

        def pending():
            with self.attached.store() as store:
                return store.annotators.with_status(Status.ERASING)

        wait_for(lambda: not pending(), "the erasure")

    def check(self):
        """Every submitted answer is in the store and the main project once, under its author."""
        wanted = {key: _reading(result, result is None) for key, result in self.submitted.items()}
        in_main = [
            ((task["data"]["text"], a["completed_by"]), _reading(a["result"], a["was_cancelled"]))
            for task in self.tasks()
            for a in task["annotations"]
            if not a["ground_truth"]
        ]
        assert sorted(in_main) == sorted(wanted.items())
        with self.attached.store() as store:
            stored = [
                ((task.data["text"], author.user_id), _reading(answer.result, answer.skipped))
                for answer in store.answers.all()
                if answer.current
                if not (task := store.tasks.get(answer.task_id)).deleted
                if (author := store.annotators.get(answer.annotator_id)).status != Status.IMPORTER
            ]
            owners = {
                i.id: store.annotators.get(i.annotator_id).user_id for i in store.inboxes.all()
            }
        assert sorted(stored) == sorted(wanted.items())
        still_open = Counter(
            (task["data"]["text"], owner)
            for inbox, owner in owners.items()
            for task in self.tasks(inbox)
            if all(annotation["completed_by"] != owner for annotation in task["annotations"])
        )
        assert set(still_open.values()) <= {1}, "A pair is open twice"
        assert not still_open.keys() & wanted.keys(), "An answered pair is open"


def _reading(result, skipped):
    return "skipped" if skipped else json.dumps(chosen_values(result), sort_keys=True)
