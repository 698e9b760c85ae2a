import json
from collections import Counter

import pytest

from acal.campaign.adjustments import change_settings, pause_routing, try_settings
from acal.errors import AcalError
from acal.store.assignments import State
from tests.campaign.stored import email, everything, give, pairs, plan


def test_nothing_is_routed_in_a_pause_but_what_is_assigned_by_hand(fresh, run):
    run("pause")
    run("tasks", "assign", 7, email(2))
    plan(fresh)
    assert pairs(fresh) == pairs(fresh, State.DELIVERED) == {(7, 2)}

    run("resume")
    plan(fresh)
    assert {annotator for _, annotator in pairs(fresh)} == {1, 2, 3, 4}


def test_a_change_of_settings_leads_to_the_round_that_its_preview_showed(fresh, run):
    before = everything(fresh)
    shown = try_settings(fresh, {"budget": "12", "min_annotations": "0"})
    assert "12 assignments" in run("set", "budget=12", "min-annotations=0", "--dry-run")
    assert everything(fresh) == before

    run("set", "budget=12", "min-annotations=0")
    plan(fresh)
    assert shown.changed == {"budget": (None, 12), "min_annotations": (1, 0)}
    assert {(row.task, row.annotator) for row in shown.next_round} == {
        (task, email(annotator)) for task, annotator in pairs(fresh)
    }


def test_a_preview_in_a_pause_shows_the_round_that_follows_it(fresh):
    running = try_settings(fresh, {"budget": "12"}).next_round
    pause_routing(fresh)
    assert try_settings(fresh, {"budget": "12"}).next_round == running != []


def test_the_preview_looks_past_full_inboxes_and_undelivered_work_is_planned_afresh(fresh, run):
    plan(fresh)
    delivered = pairs(fresh, State.DELIVERED)
    assert pairs(fresh) > delivered
    assert try_settings(fresh, {"annotator_strategy": "label-minority"}).next_round

    run("set", "annotator_strategy=label-minority")
    assert pairs(fresh) == delivered


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["set", "budget=5", "max_annotations=many"], "max_annotations"),
        (["set", "budget=1e20"], "budget"),
        (["set", "budget=1e308"], "budget"),
        (["set", "budget=100000000000000000000"], "at most 1,000,000,000"),
        (["set", "budget=2.000"], "no point"),
        (["set", "budget=off"], "always has a budget"),
        (["pilot", "0"], "at least one task"),
        (["pilot", "--end"], "No pilot is running"),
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
        (["tasks", "search", "--label", "Pointed"], "no model yet"),
        (["pay", "--from", "last week"], "year-month-day"),
        (["pay", "--from", "2026-02-01", "--to", "2026-01-01"], "Swap"),
    ],
)
def test_a_refused_change_names_its_cause_and_changes_nothing(fresh, run, arguments, told):
    before = everything(fresh)
    with pytest.raises(AcalError, match=told):
        run(*arguments)
    assert everything(fresh) == before


@pytest.mark.parametrize(
    "commands",
    [
        [["pause"]],
        [["pause"], ["resume"]],
        [["pilot", 3]],
        [["pilot", 3], ["pause"], ["resume"]],
        [["pilot", 3], ["pilot", "--end"]],
        [["set", "budget=50"]],
        [["tasks", "decide", 1, "Neutral"]],
        [["tasks", "decide", 1, "--disagreement"]],
        [["tasks", "decide", 1, "Neutral"], ["tasks", "decide", 1, "--undo"]],
        [["tasks", "discard", 1]],
        [["tasks", "discard", 1], ["tasks", "restore", 1]],
        [["tasks", "prioritise", 1]],
        [["tasks", "assign", 1, email(1)]],
        [["tasks", "assign", 1, email(1)], ["tasks", "withdraw", 1, email(1)]],
    ],
)
def test_a_command_that_is_run_again_is_not_refused_and_changes_nothing(fresh, run, commands):
    for command in commands:
        run(*command)
    plan(fresh)
    before = everything(fresh)
    run(*commands[-1])
    assert everything(fresh) == before


def test_the_seed_is_fixed_once_work_has_been_assigned(fresh, run):
    run("set", "seed=3")
    plan(fresh)
    with pytest.raises(AcalError, match="another random sample"):
        run("set", "seed=4")
    assert fresh.settings.seed == 3


def test_a_withdrawn_task_moves_on_and_returns_only_by_hand(fresh, run):
    run("set", "min_annotations=4")
    run("tasks", "discard", *range(8, 41))
    run("tasks", "assign", 7, email(1))
    run("tasks", "withdraw", 7)
    while plan(fresh) or pairs(fresh):
        with fresh.store() as store:
            for row in store.assignments.in_state(State.PLANNED, State.DELIVERED):
                row.state = State.ANSWERED
    assert pairs(fresh, State.ANSWERED, task_id=7) == {(7, 2), (7, 3), (7, 4)}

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
    for (task, annotator), told in (refusals | {(9, 1): "Restore"}).items():
        with pytest.raises(AcalError, match=told):
            run("tasks", "assign", task, email(annotator))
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
    delivered = {task for task, _ in pairs(fresh, State.DELIVERED)}
    assert {int(hit["task"]) for hit in hits} <= delivered


def test_the_model_and_the_embeddings_find_unlabelled_texts_of_a_label(underway, run):
    hits = json.loads(run("tasks", "search", "--label", "pointed", "--json"))
    beliefs = [hit["prediction"]["Pointed"] for hit in hits]
    assert beliefs == sorted(beliefs, reverse=True)
    assert beliefs[0] > 0.6
    assert all(int(hit["task"]) > 100 for hit in hits)

    nearest = json.loads(run("tasks", "search", "--meaning", hits[5]["text"], "--json"))
    assert nearest[0]["task"] == hits[5]["task"]


@pytest.mark.parametrize("typed", ["2,000", "2 000", "2000"])
def test_a_budget_may_be_typed_with_separators(fresh, run, typed):
    run("set", f"budget={typed}")
    assert fresh.settings.budget == 2000


@pytest.mark.parametrize(
    ("changes", "warning"),
    [
        ({"budget": "7"}, "cannot cover"),
        ({"daily_cap": "2"}, "takes 12 tasks back"),
        ({"pilot_tasks": "3"}, "back from the inboxes of 4 annotators"),
        ({"eligibility_field": "text"}, "Nobody has the attribute 'text'"),
    ],
)
def test_a_preview_counts_all_that_leaves_the_inboxes(fresh, changes, warning):
    plan(fresh)
    before, trial = pairs(fresh, State.DELIVERED), try_settings(fresh, changes)
    change_settings(fresh, changes)
    plan(fresh)
    left = Counter(email(annotator) for _, annotator in before - pairs(fresh, State.DELIVERED))
    shown = Counter()
    for row in trial.taken_back:
        shown[row.annotator] += row.tasks
    assert left
    assert shown == left
    assert warning in " ".join(trial.warnings)


@pytest.mark.parametrize("halt", [["pause"], ["pilot", 10]])
def test_limits_and_the_front_of_the_queue_hold_while_routing_is_halted(fresh, run, halt):
    plan(fresh)
    run(*halt)
    plan(fresh)
    waiting = min(set(range(1, 41)) - {task for task, _ in pairs(fresh)})
    run("tasks", "prioritise", waiting)
    plan(fresh)
    assert pairs(fresh, State.DELIVERED, task_id=waiting)

    run("annotators", "set", email(1), "--quota", 2)
    run("annotators", "set", email(2), "--daily-cap", 1)
    plan(fresh)
    assert len(pairs(fresh, annotator_id=1)) == 2
    assert len(pairs(fresh, State.DELIVERED, annotator_id=2)) == 1


def test_a_task_is_sent_to_the_front_only_if_that_gets_it_an_answer(fresh, run):
    give(fresh, 1, {1: "Neutral"})
    with pytest.raises(AcalError, match="as they have their answers: 1"):
        run("tasks", "prioritise", 1)
    run("set", "budget=2", "min_annotations=0")
    told = run("tasks", "prioritise", 1, 2, 3)
    assert "Sent 1 task" in told
    assert "budget is spent or assigned: 3" in told

    plan(fresh)
    ((task, annotator),) = pairs(fresh)
    give(fresh, task, {annotator: "Neutral"})
    plan(fresh)
    assert (task, fresh.campaign().pool.flag("prioritised").any()) == (2, False)
