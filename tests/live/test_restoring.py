"""Either side goes back to a backup, by the commands of docs/deployment.md."""

import csv
import re
import shlex
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from acal.campaign.workspace import Workspace
from acal.cli.demo.servers import StudioSession
from tests.live.lab import TEAM, TEXTS, Lab, email, tone
from tests.live.test_compose import ENV_FILE, ROOT, Stack
from tests.servers import PASSWORD, PostgresServer, StudioServer

_MANUAL = (ROOT / "docs" / "deployment.md").read_text(encoding="utf-8")
_SECTION = _MANUAL.partition("\n## Backup and restore\n")[2].partition("\n## ")[0]
_BLOCKS = re.findall(r"```sh\n(.*?)```", _SECTION, re.DOTALL)
BACK_UP, RESTORE_STUDIO, RESTORE_ACAL, *WITH_COMPOSE = _BLOCKS
LABELS = dict(zip(TEAM, ("Friendly", "Neutral", "Pointed"), strict=True))


@pytest.fixture
def follow(lab, monkeypatch, tmp_path_factory):
    """Run a block of the manual. Label Studio keeps nothing in memory, so it can keep running."""
    monkeypatch.setenv("STUDIO_DATA", str(tmp_path_factory.getbasetemp() / "label-studio0"))

    def run(block):
        said = ""
        for line in block.splitlines():
            if line.startswith("acal "):
                outcome = lab.acal(*shlex.split(line)[1:])
                assert outcome.status == 0, outcome.err
                said += outcome.out + outcome.err
            else:
                subprocess.run(line, shell=True, check=True)
        return said

    return run


def exported(lab):
    lab.run("export", "-o", lab.home / "out.csv", "--identify", "--final-labels")
    with (lab.home / "out.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def told(lab):
    with lab.attached.store() as store:
        return " ".join(store.recovery.notices())


def main_task(lab, text):
    return next(task for task in lab.tasks() if task["data"]["text"] == text)


def answer_again_after_restoring_both(lab, back_up_studio, back_up_acal, restore):
    """Label Studio gives the lost answers' ids to other people's answers on the same tasks."""
    lab.start(tasks=5, pilot_tasks=4)
    lab.work("one", 1, LABELS["one"])
    lab.route()
    back_up_studio()
    for name in TEAM:
        lab.work(name, 2, LABELS[name])
    lab.route()
    back_up_acal()
    restore()
    for name in reversed(TEAM):
        lab.work(name, label=LABELS[name])
    for _ in range(2):
        lab.route()
        lab.check()
    rows = exported(lab)
    assert len(rows) == 12
    assert {(row["annotator_id"], row["label"]) for row in rows} == {
        (email(name), label) for name, label in LABELS.items()
    }
    assert "Label Studio was taken back" in told(lab)


def test_answers_given_again_before_acal_looks_stay_on_their_authors(lab, follow):
    *of_studio, of_acal = BACK_UP.splitlines()

    def restore():
        follow(RESTORE_STUDIO)
        with pytest.MonkeyPatch.context() as away:
            away.delenv("LABEL_STUDIO_API_KEY")
            assert "will reconcile" in follow(RESTORE_ACAL)

    answer_again_after_restoring_both(
        lab, lambda: follow("\n".join(of_studio)), lambda: follow(of_acal), restore
    )


def test_what_label_studio_lost_is_written_back(lab, follow):
    lab.start(tasks=4, team=["one"], irr_percent=0, budget=20)
    one, (corrected, direct, *_) = lab.studio.account("one"), lab.waiting("one")
    annotation = lab.submit("one", corrected, "Friendly")
    lab.route()
    follow(BACK_UP)

    one.call("PATCH", f"/api/annotations/{annotation}/", {"result": tone("Pointed")})
    lab.submitted[corrected["data"]["text"], one.id] = tone("Pointed")
    lab.submit("one", main_task(lab, direct["data"]["text"]))
    lab.add_tasks([{"text": "Added later."}])
    lab.hire("latecomer")
    lab.route()
    lab.work("one")
    lab.work("latecomer", 2, "Pointed")
    lab.add_tasks([{"text": "Never answered."}])
    lab.run("tasks", "decide", main_task(lab, corrected["data"]["text"])["id"], "Neutral")
    lab.route()
    before, lost_id = exported(lab), lab.studio.account("latecomer").id

    follow(RESTORE_STUDIO)
    # A stranger gets the id of the lost account, and a project that of its inbox.
    stranger = lab.studio.account("stranger")
    unrelated = lab.manager.call("POST", "/api/projects/", {"title": "Unrelated"})["id"]
    assert (stranger.id, unrelated) == (lost_id, lab.inbox("latecomer"))
    with lab.attached.store() as store:
        inbox = store.inboxes.get(unrelated)
        inbox.cursor = inbox.cursor.replace(year=2000)  # As a real restore takes its time.
    lab.route(thorough=False)
    lab.route()
    assert not [
        a for task in lab.tasks() for a in task["annotations"] if a["completed_by"] == lost_id
    ]
    assert lab.manager.call("GET", f"/api/projects/{unrelated}/")["title"] == "Unrelated"
    assert f"once they sign up: {email('latecomer')}." in told(lab)
    assert "to import again if you want them: 1." in told(lab)

    invite = lab.manager.call("GET", "/api/invite")["token"]
    back = StudioSession(lab.studio.url, email("latecomer"), PASSWORD, invite)
    lab.submitted = {
        (text, back.id if user == lost_id else user): result
        for (text, user), result in lab.submitted.items()
    }
    lab.route()
    lab.check()
    assert [row | {"item_id": 0} for row in exported(lab)] == [r | {"item_id": 0} for r in before]
    finals = [a for task in lab.tasks() for a in task["annotations"] if a["ground_truth"]]
    assert [final["result"][0]["value"]["choices"] for final in finals] == [["Neutral"]]
    assert not [line for line in lab.status()["attention"] if "other than the author" in line]


@pytest.mark.parametrize("by_hand", [False, True])
def test_what_acal_lost_is_read_back(lab, follow, by_hand):
    lab.start(tasks=4, team=["one", "two"], irr_percent=0, budget=12)
    one, corrected = lab.studio.account("one"), lab.waiting("one")[0]
    annotation = lab.submit("one", corrected, "Friendly")
    decided = main_task(lab, corrected["data"]["text"])["id"]
    discarded = next(task["id"] for task in lab.tasks() if task["id"] != decided)
    lab.run("tasks", "decide", decided, "Neutral")
    lab.route()
    lab.run("backup", "backup/acal.zip")
    subprocess.run(["sqlite3", ".acal/state.sqlite3", ".backup earlier.sqlite3"], check=True)

    one.call("PATCH", f"/api/annotations/{annotation}/", {"result": tone("Pointed")})
    lab.submitted[corrected["data"]["text"], one.id] = tone("Pointed")
    lab.hire("three")
    lab.run("annotators", "pause", email("two"))
    lab.run("tasks", "decide", decided, "Pointed")
    lab.run("tasks", "decide", discarded, "--disagreement")
    lab.run("tasks", "discard", discarded)
    lab.run("rekey", "--yes")
    lab.route()
    lab.work("three", 1)
    lab.route()
    lab.work("three", 1)
    before = exported(lab)
    lab.run("export", "-o", "before.csv")

    if by_hand:
        subprocess.run(["sqlite3", ".acal/state.sqlite3", ".restore earlier.sqlite3"], check=True)
        lab.workspace = Workspace(lab.home)
    else:
        assert "agree again" in follow(RESTORE_ACAL)
    lab.route(thorough=not by_hand)
    lab.route()
    lab.check()
    assert exported(lab) == before
    lab.run("export", "-o", "after.csv")
    assert (lab.home / "after.csv").read_text() == (lab.home / "before.csv").read_text()
    status = lab.status()
    assert [person["status"] for person in status["annotators"]] == ["active", "paused", "active"]
    assert not [line for line in status["attention"] if "other than the author" in line]
    assert re.search("database was taken back.*priorities", told(lab))
    assert lab.json("tasks", "show", discarded)["verdict"] == "discarded"
    lab.run("tasks", "restore", discarded)
    assert lab.json("tasks", "show", discarded)["verdict"] == "disagreement"


def test_a_restore_from_before_the_import_is_named_and_keeps_the_answers(lab, follow):
    lab.start(tasks=0, team=["one"], irr_percent=0)
    follow(BACK_UP)
    lab.add_tasks([{"text": text} for text in TEXTS[:2]])
    lab.route()
    lab.finish(["one"])
    lost = [task["id"] for task in lab.tasks()]
    follow(RESTORE_STUDIO)
    lab.route()
    assert "Their answers are kept" in told(lab)
    lab.run("tasks", "restore", *lost)
    lab.route()
    lab.check()


class Compose:
    """Stands in for `docker compose`, with the services' own commands and environments."""

    def __init__(self, stack, postgres):
        self.stack, self.studio = stack, ExitStack()
        self.client = {"PGHOST": "127.0.0.1", "PGPORT": str(postgres.port)}
        self.client["PGPASSWORD"] = ENV_FILE["POSTGRES_PASSWORD"]

    def start_studio(self):
        return self.studio.enter_context(self.stack.serve("label-studio", "8080"))

    def follow(self, block):
        for line in block.splitlines():
            line = re.sub(r"(?<=[ :])/(?=data|label-studio/)", f"{self.stack.folder}/", line)
            service, command = "backend", line
            if inside := re.fullmatch(r"docker compose (?:exec|run --rm) -T (\S+) (.*)", line):
                service, command = inside.groups()
            elif line.startswith("docker compose cp backend:"):
                command = line.replace("docker compose cp backend:", "cp ")
            elif line.startswith("docker compose stop"):
                if "label-studio" in line.split():
                    self.studio.close()
                continue
            elif line == "docker compose up --detach --wait label-studio":
                self.start_studio()
                continue
            environment = self.stack.environment(service) | self.client
            subprocess.run(command, shell=True, env=environment, check=True)


@pytest.mark.slow
@pytest.mark.usefixtures("with_encoder")
def test_the_compose_commands_restore_both_on_postgresql(tmp_path, redis, monkeypatch, acal):
    pytest.importorskip("label_studio", reason="Label Studio is not installed")
    back_up, restore_studio, restore_acal = WITH_COMPOSE
    monkeypatch.chdir(tmp_path)
    with ExitStack() as cleanup:
        postgres = PostgresServer(ENV_FILE["POSTGRES_PASSWORD"])
        postgres.start()
        cleanup.callback(postgres.remove)
        postgres.execute((ROOT / "backend" / "databases.sql").read_text())
        compose = Compose(Stack(tmp_path, postgres, redis), postgres)
        cleanup.callback(compose.studio.close)
        studio = StudioServer(compose.start_studio().url, owner_exists=True)
        for name, value in compose.stack.own_environment("backend").items():
            monkeypatch.setenv(name, value)
        lab = cleanup.enter_context(Lab(studio, tmp_path / "data", acal))
        picture = Path(tmp_path, "label-studio", "data", "media", "picture.png")
        picture.write_bytes(b"A picture")

        def restore():
            picture.unlink()
            lab.run("annotators", "set", email("one"), "--quota", 1)
            compose.follow(restore_studio)
            assert sum(len(task["annotations"]) for task in lab.tasks()) == 1
            compose.follow(restore_acal)

        lines = back_up.splitlines()
        answer_again_after_restoring_both(
            lab,
            lambda: compose.follow("\n".join(lines[:3])),
            lambda: compose.follow("\n".join(lines[3:])),
            restore,
        )
        assert picture.read_bytes() == b"A picture"
