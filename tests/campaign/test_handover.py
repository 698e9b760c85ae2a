"""Leaving tasks to a judge, through the real loop on a Label Studio in memory."""

import os
import re
from pathlib import Path

import pandas as pd
import pytest

from acal.campaign.loop.passes import run_pass
from tests.campaign.in_memory import Commands, workspace
from tests.campaign.stored import email
from tests.campaign.test_messages import Hook, news, serve
from tests.web.dashboard.client import Dashboard, words

__all__ = ["serve", "workspace"]

pytestmark = pytest.mark.slow

TONES = "Friendly", "Neutral", "Pointed"
PEOPLE = 1, 2, 3, 4


def is_hard(number):
    return number % 4 == 0


def agreed(number, person=None):
    return TONES[number % 3]


def unsure_and_wrong_on_the_hard(number):
    """A label and its probability."""
    return (agreed(number + 1), 0.5) if is_hard(number) else (agreed(number), 0.96)


class Team(Commands):
    def __init__(self, workspace, acal, tasks, model=unsure_and_wrong_on_the_hard, answer=agreed):
        self.acal, self.studio, self.answer = acal, workspace.studio, answer
        self.run("init", "--title", "Replies", "--tasks", self.pool(range(tasks)))
        self.run("annotators", "add", *map(email, PEOPLE))
        self.project = workspace.project()
        self.label(range(tasks), model)

    def pool(self, numbers):
        rows = [(f"r{number}", f"reply {number}") for number in numbers]
        pd.DataFrame(rows, columns=["id", "text"]).to_csv("pool.csv", index=False)
        return "pool.csv"

    def label(self, numbers, model):
        rows = [
            [f"r{number}", *(sure if tone == label else (1 - sure) / 2 for tone in TONES)]
            for number, (label, sure) in zip(numbers, map(model, numbers), strict=True)
        ]
        pd.DataFrame(rows, columns=["item_id", *TONES]).to_csv("llm.csv", index=False)
        self.run("import", "--judges", "llm.csv")

    def work(self, until=lambda: False):
        for _ in range(60):
            run_pass(self.project)
            campaign = self.project.campaign()
            if campaign.progress.finished or until():
                return self.json("status")
            with self.project.store() as store:
                owners = {
                    store.inboxes.owner(one.id).user_id: one.id for one in store.inboxes.all()
                }
            for person in PEOPLE:
                for task in self.studio.tasks.stream(owners[person], person)[:20]:
                    tone = self.answer(int(task.data["text"].split()[1]), person)
                    self.studio.tasks.annotate(
                        task.id, campaign.config.result({"tone": tone}), person
                    )
        raise AssertionError("The campaign does not end.")

    def offer(self):
        return self.json("judge")["handover"]

    def until_verdict(self):
        self.work(lambda: "large enough" in self.run("status") and self.offer()["share"])
        return self.offer()

    def estimates(self):
        self.run("export", "-o", "soft.csv", "--format", "soft-labels")
        table = pd.read_csv("soft.csv")
        return table.set_index(table["source_id"].str[1:].astype(int)).sort_index()


def test_people_get_what_the_model_cannot_be_trusted_with(workspace, acal):
    team = Team(workspace, acal, 900)
    team.run("set", "pay_per_answer=0.5", "currency=EUR")
    dashboard = Dashboard(team.project)
    assert "A first verdict takes about 3" in dashboard.words("judges")
    assert "A first verdict takes" in acal("judge", "--hand-over").err

    offer = team.until_verdict()
    status = team.json("status")
    assert status["budget"]["spent"] < 1100
    assert "large enough for" in status["notes"][-1]
    assert 0.7 <= offer["share"] <= 0.78
    assert re.fullmatch(
        r"Leave these 7\d% of the tasks to llm, and with 95% confidence it matches a member of "
        r"your team there as often as a colleague does, less 5 points; people on the rest and the "
        r"audit will cost [\d,]+ answers \([\d.,]+ EUR\), in place of [\d,]+ answers .*",
        offer["sentence"],
    )
    page = dashboard.page("judges")
    assert (offer["sentence"] in words(page), "<polyline" in page) == (True, True)
    assert "tasks are left to llm" in dashboard.post("judges/hand-over").text
    assert "already left" in dashboard.post("judges/hand-over").text

    before, ended = team.estimates(), team.work()
    assert ended["budget"]["spent"] - status["budget"]["spent"] == offer["cost"]
    assert "Tasks with only a model's label: " in ended["reason"]
    table = team.estimates()
    left, hard = table["left_to"] == "llm", is_hard(table.index)
    assert (len(table), left.sum(), left[hard].any()) == (900, offer["tasks"], False)
    assert (table["annotations"][hard] >= 1).all()
    assert (table["left_to_label"][left] == table.index[left].map(agreed)).all()
    alone = table["rests_on"] == "model only"
    assert (alone == (table["annotations"] == 0)).all()
    assert alone.sum() > 300
    likeliest = table.filter(items=[f"estimate_{tone}" for tone in TONES]).idxmax(axis="columns")
    assert (likeliest.str.removeprefix("estimate_") == table.index.map(agreed))[alone].all()
    audited = left & (table["annotations"] > before["annotations"])
    assert 5 < audited.sum() < 60
    assert "tasks audited since, it matches the team on 'tone' in 100%" in dashboard.words("judges")
    for tone, share in team.json("prevalence")["overall"]["shares"].items():
        assert share["ci"][0] <= 1 / 3 <= share["ci"][1], tone

    assert (
        "have rows only where a person"
        in acal("export", "-o", "set", "--format", "huggingface").err
    )
    assert f"{alone.sum()} of them have no answer" in Path("set/README.md").read_text()
    wanted = table["item_id"][alone].iloc[0]
    assert "left to llm" in dashboard.words(f"tasks/{wanted}")
    team.run("tasks", "prioritise", wanted)
    team.work()
    assert team.estimates().set_index("item_id")["annotations"][wanted] == 1

    assert "go back to people" in dashboard.post("judges/take-back").text
    run_pass(team.project)
    status = team.json("status")
    assert (status["state"], status["budget"]["total"] > 2 * 900) == ("running", True)


@pytest.mark.parametrize("model", [lambda n: (TONES[n // 3 % 3], 1), lambda n: (agreed(n + 1), 1)])
def test_nothing_is_left_to_a_random_or_a_contrary_model(workspace, acal, model):
    team = Team(workspace, acal, 240, model)
    team.work()
    refused = acal("judge", "--hand-over")
    assert (refused.status, "No tasks can be left to llm" in refused.err) == (2, True)
    assert "judges/hand-over" not in Dashboard(team.project).page("judges")
    # The sample is large enough for the test of each annotator too.
    assert team.json("judge")["judges"][0]["passes"] is False
    assert "No tasks are left" in acal("judge", "--take-back").err


def test_a_model_of_the_majority_is_not_left_with_what_divides_the_team(workspace, acal):
    def answer(number, person):
        return "Friendly" if person == 4 and agreed(number) == "Pointed" else agreed(number)

    team = Team(workspace, acal, 900, lambda number: (agreed(number), 1), answer)
    regions = {"email": list(map(email, PEOPLE)), "region": ["north"] * 3 + ["south"]}
    pd.DataFrame(regions).to_csv("people.csv", index=False)
    team.run("annotators", "info", "people.csv")
    team.run("route")
    offer = team.until_verdict()
    assert "less 5 points, in every camp and group;" in offer["sentence"]
    team.run("judge", "--hand-over")
    labels = team.estimates()["left_to_label"]
    assert (labels.count() > 500, set(labels.dropna())) == (True, {"Friendly", "Neutral"})


def test_new_tasks_are_left_to_it_too_until_the_audit_finds_drift(workspace, acal, serve):
    team, hook = Team(workspace, acal, 600), serve(Hook)
    os.environ["ACAL_NOTIFY"] = f"json://{hook.host}/"
    team.until_verdict()
    assert news(team.project, hook) == ["A model's verdict is ready"]
    team.run("judge", "--hand-over")

    def arrive(numbers, model):
        team.run("pause")
        team.run("import", team.pool(numbers))
        team.run("route")
        team.label(numbers, model)
        team.run("route")
        team.run("resume")
        return team.estimates()["left_to"].notna()[list(numbers)]

    left = arrive(range(600, 800), unsure_and_wrong_on_the_hard)
    assert (left.mean() > 0.6, left[is_hard(left.index)].any()) == (True, False)
    team.work()
    team.run("route")
    assert not any("audit" in problem for problem in team.json("status")["attention"])

    assert arrive(range(800, 1100), lambda number: (agreed(number + 1), 0.96)).mean() > 0.6
    team.work()
    team.run("route")
    status = team.json("status")
    [breach] = (problem for problem in status["attention"] if "audit" in problem)
    assert breach.startswith("The audit found llm falling short")
    assert (status["state"], status["budget"]["total"] > 2 * 1100) == ("running", True)
    assert "left_to" not in team.estimates()
    assert news(team.project, hook) == ["A model's tasks have gone back to people"]
    assert "go to people again" in Dashboard(team.project).words("judges")


def test_the_promise_lapses_with_the_labels_that_it_was_made_for(workspace, acal):
    team = Team(workspace, acal, 600)
    team.until_verdict()
    team.run("pause")
    team.run("judge", "--hand-over")
    run_pass(team.project)
    campaign = team.project.campaign()
    waiting = campaign.assignments[campaign.assignments["state"] < 2]
    assert waiting["random"][campaign.left_to_judge[waiting["item"]]].all()

    left = team.estimates()["left_to"].dropna().index
    team.label(left[:3], lambda number: (agreed(number + 1), 1))
    assert list(team.estimates()["left_to"].dropna().index) == list(left[3:])
    team.run("judge", "--remove", "llm")
    team.run("route")
    team.label(range(600), unsure_and_wrong_on_the_hard)
    assert "The labels of llm have changed" in team.run("status")
    assert "left_to" not in team.estimates()


@pytest.mark.parametrize("unspent", [0, 40])
def test_a_judge_that_comes_late_adds_nothing_to_the_cost(workspace, acal, unspent):
    team = Team(workspace, acal, 150)
    team.run("judge", "--remove", "llm")
    team.run("set", "min_annotations=3")
    team.work(lambda: unspent and len(team.project.campaign().answers) >= 450 - 2 * unspent)
    team.label(range(150), unsure_and_wrong_on_the_hard)
    assert team.work()["budget"]["spent"] <= 450 + unspent // 2
    assert team.offer()["curve"]
