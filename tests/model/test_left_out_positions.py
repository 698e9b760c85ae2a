import pytest

from acal.model.perspective import Posterior, fit_perspectives
from tests.model.teams import overlap, team


def test_a_vote_has_no_part_in_its_own_left_out_position():
    votes = overlap(team(60, 6), 3)
    model = fit_perspectives(votes)
    own = votes.annotator == 0
    without = Posterior(model, votes.select(~own)).positions()[votes.item[own]]
    assert Posterior(model, votes).left_out_positions()[own] == pytest.approx(without, abs=1e-4)
