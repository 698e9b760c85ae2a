import json

import pytest

from acal.errors import AcalError
from tests.dashboard.client import Dashboard
from tests.manage.stored import give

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
    underway.installation.settings_file.change(1, {"pay_per_answer": 0.5, "currency": "EUR"})
    found = json.loads(run("plan", "--json"))
    assert (found["tasks"], found["team"], found["options"][1]["cost"]) == (130, 4, 130)
    dashboard = Dashboard(underway)
    words = dashboard.words("plan?tasks=1000&team=2")
    assert "1,000 items and a team of 2" in words
    assert "Cost EUR" in words
    for query, message in (("tasks=x", "is not a number"), ("team=inf", "Give a whole number")):
        assert message in dashboard.words(f"plan?{query}")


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

    dashboard.post("judges/remove", model="_b_big")
    run("judge", "--remove", "<i>small")
    assert underway.campaign().judges.names == ()


def test_status_and_overview_give_the_precision_of_the_latest_version(underway, run):
    found = json.loads(run("status", "--json"))["precision"]
    assert (found["items"], found["answers"], found["team"], found["saving"]) == (100, 300, 4, 0)
    assert found["equal_overlap_answers"] == pytest.approx(300, rel=0.1)
    for text in (run("status"), Dashboard(underway).words("")):
        assert "No saving yet" in text
