from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acal.routing.matching import level_shares, match


@given(st.integers(1, 5), st.integers(1, 3), st.integers(0, 9999))
def test_matching_equals_trying_everything(rows, people, seed):
    rng = np.random.default_rng(seed)
    scores, available = rng.uniform(-3, 3, (rows, people)), rng.random((rows, people)) < 0.7
    room = rng.integers(0, 4, people)

    def worth(chosen):
        placed = [(row, person) for row, person in enumerate(chosen) if person >= 0]
        fits = all(list(chosen).count(person) <= room[person] for person in range(people))
        if not fits or not all(available[pair] for pair in placed):
            return (-1, 0)
        return len(placed), sum(scores[pair] for pair in placed)

    best = max(map(worth, product(range(-1, people), repeat=rows)))
    assert worth(match(scores, available, room, rng)) == pytest.approx(best, abs=0.015)


def test_the_first_rows_get_the_favourites():
    scores, anyone = np.tile([0.1, 0.9, 0.5], (4, 1)), np.ones((4, 3), dtype=bool)
    chosen = match(scores, anyone, np.array([9, 1, 2]), np.random.default_rng(0))
    assert chosen.tolist() == [1, 2, 2, 0]


def test_a_short_supply_goes_to_the_shortest_backlogs():
    backlog, room = np.array([0, 3, 9, 0]), np.array([9, 9, 9, 1])
    assert level_shares(backlog, room, 8, np.random.default_rng(0)).tolist() == [5, 2, 0, 1]
