"""Which open pairs to take back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from acal.data.annotations import Indices, Mask
from acal.routing.budget import budget_left, on_judges_tasks, optional_pairs, owed, shortfall, spare
from acal.routing.policy import Policy
from acal.routing.snapshot import PairState, Snapshot, first_of_each

Rule = Callable[[Snapshot, Policy], Indices]


@dataclass(frozen=True)
class TakeBack:
    pair: int
    """A position in the snapshot's pairs."""
    state: PairState
    """Expired or withdrawn."""
    reason: str


def beyond_limits(snapshot: Snapshot, policy: Policy) -> tuple[TakeBack, ...]:
    """What must go even while nothing is being routed."""
    return take_back(snapshot, policy, _LIMITS)[1]


def take_back(
    snapshot: Snapshot, policy: Policy, rules: Sequence[Rule] | None = None
) -> tuple[Snapshot, tuple[TakeBack, ...]]:
    """The pairs that break a rule, by default any, and the snapshot without them."""
    taken: list[TakeBack] = []
    for rule in rules or _REASONS:
        if snapshot.open.any():
            state = PairState.EXPIRED if rule is _overdue else PairState.WITHDRAWN
            positions = rule(snapshot, policy)
            taken += [TakeBack(position, state, _REASONS[rule]) for position in positions.tolist()]
            snapshot = snapshot.with_state(positions, state)
    return snapshot, tuple(taken)


def away(snapshot: Snapshot, policy: Policy) -> Mask:
    """By annotator: has let work reach its expiry, and has done nothing since."""
    pairs, idle = snapshot.pairs, snapshot.idle_hours
    overdue = pairs.age_hours - policy.expiry_hours
    waiting = snapshot.in_state(PairState.DELIVERED) & (overdue >= 0)
    lapsed = snapshot.in_state(PairState.EXPIRED) & (overdue <= idle[pairs.annotator])
    return (idle >= policy.expiry_hours) & (snapshot.by_annotator(waiting | lapsed) > 0)


def _impossible(snapshot: Snapshot, policy: Policy) -> Indices:
    """Work of inactive people, on unroutable items, or that its holder may no longer see."""
    pairs = snapshot.pairs
    wrong = snapshot.open & ~(snapshot.active[pairs.annotator] & snapshot.routable[pairs.item])
    if snapshot.eligible is not None:
        for part in snapshot.parts(np.flatnonzero(snapshot.open & ~wrong & ~pairs.pinned)):
            items, row = np.unique(pairs.item[part], return_inverse=True)
            wrong[part] = ~snapshot.eligible(items)[row, pairs.annotator[part]]
    return np.flatnonzero(wrong)


def _left_to_judge(snapshot: Snapshot, policy: Policy) -> Indices:
    loose = snapshot.open & snapshot.pairs.loose & ~snapshot.pinned_or_prioritised
    return np.flatnonzero(on_judges_tasks(snapshot, policy, loose))


def _over_quota(snapshot: Snapshot, policy: Policy) -> Indices:
    return first_of_each(_least_missed(snapshot), snapshot.pairs.annotator, -snapshot.quota_left)


def _over_maximum(snapshot: Snapshot, policy: Policy) -> Indices:
    """Undelivered work on items that have enough answers without it."""
    loose = snapshot.in_state(PairState.PLANNED) & snapshot.pairs.loose
    optional = optional_pairs(snapshot, policy, loose)
    excess = snapshot.by_item(snapshot.held) - policy.max_annotations
    return first_of_each(optional, snapshot.pairs.item, excess)


def _crowding_out(snapshot: Snapshot, policy: Policy) -> Indices:
    """Optional work that holds budget which the minimum or the random sample now needs."""
    loose = snapshot.open & snapshot.pairs.charged & snapshot.pairs.loose
    optional = optional_pairs(snapshot, policy, loose)
    if not len(optional) or spare(snapshot, policy, shortfall(snapshot, policy)) >= 0:
        return optional[:0]
    optional = optional[np.argsort(snapshot.pairs.state[optional], kind="stable")]
    return optional[: max(-spare(snapshot, policy, owed(snapshot, policy)), 0)]


def _over_budget(snapshot: Snapshot, policy: Policy) -> Indices:
    candidates = _least_missed(snapshot)
    if policy.budget is None:
        return candidates[:0]
    return candidates[snapshot.pairs.charged[candidates]][: max(-budget_left(snapshot, policy), 0)]


def _overdue(snapshot: Snapshot, policy: Policy) -> Indices:
    """Work that has sat too long, and that somebody better placed can take."""
    pairs = snapshot.pairs
    late = snapshot.open & snapshot.pairs.loose & (pairs.age_hours >= policy.expiry_hours)
    if not late.any():
        return np.flatnonzero(late)
    gone = away(snapshot, policy)
    willing = snapshot.active & ~gone & (snapshot.quota_left > 0)
    abandoned = late & gone[pairs.annotator]
    slow = late & ~abandoned & snapshot.in_state(PairState.DELIVERED)
    # People who are all behind would only swap their work, so they take none from each other.
    keeping_up = willing & (snapshot.by_annotator(slow) == 0)
    found = np.concatenate(
        [_takeable(snapshot, abandoned, willing), _takeable(snapshot, slow, keeping_up)]
    )
    # An extra answer that only an absent person could give must not hold the campaign open.
    if (willing & (snapshot.backlog == 0)).any():
        found = np.append(found, optional_pairs(snapshot, policy, abandoned))
    return np.asarray(np.unique(found))


def _takeable(snapshot: Snapshot, rows: Mask, among: Mask) -> Indices:
    items = np.unique(snapshot.pairs.item[rows])
    takers = np.zeros(len(snapshot.routable), dtype=np.int64)
    takers[items] = snapshot.takers(items, among)
    return first_of_each(np.flatnonzero(rows), snapshot.pairs.item, takers)


def _least_missed(snapshot: Snapshot) -> Indices:
    """Open pairs: the undelivered and latest first; then the random sample, drafts, the urgent."""
    pairs, wanted = snapshot.pairs, snapshot.pinned_or_prioritised
    rows = np.flatnonzero(snapshot.open)
    keys = -rows, pairs.state[rows], pairs.random[rows], pairs.has_draft[rows], wanted[rows]
    return np.asarray(rows[np.lexsort(keys)])


_REASONS: dict[Rule, str] = {
    _impossible: "The task or the person is no longer available.",
    _left_to_judge: "The task is left to a model.",
    _over_quota: "It is over the person's quota.",
    _over_maximum: "The task has enough answers without it.",
    _crowding_out: "Other tasks' minimums need the budget.",
    _over_budget: "It is over the budget.",
    _overdue: "It waited too long.",
}
"""In the order in which they are applied."""
_LIMITS = (_impossible, _left_to_judge, _over_quota, _over_budget)
