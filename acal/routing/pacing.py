"""Spreads the budget and the random sample over everyone who takes part, whenever they arrive."""

import math

import numpy as np

from acal.data.annotations import Indices
from acal.routing.budget import budget, sample_cost, team_size
from acal.routing.random_sample import FEWEST_TASKS
from acal.routing.strategies.policy import Policy
from acal.routing.strategies.tally import Tally

# The sample keeps a little ahead of the other work, so that it does not end the campaign alone.
_LEAD = 1.15
# Until its figures can be shown, it may take this share of the work however large the pool is.
_EARLY_SHARE = 0.25


def kept_for_the_expected(tally: Tally, policy: Policy) -> int:
    """The part of the budget that waits for annotators who have yet to arrive."""
    if not policy.expected_annotators:
        return 0
    return budget(tally, policy) * policy.expected_annotators // team_size(tally, policy)


def sample_due(tally: Tally, policy: Policy, size: int) -> int:
    """How many answers of the random sample belong in a round of this size: at most half."""
    if policy.first_release:
        return (size + 1) // 2
    assigned = size + int((tally.held & tally.pairs.charged).sum())
    share = _LEAD * sample_cost(tally, policy) / max(budget(tally, policy), 1)
    early = min(_EARLY_SHARE * assigned, FEWEST_TASKS * policy.irr_annotators)
    drawn = int((tally.held & tally.pairs.random).sum())
    return min(math.ceil(max(share * assigned, early)) - drawn, (size + 1) // 2)


def sample_room(tally: Tally, policy: Policy) -> Indices:
    """By annotator: how much more of the random sample would bring them to an equal share."""
    fair = math.ceil(sample_cost(tally, policy) / max(team_size(tally, policy), 1))
    return np.asarray(fair - tally.by_annotator(tally.held & tally.pairs.random))
