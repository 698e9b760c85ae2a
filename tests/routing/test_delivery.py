from dataclasses import replace

import numpy as np
import pytest

from acal.routing.delivery import due, held_back
from acal.routing.policy import Policy
from acal.routing.snapshot import PairState
from tests.routing.campaigns import fresh, having


def backlog(delivered, started=True):
    """Item n is pair n; the first 50 are planned."""
    snapshot = having(fresh(100, 1), [(item, 0) for item in range(50)], PairState.PLANNED)
    snapshot = having(snapshot, [(50 + item, 0) for item in range(delivered)], PairState.DELIVERED)
    return having(snapshot, [(99, 0)], PairState.ANSWERED, charged=started)


@pytest.mark.parametrize(("delivered", "added"), [(0, 20), (10, 10), (11, 0), (25, 0)])
def test_an_inbox_is_filled_in_order_when_half_empty(delivered, added):
    assert due(backlog(delivered), Policy()).tolist() == list(range(added))


def test_five_until_a_first_answer_in_the_campaign():
    assert len(due(backlog(0, started=False), Policy())) == 5
    assert len(due(backlog(0, started=False), Policy(inbox_depth=2))) == 2


@pytest.mark.parametrize(("room", "added"), [(0, 0), (2, 0), (7, 5), (-1, 0)])
def test_the_inbox_never_holds_more_than_the_daily_cap_allows(room, added):
    snapshot = replace(backlog(2), room_today=np.array([float(room)]))
    assert len(due(snapshot, Policy())) == added
    snapshot.pairs.pinned[:] = True
    assert len(due(snapshot, Policy())) == added


@pytest.mark.parametrize(("room", "out"), [(9, []), (2, [53, 52]), (-1, [53, 52, 51, 50])])
def test_what_a_daily_cap_has_no_room_for_is_held_back(room, out):
    snapshot = replace(backlog(4), room_today=np.array([float(room)]))
    assert held_back(snapshot, Policy(), snapshot.pairs.pinned).tolist() == out


def test_drafts_and_urgent_work_are_held_back_last():
    snapshot = backlog(4)
    snapshot.pairs.pinned[53] = snapshot.pairs.has_draft[52] = True
    assert held_back(snapshot, Policy(inbox_depth=2), snapshot.pairs.pinned).tolist() == [51, 50]


def test_pinned_and_prioritised_work_goes_first_and_does_not_wait():
    for delivered, expected in ((20, [40, 30]), (10, [40, 30, *range(8)])):
        snapshot = replace(backlog(delivered), prioritised=np.arange(100) == 30)
        snapshot.pairs.pinned[40] = True
        assert due(snapshot, Policy()).tolist() == expected


def test_a_paused_person_gets_nothing():
    assert not len(due(replace(backlog(0), active=np.array([False])), Policy()))
