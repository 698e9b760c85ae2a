import json

import numpy as np
import pytest

from acal.errors import AcalError
from tests.campaign.stored import give, pairs, plan
from tests.campaign.stored_campaign import answer_tasks, stored_campaign
from tests.web.dashboard.client import Dashboard, hidden_fields, words

TONES = ("Friendly", "Neutral", "Pointed")


def upload(dashboard, content, name="labels.csv"):
    return dashboard.post("judges/import", {"file": (name, content.encode())}).text


def test_camps_show_once_the_answers_hold_them(fresh, run):
    dashboard = Dashboard(fresh)
    assert "Camps take 4 annotators" in dashboard.words("camps")
    for task in range(1, 41):
        ours, theirs = TONES[task % 3], TONES[(task + (task > 20)) % 3]
        give(fresh, task, {1: ours, 2: ours, 3: theirs, 4: theirs})
    assert "The team holds 2 distinct points of view." in dashboard.words("camps")
    assert 'href="/dashboard/1/tasks/21"' in dashboard.page("camps")
    camps = json.loads(run("camps", "--json"))["camps"]
    assert [[name[10] for name in camp["annotators"]] for camp in camps] == [["1", "2"], ["3", "4"]]


def test_the_plan_takes_the_projects_team_and_pay_and_the_forms_numbers(underway, run):
    underway.workspace.settings_file.change(1, {"pay_per_answer": 0.5, "currency": "EUR"})
    found = json.loads(run("plan", "--json"))
    assert (found["tasks"], found["team"], found["options"][1]["cost"]) == (130, 4, 130)
    dashboard = Dashboard(underway)
    words = dashboard.words("plan?tasks=1000&team=2")
    assert "1,000 items and a team of 2" in words
    assert "Cost EUR" in words
    for query, message in (("tasks=x", "is not a number"), ("team=inf", "Give a whole number")):
        assert message in dashboard.words(f"plan?{query}")


def test_a_rate_that_is_typed_leaves_the_other_in_force(underway, run):
    run("set", "pay_per_answer=0.5", "pay_per_hour=10")
    typed = "--tasks", 120, "--seconds", 60, "--pay-per-hour", 20, "--json"
    assert json.loads(run("plan", *typed))["options"][0]["cost"] == 100
    assert json.loads(run("plan", *typed, "--pay-per-answer", 0))["options"][0]["cost"] == 40
    assert " 100 " in Dashboard(underway).words("plan?tasks=120&seconds=60&pay_per_hour=20")


@pytest.mark.parametrize("front", ["page", "terminal"])
def test_one_action_gives_every_task_what_the_plan_advises(tmp_path, monkeypatch, run, front):
    settings = {"annotator_strategy": "random", "budget": 150, "inbox_depth": 60, "irr_percent": 0}
    attached = stored_campaign(tmp_path, 40, 9, settings)
    monkeypatch.chdir(tmp_path)
    answer_tasks(attached, range(30))
    each = json.loads(run("plan", "--margin", 10, "--json"))["recommended"]
    assert each > attached.settings.max_annotations
    dashboard = Dashboard(attached)
    page = dashboard.page("plan?margin=10")
    assert f"at most 5 answers, within a budget of 150. Giving every task {each} " in words(page)
    assert f"takes about {40 * each - 90} more answers" in words(page)

    if front == "page":
        dashboard.post("settings/apply", **hidden_fields(page, "settings/apply"))
    else:
        run("plan", "--margin", 10, "--apply")
    assert "settings/apply" not in dashboard.page("plan?margin=10")
    while plan(attached) or (waiting := pairs(attached)):
        for task, annotator in waiting:
            give(attached, task, {annotator: "Neutral"})
    assert set(np.bincount(attached.campaign().column("item"))) == {each}


def test_a_models_labels_are_uploaded_tested_on_the_random_sample_and_removed(underway, run):
    dashboard, rows = Dashboard(underway), "".join(f"{task},Neutral\n" for task in range(1, 131))
    with pytest.raises(AcalError, match="holds no model's labels"):
        run("judge")
    assert "row 2: &#39;Rude&#39; is not a label" in upload(dashboard, "item_id,label\n1,Rude\n")
    assert "for 130 tasks" in upload(dashboard, f"item_id,label\n{rows}", "../<b>big.csv")
    upload(dashboard, "item_id,annotator_id,label\n1,_b_big,Pointed\n2,<i>small,Pointed\n")
    campaign = underway.campaign()
    judges = campaign.judges.on(campaign.question())
    assert dict(zip(judges.names, judges.probabilities.sum(axis=1).tolist(), strict=True)) == {
        "_b_big": [0, 129, 1],
        "<i>small": [0, 0, 1],
    }
    found = json.loads(run("judge", "--json"))
    sampled = json.loads(run("agreement", "--json"))
    assert found["sample"] == sampled["sample"] == "random"
    assert max(judge["items"] for judge in found["judges"]) == sampled["items"]
    assert "Too little data" in dashboard.words("judges?epsilon=0.2")
    assert "<i>small" not in dashboard.page("judges?model=<i>small")
    assert "_b_big" in [judge["name"] for judge in json.loads(run("evaluate", "--json"))["judges"]]

    assert "The labels are kept" in dashboard.post("judges/remove", model="_b_big").text
    assert "_b_big" in underway.campaign().judges.names
    dashboard.post("judges/remove", model="_b_big", confirmed="1")
    run("judge", "--remove", "<i>small")
    assert underway.campaign().judges.names == ()


def test_status_and_overview_give_the_precision_of_the_latest_version(underway, run):
    found = json.loads(run("status", "--json"))["precision"]
    assert (found["items"], found["answers"], found["team"], found["saving"]) == (100, 300, 4, 0)
    assert found["equal_overlap_answers"] == pytest.approx(300, rel=0.1)
    for text in (run("status"), Dashboard(underway).words("")):
        assert "These 300 answers tell as much as about 3" in text
        assert "Routing has made no clear saving of its own" in text


def test_a_releases_version_has_no_counted_votes_and_keeps_its_own_figures(underway, run):
    [path] = underway.workspace.home.rglob(f"{underway.models.versions.latest()}/version.json")
    manifest = json.loads(path.read_text())
    stored = {"items": 100, "answers": 300, "team": 4, "margin": 0.1, "expected_js": 0.01}
    stored |= {"equal_overlap_answers": 375, "saving": 0.2}
    manifest["facts"]["precision"] = {"tone": stored}
    path.write_text(json.dumps(manifest))
    assert json.loads(run("status", "--json"))["precision"]["counted_votes"] is None
    assert "Saving   Routing's own saving is 20%" in run("status")
