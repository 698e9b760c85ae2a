from itertools import combinations

import numpy as np
import pytest

from acal.analysis.baselines import (
    counted_error,
    in_equal_overlap,
    overlap_needed,
    smoothed_shares,
    squared_error,
)
from tests.routing.simulation.made_up import data_set, long_table


@pytest.mark.parametrize("overlap", [1, 2, 4, 5])
def test_the_error_of_counted_votes_is_the_mean_over_every_panel(overlap):
    votes = np.eye(3)[[0, 0, 0, 1, 2]]
    truth = votes.mean(axis=0)
    panels = np.array([np.mean(panel, axis=0) for panel in combinations(votes, overlap)])
    expected = counted_error(1 - truth @ truth, 5, overlap)
    assert expected == pytest.approx(squared_error(panels, truth))


def test_smoothing_finds_the_prior_and_counts_votes_as_cast():
    rng, prior = np.random.default_rng(0), np.array([3.0, 1.0])
    counts = rng.multinomial(3, rng.dirichlet(prior, 20_000))
    best = (counts + 7 * (counts + prior) / (3 + prior.sum())) / 10
    np.testing.assert_allclose(smoothed_shares(counts, np.full(len(counts), 10)), best, atol=0.02)
    np.testing.assert_allclose(smoothed_shares(counts, np.full(len(counts), 3)), counts / 3)


def test_equal_overlap_is_as_even_as_the_raters_allow_and_grows_by_adding():
    votes = data_set(long_table().iloc[5:]).votes
    fewer, more = (in_equal_overlap(votes, n, np.random.default_rng(0)) for n in (99, 120))
    assert np.bincount(votes.item[fewer]).tolist() == [1] + [2] * 49
    assert set(np.bincount(votes.item[more])[1:]) == {2, 3}
    assert set(fewer) < set(more)
    assert len(set(votes.annotator[fewer])) == 6


@pytest.mark.parametrize("guess", [0, 3, 9, 50])
@pytest.mark.parametrize(("goal", "needed"), [(6.5, 3.5), (6, 4), (20, 1), (0, 10), (-1, 10)])
def test_the_overlap_that_meets_a_goal(goal, needed, guess):
    assert overlap_needed(lambda overlap: 10 - overlap, goal, guess, 10) == pytest.approx(needed)
