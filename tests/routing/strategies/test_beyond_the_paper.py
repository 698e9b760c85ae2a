"""`panel`, `information` and `stop_width`."""

import numpy as np
import pytest

from acal.data.distributions import entropy, least_confident, margin
from acal.routing.planner import plan
from acal.routing.policy import Policy
from acal.routing.snapshot import PairState
from tests.routing.campaigns import fresh, having, modelled

LEANINGS = np.array([[2.0, 0, 0], [1.5, 0, 0], [0, 0, 0], [-2, 0, 0]])


def next_pair(snapshot, **settings):
    policy = Policy(
        **{"irr_percent": 0, "budget": 99, "max_annotations": 99, "max_load": None} | settings
    )
    return [
        (a.item, a.annotator)
        for a in plan(snapshot, policy, np.random.default_rng(0), size=1).picks
    ]


@pytest.mark.parametrize("state", [PairState.ANSWERED, PairState.PLANNED])
def test_panel_answers_a_strict_person_with_a_lenient_one(state):
    snapshot = having(fresh(1, 4, leanings=LEANINGS), [(0, 0)], state)
    assert next_pair(snapshot, annotator_strategy="panel") == [(0, 3)]


def test_panel_reads_leanings_from_the_answers_until_there_is_a_model():
    pairs = [(0, 0), *((1, person) for person in range(4))]
    snapshot = having(fresh(2, 4), pairs, PairState.ANSWERED, [0, 0, 0, 1, 0])
    assert next_pair(snapshot, annotator_strategy="panel") == [(0, 2)]


def test_panel_balances_groups_only_if_asked():
    snapshot = fresh(1, 4, leanings=LEANINGS, groups=np.array([0, 1, 1, 0]))
    snapshot = having(snapshot, [(0, 0)], PairState.ANSWERED)
    assert next_pair(snapshot, annotator_strategy="panel") == [(0, 3)]
    assert next_pair(snapshot, annotator_strategy="panel", balance_by="team") == [(0, 2)]


def well_known_quarrel():
    """Item 0 splits the team and has nine answers; item 1 is clearer and has one."""
    snapshot = fresh(2, 20, predictions=np.array([[0.34, 0.33, 0.33], [0.7, 0.2, 0.1]]))
    pairs = [*((0, person) for person in range(9)), (1, 0)]
    return having(snapshot, pairs, PairState.ANSWERED, [0, 1, 2] * 3 + [0])


def test_information_leaves_known_disagreement_where_entropy_chases_it():
    assert next_pair(well_known_quarrel(), sample_strategy="entropy")[0][0] == 0
    assert next_pair(well_known_quarrel(), sample_strategy="information")[0][0] == 1


def test_information_falls_with_answers_on_their_way():
    waiting = having(fresh(2, 20), [(0, 0), (0, 1)], PairState.DELIVERED)
    assert next_pair(waiting, sample_strategy="information", min_annotations=0)[0][0] == 1


def test_a_task_stops_at_the_interval_that_is_shown_for_it():
    snapshot = modelled(well_known_quarrel())
    tight, loose = snapshot.posterior.estimate().widths()
    for width, item in ((tight - 0.001, 0), (tight, 1), (loose - 0.001, 1)):
        assert next_pair(snapshot, sample_strategy="entropy", stop_width=width)[0][0] == item
    assert not next_pair(snapshot, stop_width=loose)
    on_their_way = having(snapshot, [(1, 1), (1, 2)], PairState.DELIVERED)
    assert not next_pair(on_their_way, stop_width=loose - 0.001)


def test_a_campaign_ends_when_every_estimate_is_tight():
    snapshot = well_known_quarrel()
    decided = plan(
        snapshot, Policy(irr_percent=0, budget=99, stop_width=1), np.random.default_rng(0)
    )
    assert "tight enough" in decided.finished


def test_the_minimum_holds_however_tight_the_estimate():
    assert next_pair(well_known_quarrel(), stop_width=1, min_annotations=2)[0][0] == 1


def test_uncertainty_scores():
    rows = np.array([[0.5, 0.25, 0.25], [1, 0, 0], [np.nan] * 3])
    np.testing.assert_allclose(entropy(rows), [1.5 * np.log(2), 0, np.nan])
    np.testing.assert_allclose(margin(rows), [0.25, 1, np.nan])
    np.testing.assert_allclose(least_confident(rows), [0.5, 0, np.nan])
