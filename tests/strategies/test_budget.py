from dataclasses import replace

import numpy as np
import pytest

from acal.strategies.budget import costing
from acal.strategies.policy import Policy
from acal.strategies.random_sample import in_random_sample, in_test_set
from acal.strategies.snapshot import PairState
from tests.strategies.campaigns import fresh, having

IDS = [str(number) for number in range(20_000)]


@pytest.mark.parametrize(("people", "each", "panel"), [(1, 1, 1), (2, 1, 2), (3, 2, 3), (50, 3, 3)])
def test_the_default_budget(people, each, panel):
    cost = costing(fresh(200, people), Policy())
    assert cost.sample_cost == cost.sample_tasks * panel > 0
    assert cost.budget == 200 * each + cost.sample_cost
    assert cost.minimum == 200 - cost.sample_tasks + cost.sample_cost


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
    sample, test = in_random_sample(IDS, Policy()), in_test_set(IDS, Policy())
    assert (sample.mean(), test.mean()) == pytest.approx((0.1, 0.05), abs=0.005)
    assert sample[test].all()
    assert (in_random_sample(IDS[:999][::-1], Policy())[::-1] == sample[:999]).all()
    assert (in_random_sample(IDS, Policy(seed=1)) & sample).mean() < 0.015


def test_membership_is_the_same_in_every_release():
    assert np.flatnonzero(in_random_sample(IDS, Policy()))[:5].tolist() == [3, 7, 18, 23, 24]


def test_no_sample_and_all_sample():
    assert not in_random_sample(IDS, Policy(irr_percent=0)).any()
    assert not in_test_set(IDS, Policy(irr_percent=0)).any()
    assert in_random_sample(IDS, Policy(irr_percent=100)).all()
    assert in_test_set(IDS, Policy(irr_percent=100)).mean() < 0.11
    assert in_random_sample([], Policy()).shape == (0,)


def test_a_small_pool_still_has_a_sample():
    assert min(in_random_sample(IDS[:20], Policy(seed=seed)).sum() for seed in range(50)) == 2
