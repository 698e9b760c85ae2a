import pytest

from acal.campaign.adjustments import try_settings
from acal.campaign.exports import complete_annotations
from acal.campaign.pilot import pilot_items
from acal.campaign.status import campaign_status
from acal.store.assignments import State
from tests.campaign.stored import email, give, pairs, plan


def everyone_on(tasks):
    return {(task, annotator) for task in tasks for annotator in (1, 2, 3, 4)}


def work_off(project):
    """Returns the tasks that were answered."""
    answered = set()
    while plan(project) or (delivered := pairs(project, State.DELIVERED)):
        for task, annotator in delivered:
            give(project, task, {annotator: "Neutral"})
            answered.add(task)
    return answered


def test_everyone_labels_the_same_tasks_and_then_routing_pauses(fresh, run):
    run("set", "pilot_tasks=3")
    plan(fresh)
    tasks = {task for task, _ in pairs(fresh)}
    assert (len(tasks), pairs(fresh)) == (3, everyone_on(tasks))

    run("tasks", "withdraw", min(tasks), email(4))
    plan(fresh)
    assert (min(tasks), 4) not in pairs(fresh)
    assert campaign_status(fresh).state == "pilot"
    work_off(fresh)
    assert (campaign_status(fresh).state, pairs(fresh)) == ("paused", set())

    run("resume")
    plan(fresh)
    assert {task for task, _ in pairs(fresh)} - tasks


@pytest.mark.parametrize("ending", [["pilot", "--end"], ["set", "pilot_tasks=0"]])
def test_a_pilot_that_an_absent_person_holds_up_can_be_ended(fresh, run, ending):
    run("pilot", 3)
    plan(fresh)
    run(*ending)
    assert campaign_status(fresh).state == "running"
    assert not pairs(fresh, pinned=True)


def test_a_pilot_that_is_set_in_a_pause_runs_on_resuming(fresh, run):
    plan(fresh)
    run("pause")
    assert "once you resume" in run("set", "pilot_tasks=3")
    plan(fresh)
    assert not pairs(fresh, pinned=True)

    run("resume")
    plan(fresh)
    assert campaign_status(fresh).state == "pilot"
    assert pairs(fresh) == everyone_on(pilot_items(fresh.campaign()).nonzero()[0] + 1)
    assert len(pairs(fresh)) == 12


@pytest.mark.parametrize(
    "asking", [[["pilot"]], [["set", "pilot_tasks=2"], ["resume"]], [["resume"], ["pilot", 2]]]
)
def test_a_second_pilot_runs_on_new_tasks(fresh, run, asking):
    run("pilot", 2)
    first = work_off(fresh)
    for command in asking:
        run(*command)
    second = work_off(fresh)
    assert (len(second), first & second) == (2, set())
    assert set(pilot_items(fresh.campaign()).nonzero()[0] + 1) == second
    assert campaign_status(fresh).state == "paused"


def test_a_new_size_in_the_file_starts_a_pilot_or_trims_the_running_one(fresh):
    for size in (4, 2):
        fresh.workspace.settings_file.change(fresh.id, {"pilot_tasks": size})
        plan(fresh)
        assert len(pairs(fresh)) == 4 * size


def test_a_preview_counts_the_pilot_in_the_cost(fresh):
    plan(fresh)
    plain, piloted = (try_settings(fresh, {"pilot_tasks": size}) for size in ("0", "5"))
    assert (piloted.starts_pilot, piloted.total_answers - plain.total_answers) == (True, 20)
    assert try_settings(fresh, {"pilot_tasks": "5", "budget": "90"}).total_answers == 90


def test_a_pilots_answers_are_accounted_for_beside_the_budget_and_in_exports(fresh, run):
    run("set", "pilot_tasks=3")
    pilot = work_off(fresh)
    assert campaign_status(fresh).budget.spent == 0
    assert "The budget does not count 12 answers given in a pilot." in run("status")
    assert complete_annotations(fresh).routing == "In a pilot, everyone was given the same items."

    by_hand, sampled, *_ = set(range(1, 31)) - pilot
    run("tasks", "assign", by_hand, email(1))
    give(fresh, by_hand, {1: "Neutral"})
    give(fresh, sampled, {2: "Neutral"}, random=True)
    routing = complete_annotations(fresh).routing
    assert ("by hand" in routing, "random sample" in routing) == (True, True)
    assert "strategies" not in routing


def test_a_pilot_that_the_budget_cannot_cover_says_so_and_waits(fresh, run):
    run("set", "budget=8")
    short = "A pilot of 10 tasks needs 32 answers more than the budget allows"
    assert any(short in warning for warning in try_settings(fresh, {"pilot_tasks": 10}).warnings)
    told = run("pilot", 10)
    assert (short in told, "starts" in told) == (True, False)
    assert len(work_off(fresh)) == 2
    status = campaign_status(fresh)
    assert status.state == "pilot"
    assert any(short in line for line in status.attention)

    assert "incomplete" not in run("set", "budget=40")
    assert len(work_off(fresh)) == 8
    assert "The pilot is complete" in campaign_status(fresh).reason


def test_budget_that_other_work_gives_back_is_no_shortfall(fresh, run):
    run("set", "budget=40")
    plan(fresh)
    assert "A pilot of 10 tasks starts now" in run("pilot", 10)
    assert len(work_off(fresh)) == 10


def test_a_pilot_is_short_only_if_quotas_leave_a_task_to_nobody(fresh, run):
    run("annotators", "set", *map(email, (1, 2, 3, 4)), "--quota", 2)
    assert "Nobody has quota left for 3 of the pilot's 5 tasks" in run("pilot", 5)
    work_off(fresh)
    assert campaign_status(fresh).state == "pilot"
    run("annotators", "set", email(1), "--quota", 5)
    work_off(fresh)
    assert "The pilot is complete" in campaign_status(fresh).reason


def test_a_pilot_is_no_larger_than_the_pool(fresh, run):
    assert "A pilot of 40 tasks starts now" in run("pilot", 100)


@pytest.mark.parametrize("paused", [False, True])
def test_a_preview_during_a_pilot_shows_the_round_that_follows_it(fresh, run, paused):
    run("pilot", 8)
    plan(fresh)
    if paused:
        run("pause")
    trial = try_settings(fresh, {"inbox_depth": 4})
    assert (trial.follows_pilot, bool(trial.next_round)) == (True, True)

    assert "the round after it" in run("set", "inbox_depth=4")
    if paused:
        run("resume")
    work_off(fresh)
    run("resume")
    plan(fresh)
    assert {(row.task, row.annotator) for row in trial.next_round} == {
        (task, email(annotator)) for task, annotator in pairs(fresh)
    }
