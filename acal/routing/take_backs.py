"""Which open pairs to take back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from acal.data.annotations import Indices, Mask
from acal.routing.budget import budget_left, optional_pairs, owed, shortfall, spare
from acal.routing.policy import Policy
from acal.routing.snapshot import PairState, Snapshot, Tally, first_of_each

Rule = Callable[[Tally, Policy], Indices]


@dataclass(frozen=True)
class TakeBack:
    pair: int
    """A position in the snapshot's pairs."""
    state: PairState
    """Expired or withdrawn."""
    reason: str


def beyond_limits(snapshot: Snapshot, policy: Policy) -> tuple[TakeBack, ...]:
    """What must go even while nothing is being routed."""
    return take_back(Tally(snapshot, snapshot.pairs), policy, _LIMITS)[1]


def take_back(
    tally: Tally, policy: Policy, rules: Sequence[Rule] | None = None
) -> tuple[Tally, tuple[TakeBack, ...]]:
    """The pairs that break a rule, by default any, and the tally without them."""
    taken: list[TakeBack] = []
    for rule in rules or _REASONS:
        if tally.open.any():
            state = PairState.EXPIRED if rule is overdue else PairState.WITHDRAWN
            positions = rule(tally, policy)
            taken += [TakeBack(position, state, _REASONS[rule]) for position in positions.tolist()]
            tally = tally.taking_back(positions, state)
    return tally, tuple(taken)


def away(tally: Tally, policy: Policy) -> Mask:
    """By annotator: has let work reach its expiry, and has done nothing since."""
    pairs, idle = tally.pairs, tally.snapshot.idle_hours
    if idle is None:
        idle = np.where(tally.by_annotator(tally.answered) > 0, 0, np.inf)
    overdue = pairs.age_hours - policy.expiry_hours
    waiting = tally.in_state(PairState.DELIVERED) & (overdue >= 0)
    lapsed = tally.in_state(PairState.EXPIRED) & (overdue <= idle[pairs.annotator])
    return (idle >= policy.expiry_hours) & (tally.by_annotator(waiting | lapsed) > 0)


def impossible(tally: Tally, policy: Policy) -> Indices:
    """Work of inactive people, on unroutable items, or that its holder may no longer see."""
    snapshot, pairs = tally.snapshot, tally.pairs
    wrong = tally.open & ~(snapshot.active[pairs.annotator] & snapshot.routable[pairs.item])
    if snapshot.eligible is not None:
        for part in tally.parts(np.flatnonzero(tally.open & ~wrong & ~pairs.pinned)):
            items, row = np.unique(pairs.item[part], return_inverse=True)
            wrong[part] = ~snapshot.eligible(items)[row, pairs.annotator[part]]
    return np.flatnonzero(wrong)


def over_quota(tally: Tally, policy: Policy) -> Indices:
    return first_of_each(_least_missed(tally), tally.pairs.annotator, -tally.quota_left)


def over_maximum(tally: Tally, policy: Policy) -> Indices:
    """Undelivered work on items that have enough answers without it."""
    optional = optional_pairs(tally, policy, tally.in_state(PairState.PLANNED) & _loose(tally))
    excess = tally.by_item(tally.held) - policy.max_annotations
    return first_of_each(optional, tally.pairs.item, excess)


def crowding_out(tally: Tally, policy: Policy) -> Indices:
    """Optional work that holds budget which the minimum or the random sample now needs."""
    optional = optional_pairs(tally, policy, tally.open & tally.pairs.charged & _loose(tally))
    if not len(optional) or spare(tally, policy, shortfall(tally, policy)) >= 0:
        return optional[:0]
    optional = optional[np.argsort(tally.pairs.state[optional], kind="stable")]
    return optional[: max(-spare(tally, policy, owed(tally, policy)), 0)]


def over_budget(tally: Tally, policy: Policy) -> Indices:
    candidates = _least_missed(tally)
    if policy.budget is None:
        return candidates[:0]
    return candidates[tally.pairs.charged[candidates]][: max(-budget_left(tally, policy), 0)]


def overdue(tally: Tally, policy: Policy) -> Indices:
    """Work that has sat too long, and that somebody better placed can take."""
    pairs = tally.pairs
    late = tally.open & _loose(tally) & (pairs.age_hours >= policy.expiry_hours)
    if not late.any():
        return np.flatnonzero(late)
    gone = away(tally, policy)
    willing = tally.snapshot.active & ~gone & (tally.quota_left > 0)
    abandoned = late & gone[pairs.annotator]
    slow = late & ~abandoned & tally.in_state(PairState.DELIVERED)
    # People who are all behind would only swap their work, so they take none from each other.
    keeping_up = willing & (tally.by_annotator(slow) == 0)
    found = np.concatenate(
        [_takeable(tally, abandoned, willing), _takeable(tally, slow, keeping_up)]
    )
    # An extra answer that only an absent person could give must not hold the campaign open.
    if (willing & (tally.backlog == 0)).any():
        found = np.append(found, optional_pairs(tally, policy, abandoned))
    return np.asarray(np.unique(found))


def _takeable(tally: Tally, rows: Mask, among: Mask) -> Indices:
    items = np.unique(tally.pairs.item[rows])
    takers = np.zeros(len(tally.snapshot.routable), dtype=np.int64)
    takers[items] = tally.takers(items, among)
    return first_of_each(np.flatnonzero(rows), tally.pairs.item, takers)


def _loose(tally: Tally) -> Mask:
    return ~tally.pairs.pinned & ~tally.pairs.has_draft


def _least_missed(tally: Tally) -> Indices:
    """Open pairs: the undelivered and latest first; then the random sample, drafts, the urgent."""
    pairs, prioritised = tally.pairs, tally.snapshot.prioritised
    rows = np.flatnonzero(tally.open)
    wanted = pairs.pinned if prioritised is None else pairs.pinned | prioritised[pairs.item]
    keys = -rows, pairs.state[rows], pairs.random[rows], pairs.has_draft[rows], wanted[rows]
    return np.asarray(rows[np.lexsort(keys)])


_REASONS: dict[Rule, str] = {
    impossible: "The task or the person is no longer available.",
    over_quota: "It is over the person's quota.",
    over_maximum: "The task has enough answers without it.",
    crowding_out: "Other tasks' minimums need the budget.",
    over_budget: "It is over the budget.",
    overdue: "It waited too long.",
}
"""In the order in which they are applied."""
_LIMITS = (impossible, over_quota, over_budget)
