import json

import pytest

from acal.campaign.status import campaign_status
from acal.errors import AcalError
from acal.management.steering import try_settings
from acal.store.tables import Assignment
from acal.strategies.snapshot import PairState
from tests.management.stored import email, everything, give, pairs, plan


def test_nothing_is_routed_in_a_pause_but_what_is_assigned_by_hand(fresh, run):
    run("pause")
    run("tasks", "assign", 7, email(2))
    plan(fresh)
    assert pairs(fresh) == pairs(fresh, PairState.DELIVERED) == {(7, 2)}

    run("resume")
    plan(fresh)
    assert {member for _, member in pairs(fresh)} == {1, 2, 3, 4}


def test_a_change_of_settings_leads_to_the_round_that_its_preview_showed(fresh, run):
    before = everything(fresh)
    shown = try_settings(fresh, {"budget": "12", "min_annotations": "0"})
    assert "12 assignments" in run("set", "budget=12", "min-annotations=0", "--dry-run")
    assert everything(fresh) == before

    run("set", "budget=12", "min-annotations=0")
    plan(fresh)
    assert shown.changed == {"budget": (None, 12), "min_annotations": (1, 0)}
    assert {(row.task, row.annotator) for row in shown.next_round} == {
        (task, email(member)) for task, member in pairs(fresh)
    }


def test_the_preview_looks_past_full_inboxes_and_undelivered_work_is_planned_afresh(fresh, run):
    plan(fresh)
    delivered = pairs(fresh, PairState.DELIVERED)
    assert pairs(fresh) > delivered
    assert try_settings(fresh, {"annotator_strategy": "label-minority"}).next_round

    run("set", "annotator_strategy=label-minority")
    assert pairs(fresh) == delivered


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["set", "budget=5", "max_annotations=many"], "max_annotations"),
        (["set", "budget"], "NAME=VALUE"),
        (["set", "budgte=5"], "Did you mean budget"),
        (["set", "question=mood"], "not a question"),
        (["annotators", "set", email(1), "nobody@example.com", "--quota", "5"], "not in this"),
        (["annotators", "set", email(1), "--daily-cap", "0", "--leave-out"], "from 1 up"),
        (["annotators", "erase", email(1)], "--yes"),
        (["tasks", "discard", "1", "999"], "no task '999'"),
        (["tasks", "assign", "1", email(1), "nobody@example.com"], "not in this"),
        (["tasks", "withdraw", "999"], "no task"),
        (["tasks", "decide", "1", "Rude"], "Friendly, Neutral, Pointed"),
        (["tasks", "decide", "1", "Neutral", "--undo"], "exactly one"),
        (["tasks", "restore", "1"], "neither discarded nor deleted"),
        (["tasks", "search", "--label", "Pointed"], "No model"),
        (["pay", "--from", "last week"], "year-month-day"),
        (["pay", "--from", "2026-02-01", "--to", "2026-01-01"], "Swap"),
    ],
)
def test_a_refused_change_names_its_cause_and_changes_nothing(fresh, run, arguments, told):
    before = everything(fresh)
    with pytest.raises(AcalError, match=told):
        run(*arguments)
    assert everything(fresh) == before


def test_in_a_pilot_everyone_labels_the_same_tasks_and_then_routing_pauses(fresh, run):
    run("set", "pilot_tasks=3")
    plan(fresh)
    tasks = {task for task, _ in pairs(fresh)}
    assert len(tasks) == 3
    assert pairs(fresh) == {(task, member) for task in tasks for member in (1, 2, 3, 4)}

    run("tasks", "withdraw", min(tasks), email(4))
    plan(fresh)
    assert (min(tasks), 4) not in pairs(fresh)
    assert campaign_status(fresh).state == "pilot"
    with fresh.ledger() as ledger:
        for row in ledger.find(Assignment, state=PairState.DELIVERED):
            row.state = PairState.ANSWERED
    plan(fresh)
    assert (campaign_status(fresh).state, pairs(fresh)) == ("paused", set())

    run("resume")
    plan(fresh)
    assert {task for task, _ in pairs(fresh)} - tasks


def test_resuming_ends_a_pilot_that_an_absent_person_holds_up(fresh, run):
    run("set", "pilot_tasks=3")
    plan(fresh)
    assert "pilot is over" in run("resume")
    assert campaign_status(fresh).state == "running"
    assert not pairs(fresh, pinned=True)


def test_a_withdrawn_task_moves_on_and_returns_only_by_hand(fresh, run):
    run("set", "min_annotations=4")
    run("tasks", "discard", *range(8, 41))
    run("tasks", "assign", 7, email(1))
    run("tasks", "withdraw", 7)
    while plan(fresh) or pairs(fresh):
        with fresh.ledger() as ledger:
            for row in ledger.find(Assignment, state=(PairState.PLANNED, PairState.DELIVERED)):
                row.state = PairState.ANSWERED
    assert pairs(fresh, PairState.ANSWERED, task_id=7) == {(7, 2), (7, 3), (7, 4)}

    run("tasks", "assign", 7, email(1))
    assert pairs(fresh) == {(7, 1)}
    shown = json.loads(run("tasks", "show", 7, "--json"))["assignments"]
    assert [row["reason"] for row in shown if row["annotator"] == email(1)] == [
        "The manager assigned it."
    ]


def test_assigning_by_hand_respects_answers_skips_quota_and_budget(fresh, run):
    give(fresh, 1, {1: "Neutral", 2: None})
    run("annotators", "set", email(3), "--quota", 1)
    run("annotators", "pause", email(4))
    run("tasks", "assign", 2, email(3))
    run("tasks", "discard", 9)
    refusals = {(1, 1): "answered", (1, 2): "skipped", (1, 3): "quota", (1, 4): "paused"}
    for (task, member), told in (refusals | {(9, 1): "Restore"}).items():
        with pytest.raises(AcalError, match=told):
            run("tasks", "assign", task, email(member))
    run("set", "budget=3")
    with pytest.raises(AcalError, match="budget of 3"):
        run("tasks", "assign", 3, email(1), email(2))
    assert pairs(fresh) == {(2, 3)}


def test_hits_go_to_the_front_of_the_queue(fresh, run):
    run("set", "min_annotations=0", "inbox_depth=2")
    hits = json.loads(run("tasks", "search", "THANK", "--prioritise", "--limit", 3, "--json"))
    plan(fresh)
    assert len(hits) == 3
    assert all("thank" in hit["text"].lower() for hit in hits)
    delivered = {task for task, _ in pairs(fresh, PairState.DELIVERED)}
    assert {int(hit["task"]) for hit in hits} <= delivered


def test_the_model_and_the_embeddings_find_unlabelled_texts_of_a_label(underway, run):
    hits = json.loads(run("tasks", "search", "--label", "pointed", "--json"))
    beliefs = [hit["prediction"]["Pointed"] for hit in hits]
    assert beliefs == sorted(beliefs, reverse=True)
    assert beliefs[0] > 0.6
    assert all(int(hit["task"]) > 100 for hit in hits)

    nearest = json.loads(run("tasks", "search", "--meaning", hits[5]["text"], "--json"))
    assert nearest[0]["task"] == hits[5]["task"]
