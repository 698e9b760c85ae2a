"""Records with_strangers/ and exported_model/: what release 0.2.0 stored.

    python -m tests.release.record_strangers PATH/TO/THE/RELEASED/acal

The annotators, the judge and all their answers are simulated. A recording stands for what users
have stored, so it is never made again to suit newer code.
"""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from acal.cli.demo.servers import free_port, local_studio, running
from tests.live.gateway.visitors import Visitor
from tests.release.record_campaign import FIRST_CONFIG, STUDIO_TABLES, TONES, raise_ids
from tests.release.recording import EXPORTED_MODEL, WITH_STRANGERS, dump_rows, part
from tests.servers import PostgresServer, StudioServer, wait_for

FOLDER = WITH_STRANGERS.folder
FIRST_ID = 800_000
STAFF = ("staff-one", "staff-two")
OPENINGS = ("Thank you so much for", "Here is", "As I have said twice, I need")
SUBJECTS = "report invoice slides keys minutes agenda budget plan draft photos".split()  # noqa: SIM905
TEXTS = [f"{o} {whose} {s}." for whose in ("the", "that") for s in SUBJECTS for o in OPENINGS]
EARLIER_TEXTS = [f"{opening} your {subject}." for subject in SUBJECTS[:2] for opening in OPENINGS]
UNSEEN = [f"{opening} the tickets." for opening in OPENINGS]
CHECKS = [f"This is check {number}: choose Pointed." for number in range(4)]
TERMS = """
seats = 5
quota = 10
seat_hours = 100000
id_parameter = "PROLIFIC_PID"
completion_code = "C1A2B3C4"
platform_reward = 3.00

[[survey]]
name = "age"
question = "How old are you?"
options = ["Under 30", "30 or over"]
"""
REPORTS = ("status", "join status", "pay", "annotators list")


def usual_tone(text):
    return next(TONES[at] for at, opening in enumerate(OPENINGS) if text.startswith(opening))


class Recorder:
    def __init__(self, acal, studio, home):
        self.acal, self.studio, self.manager, self.home = acal, studio, studio.manager, home
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith("ACAL_")}
        self.environment |= {"LABEL_STUDIO_URL": studio.url, "LABEL_STUDIO_API_KEY": studio.token}
        self.gateway = free_port()
        self.lab = SimpleNamespace(submitted={})
        self.strangers, self.facts = {}, {}

    def run(self, *arguments, **more):
        command = [self.acal, *map(str, arguments)]
        environment = self.environment | more
        return subprocess.check_output(command, cwd=self.home, env=environment, text=True)

    def reports(self):
        return {name: json.loads(self.run(*name.split(), "--json")) for name in REPORTS}

    def attach(self, title, texts, *settings):
        body = {"title": title, "label_config": FIRST_CONFIG}
        project = self.manager.call("POST", "/api/projects/", body)["id"]
        tasks = [{"text": text, "item_id": f"m{n}"} for n, text in enumerate(texts)]
        self.manager.call("POST", f"/api/projects/{project}/import", tasks)
        self.run("init", "--project", project)
        self.run("set", *settings, "--project", project)
        emails = [self.studio.account(name).email for name in STAFF]
        self.run("annotators", "add", *emails, "--project", project)
        return project

    def staff_answer(self, title, most):
        listed = self.manager.call("GET", "/api/projects/")["results"]
        for name in STAFF:
            account = self.studio.account(name)
            inbox = next(found["id"] for found in listed if found["title"] == f"{name} · {title}")
            for _ in range(most):
                task = wait_for(lambda: account.next_task(inbox), "a task", 60)  # noqa: B023
                result = [part("tone", usual_tone(task["data"]["text"]))]
                account.submit(task["id"], result, 6.0)
                self.lab.submitted[task["data"]["text"], account.id] = result

    def start(self):
        """An earlier campaign becomes this one's history, and is detached."""
        (self.home / "acal.toml").write_text(f"gateway_port = {self.gateway}\nlink_days = 3650\n")
        earlier = self.attach("Earlier", EARLIER_TEXTS, "budget=12", "irr_percent=0")
        self.run("route")
        self.staff_answer("Earlier", 3)
        self.run("route")
        self.lab.submitted.clear()
        # Open work must still be open years from now.
        settings = "expiry_hours=1000000 inbox_depth=8 budget=120 check_every=4 max_load=off"
        settings += " pay_per_answer=0.4 currency=GBP"
        self.project = self.attach("With strangers", TEXTS, *settings.split())
        self.run("history", "--from", earlier, "--project", self.project)
        self.run("detach", "--project", earlier)
        rows = (f"m{n},simulated-judge,{usual_tone(text)}" for n, text in enumerate(TEXTS[:45]))
        (self.home / "judge.csv").write_text("\n".join(("item_id,annotator_id,label", *rows)))
        self.run("import", "--judges", "judge.csv")
        (self.home / "checks.csv").write_text(
            "text,tone\n" + ",Pointed\n".join((*CHECKS, "")), encoding="utf-8"
        )
        self.run("checks", "checks.csv")
        self.open("The first consent text.")
        self.run("route")
        self.facts |= {"project": self.project, "earlier_project": earlier}

    def open(self, consent):
        (self.home / "terms.toml").write_text(f'consent = "{consent}"\n{TERMS}')
        self.link = self.run("join", "open", "terms.toml").strip().partition("?")[0]

    def join(self, participant, age, answers, on_checks="Pointed"):
        visitor = Visitor(self.lab, f"http://127.0.0.1:{self.gateway}")
        session = f"the-session-of-{participant}"
        visitor.join(f"{self.link}?PROLIFIC_PID={participant}&SESSION_ID={session}", age)
        failed = 0
        while answers and failed < 2:
            task = visitor.wait_for_task()
            if (text := task["data"]["text"]) in CHECKS:
                visitor.send(task, on_checks).raise_for_status()
                failed += on_checks != "Pointed"
            else:
                visitor.answer(task, usual_tone(text))
                answers -= 1
        self.strangers[participant] = visitor
        return visitor

    def settle(self):
        def is_settled():
            status = json.loads(self.run("status", "--json"))
            return status["annotations"] == len(self.lab.submitted) and not status["unmirrored"]

        wait_for(is_settled, "the answers")

    def recruit(self):
        self.staff_answer("With strangers", 12)
        assert "C1A2B3C4" in self.join("P-DONE", "Under 30", 10).open().text
        self.join("P-WORKING", "30 or over", 4)
        stopped = self.join("P-STOPPED", "Under 30", 9, on_checks="Neutral")
        assert stopped.heading() == "There is no more work for you"
        leaver = self.join("P-WITHDRAWN", "30 or over", 3)
        self.settle()
        self.run("backup", FOLDER / "backup.zip")
        self.facts["at_backup"] = self.reports()

        assert leaver.heading("/withdraw", {}) == "You have withdrawn"
        for pair in [pair for pair in self.lab.submitted if pair[1] == leaver.user_id]:
            del self.lab.submitted[pair]
        self.open("The second consent text.")
        self.join("P-LATE", "Under 30", 2)
        self.settle()

    def write(self, studio_database):
        self.run("route")
        self.run("train")
        self.run("export", "-o", FOLDER / "named.csv", "--identify", "--attributes")
        self.run("export", "-o", FOLDER / "public.jsonl")
        self.run("export-model", "-o", "model")
        self.facts |= self.reports() | {
            "predictions": predictions(self.run, self.home, "model", UNSEEN),
            "approvals": self.run("join", "pay"),
            "bonuses": self.run("join", "pay", "--bonuses"),
            "accounts": {name: visitor.user_id for name, visitor in self.strangers.items()},
            "sent": [
                {"text": text, "account": account, "tone": result[0]["value"]["choices"][0]}
                for (text, account), result in self.lab.submitted.items()
            ],
        }
        (FOLDER / "facts.json").write_text(json.dumps(self.facts, indent=1) + "\n")
        shutil.copy(self.home / "acal.toml", FOLDER / "settings.toml")
        unneeded = shutil.ignore_patterns(".lock")
        shutil.copytree(self.home / ".acal" / "projects", FOLDER / "projects", ignore=unneeded)
        with closing(sqlite3.connect(studio_database)) as rows:
            tables = {name: f"{key} > {FIRST_ID}" for name, key in STUDIO_TABLES.items()}
            (FOLDER / "label-studio.sql").write_text(dump_rows(rows, tables))
        with closing(sqlite3.connect(self.home / ".acal" / "state.sqlite3")) as rows:
            (FOLDER / "sqlite.sql").write_text("\n".join(rows.iterdump()) + "\n")
        (FOLDER / "postgresql.sql").write_text(self.on_postgres())

    def on_postgres(self):
        """The release moves the campaign there, with its models and its settings."""
        server = PostgresServer("secret")
        server.start()
        try:
            self.run("backup", "moving.zip")
            self.run("restore", "moving.zip", "--yes", ACAL_DATABASE_URL=server.url())
            self.run("route", ACAL_DATABASE_URL=server.url())
            command = ["pg_dump", "--no-owner", "--exclude-table-data=vectors", server.url()]
            dump = subprocess.check_output(command, text=True)
        finally:
            server.remove()
        return re.sub(r"^(--.*|\\(un)?restrict.*|)\n", "", dump, flags=re.MULTILINE)


def predictions(run, home, model, texts, *options):
    (home / "unseen.txt").write_text("\n".join(texts))
    run("predict", model, "unseen.txt", "-o", "predicted.jsonl", *options)
    return list(map(json.loads, (home / "predicted.jsonl").read_text().splitlines()))


def record_exported_model(run, home):
    """On a tiny pretrained model, so that the folder is whole and still small."""
    import torch
    from sentence_transformers import SentenceTransformer
    from transformers import BertConfig, BertModel, BertTokenizer

    words = sorted(set(re.findall(r"\w+", " ".join(TEXTS).lower())))
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = BertConfig(
        vocab_size=len(vocabulary), num_hidden_layers=2, max_position_embeddings=64, **sizes
    )
    BertModel(config).save_pretrained(home / "tiny-encoder")
    BertTokenizer(vocab={w: n for n, w in enumerate(vocabulary)}).save_pretrained(
        home / "tiny-encoder"
    )
    embedder = SentenceTransformer(str(home / "tiny-encoder"))
    embedder.save(str(home / "tiny-embedder"), create_model_card=False)

    rng, rows = np.random.default_rng(0), ["item_id,annotator_id,text,label"]
    for item in range(1200):
        opening = rng.integers(3)
        text = f"{OPENINGS[opening]} {' '.join(rng.choice(SUBJECTS, 3))}."
        for person in rng.choice(8, 5, replace=False):
            tone = np.clip(round(opening + (person >= 4) * 0.8 - 0.4 + rng.normal(0, 0.3)), 0, 2)
            rows.append(f'{item},simulated-{person},"{text}",{TONES[tone]}')
    (home / "answers.csv").write_text("\n".join(rows))
    tiny = {"ACAL_ENCODER": "tiny-encoder", "ACAL_EMBEDDER": "tiny-embedder"}
    run("train", "answers.csv", "-o", EXPORTED_MODEL / "model", **tiny)
    predicted = predictions(run, home, EXPORTED_MODEL / "model", UNSEEN, "--camps")
    (EXPORTED_MODEL / "predictions.json").write_text(json.dumps(predicted, indent=1) + "\n")


def main(acal):
    for folder in (FOLDER, EXPORTED_MODEL):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        home, data = Path(scratch, "home"), Path(scratch, "label-studio")
        home.mkdir()
        with local_studio(data, free_port()) as process:
            studio = StudioServer(process.url)
            raise_ids(studio, data / "label_studio.sqlite3", FIRST_ID)
            recorder = Recorder(Path(acal).absolute(), studio, home)
            record_exported_model(recorder.run, home)
            recorder.start()
            port = free_port()
            command = [recorder.acal, "up", "--port", str(port)]
            with running("acal", command, home, recorder.environment, port):
                recorder.recruit()
            recorder.write(data / "label_studio.sqlite3")


if __name__ == "__main__":
    main(sys.argv[1])
