"""A campaign that the release left half done, driven by commands and Label Studio's API alone."""

import csv
import json
import re
import shutil
from collections import Counter

import pytest

from acal.campaign.workspace import Workspace
from acal.cli.demo.servers import StudioSession
from tests.release.recording import HALF_DONE, TEAM, part
from tests.servers import PASSWORD, PostgresServer

FOLDER, FACTS = HALF_DONE.folder, HALF_DONE.facts()
_REREAD = FACTS["corrected"], FACTS["stale_form"]


class Upgraded:
    def __init__(self, studio, home, acal):
        self.manager, self.home, self.acal = studio.manager, home, acal
        self.accounts = {
            name: StudioSession(studio.url, f"{name}@example.com", PASSWORD, exists=True)
            for name in TEAM
        }
        self.sent = {(sent["annotator"], sent["text"]): sent["result"] for sent in FACTS["sent"]}

    def run(self, *arguments):
        outcome = self.acal(*arguments)
        assert outcome.status == 0, outcome.err
        return outcome.out

    def tasks(self, project):
        return self.manager.call("GET", f"/api/tasks/?project={project}&fields=all")["tasks"]

    def export(self):
        self.run("export", "-o", "named.csv", "--identify", "--attributes", "--final-labels")
        return _rows(self.home / "named.csv")

    def work(self):
        """Everyone answers what their stream serves. Returns how many answers that made."""
        before = len(self.sent)
        for name, account in self.accounts.items():
            while task := account.next_task(FACTS["inboxes"][name]):
                pair = name, task["data"]["text"]
                assert pair not in self.sent, "An answered pair was served again"
                self.sent[pair] = [part("tone", "Neutral"), part("topics", "time")]
                account.submit(task["id"], self.sent[pair], 0.01)
        return len(self.sent) - before


@pytest.fixture(params=["sqlite", "postgresql"])
def postgres(request, monkeypatch):
    if request.param == "sqlite":
        yield None
        return
    server = PostgresServer(PASSWORD)
    server.start()
    monkeypatch.setenv("ACAL_DATABASE_URL", server.url())
    yield server
    server.remove()


@pytest.fixture
def upgraded(studio, postgres, tmp_path, tmp_path_factory, monkeypatch, acal):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LABEL_STUDIO_URL", studio.url)
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", studio.token)
    HALF_DONE.put_home(tmp_path, postgres)
    database = tmp_path_factory.getbasetemp() / "label-studio0" / "label_studio.sqlite3"
    with HALF_DONE.put_in_label_studio(studio, database):
        yield Upgraded(studio, tmp_path, acal)


def _rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return {
            (row["annotator_id"].partition("@")[0], row["text"], row["question"]): row
            for row in csv.DictReader(file)
        }


def _values(result):
    return result and sorted((part["from_name"], str(part["value"])) for part in result)


def test_a_half_done_campaign_opens_whole_and_runs_to_its_end(upgraded):
    _opens_whole(upgraded)
    _has_mended_what_the_release_misread(upgraded)
    upgraded.run("route")
    _has_hidden_the_pseudonym_key(upgraded)
    while upgraded.work():
        upgraded.run("route")
    _has_ended_as_its_manager_set_it(upgraded)
    _has_every_answer_once_under_its_author(upgraded)


@pytest.mark.parametrize("postgres", ["sqlite"], indirect=True)
def test_a_campaign_that_is_rebuilt_from_its_marks_keeps_its_sample(upgraded):
    def sampled():
        tasks = json.loads(upgraded.run("status", "--json"))["tasks"]
        return tasks["total"], tasks["random_sample"]

    upgraded.run("route")
    before = sampled()
    shutil.rmtree(upgraded.home / ".acal")
    upgraded.run("init", "--project", FACTS["project"])
    progress = Workspace(upgraded.home).project().campaign().progress
    assert (sampled(), progress.fewest_sampled, progress.sample_on_top) == (before, 0, True)


def _opens_whole(upgraded):
    then, now = _rows(FOLDER / "exports" / "named.csv"), upgraded.export()
    # The release misread these.
    mended = {
        "lead_time": FACTS["same_label_more_time"],
        "saw_suggestions": FACTS["saw_prediction"],
    }
    for (name, text, question), row in then.items():
        if question == "tone":
            same = {column for column in row if mended.get(column) != [name, text]}
            same -= {"final_label"} if text == FACTS["final_label_changed"] else set()
            same -= {"instructions_version"} if [name, text] in _REREAD else set()
            kept = now[name, text, question]
            assert {column: kept[column] for column in same} == {c: row[c] for c in same}
    assert (*FACTS["not_yet_read"], "tone") in now

    refused = upgraded.acal("export", "-o", "public.jsonl")
    assert (refused.status, (upgraded.home / "public.jsonl").exists()) == (2, False)
    assert "acal rekey --keep" in refused.err
    upgraded.run("rekey", "--keep")
    upgraded.run("export", "-o", "public.jsonl")
    assert _pseudonyms(FOLDER / "exports") <= _pseudonyms(upgraded.home)
    task = then[TEAM[0], FACTS["final_label"], "tone"]["item_id"]
    shown = json.loads(upgraded.run("tasks", "show", task, "--json"))
    assert (shown["verdict"], shown["final_labels"]["tone"]) == ("final", "Neutral")
    assert json.loads(upgraded.run("status", "--json"))["model"]["version"] == "v0003"


def _has_mended_what_the_release_misread(upgraded):
    rows = upgraded.export()

    def labels(case):
        own = {key[2]: row["label"] for key, row in rows.items() if list(key[:2]) == FACTS[case]}
        return {question: label for question, label in own.items() if question != "tone"}

    unticked = {"topics.money": "no", "topics.time": "no"}
    assert labels("stale_form") == {}
    assert labels("corrected") == {"urgent": "Now", **unticked}
    assert labels("ticked_nothing").items() > unticked.items()
    assert labels("ticked")["sender"] != labels("ticked_nothing")["sender"]
    assert rows[(*FACTS["same_label_more_time"], "tone")]["lead_time"] == "27.8"
    assert rows[(*FACTS["saw_prediction"], "tone")]["saw_suggestions"] == "True"
    assert rows[TEAM[0], FACTS["final_label_changed"], "tone"]["final_label"] == "Pointed"


def _has_hidden_the_pseudonym_key(upgraded):
    key = re.search(r"\[acal \S+ \d+ \w+ (\w+)\]", (FOLDER / "label-studio.sql").read_text())[1]
    for inbox in FACTS["inboxes"].values():
        assert key not in json.dumps(upgraded.manager.call("GET", f"/api/projects/{inbox}/"))


def _pseudonyms(folder):
    rows = map(json.loads, (folder / "public.jsonl").read_text().splitlines())
    return {(row["item_id"], row["annotator_id"]) for row in rows}


def _has_ended_as_its_manager_set_it(upgraded):
    status = json.loads(upgraded.run("status", "--json"))
    assert (status["state"], status["unmirrored"], status["last_error"]) == ("finished", 0, None)
    assert status["tasks"]["labelled"] == status["tasks"]["total"] == 15
    answered = Counter(name for (name, _), result in upgraded.sent.items() if result)
    assert len(FACTS["sent"]) + 10 < answered.total() == status["budget"]["spent"] <= 44
    assert (answered[TEAM[2]], answered[TEAM[3]]) == (8, 5), "The quota and the pause hold"
    assert [person["status"] for person in status["annotators"]] == [*["active"] * 3, "paused"]
    assert tuple(FACTS["withdrawn_by_manager"]) not in upgraded.sent
    strategies = [row["strategy"] for key, row in upgraded.export().items() if key[2] == "tone"]
    assert strategies.count("pilot") == 12, "The finished pilot does not run again"


def _has_every_answer_once_under_its_author(upgraded):
    names = {account.id: name for name, account in upgraded.accounts.items()}
    in_main = [
        ((names[a["completed_by"]], task["data"]["text"]), _values(a["result"] or None))
        for task in upgraded.tasks(FACTS["project"])
        for a in task["annotations"]
        if not a["ground_truth"]
    ]
    assert len(in_main) == len(upgraded.sent)
    assert dict(in_main) == {pair: _values(result) for pair, result in upgraded.sent.items()}
    exported = {key[:2]: row["label"] for key, row in upgraded.export().items() if key[2] == "tone"}
    given = {pair: r[0]["value"]["choices"][0] for pair, r in upgraded.sent.items() if r}
    assert exported == given
