"""Records half_done/: a campaign that a released acal left in the middle.

    python -m tests.release.record_campaign PATH/TO/THE/RELEASED/acal

The annotators and their answers are simulated. A recording stands for what users have stored, so
it is never made again to suit newer code; a new release gets a folder of its own.
"""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from acal.cli.demo.servers import free_port, local_studio
from tests.release.recording import HALF_DONE, TEAM, dump_rows, part
from tests.servers import PostgresServer, StudioServer

FOLDER = HALF_DONE.folder
FIRST_ID = 900_000
"""Far above the ids of the Label Studio that the recording is put into."""

STUDIO_TABLES = {
    "htx_user": "id",
    "organizations_organizationmember": "id",
    "project": "id",
    "projects_projectsummary": "project_id",
    "task": "id",
    "prediction": "id",
    "task_completion": "id",
}
TONES = ("Friendly", "Neutral", "Pointed")
TEXTS = [
    f"{opening} {subject}"
    for opening in ("Thank you so much for", "Here is", "As I have said twice, I need")
    for subject in ("the report.", "the invoice.", "the slides.", "the keys.", "the minutes.")
]
FIRST_CONFIG = """<View><Text name="text" value="$text"/>
<Choices name="tone" toName="text"><Choice value="Friendly"/><Choice value="Neutral"/>
<Choice value="Pointed"/></Choices></View>"""
SECOND_CONFIG = FIRST_CONFIG.removesuffix("</View>") + (
    """
<Choices name="urgent" toName="text"><Choice value="Now"/><Choice value="Later"/></Choices>
<Choices name="topics" toName="text" choice="multiple"><Choice value="money"/>
<Choice value="time"/></Choices>
<Choices name="sender" toName="text" allowNested="true">
<Choice value="Staff"><Choice value="Boss"/><Choice value="Other"/></Choice>
<Choice value="Outside"><Choice value="Client"/><Choice value="Other"/></Choice></Choices></View>"""
)
EXPORTS = {
    "named.csv": ["--identify", "--attributes", "--final-labels"],
    "public.jsonl": [],
    "public.parquet": [],
    "wide.csv": ["--format", "wide", "--question", "tone"],
    "lewidi.json": ["--format", "lewidi", "--question", "tone"],
}


class Recorder:
    def __init__(self, acal, studio, home):
        self.acal, self.studio, self.manager, self.home = acal, studio, studio.manager, home
        self.accounts = {name: studio.account(name) for name in TEAM}
        self.sent, self.notes = {}, {}

    def run(self, *arguments, **more):
        environment = {k: v for k, v in os.environ.items() if not k.startswith("ACAL_")} | {
            "LABEL_STUDIO_URL": self.studio.url,
            "LABEL_STUDIO_API_KEY": self.studio.token,
        }
        command = [self.acal, *map(str, arguments)]
        return subprocess.check_output(command, cwd=self.home, env=environment | more, text=True)

    def tasks(self, project):
        return self.manager.call("GET", f"/api/tasks/?project={project}&fields=all")["tasks"]

    def main_task(self, text):
        return next(task for task in self.tasks(self.project) if task["data"]["text"] == text)

    def waiting(self, name):
        return [task for task in self.tasks(self.inboxes[name]) if not task["annotations"]]

    def answer(self, name, task, *more, seconds=0.5, skip=False, **fields):
        text = task["data"]["text"]
        strict = name == TEAM[1] and TEXTS.index(text) % 2
        tone = TONES[min(TEXTS.index(text) // 5 + strict, 2)]
        result = [] if skip else [part("tone", tone), *more]
        body = {"result": result, "lead_time": seconds, "was_cancelled": skip, **fields}
        saved = self.accounts[name].call("POST", f"/api/tasks/{task['id']}/annotations/", body)
        self.sent[name, text] = saved
        return [name, text]

    def update(self, name, text, *more, **fields):
        saved = self.sent[name, text]
        body = {"result": [*saved["result"], *more], **fields}
        path = f"/api/annotations/{saved['id']}/"
        self.sent[name, text] = self.accounts[name].call("PATCH", path, body)
        return [name, text]

    def email(self, name):
        return self.accounts[name].email

    def start(self):
        body = {"title": "Half done", "label_config": FIRST_CONFIG}
        self.project = self.manager.call("POST", "/api/projects/", body)["id"]
        self.manager.call("POST", f"/api/projects/{self.project}/import", _data(TEXTS))
        self.run("init", "--project", self.project)
        # Open work must still be open years from now.
        settings = "expiry_hours=1000000 inbox_depth=6 budget=44 irr_percent=20 pilot_tasks=3"
        self.run("set", *settings.split(), "model=embeddings")
        self.run("annotators", "add", *map(self.email, TEAM))
        rows = (f"{self.email(name)},{('north', 'south')[n % 2]}" for n, name in enumerate(TEAM))
        (self.home / "team.csv").write_text("\n".join(("email,office", *rows)))
        self.run("annotators", "info", "team.csv")
        self.run("route")
        links = {
            p["email"]: p["link"] for p in json.loads(self.run("annotators", "list", "--json"))
        }
        self.inboxes = {name: int(links[self.email(name)].split("/")[-2]) for name in TEAM}

    def first_half(self):
        for name in TEAM:
            for task in self.waiting(name):
                self.answer(name, task)
        self.run("route")
        self.run("resume")
        self.run("annotators", "set", self.email(TEAM[2]), "--quota", 8)
        self.run("route")
        for name in TEAM:
            for task in self.waiting(name)[:2]:
                self.answer(name, task)
        self.notes["skipped"] = self.answer(TEAM[0], self.waiting(TEAM[0])[0], skip=True)
        text = self.waiting(TEAM[1])[0]["data"]["text"]
        self.run("tasks", "withdraw", self.main_task(text)["id"], self.email(TEAM[1]))
        self.notes["withdrawn_by_manager"] = [TEAM[1], text]
        self.run("annotators", "pause", self.email(TEAM[3]))
        self.pilot = [text for _, text in self.sent][:3]
        for text in self.pilot[:2]:
            self.run("tasks", "decide", self.main_task(text)["id"], "Neutral")
        self.notes["final_label"], self.notes["final_label_changed"] = self.pilot[:2]
        self.run("route")

    def what_the_release_misread(self):
        first, second, third = TEAM[:3]
        time.sleep(2)
        self.manager.call(
            "PATCH", f"/api/projects/{self.project}/", {"label_config": SECOND_CONFIG}
        )
        self.run("route")
        time.sleep(2)
        stale, ticked = self.waiting(first)[:2]
        # This form has been open since before the change.
        self.notes["stale_form"] = self.answer(first, stale, seconds=300)
        more = part("topics", "money"), part("sender", ["Staff", "Other"])
        self.notes["ticked"] = self.answer(first, ticked, *more)
        more = part("urgent", "Later"), part("sender", ["Outside", "Other"])
        self.notes["ticked_nothing"] = self.answer(second, self.waiting(second)[0], *more)
        self.notes["corrected"] = self.update(second, self.pilot[0], part("urgent", "Now"))
        self.run("route")
        self.notes["same_label_more_time"] = self.update(third, self.pilot[0], lead_time=27.8)

        main = self.main_task(self.waiting(third)[0]["data"]["text"])
        body = {"task": main["id"], "result": [part("tone", "Neutral")], "model_version": "acal"}
        shown = self.manager.call("POST", "/api/predictions/", body)["id"]
        self.notes["saw_prediction"] = self.answer(third, main, parent_prediction=shown)
        annotations = self.main_task(self.pilot[1])["annotations"]
        final = next(annotation for annotation in annotations if annotation["ground_truth"])
        body = {"result": [part("tone", "Pointed")]}
        self.manager.call("PATCH", f"/api/annotations/{final['id']}/", body)
        self.run("route")

    def write(self, studio_database):
        self.run("train")
        for name, options in EXPORTS.items():
            self.run("export", "-o", FOLDER / "exports" / name, *options)
        options = "--question tone --model embeddings --seeds 1 --rounds 1 -o simulation"
        self.run("simulate", *options.split())
        shutil.copy(self.home / "simulation" / "results.json", FOLDER)
        status = json.loads(self.run("status", "--json"))
        self.notes["not_yet_read"] = self.answer(TEAM[1], self.waiting(TEAM[1])[0])

        sent = [
            {"annotator": name, "text": text, "result": None if a["was_cancelled"] else a["result"]}
            for (name, text), a in self.sent.items()
        ]
        facts = {"project": self.project, "inboxes": self.inboxes, **self.notes}
        facts |= {"status": status, "sent": sent}
        (FOLDER / "facts.json").write_text(json.dumps(facts, indent=1) + "\n")
        shutil.copy(self.home / "acal.toml", FOLDER / "settings.toml")
        unneeded = shutil.ignore_patterns(".lock")
        shutil.copytree(self.home / ".acal" / "projects", FOLDER / "projects", ignore=unneeded)
        with closing(sqlite3.connect(studio_database)) as rows:
            tables = {name: f"{key} > {FIRST_ID}" for name, key in STUDIO_TABLES.items()}
            (FOLDER / "label-studio.sql").write_text(dump_rows(rows, tables))
        with closing(sqlite3.connect(self.home / ".acal" / "state.sqlite3")) as rows:
            schema = "SELECT sql FROM sqlite_master WHERE name NOT LIKE 'sqlite_%' ORDER BY rowid"
            lines = (" ".join(sql.split()) + ";\n" for (sql,) in rows.execute(schema))
            (FOLDER / "schema-sqlite.sql").write_text("".join(lines))
            order = "alembic_version projects config_versions tasks shared_predictions members "
            order += "inboxes copies assignments answers"
            (FOLDER / "rows.sql").write_text(dump_rows(rows, dict.fromkeys(order.split(), "1")))
        (FOLDER / "schema-postgresql.sql").write_text(self.postgres_schema())

    def postgres_schema(self):
        server = PostgresServer("secret")
        server.start()
        try:
            url = f"postgresql://postgres:secret@127.0.0.1:{server.port}/postgres"
            self.run("init", "--project", self.project, ACAL_DATABASE_URL=url)
            dump = subprocess.check_output(
                ["pg_dump", "--schema-only", "--no-owner", url], text=True
            )
        finally:
            server.remove()
        kept = [line for line in dump.splitlines() if not line.startswith(("--", "SE", "\\"))]
        return " ".join(" ".join(kept).split()).replace("; ", ";\n") + "\n"


def _data(texts):
    return [{"text": text, "id": f"m{number}"} for number, text in enumerate(texts)]


def raise_ids(studio, database, first_id):
    # An import numbers its tasks on from the highest that exists, so one must exist.
    spacer = studio.manager.call("POST", "/api/projects/", {"title": "Spacer"})["id"]
    studio.manager.call("POST", f"/api/projects/{spacer}/import", _data(["Spacer"]))
    with closing(sqlite3.connect(database)) as rows, rows:
        rows.execute("UPDATE task SET id = ?", [first_id])
        for table in STUDIO_TABLES:
            rows.execute("DELETE FROM sqlite_sequence WHERE name = ?", [table])
            rows.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", [table, first_id])


def main(acal):
    shutil.rmtree(FOLDER, ignore_errors=True)
    with tempfile.TemporaryDirectory() as scratch:
        home, data = Path(scratch, "home"), Path(scratch, "label-studio")
        home.mkdir()
        with local_studio(data, free_port()) as process:
            studio = StudioServer(process.url)
            raise_ids(studio, data / "label_studio.sqlite3", FIRST_ID)
            recorder = Recorder(Path(acal).absolute(), studio, home)
            recorder.start()
            recorder.first_half()
            recorder.what_the_release_misread()
            recorder.write(data / "label_studio.sqlite3")


if __name__ == "__main__":
    main(sys.argv[1])
