"""What a manager sets, as the labelling stream of the real server serves it."""

import pytest

from tests.live.lab import TEXTS, email, tone


@pytest.fixture
def full(lab):
    """One annotator, whose inbox holds six tasks."""
    lab.start(tasks=20, team=["one"], inbox_depth=6, irr_percent=0, budget=100)
    lab.work("one")
    lab.route()
    assert len(lab.waiting("one")) == 6
    return lab


def served(lab):
    return lab.studio.account("one").next_task(lab.inbox("one"))


def work_through_the_stream(lab):
    texts = []
    while task := served(lab):
        lab.submit("one", task)
        texts.append(task["data"]["text"])
    return texts


def main_id(lab, text):
    return next(task["id"] for task in lab.tasks() if task["data"]["text"] == text)


def postpone(lab, task):
    draft = {"result": tone("Neutral"), "was_postponed": True}
    lab.studio.account("one").call("POST", f"/api/tasks/{task['id']}/drafts", draft)


def test_urgent_tasks_are_served_next_wherever_they_were(full):
    on_screen, last = served(full), full.waiting("one")[-1]["data"]["text"]
    inbox = {task["data"]["text"] for task in full.tasks(full.inbox("one"))}
    unassigned, by_hand = [text for text in TEXTS[:20] if text not in inbox][:2]
    full.run("tasks", "prioritise", main_id(full, last), main_id(full, unassigned))
    full.run("tasks", "assign", main_id(full, by_hand), email("one"))
    full.route()

    full.submit("one", on_screen)
    full.route()
    texts = work_through_the_stream(full)
    assert set(texts[:3]) == {last, unassigned, by_hand}
    assert len(set(texts)) == len(texts) > 3
    assert on_screen["data"]["text"] not in texts
    full.route()
    full.check()


def test_a_cap_and_a_quota_reach_a_full_inbox_in_a_pause_and_the_work_comes_back(full):
    full.run("pause")
    full.run("annotators", "set", email("one"), "--daily-cap", 8)
    full.route()
    assert len(full.waiting("one")) == 3
    full.run("annotators", "set", email("one"), "--quota", 7)
    full.route()
    assert len(work_through_the_stream(full)) == 2

    full.run("annotators", "set", email("one"), "--quota", "off", "--daily-cap", "off")
    full.run("resume")
    full.route()
    assert len(work_through_the_stream(full)) == 6
    full.route()
    full.check()


def test_a_withdrawn_task_is_not_served_though_postponed_before_or_after(full):
    before, after = full.waiting("one")[:2]
    postpone(full, before)
    full.run("annotators", "pause", email("one"))
    full.route()
    postpone(full, after)
    assert served(full) is None

    full.run("annotators", "resume", email("one"))
    full.run("tasks", "assign", main_id(full, before["data"]["text"]), email("one"))
    full.route()
    assert before["data"]["text"] in work_through_the_stream(full)
    full.route()
    full.check()
