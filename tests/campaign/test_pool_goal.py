"""A campaign whose goal is the pool, through the real loop on a Label Studio in memory."""

from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

from acal.campaign.loop.passes import run_pass
from tests.campaign.in_memory import Commands, workspace
from tests.campaign.stored import email

__all__ = ["workspace"]


class Team(Commands):
    """A tenth of the old system's replies are pointed, and six tenths of the new one's."""

    def __init__(self, workspace, acal, sizes, *options, people=(1, 2, 3)):
        systems = [name for name, size in sizes.items() for _ in range(size)]
        rows = [(f"r{at}", f"{name} reply {at}", name) for at, name in enumerate(systems)]
        pd.DataFrame(rows, columns=["id", "text", "system"]).to_csv("pool.csv", index=False)
        self.acal, self.studio, self.people = acal, workspace.studio, people
        self.run("init", "--title", "Replies", "--tasks", "pool.csv", "--goal", "pool", *options)
        self.run("annotators", "add", *map(email, people))
        self.project = workspace.project()

    def work(self, speeds, passes=40):
        """`speeds` says how many tasks each person answers between two passes."""
        for _ in range(passes):
            run_pass(self.project)
            if self.project.campaign().progress.finished:
                break
            with self.project.store() as store:
                inboxes = {
                    store.inboxes.owner(one.id).user_id: one.id for one in store.inboxes.all()
                }
            for person, speed in speeds.items():
                for task in self.studio.tasks.stream(inboxes[person], person)[:speed]:
                    system, _, number = task.data["text"].split()
                    is_pointed = int(number) % 10 < {"old": 1, "new": 6}[system]
                    tone = {"tone": "Pointed" if is_pointed else "Neutral"}
                    self.studio.tasks.annotate(
                        task.id, self.project.campaign().config.result(tone), person
                    )
        return self.json("status", "--project", self.project.id)


def widest(part):
    return max(high - low for low, high in (one["ci"] for one in part["shares"].values())) / 2


def holds(part, truth):
    low, high = part["shares"]["Pointed"]["ci"]
    return low <= truth <= high


def test_it_samples_tasks_evenly_among_people_and_stops_at_the_margin(workspace, acal):
    team = Team(workspace, acal, {"old": 1200}, "--margin", 5)
    assert "The goal is a margin of 5 points. That should take about 4" in team.run("status")
    status, found = team.work({1: 20, 2: 10, 3: 5}), team.json("prevalence")
    assert (status["state"], status["reason"]) == ("finished", "The margin of 5 points is reached.")
    assert (status["budget"]["open"], status["budget"]["total"]) == (0, status["budget"]["spent"])
    assert (0.04 < widest(found["overall"]) <= 0.05, holds(found["overall"], 0.1)) == (True, True)
    # A label this rare needs far fewer than the 385 tasks of an even split.
    assert (found["overall"]["pool"], found["overall"]["items"] < 230) == (1200, True)
    answers = Counter(team.project.campaign().answers["item"].value_counts())
    assert (set(answers), 25 <= answers[3] <= 50) == ({1, 3}, True)
    loads = [person["answered"] for person in status["annotators"]]
    assert max(loads) < 1.6 * min(loads)

    team.run("set", "margin=4")
    assert team.work({1: 20, 2: 20, 3: 20})["reason"] == "The margin of 4 points is reached."


def test_each_value_gets_its_margin_and_the_whole_is_not_tilted(workspace, acal, monkeypatch):
    monkeypatch.setattr("acal.campaign.pool_sample.USEFUL_TASKS", 500)
    team = Team(workspace, acal, {"old": 4500, "new": 500}, "--margin", 9, "--margin-by", "system")
    status = team.work({1: 20, 2: 20, 3: 20})
    assert (status["reason"], status["tasks"]["total"]) == (
        "The margin of 9 points is reached for each system.",
        807,
    )
    team.run("export", "-o", "answers.csv")
    whole = "--items", "pool.csv"
    for source in ((), whole, ("answers.csv", *whole)):
        found = team.json("prevalence", *source)
        old, new = (found["by"]["system"][name] for name in ("old", "new"))
        assert (old["pool"], new["pool"], old["items"] < new["items"]) == (4500, 500, True)
        assert (holds(old, 0.1), holds(new, 0.6), holds(found["overall"], 0.15)) == (True,) * 3
        assert max(widest(old), widest(new)) < 0.092
    assert "sampled apart" in team.acal("prevalence", "answers.csv").err
    team.run("report", "-o", "report.html")
    sentence = team.json("prevalence")["sentence"].partition('"')[0]

    assert sentence in Path("report.html").read_text()


def test_a_models_labels_of_the_pool_make_it_cheaper(workspace, acal):
    team = Team(workspace, acal, {"new": 2000}, "--margin", 5)
    tones = ["Pointed" if (at % 10 < 6) != (at % 53 == 0) else "Neutral" for at in range(2000)]
    labels = {"item_id": [f"r{at}" for at in range(2000)], "annotator_id": "model", "label": tones}
    pd.DataFrame(labels).to_csv("labels.csv", index=False)
    team.run("import", "--judges", "labels.csv")
    status, found = team.work({1: 10, 2: 10, 3: 10}), team.json("prevalence")
    assert (status["state"], found["judges"], holds(found["overall"], 0.6)) == (
        "finished",
        ["model"],
        True,
    )
    assert found["overall"]["items"] < 120


def test_nobody_waits_for_someone_who_never_begins(workspace, acal):
    team = Team(workspace, acal, {"new": 600}, "--margin", 8)
    status = team.work({1: 20, 2: 20}, passes=15)
    assert status["tasks"]["labelled"] >= 120
    assert [person["answered"] > 0 for person in status["annotators"]] == [True, True, False]


@pytest.mark.parametrize(
    ("tasks", "setting", "warning", "ending"),
    [
        (600, "budget=60", "The budget of 60 is short of", "The budget of 60 answers is spent."),
        (40, "budget=auto", "is too little for a margin of 3", "that takes more tasks."),
    ],
)
def test_a_margin_that_is_out_of_reach_is_told(workspace, acal, tasks, setting, warning, ending):
    team = Team(workspace, acal, {"new": tasks})
    team.run("set", setting)
    assert any(warning in line for line in team.json("status")["attention"])
    status = team.work({1: 20, 2: 20, 3: 20})
    assert (ending in status["reason"], "and not yet 3" in status["reason"]) == (True, True)
    assert status["budget"]["spent"] <= 3 * tasks


def test_a_column_that_no_task_has_leaves_the_margin_overall(workspace, acal):
    team = Team(workspace, acal, {"old": 300}, "--margin", 10)
    team.run("set", "margin_by=topic")
    status = team.work({1: 20, 2: 20, 3: 20})
    assert status["reason"] == "The margin of 10 points is reached."
    assert any("No data field 'topic'" in line for line in status["attention"])


def test_a_pilot_and_work_given_by_hand_go_ahead_once_the_margin_is_reached(workspace, acal):
    team = Team(workspace, acal, {"old": 300}, "--margin", 15)
    team.run("set", "budget=1000")
    spent, everyone = team.work({1: 20, 2: 20, 3: 20})["budget"]["spent"], {1: 20, 2: 20, 3: 20}
    campaign = team.project.campaign()
    bare = min(set(range(300)) - set(campaign.assignments["item"]))
    team.run("tasks", "assign", campaign.pool.item_ids[bare], email(1))
    assert team.work(everyone)["budget"]["spent"] == spent + 1
    team.run("pilot", 4)
    assert team.work(everyone, passes=3)["budget"]["spent"] == spent + 13


def test_a_repeated_campaign_is_compared_with_the_one_before(workspace, acal):
    team, everyone = Team(workspace, acal, {"old": 300}, "--margin", 10), {1: 20, 2: 20, 3: 20}
    team.work(everyone)
    Path("next.csv").write_text(Path("pool.csv").read_text().replace("old", "new"))
    earlier = team.project.id
    team.run("init", "--repeat", earlier, "--tasks", "next.csv")
    team.project = max(workspace.all_projects(), key=lambda project: project.id)
    team.run("resume", "--project", team.project.id)
    team.work(everyone)
    found = team.json("prevalence", "--project", team.project.id, "--against", earlier)
    (change,) = found["differences"]
    assert (change["first"], change["second"], holds(change, 0.5)) == (
        "Replies (2)",
        "Replies",
        True,
    )
    assert (change["differs"], found["team_change"]["is_same_team"]) == (True, True)
