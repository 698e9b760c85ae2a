from dataclasses import replace

import numpy as np
import pytest

from acal.analysis.evaluation import ENOUGH_ANSWERS
from acal.routing.budget import costing
from acal.routing.planner import plan
from acal.routing.policy import Policy
from acal.routing.random_sample import FEWEST_TASKS, in_random_sample, in_test_set
from acal.routing.snapshot import PairState
from tests.routing.campaigns import fresh, having, run_campaign

IDS = [str(number) for number in range(20_000)]


def sample(ids, enough=FEWEST_TASKS, **settings):
    return in_random_sample(ids, Policy(**settings), enough)


@pytest.mark.parametrize(("people", "each", "panel"), [(1, 1, 1), (2, 1, 2), (3, 2, 3), (50, 3, 3)])
def test_the_default_budget(people, each, panel):
    cost = costing(fresh(200, people), Policy())
    assert cost.sample_cost == cost.sample_tasks * panel > 0
    assert cost.budget == min(200 * each + cost.sample_cost, 600)
    assert cost.minimum == 200 - cost.sample_tasks + cost.sample_cost


def test_a_project_may_take_its_sample_as_it_falls_and_pay_for_it_on_top():
    cost = costing(fresh(150, 10, fewest_sampled=0, sample_on_top=True), Policy())
    assert cost.sample_tasks == sample(IDS[:150], irr_percent=10.0001).sum() < 20
    assert cost.budget == 450 + 3 * cost.sample_tasks


def test_the_default_sample_is_large_enough_to_judge_if_the_budget_allows():
    few = IDS[:150]
    assert sample(few).sum() == sample(few, budget=200).sum() == 25 > ENOUGH_ANSWERS
    assert sample(few)[sample(few, enough=0)].all()
    assert sample(few, budget=199).sum() == sample(few, enough=0).sum()
    assert sample(few, irr_percent=2).sum() < 10
    assert (sample(IDS[:2000]) == sample(IDS[:2000], enough=0)).all()


def test_old_answers_are_free_and_count_towards_the_minimum():
    snapshot = having(fresh(5, 3), [(0, 0)], PairState.ANSWERED, charged=False)
    snapshot = having(snapshot, [(1, 0), (1, 1), (0, 1)], PairState.ANSWERED)
    cost = costing(having(snapshot, [(2, 0)], PairState.DELIVERED), Policy(irr_percent=0))
    assert (cost.budget, cost.spent, cost.open, cost.minimum) == (10, 3, 1, 4)


def test_pausing_someone_who_has_worked_keeps_the_budget():
    snapshot = having(fresh(100, 5), [(0, 0)], PairState.ANSWERED)
    paused = replace(snapshot, active=np.arange(5) > 0)
    assert costing(paused, Policy()).budget == costing(snapshot, Policy()).budget


def test_a_task_that_everyone_skipped_is_exhausted():
    snapshot = having(fresh(3, 2), [(0, 0), (0, 1), (1, 0)], PairState.SKIPPED)
    assert costing(snapshot, Policy()).exhausted.tolist() == [0]
    assert costing(fresh(3, 0), Policy()).exhausted.tolist() == []


def test_the_sample_is_a_stable_tenth_with_the_test_set_inside_it():
    drawn, test = sample(IDS), in_test_set(IDS, Policy())
    assert (drawn.mean(), test.mean()) == pytest.approx((0.1, 0.05), abs=0.005)
    assert drawn[test].all()
    assert (sample(IDS[:999][::-1])[::-1] == drawn[:999]).all()
    assert (sample(IDS, seed=1) & drawn).mean() < 0.015


def test_membership_is_the_same_in_every_release():
    assert np.flatnonzero(sample(IDS))[:5].tolist() == [3, 7, 18, 23, 24]


def test_no_sample_and_all_sample():
    assert not sample(IDS, irr_percent=0).any()
    assert not in_test_set(IDS, Policy(irr_percent=0)).any()
    assert sample(IDS, irr_percent=100).all()
    assert in_test_set(IDS, Policy(irr_percent=100)).mean() < 0.11
    assert sample([]).shape == (0,)


def test_a_small_pool_still_has_a_sample():
    assert min(sample(IDS[:20], seed=seed).sum() for seed in range(50)) == 2


def sample_loads(snapshot):
    return snapshot.by_annotator(snapshot.answered & snapshot.pairs.random)


@pytest.mark.slow
def test_annotators_who_come_one_at_a_time_share_the_budget_and_the_sample():
    snapshot = fresh(150, 6)
    for arrived in range(1, 7):
        snapshot = replace(snapshot, active=np.arange(6) < arrived, expected_annotators=6 - arrived)
        speeds = 8 * (np.arange(6) < arrived)
        campaign = run_campaign(snapshot, Policy(), lambda _, speeds=speeds: speeds, most_hours=25)
        snapshot = campaign.snapshot
        assert len(snapshot.votes) == 75 * arrived
        assert bool(campaign.finished) == (arrived == 6)
    assert campaign.answers.min() >= 1
    assert sample_loads(snapshot).sum() == 75
    assert sample_loads(snapshot).max() <= 15


@pytest.mark.slow
def test_the_sample_is_spread_over_the_campaign_for_those_who_join_unannounced():
    start = fresh(300, 8, active=np.arange(8) < 3)
    early = run_campaign(start, Policy(), lambda _: 10 * start.active, most_hours=8).snapshot
    assert 0 < sample_loads(early).sum() <= 0.3 * len(early.votes) + 20
    everyone = replace(early, active=np.ones(8, dtype=bool))
    loads = sample_loads(run_campaign(everyone, Policy(), lambda _: np.full(8, 10)).snapshot)
    assert loads.min() > 0


def test_the_tasks_of_someone_left_out_are_owed_again_but_stay_paid_for():
    snapshot = having(fresh(4, 2), [(item, 0) for item in range(4)], PairState.ANSWERED)
    snapshot = replace(snapshot, active=np.array([False, True]), left_out=np.array([True, False]))
    policy = Policy(irr_percent=0, max_annotations=1, budget=7)
    assert len(plan(snapshot, policy, np.random.default_rng(0)).picks) == 3


def test_prioritised_tasks_do_not_wait_for_full_backlogs():
    full = [
        (item, person) for person in range(3) for item in range(10 + 8 * person, 18 + 8 * person)
    ]
    snapshot = having(fresh(200, 3, prioritised=np.arange(200) == 0), full, PairState.PLANNED)
    ordinary = plan(snapshot, Policy(irr_percent=0, inbox_depth=4), np.random.default_rng(0))
    assert [pick.item for pick in ordinary.picks] == [0]
    drawn = plan(snapshot, Policy(irr_percent=100, inbox_depth=4), np.random.default_rng(0))
    assert [(pick.item, pick.random) for pick in drawn.picks] == [(0, True)] * 3


def test_with_no_question_the_default_sample_strategy_gives_even_overlap():
    snapshot = fresh(40, 6, predictions=None)
    policy = Policy(annotator_strategy="random", irr_percent=0)
    rng, counts = np.random.default_rng(0), np.zeros(40)
    while picks := plan(snapshot, policy, rng).picks:
        pairs = [(pick.item, pick.annotator) for pick in picks]
        snapshot = replace(having(snapshot, pairs, PairState.ANSWERED), votes=snapshot.votes)
        np.add.at(counts, [pick.item for pick in picks], 1)
    assert counts.sum() == 120
    assert np.mean(counts == 3) >= 0.95
