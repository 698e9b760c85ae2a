from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from acal.routing.planner import Plan, plan
from acal.routing.policy import Policy
from acal.routing.simulation.crowd import applied
from acal.routing.snapshot import PairState
from tests.routing.campaigns import changed, fresh, having, midway

PLANNED, DELIVERED, ANSWERED, SKIPPED, EXPIRED, WITHDRAWN = PairState


def decide(snapshot, size=None, seed=0, **settings):
    policy = Policy(**{"irr_percent": 0} | settings)
    return plan(snapshot, policy, np.random.default_rng(seed), size=size)


def loads(decided):
    return Counter(assignment.annotator for assignment in decided.picks)


def pairs_of(decided):
    return {(assignment.item, assignment.annotator) for assignment in decided.picks}


def taken_back(decided):
    return {take_back.pair: take_back.state for take_back in decided.take_backs}


def test_the_first_round_is_random_and_even():
    decided = decide(fresh(200, 5), irr_percent=10)
    assert {assignment.decided_by for assignment in decided.picks} == {"random"}
    assert 5 <= min(loads(decided).values()) <= max(loads(decided).values()) <= 12
    flags = [assignment.random for assignment in decided.picks]
    assert any(flags)
    assert sorted(flags) != flags != sorted(flags, reverse=True)


def test_nothing_is_planned_while_backlogs_are_deep():
    snapshot = fresh(200, 5)
    assert decide(applied(snapshot, decide(snapshot))) == Plan()


def test_someone_with_nothing_they_may_label_does_not_set_off_rounds():
    snapshot = fresh(200, 3, eligible=lambda items: np.tile([True, True, False], (len(items), 1)))
    assert decide(applied(snapshot, decide(snapshot))) == Plan()


def test_an_empty_team_or_pool_is_waiting_not_finished():
    assert decide(fresh(5, 0)) == decide(fresh(0, 3)) == Plan()
    assert decide(fresh(5, 2, active=np.zeros(2, dtype=bool))) == Plan()


def test_without_predictions_tasks_are_random_but_people_are_not():
    snapshot = changed(midway(50, 4, 0.2, seed=0), predictions=None)
    decided = decide(snapshot, sample_strategy="entropy", annotator_strategy="label-minority")
    assert {assignment.strategy for assignment in decided.picks} == {"random/label-minority"}


def test_unscored_tasks_come_after_scored_ones():
    snapshot = fresh(20, 3, round=1)
    snapshot.predictions[:15] = np.nan
    decided = decide(snapshot, size=7, sample_strategy="entropy")
    assert {assignment.item for assignment in decided.picks[:5]} == set(range(15, 20))


def test_max_load_bounds_a_strategy_that_has_one_favourite():
    snapshot = having(fresh(200, 5), [(0, p) for p in range(5)], ANSWERED, [1, 0, 0, 0, 0])
    free = decide(snapshot, size=95, annotator_strategy="label-minority", max_load=None)
    bound = decide(snapshot, size=95, annotator_strategy="label-minority")
    assert loads(free) == {0: 95}
    assert loads(bound)[0] + 1 == 2 * 100 / 5
    assert Counter(a.decided_by for a in bound.picks) == {"strategy": 39, "availability": 56}


def test_nobody_idle_comes_before_max_load():
    snapshot = having(fresh(200, 2), [(item, 0) for item in range(100)], ANSWERED)
    assert loads(decide(snapshot, max_load=1))[0] >= 5


def test_a_short_budget_goes_to_bare_tasks_first():
    snapshot = having(fresh(10, 3), [(0, 0), (1, 0)], ANSWERED, charged=False)
    decided = decide(snapshot, budget=8, min_annotations=2)
    assert sorted(assignment.item for assignment in decided.picks) == list(range(2, 10))


def test_prioritised_tasks_are_planned_at_once_even_with_no_minimum():
    snapshot = fresh(200, 3)
    snapshot = applied(snapshot, decide(snapshot))
    wanted = np.setdiff1d(np.arange(200), snapshot.pairs.item)[:2]
    decided = decide(
        replace(snapshot, prioritised=np.isin(np.arange(200), wanted)), min_annotations=0
    )
    assert {assignment.item for assignment in decided.picks} == set(wanted)
    assert "front of the queue" in decided.picks[0].reason


def test_a_pool_too_large_to_finish_still_gets_active_learning():
    decided = decide(fresh(5000, 5, round=1), min_annotations=0, budget=100, irr_percent=10)
    assert 0.2 < np.mean([assignment.random for assignment in decided.picks]) < 0.7


def test_the_random_sample_ignores_backlogs_and_strategies():
    snapshot = having(fresh(400, 6), [(item, 0) for item in range(60)], PLANNED, pinned=True)
    drawn = Counter()
    for seed in range(60):
        decided = decide(snapshot, seed=seed, irr_percent=50, annotator_strategy="label-minority")
        drawn.update(a.annotator for a in decided.picks if a.random and a.item >= 60)
    assert drawn[0] == pytest.approx(drawn.total() / 6, abs=3 * (drawn.total() / 6) ** 0.5)


def test_a_skip_in_the_random_sample_is_replaced_at_random():
    snapshot = having(fresh(1, 6), [(0, 0), (0, 1)], ANSWERED, random=True)
    snapshot = having(snapshot, [(0, 2)], SKIPPED, random=True)
    plans = [decide(snapshot, seed=seed, irr_percent=100) for seed in range(20)]
    assert {(a.annotator, a.random) for p in plans for a in p.picks} == {
        (3, True),
        (4, True),
        (5, True),
    }


def test_a_daily_cap_pauses_a_person_but_not_the_campaign():
    snapshot = fresh(20, 2, room_today=np.array([0.0, np.inf]))
    assert set(loads(decide(snapshot))) == {1}
    assert decide(replace(snapshot, room_today=np.zeros(2))) == Plan()


def stale(people=2, **columns):
    snapshot = fresh(1, people, idle_hours=np.array([np.inf, 0.0])[:people])
    return having(snapshot, [(0, 0)], DELIVERED, **{"age_hours": 49} | columns)


def test_old_work_expires_and_moves_on():
    decided = decide(stale())
    assert (taken_back(decided), pairs_of(decided)) == ({0: EXPIRED}, {(0, 1)})


@pytest.mark.parametrize(
    "snapshot",
    [
        stale(age_hours=47),
        stale(has_draft=True),
        stale(pinned=True),
        stale(people=1),
        having(stale(), [(0, 1)], SKIPPED),
        replace(stale(), quota=np.array([9.0, 0.0])),
        replace(stale(), eligible=lambda items: np.array([[True, False]])),
    ],
)
def test_old_work_stays_unless_it_is_loose_and_someone_else_can_take_it(snapshot):
    assert decide(snapshot) == Plan()


def test_an_extra_answer_that_only_an_absent_person_could_give_does_not_hold_the_campaign_open():
    decided = decide(having(stale(), [(0, 1)], ANSWERED), budget=2)
    assert taken_back(decided) == {0: EXPIRED}
    assert decided.finished


def test_people_who_are_all_behind_do_not_swap_work():
    snapshot = having(fresh(2, 2, idle_hours=np.ones(2)), [(0, 0), (1, 1)], DELIVERED, age_hours=60)
    assert decide(snapshot) == Plan()


def test_an_idle_person_takes_over_undelivered_work():
    snapshot = having(fresh(12, 2), [(item, 0) for item in range(5)], DELIVERED)
    snapshot = having(snapshot, [(item, 0) for item in range(5, 11)], PLANNED)
    decided = decide(having(snapshot, [(11, 0)], PLANNED, pinned=True))
    assert taken_back(decided) == dict.fromkeys([8, 9, 10], WITHDRAWN)
    assert pairs_of(decided) == {(8, 1), (9, 1), (10, 1)}
    assert {assignment.decided_by for assignment in decided.picks} == {"availability"}


@pytest.mark.parametrize(
    "change",
    [
        {"active": np.array([False, True])},
        {"routable": np.array([False, True])},
        {"eligible": lambda items: np.tile([False, True], (len(items), 1))},
        {"quota": np.array([0, np.inf])},
    ],
)
def test_work_that_can_no_longer_be_done_is_withdrawn(change):
    snapshot = having(fresh(2, 2), [(0, 0), (1, 1)], DELIVERED, has_draft=True)
    decided = decide(replace(snapshot, **change))
    assert taken_back(decided) == {0: WITHDRAWN}
    assert (0, 0) not in pairs_of(decided)


def test_a_lowered_budget_takes_back_what_is_least_missed():
    snapshot = having(fresh(4, 1), [(0, 0)], DELIVERED, has_draft=True)
    snapshot = having(having(snapshot, [(1, 0)], PLANNED), [(2, 0)], DELIVERED)
    snapshot = having(snapshot, [(3, 0)], PLANNED, pinned=True)
    taken = [set(taken_back(decide(snapshot, budget=budget))) for budget in (4, 3, 2, 0)]
    assert taken == [set(), {1}, {1, 2}, {0, 1, 2, 3}]


def test_imported_tasks_take_the_budget_back_from_extra_answers():
    snapshot = having(having(fresh(2, 2), [(0, 0)], ANSWERED), [(0, 1)], PLANNED)
    decided = decide(snapshot, budget=2)
    assert taken_back(decided) == {1: WITHDRAWN}
    assert [assignment.item for assignment in decided.picks] == [1]


def test_a_default_budget_covers_the_minimum_even_after_the_team_has_shrunk():
    snapshot = having(fresh(4, 5), [(0, 0), (0, 1), (1, 0), (1, 1)], ANSWERED)
    snapshot = replace(having(snapshot, [(2, 0)], DELIVERED), active=np.arange(5) < 2)
    decided = decide(snapshot)
    assert (taken_back(decided), [a.item for a in decided.picks]) == ({}, [3])


def test_finishing_gives_the_reason():
    snapshot = having(fresh(2, 1), [(0, 0)], ANSWERED)
    assert decide(snapshot, budget=1).finished.endswith("is spent. Tasks without an answer: 1.")
    assert "quota" in decide(replace(snapshot, quota=np.ones(1))).finished
    assert "the team can give it" in decide(having(snapshot, [(1, 0)], SKIPPED)).finished


def test_the_first_round_gives_no_task_more_than_its_share_of_the_budget():
    """Most people may take only the first few tasks."""
    may = (np.arange(30)[:, None] < 10) | (np.arange(60) < 10)
    snapshot = fresh(30, 60, eligible=lambda items: may[items])
    picks = plan(snapshot, Policy(irr_percent=0), np.random.default_rng(0)).picks
    assert np.bincount([pick.item for pick in picks]).max() == 3


def test_a_crowds_backlogs_are_all_filled_at_once_whoever_is_eligible():
    may = (np.arange(3000)[:, None] > 20) | (np.arange(500) == 7)
    snapshot = fresh(3000, 500, eligible=lambda items: may[items])
    picks = plan(snapshot, Policy(irr_percent=0, budget=15_000), np.random.default_rng(0)).picks
    assert np.bincount([pick.annotator for pick in picks], minlength=500).min() >= 5
    assert {pick.annotator for pick in picks if pick.item <= 20} <= {7}


def test_answers_from_before_the_campaign_do_not_use_up_a_tasks_share():
    earlier = [(item, person) for item in range(10) for person in range(2)]
    snapshot = replace(having(fresh(10, 6), earlier, ANSWERED, charged=False), round=0)
    assert len(decide(snapshot, budget=10).picks) == 10


def test_a_crowd_on_a_small_budget_still_has_five_tasks_each_to_outlast_a_slow_refill():
    picks = plan(fresh(500, 100), Policy(irr_percent=0), np.random.default_rng(0)).picks
    assert np.bincount([pick.annotator for pick in picks], minlength=100).min() >= 5
