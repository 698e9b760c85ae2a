"""The queue, the IRR log, and the manager's decisions."""

import csv
import json

import pytest

from acal.campaign.adjudication import irr_table, review
from acal.campaign.learning.training import training_set
from acal.campaign.results import campaign_annotations
from tests.campaign.stored import email, give, pairs, plan
from tests.web.dashboard.client import Dashboard, hidden_fields


@pytest.fixture
def sampled(fresh, run):
    run("set", "irr_percent=100")
    give(fresh, 1, {1: "Neutral", 2: "Neutral", 3: "Neutral"}, random=True)
    give(fresh, 1, {4: "Pointed"})
    give(fresh, 2, {1: "Neutral", 2: "Pointed", 3: "Neutral"}, random=True)
    give(fresh, 3, {1: "Neutral", 2: None, 3: "Neutral"}, random=True)
    give(fresh, 4, {1: None, 2: "Neutral"}, random=True)
    give(fresh, 5, dict.fromkeys((1, 2, 3, 4)))
    return fresh


def queue(run):
    return {row["task"]: row["outcome"] for row in json.loads(run("tasks", "queue", "--json"))}


def test_unanimity_resolves_a_skip_queues_and_disagreement_is_kept_unless_asked(sampled, run):
    log = irr_table(review(sampled.campaign()))
    assert dict(zip(log["task"], log["outcome"], strict=True)) == {
        "1": "unanimous",
        "2": "split",
        "3": "skipped",
        "4": "waiting",
    }
    assert queue(run) == {"3": "skipped", "5": "exhausted"}
    run("set", "adjudicate_disagreements=true")
    assert queue(run) == {"2": "split", "3": "skipped", "5": "exhausted"}


def test_a_team_smaller_than_the_panel_still_resolves_its_tasks(fresh, run):
    run("set", "irr_percent=100")
    run("annotators", "remove", "annotator-3@example.com", "annotator-4@example.com")
    give(fresh, 1, {1: "Neutral", 2: "Neutral"}, random=True)
    give(fresh, 2, {1: "Neutral"}, random=True)
    assert review(fresh.campaign()).outcomes == {0: "unanimous", 1: "waiting"}


def test_a_final_label_stands_beside_the_answers_and_is_no_rater(sampled, run, tmp_path):
    run("set", "adjudicate_disagreements=true")
    figures = run("agreement", "--json")
    run("tasks", "decide", 3, "pointed")
    run("tasks", "decide", 2, "--disagreement")
    assert queue(run) == {"5": "exhausted"}
    assert run("agreement", "--json") == figures

    run("export", "-o", "out.csv", "--final-labels")
    with (tmp_path / "out.csv").open() as file:
        rows = [(r["item_id"], r["label"]) for r in csv.DictReader(file) if r["final_label"]]
    assert rows == [("3", "Neutral")] * 2
    run("tasks", "decide", 3, "--undo")
    assert "3" in queue(run)


def test_a_discarded_task_leaves_everything_until_it_is_restored(sampled, run):
    run("set", "irr_percent=10")
    task = next(n for n in range(6, 41) if not sampled.campaign().test_set[n - 1])
    give(sampled, task, {1: "Neutral"})
    run("tasks", "decide", task, "tone=Friendly")
    run("tasks", "assign", task, "annotator-2@example.com")

    def presence():
        taught = training_set(sampled.campaign()).votes[0]
        return str(task) in campaign_annotations(
            sampled.campaign()
        ).items.index, task - 1 in taught.item

    run("tasks", "discard", task)
    plan(sampled)
    assert presence() == (False, False)
    assert not pairs(sampled, task_id=task)
    run("tasks", "restore", task)
    assert presence() == (True, True)
    shown = json.loads(run("tasks", "show", task, "--json"))
    assert (shown["verdict"], shown["final_labels"]) == ("final", {"tone": "Friendly"})


def test_a_discarded_task_leaves_the_log_and_the_queue(sampled, run):
    run("tasks", "discard", 3, 5)
    assert set(irr_table(review(sampled.campaign()))["task"]) == {"1", "2", "4"}
    assert queue(run) == {}


def test_a_stale_tab_cannot_replace_a_newer_decision(fresh, run):
    dashboard = Dashboard(fresh)
    stale = hidden_fields(dashboard.page("tasks/1"), "tasks/decide")
    run("tasks", "decide", 1, "Pointed")
    for verdict in ("undo", "disagreement", "discard", "final"):
        page = dashboard.post("tasks/decide", verdict=verdict, **stale, **{"label:tone": "Neutral"})
        assert "has changed since that page was shown" in page.text
    assert json.loads(run("tasks", "show", 1, "--json"))["final_labels"] == {"tone": "Pointed"}
    current = hidden_fields(page.text, "tasks/decide")
    assert "undecided again" in dashboard.post("tasks/decide", verdict="undo", **current).text


def test_a_decision_and_work_assigned_by_hand_return_with_a_restored_task(fresh, run):
    run("tasks", "assign", 7, email(1), email(2), email(3))
    run("tasks", "withdraw", 7, email(3))
    run("tasks", "decide", 7, "--disagreement")
    run("tasks", "discard", 7)
    run("annotators", "pause", email(2))
    assert f"could not go back to {email(2)}" in run("tasks", "restore", 7)
    assert pairs(fresh, pinned=True) == {(7, 1)}
    assert json.loads(run("tasks", "show", 7, "--json"))["verdict"] == "disagreement"
