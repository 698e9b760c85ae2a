"""What a campaign may spend, what it owes to its minimums and its sample, and at what pace."""

import math
from dataclasses import dataclass

import numpy as np

from acal.analysis.figure import Z
from acal.data.annotations import Indices, Mask
from acal.routing.policy import LARGEST, Policy
from acal.routing.random_sample import FEWEST_TASKS, STAGES, in_random_sample, tickets
from acal.routing.snapshot import Snapshot, first_of_each

ANSWERS_A_TASK = 3
# The sample keeps a little ahead of the other work, so that it does not end the campaign alone.
_LEAD = 1.15
# Until its figures can be shown, it may take this share of the work however large the pool is.
_EARLY_SHARE = 0.25
# A verdict on a judge saves nothing once the pool is labelled. The rest teaches the model.
_VERDICT_SHARE = 0.75
# It does not wait for the last of the slowest person's answers.
_VERDICT_PATIENCE = 0.9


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
    charged, debt = snapshot.pairs.charged, owed(snapshot, policy)
    bare = np.flatnonzero(snapshot.for_people & (snapshot.by_item(snapshot.held) == 0))
    stuck = (snapshot.takers(bare, snapshot.active) == 0) & snapshot.active.any()
    required = snapshot.held & charged
    dispensable = snapshot.open if snapshot.pool_goal else snapshot.held
    required[optional_pairs(snapshot, policy, dispensable & charged)] = False
    return Costing(
        budget=int((snapshot.held & charged).sum()) + allowance(snapshot, policy, debt),
        spent=int((snapshot.answered & charged).sum()),
        open=int((snapshot.open & charged).sum()),
        minimum=int(required.sum()) + debt.total,
        sample_tasks=int(sampled(snapshot, policy).sum()),
        sample_cost=int((required & snapshot.pairs.random).sum() + debt.random.sum()),
        exhausted=bare[stuck],
    )


def budget(snapshot: Snapshot, policy: Policy) -> int:
    """The policy's budget, or else the default for this pool and team."""
    if snapshot.pool_goal:
        return min(
            _projected_cost(snapshot, policy), LARGEST if policy.budget is None else policy.budget
        )
    if policy.budget is not None:
        return policy.budget
    tasks, team = int(snapshot.for_people.sum()), _team_size(snapshot)
    usual = min(ANSWERS_A_TASK, math.ceil(team / 2), policy.max_annotations)
    each = max(usual, min(policy.min_annotations, team))
    audit = _sample_cost(snapshot, policy, ~snapshot.for_people)
    whole = each * tasks + _sample_cost(snapshot, policy) - audit
    if not snapshot.sample_on_top:
        whole = min(whole, max(each, ANSWERS_A_TASK) * tasks)
    begun = snapshot.answered | (snapshot.open & ~snapshot.pairs.loose)
    return (
        whole
        + audit
        + int((on_judges_tasks(snapshot, policy, begun & snapshot.pairs.charged)).sum())
    )


def on_judges_tasks(snapshot: Snapshot, policy: Policy, among: Mask) -> Mask:
    """Those of some pairs whose tasks are left to a judge, and that are not the audit's."""
    if snapshot.left_to_judge is None:
        return np.zeros_like(among)
    pairs = snapshot.pairs
    audits = pairs.random & sampled(snapshot, policy)[pairs.item]
    return among & (snapshot.left_to_judge & snapshot.routable)[pairs.item] & ~audits


def worst_case(margin: float) -> int:
    """The tasks that a margin in points takes, if the team is evenly split."""
    return math.ceil((Z * 50 / margin) ** 2)


def _projected_cost(snapshot: Snapshot, policy: Policy) -> int:
    charged = snapshot.pairs.charged
    loose = snapshot.open & charged & snapshot.pairs.loose
    needless = len(optional_pairs(snapshot, policy, loose))
    return int((snapshot.held & charged).sum()) - needless + owed(snapshot, policy).total


def _team_size(snapshot: Snapshot) -> int:
    # People who have worked stay in the count, so that pausing one does not cut the budget.
    worked = snapshot.by_annotator(snapshot.answered & snapshot.pairs.charged) > 0
    return int((snapshot.active | worked).sum()) + snapshot.expected_annotators


def _sample_cost(snapshot: Snapshot, policy: Policy, among: Mask | bool = True) -> int:
    panel = min(policy.irr_annotators, _team_size(snapshot))
    return int((sampled(snapshot, policy) & among).sum()) * panel


def budget_left(snapshot: Snapshot, policy: Policy) -> int:
    """Negative when more is answered or open than the budget allows."""
    return budget(snapshot, policy) - int((snapshot.held & snapshot.pairs.charged).sum())


def allowance(snapshot: Snapshot, policy: Policy, debt: Owed) -> int:
    """What may still be assigned. A default budget always stretches to cover the debt."""
    left = budget_left(snapshot, policy)
    return max(left, debt.total) if policy.budget is None else left


def spare(snapshot: Snapshot, policy: Policy, debt: Owed) -> int:
    """What the sample strategy may spend, once the debt is reserved."""
    left = budget_left(snapshot, policy)
    drawn = int((snapshot.held & snapshot.pairs.random).sum())
    whole = budget(snapshot, policy)
    # On a pool too large to finish, the random sample would otherwise take the whole budget.
    reserve = int(debt.random.sum())
    if policy.min_annotations == 0 and drawn + reserve > whole:
        reserve = max(whole // 2 - drawn, 0)
    return left - int(debt.ordinary.sum()) - reserve


def shortfall(snapshot: Snapshot, policy: Policy) -> Owed:
    """What the items lack, whether or not anybody is left to give it."""
    in_sample = sampled(snapshot, policy)
    panel = max(policy.irr_annotators, policy.min_annotations)
    undrawn = panel - snapshot.by_item(snapshot.held & snapshot.pairs.random)
    missing = _minimums(snapshot, policy) - snapshot.by_item(snapshot.held)
    return Owed(
        ordinary=np.maximum(missing, 0) * (snapshot.routable & ~in_sample),
        random=np.maximum(undrawn, 0) * in_sample,
    )


def owed(snapshot: Snapshot, policy: Policy) -> Owed:
    """The shortfall, as far as there are people left to ask."""
    short = shortfall(snapshot, policy)
    takers = np.zeros_like(short.ordinary)
    items = np.flatnonzero(short.ordinary + short.random)
    takers[items] = snapshot.takers(items, snapshot.active) + snapshot.expected_annotators
    return Owed(np.minimum(short.ordinary, takers), np.minimum(short.random, takers))


def _minimums(snapshot: Snapshot, policy: Policy) -> Indices:
    """By item. One sent to the front of the queue is owed an answer even with no minimum."""
    least = snapshot.pool_goal.minimums if snapshot.pool_goal else policy.min_annotations
    if snapshot.left_to_judge is not None:
        least = least * ~snapshot.left_to_judge
    return np.maximum(least, snapshot.prioritised, dtype=np.int64)


def sampled(snapshot: Snapshot, policy: Policy) -> Mask:
    sizes = snapshot.fewest_sampled, snapshot.verdict_percent, snapshot.left_to_judge is not None
    return in_random_sample(snapshot.sample_ids, policy, *sizes) & snapshot.routable


def verdict_tasks(snapshot: Snapshot, policy: Policy, stage: float = 1) -> Mask:
    """The part of the random sample on which a judge is tested, at one of the `STAGES`."""
    drawn = tickets(tuple(snapshot.sample_ids), policy.seed) < stage * snapshot.verdict_percent
    return drawn & snapshot.routable


def verdict_waits(snapshot: Snapshot, policy: Policy) -> dict[float, int]:
    """By stage: about how many more answers to those tasks it waits for."""
    drawn = snapshot.pairs.random
    # While nobody is active, nothing is owed only because there is nobody to ask.
    debt = (owed if snapshot.active.any() else shortfall)(snapshot, policy).random
    whole = snapshot.by_item(snapshot.held & drawn) + debt
    missing = _VERDICT_PATIENCE * whole - snapshot.by_item(snapshot.answered & drawn)
    sums = {stage: missing[verdict_tasks(snapshot, policy, stage)].sum() for stage in STAGES}
    return {stage: max(math.ceil(total), 0) for stage, total in sums.items()}


def optional_pairs(snapshot: Snapshot, policy: Policy, among: Mask) -> Indices:
    """Those of some held pairs that their items' minimums could do without, latest first."""
    surplus = snapshot.by_item(snapshot.held) - _minimums(snapshot, policy)
    latest_first = np.flatnonzero(among & ~snapshot.pairs.random)[::-1]
    return first_of_each(latest_first, snapshot.pairs.item, surplus)


def kept_for_the_expected(snapshot: Snapshot, policy: Policy) -> int:
    """The part of the budget that waits for annotators who have yet to arrive."""
    if not snapshot.expected_annotators:
        return 0
    return budget(snapshot, policy) * snapshot.expected_annotators // _team_size(snapshot)


def sample_due(snapshot: Snapshot, policy: Policy, size: int) -> int:
    """How many answers of the random sample belong in a round of this size: at most half."""
    assigned = size + int((snapshot.held & snapshot.pairs.charged).sum())
    share = _LEAD * _sample_cost(snapshot, policy) / max(budget(snapshot, policy), 1)
    early = min(_EARLY_SHARE * assigned, FEWEST_TASKS * policy.irr_annotators)
    drawn = int((snapshot.held & snapshot.pairs.random).sum())
    return min(math.ceil(max(share * assigned, early)) - drawn, (size + 1) // 2)


def verdict_due(snapshot: Snapshot, policy: Policy, size: int) -> int:
    """How many of so many answers go to the tasks that a verdict on a judge waits for."""
    if not snapshot.verdict_percent:
        return 0
    undrawn = owed(snapshot, policy).random[verdict_tasks(snapshot, policy)]
    return min(math.ceil(_VERDICT_SHARE * size), int(undrawn.sum()))


def sample_room(snapshot: Snapshot, policy: Policy) -> Indices:
    """By annotator: how much more of the random sample would bring them to an equal share."""
    fair = math.ceil(_sample_cost(snapshot, policy) / max(_team_size(snapshot), 1))
    return np.asarray(fair - snapshot.by_annotator(snapshot.held & snapshot.pairs.random))
