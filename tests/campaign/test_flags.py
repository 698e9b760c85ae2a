"""Flags, as an annotator and a manager meet them."""

import json

import pytest

from acal.errors import AcalError
from tests.campaign.study import Study
from tests.campaign.test_practice import newcomer, practise, status, use_practice
from tests.campaign.test_register import ALONE, Past, colleague, files_holding
from tests.web.dashboard.client import Dashboard, hidden_fields

ANN, BOB, CAT = (f"{name}@example.com" for name in ("ann", "bob", "cat"))


@pytest.fixture
def team(tmp_path):
    """Three people, who all have the same two tasks."""
    (tmp_path / "home").mkdir()
    with Study(tmp_path / "home", tasks=2) as study:
        study.run("set", "min_annotations=3")
        people = [colleague(study, email, 0) for email in (ANN, BOB, CAT)]
        study.route()
        yield study, *people


def flag_text(person, text, *flag):
    """They answer any other task that comes first."""
    while (task := person.next_task())["data"]["text"] != text:
        person.answer()
    person.flag(*flag, task=task)


def queue(study):
    return {
        one["task"]: one["outcome"] for one in json.loads(study.run("tasks", "queue", "--json"))
    }


def remaining(study, person):
    texts = []
    for _ in range(3):
        study.route()
        texts.append(person.answer())
    return set(filter(None, texts))


def test_a_flag_is_a_skip_that_reaches_the_manager_while_others_still_get_the_task(team):
    study, ann, bob, _ = team
    task = ann.next_task()
    assert ann.visit("/flag", {"task": task["id"]}) == "Flag this task"
    for _ in range(2):
        text = ann.flag("wrong language", "<b>Dutch</b>\x1b[2J", task)
    assert text not in remaining(study, ann)
    assert text in remaining(study, bob)
    history = ann.request("GET", f"/api/projects/{task['project']}/label-stream-history").json()
    assert task["id"] not in [entry["taskId"] for entry in history]

    ((number, why),) = queue(study).items()
    shown = json.loads(study.run("tasks", "show", number, "--json"))
    (flag,) = shown["flags"]
    assert (why, flag["annotator"], flag["comment"]) == ("flagged", ANN, "<b>Dutch</b> [2J")
    assert (ANN, True) in [(one["annotator"], one["skipped"]) for one in shown["answers"]]
    assert f"still given to others: task {number}." in " ".join(status(study)["attention"])
    for page in ("adjudication", f"tasks/{number}"):
        assert "&lt;b&gt;Dutch" in Dashboard(study.project).page(page)
    study.run("export", "-o", "all.jsonl", "--identify")
    assert "Dutch" not in (study.home / "all.jsonl").read_text()


@pytest.mark.parametrize("decision", ["keep", "discard"])
def test_two_flags_hold_a_task_back_until_the_manager_decides(team, decision):
    study, ann, bob, cat = team
    text = ann.flag("distressing")
    study.route()
    dashboard = Dashboard(study.project)
    stale = hidden_fields(dashboard.page("adjudication"), "tasks/keep")
    flag_text(bob, text, "distressing")
    assert text not in remaining(study, cat)
    (number,) = queue(study)
    assert f"held back from everyone: task {number}." in " ".join(status(study)["attention"])
    assert "Flags hold back 1 task with no answer" in dashboard.words("prevalence")
    study.run("prevalence")
    assert "Flags hold back 1 task with no answer" in study.notes
    assert "flagged again" in dashboard.post("tasks/keep", **stale).text
    with pytest.raises(AcalError, match="held back by its flags"):
        study.run("tasks", "assign", number, CAT)

    study.run("tasks", decision, number)
    assert (text in remaining(study, cat)) == (decision == "keep")
    assert text not in remaining(study, ann) | remaining(study, bob)
    assert (queue(study), "Flag" in " ".join(status(study)["attention"])) == ({}, False)


def test_flags_of_someone_left_out_or_erased_hold_nothing_back(team):
    study, ann, _, cat = team
    study.run("set", "flags_to_hold=1")
    text = ann.flag("broken", "A comment of mine")
    assert text not in remaining(study, cat)
    study.run("annotators", "set", "--leave-out", ANN)
    assert text in remaining(study, cat)
    study.run("annotators", "erase", ANN, "--yes")
    assert files_holding(study, "A comment of mine") == []


def test_a_pilot_completes_without_a_task_that_is_held_back(tmp_path):
    with Study(tmp_path, tasks=5) as study:
        study.run("pilot", 2)
        people = [colleague(study, email, 0) for email in (ANN, BOB, CAT)]
        text = people[0].flag()
        flag_text(people[1], text)
        assert text not in set().union(*(remaining(study, one) for one in people))
        study.route()
        assert "The pilot is complete" in status(study)["reason"]


def test_flagging_an_answered_task_keeps_the_answer_and_another_inbox_cannot_be_flagged(team):
    study, ann, bob, _ = team
    task = ann.next_task()
    ann.answer()
    bob.flag(task=task)
    assert queue(study) == {}
    ann.flag(task=task)
    study.route()
    assert (status(study)["annotations"], list(queue(study).values())) == (1, ["flagged"])


@pytest.mark.parametrize("way", ALONE)
def test_a_restore_keeps_a_task_held_back(team, tmp_path, way):
    study, ann, bob, cat = team
    past = Past(study, tmp_path)
    text = ann.flag("distressing")
    flag_text(bob, text)
    study.route()
    way(past)
    assert text not in remaining(study, cat)
    assert list(queue(study).values()) == ["flagged"]


def test_a_flagged_practice_task_is_not_shown_again_and_the_manager_hears_of_it(study):
    use_practice(study, pass_mark=60)
    ann = newcomer(study, "ann")
    ann.press("/practice")
    assert (ann.flag("distressing", "Too much"), "First" in ann.page) == ("First", False)
    assert [text for text, _ in practise(ann, "a", "a", "b")] == ["Second", "Third", "Third"]
    assert ann.press("/practice") == "labelling"
    assert "distressing: Too much" in Dashboard(study.project).words("adjudication")
    assert "distressing: Too much" in " ".join(status(study)["notes"])
    study.run("practice", "--off")
    assert "Too much" not in " ".join(status(study)["notes"])
