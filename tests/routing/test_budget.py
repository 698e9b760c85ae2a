from dataclasses import replace

import numpy as np
import pytest

from acal.analysis.evaluation import ENOUGH_ANSWERS
from acal.routing.budget import costing
from acal.routing.policy import Policy
from acal.routing.random_sample import FEWEST_TASKS, in_random_sample, in_test_set
from acal.routing.snapshot import PairState
from tests.routing.campaigns import fresh, having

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
