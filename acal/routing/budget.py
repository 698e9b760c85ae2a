"""What a campaign may spend, and what it owes to each task's minimum and the random sample."""

import math
from dataclasses import dataclass

import numpy as np

from acal.data.annotations import Indices, Mask
from acal.routing.policy import Policy
from acal.routing.random_sample import FEWEST_TASKS, in_random_sample
from acal.routing.snapshot import Snapshot, Tally, first_of_each

_ANSWERS_A_TASK = 3


def budget(tally: Tally, policy: Policy) -> int:
    """The policy's budget, or else the default for this pool and team."""
    if policy.budget is not None:
        return policy.budget
    tasks, team = int(tally.snapshot.routable.sum()), team_size(tally, policy)
    usual = min(_ANSWERS_A_TASK, math.ceil(team / 2), policy.max_annotations)
    each = max(usual, min(policy.min_annotations, team))
    whole = each * tasks + sample_cost(tally, policy)
    return whole if policy.first_release else min(whole, max(each, _ANSWERS_A_TASK) * tasks)


def sample_cost(tally: Tally, policy: Policy) -> int:
    panel = min(policy.irr_annotators, team_size(tally, policy))
    return int(sampled(tally.snapshot, policy).sum()) * panel


@dataclass(frozen=True, eq=False)
class Costing:
    """A campaign's cost, in answers."""

    budget: int
    spent: int
    open: int
    minimum: int
    """The smallest budget that gives every task its minimum and completes the random sample."""
    sample_tasks: int
    sample_cost: int
    """The random sample's part of `minimum`."""
    exhausted: Indices
    """Items with no answer that nobody is left to ask about: all skipped, or are not eligible."""


@dataclass(frozen=True, eq=False)
class Owed:
    """By item: the assignments that the budget must still reserve."""

    ordinary: Indices
    random: Indices

    @property
    def total(self) -> int:
        return int(self.ordinary.sum() + self.random.sum())


def costing(snapshot: Snapshot, policy: Policy) -> Costing:
    tally = Tally(snapshot, snapshot.pairs)
    charged, debt = snapshot.pairs.charged, owed(tally, policy)
    bare = np.flatnonzero(snapshot.routable & (tally.by_item(tally.held) == 0))
    stuck = (tally.takers(bare, snapshot.active) == 0) & snapshot.active.any()
    required = tally.held & charged
    required[optional_pairs(tally, policy, tally.held & charged)] = False
    return Costing(
        budget=int((tally.held & charged).sum()) + allowance(tally, policy, debt),
        spent=int((tally.answered & charged).sum()),
        open=int((tally.open & charged).sum()),
        minimum=int(required.sum()) + debt.total,
        sample_tasks=int(sampled(snapshot, policy).sum()),
        sample_cost=int((required & snapshot.pairs.random).sum() + debt.random.sum()),
        exhausted=bare[stuck],
    )


def team_size(tally: Tally, policy: Policy) -> int:
    # People who have worked stay in the count, so that pausing one does not cut the budget.
    worked = tally.by_annotator(tally.answered & tally.pairs.charged) > 0
    return int((tally.snapshot.active | worked).sum()) + policy.expected_annotators


def budget_left(tally: Tally, policy: Policy) -> int:
    """Negative when more is answered or open than the budget allows."""
    return budget(tally, policy) - int((tally.held & tally.pairs.charged).sum())


def allowance(tally: Tally, policy: Policy, debt: Owed) -> int:
    """What may still be assigned. A default budget always stretches to cover the debt."""
    left = budget_left(tally, policy)
    return max(left, debt.total) if policy.budget is None else left


def spare(tally: Tally, policy: Policy, debt: Owed) -> int:
    """What the sample strategy may spend, once the debt is reserved."""
    left = budget_left(tally, policy)
    drawn = int((tally.held & tally.pairs.random).sum())
    whole = budget(tally, policy)
    # On a pool too large to finish, the random sample would otherwise take the whole budget.
    reserve = int(debt.random.sum())
    if policy.min_annotations == 0 and drawn + reserve > whole:
        reserve = max(whole // 2 - drawn, 0)
    return left - int(debt.ordinary.sum()) - reserve


def shortfall(tally: Tally, policy: Policy) -> Owed:
    """What the items lack, whether or not anybody is left to give it."""
    snapshot = tally.snapshot
    in_sample = sampled(snapshot, policy)
    panel = max(policy.irr_annotators, policy.min_annotations)
    undrawn = panel - tally.by_item(tally.held & tally.pairs.random)
    missing = minimums(snapshot, policy) - tally.by_item(tally.held)
    return Owed(
        ordinary=np.maximum(missing, 0) * (snapshot.routable & ~in_sample),
        random=np.maximum(undrawn, 0) * in_sample,
    )


def owed(tally: Tally, policy: Policy) -> Owed:
    """The shortfall, as far as there are people left to ask."""
    short = shortfall(tally, policy)
    takers = np.zeros_like(short.ordinary)
    items = np.flatnonzero(short.ordinary + short.random)
    takers[items] = tally.takers(items, tally.snapshot.active) + policy.expected_annotators
    return Owed(np.minimum(short.ordinary, takers), np.minimum(short.random, takers))


def minimums(snapshot: Snapshot, policy: Policy) -> Indices:
    """By item. One sent to the front of the queue is owed an answer even with no minimum."""
    least = np.full(len(snapshot.routable), policy.min_annotations)
    return least if snapshot.prioritised is None else np.maximum(least, snapshot.prioritised)


def sampled(snapshot: Snapshot, policy: Policy) -> Mask:
    return (
        in_random_sample(snapshot.sample_ids or snapshot.votes.item_ids, policy) & snapshot.routable
    )


def optional_pairs(tally: Tally, policy: Policy, among: Mask) -> Indices:
    """Those of some held pairs that their items' minimums could do without, latest first."""
    surplus = tally.by_item(tally.held) - minimums(tally.snapshot, policy)
    latest_first = np.flatnonzero(among & ~tally.pairs.random)[::-1]
    return first_of_each(latest_first, tally.pairs.item, surplus)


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
