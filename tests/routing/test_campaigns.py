"""Whole campaigns on default settings."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acal.routing.budget import costing, sampled
from acal.routing.policy import Policy
from acal.routing.random_sample import in_test_set
from acal.routing.snapshot import PairState
from acal.routing.strategies.base import Choice, annotator_strategy, names
from tests.routing.campaigns import fresh, run_campaign


def assert_complete(campaign, policy):
    snapshot, pairs = campaign.snapshot, campaign.snapshot.pairs
    cost = costing(snapshot, policy)
    assert campaign.finished == f"The budget of {cost.budget:,} answers is spent."
    assert (cost.spent, cost.open) == (cost.budget, 0)
    assert 1 <= campaign.answers.min() <= campaign.answers.max() <= policy.max_annotations
    drawn = snapshot.by_item(pairs.random & (pairs.state == PairState.ANSWERED))
    panel = min(policy.irr_annotators, len(snapshot.active))
    assert (drawn == panel * sampled(snapshot, policy)).all()
    assert (campaign.answers[in_test_set(snapshot.votes.item_ids, policy)] == panel).all()


def test_a_team_of_two_with_a_weekend_off():
    campaign = run_campaign(
        fresh(300, 2), Policy(), lambda hour: [0, 0] if 9 < hour < 74 else [6, 6]
    )
    assert_complete(campaign, Policy())
    assert campaign.wasted == 0
    taken_back = [take_back for _, decided in campaign.history for take_back in decided.take_backs]
    assert PairState.EXPIRED not in {take_back.state for take_back in taken_back}


def swaps_won(campaign, name):
    """Of the answered assignments that could have traded people, the share better as they are.

    Everyone is always busy here, so speed fixes the loads and a strategy decides who gets which
    task: the better sum of scores, or for equal sums the better person for the earlier task.
    """
    votes = campaign.snapshot.votes
    done = set(zip(votes.item.tolist(), votes.annotator.tolist(), strict=True))
    won = lost = 0
    for snapshot, decided in campaign.history[2:]:
        kept = [a for a in decided.picks if not a.random and (a.item, a.annotator) in done]
        items, people = np.array([(a.item, a.annotator) for a in kept], dtype=int).reshape(-1, 2).T
        once = np.sort(np.unique(items, return_index=True)[1])
        items, people = items[once], people[once]
        choice = Choice(items, snapshot.free(items), snapshot.grid(items, snapshot.held))
        scores = annotator_strategy(name)(snapshot, Policy()).scores(choice)
        scores = np.broadcast_to(scores, choice.available.shape)[:, people]
        free, lead = choice.available[:, people], scores.diagonal()[:, None] - scores
        lead = np.where(np.abs(lead + lead.T) > 1e-9, lead + lead.T, lead)[np.triu(free & free.T)]
        won, lost = won + (lead > 1e-9).sum(), lost + (lead < -1e-9).sum()
    return won / (won + lost)


def five_at_unequal_speeds(name):
    policy = Policy(annotator_strategy=name)
    campaign = run_campaign(fresh(400, 5), policy, lambda hour: [1, 1, 2, 4, 8])
    assert_complete(campaign, policy)
    return campaign


@pytest.fixture(scope="module")
def routed_at_random():
    return five_at_unequal_speeds("random")


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(set(names("annotator")) - {"random"}))
def test_five_people_at_unequal_speeds(name, routed_at_random):
    assert swaps_won(routed_at_random, name) < 0.65
    assert swaps_won(five_at_unequal_speeds(name), name) > 0.8


def test_a_hundred_people_of_whom_a_third_never_show_up():
    shows_up = np.arange(100) % 3 > 0
    campaign = run_campaign(fresh(1500, 100), Policy(), lambda hour: shows_up * (hour % 24 < 8) * 2)
    assert_complete(campaign, Policy())
    assert campaign.wasted == 0
    assert campaign.hours < 3 * Policy().expiry_hours
    assert campaign.loads[shows_up].max() < 2 * campaign.loads[shows_up].mean()


def test_a_small_campaign_leaves_the_model_many_rounds():
    campaign = run_campaign(fresh(200, 5), Policy(), lambda hour: [5] * 5)
    assert_complete(campaign, Policy())
    assert campaign.snapshot.round >= 10


def test_someone_who_comes_back_finds_work():
    campaign = run_campaign(fresh(600, 4), Policy(), lambda hour: [2, 2, 2, 2 * (hour > 110)])
    assert_complete(campaign, Policy())
    assert campaign.loads[3] > 50


policies = st.builds(
    lambda **settings: Policy(**settings),
    sample_strategy=st.sampled_from(names("sample")),
    annotator_strategy=st.sampled_from(names("annotator")),
    min_annotations=st.integers(0, 3),
    max_annotations=st.integers(3, 5),
    budget=st.none() | st.integers(0, 150),
    irr_percent=st.sampled_from([0, 10, 100]),
    inbox_depth=st.sampled_from([1, 4, 20]),
    max_load=st.sampled_from([None, 1, 2]),
    stop_width=st.sampled_from([None, 0.5]),
)


@pytest.mark.slow
@settings(max_examples=60)
@given(policies, st.integers(1, 30), st.integers(1, 6), st.integers(0, 999))
def test_any_campaign_ends_within_its_limits(policy, items, people, seed):
    rng = np.random.default_rng(seed)
    allowed = rng.random((items, people)) < rng.choice([0.6, 1])
    quota = rng.choice([np.inf, np.inf, np.inf, 3], size=people)
    snapshot = replace(fresh(items, people), quota=quota, eligible=lambda some: allowed[some])
    speeds = rng.choice([1, 3, 9], size=people)
    campaign = run_campaign(snapshot, policy, lambda hour: speeds, seed, skip_rate=0.1)

    votes, cost = campaign.snapshot.votes, costing(campaign.snapshot, policy)
    assert campaign.finished
    assert len(set(zip(votes.item, votes.annotator, strict=True))) == len(votes) <= cost.budget
    assert allowed[votes.item, votes.annotator].all()
    assert (campaign.loads <= quota).all()
    assert campaign.answers.max() <= policy.max_annotations
    if policy.budget is None and np.isinf(quota).all():
        short = np.flatnonzero(campaign.answers < policy.min_annotations)
        assert not campaign.snapshot.free(short).any()
