import pytest

from acal.store import annotators, assignments, projects
from acal.store.annotators import Status
from acal.store.assignments import State
from acal.store.rows import TransitionError
from tests.campaign.stored import fresh, give, pairs, plan

__all__ = ["fresh"]


@pytest.mark.parametrize(
    ("table", "states"),
    [
        (assignments.TRANSITIONS, State),
        (annotators.TRANSITIONS, Status),
        (projects.PILOT_TRANSITIONS, projects.PilotState),
    ],
)
def test_every_state_has_its_transitions(table, states):
    assert set(table) == {None, *states}


def test_an_answered_pair_cannot_expire_and_an_erasure_cannot_be_undone(fresh):
    give(fresh, 1, {1: "Neutral"})
    with fresh.store() as store:
        with pytest.raises(TransitionError, match=r"ANSWERED.*cannot become.*EXPIRED"):
            store.assignments.take_back(store.assignments.of_pair(1, 1), State.EXPIRED)
        leaving = store.annotators.get(2)
        store.annotators.set_status(leaving, Status.ERASING)
        with pytest.raises(TransitionError):
            store.annotators.set_status(leaving, Status.ACTIVE)


@pytest.mark.parametrize("status", [Status.PAUSED, Status.REMOVED, Status.IMPORTER, Status.ERASING])
def test_only_an_active_annotator_keeps_open_work(fresh, status):
    plan(fresh)
    with fresh.store() as store:
        store.annotators.set_status(store.annotators.get(1), status)
    assert {annotator for _, annotator in pairs(fresh)} == {2, 3, 4}
