from dataclasses import replace

import numpy as np
import pytest

from acal.model.perspective import fit_perspectives
from acal.routing.planner import plan
from acal.routing.policy import Policy
from acal.routing.simulation.crowd import unstarted
from acal.routing.snapshot import PairState
from tests.model.teams import overlap, team
from tests.routing.campaigns import having, modelled

POLICY = Policy(irr_percent=0, min_annotations=0, max_annotations=12, budget=10_000)


@pytest.fixture(scope="module")
def model():
    return fit_perspectives(team(150, 12, careless=4))


def campaign(items=30):
    return unstarted(team(items, 12))


def picks(snapshot, model, size, policy=POLICY):
    return plan(modelled(snapshot, model), policy, np.random.default_rng(0), size=size).picks


def test_a_known_team_is_routed_from_the_first_round_within_the_load_limit(model):
    chosen = picks(campaign(), model, 60)
    loads = np.bincount([pick.annotator for pick in chosen], minlength=12)
    assert (loads.sum(), loads.max(), loads[-4:].sum()) == (60, 10, 0)
    assert {pick.strategy for pick in chosen} == {"precision/perspective"}


def test_answers_on_their_way_count(model):
    assert np.ptp(np.bincount([pick.item for pick in picks(campaign(), model, 60)])) <= 1
    waiting = having(campaign(2), [(0, 0), (0, 1)], PairState.DELIVERED)
    assert picks(waiting, model, 1)[0].item == 1


def test_votes_that_are_newer_than_the_model_count(model):
    pairs = [(item, person) for item in range(2) for person in range(2)]
    told = [(0, 0), (0, 1), (1, 10), (1, 11)]
    for labels in ([0, 0, 0, 0], [1, 1, 1, 1]):
        snapshot = having(campaign(2), told, PairState.ANSWERED, labels)
        assert picks(snapshot, model, 1)[0].item == 1
    split = having(campaign(2), pairs, PairState.ANSWERED, [0, 1, 0, 0])
    errors, _ = modelled(split, model).posterior.errors_and_values(np.arange(2))
    assert errors[0] != pytest.approx(errors[1], rel=0.01)


def test_groups_are_balanced_first(model):
    snapshot = having(campaign(1), [(0, 0)], PairState.ANSWERED)
    snapshot = replace(snapshot, groups=(np.arange(12) >= 8).astype(int))
    assert picks(snapshot, model, 1)[0].annotator < 8
    assert (
        picks(snapshot, model, 1, POLICY.model_copy(update={"balance_by": "team"}))[0].annotator
        >= 8
    )


def test_little_known_annotators_share_the_work_and_a_newcomer_gets_the_most():
    votes = overlap(team(60, 12), 1)
    votes = votes.select(votes.annotator > 0)
    pairs = np.column_stack([votes.item, votes.annotator])
    snapshot = having(campaign(60), pairs, PairState.ANSWERED, votes.label)
    loads = np.bincount([pick.annotator for pick in picks(snapshot, None, 60)], minlength=12)
    assert loads[0] == loads.max()
    assert np.ptp(loads + votes.annotator_counts().sum(axis=1)) <= 6
