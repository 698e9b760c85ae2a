from dataclasses import replace

import numpy as np
import pytest

from acal.routing.planner import plan
from acal.routing.policy import Policy
from acal.routing.snapshot import PairState
from tests.routing.campaigns import fresh, having, run_campaign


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
