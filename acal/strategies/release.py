"""Which open pairs to take back."""

import numpy as np

from acal.annotations import Indices, Mask
from acal.strategies.budget import budget_left, optional_pairs, owed, shortfall, spare
from acal.strategies.ledger import Ledger, first_of_each
from acal.strategies.policy import Policy
from acal.strategies.snapshot import PairState


def away(ledger: Ledger, policy: Policy) -> Mask:
    """By annotator: has let work reach its expiry, and has done nothing since."""
    pairs, idle = ledger.pairs, ledger.snapshot.idle_hours
    if idle is None:
        idle = np.where(ledger.by_annotator(ledger.answered) > 0, 0, np.inf)
    overdue = pairs.age_hours - policy.expiry_hours
    waiting = ledger.in_state(PairState.DELIVERED) & (overdue >= 0)
    lapsed = ledger.in_state(PairState.EXPIRED) & (overdue <= idle[pairs.annotator])
    return (idle >= policy.expiry_hours) & (ledger.by_annotator(waiting | lapsed) > 0)


def impossible(ledger: Ledger, policy: Policy) -> Indices:
    """Work of inactive people, on unroutable items, or that its holder may no longer see."""
    snapshot, pairs = ledger.snapshot, ledger.pairs
    wrong = ledger.open & ~(snapshot.active[pairs.annotator] & snapshot.routable[pairs.item])
    if snapshot.eligible is not None:
        for part in ledger.parts(np.flatnonzero(ledger.open & ~wrong & ~pairs.pinned)):
            items, row = np.unique(pairs.item[part], return_inverse=True)
            wrong[part] = ~snapshot.eligible(items)[row, pairs.annotator[part]]
    return np.flatnonzero(wrong)


def over_quota(ledger: Ledger, policy: Policy) -> Indices:
    return first_of_each(_least_missed(ledger), ledger.pairs.annotator, -ledger.quota_left)


def over_maximum(ledger: Ledger, policy: Policy) -> Indices:
    """Undelivered work on items that have enough answers without it."""
    optional = optional_pairs(ledger, policy, ledger.in_state(PairState.PLANNED) & _loose(ledger))
    excess = ledger.by_item(ledger.held) - policy.max_annotations
    return first_of_each(optional, ledger.pairs.item, excess)


def crowding_out(ledger: Ledger, policy: Policy) -> Indices:
    """Optional work that holds budget which the minimum or the random sample now needs."""
    optional = optional_pairs(ledger, policy, ledger.open & ledger.pairs.charged & _loose(ledger))
    if not len(optional) or spare(ledger, policy, shortfall(ledger, policy)) >= 0:
        return optional[:0]
    optional = optional[np.argsort(ledger.pairs.state[optional], kind="stable")]
    return optional[: max(-spare(ledger, policy, owed(ledger, policy)), 0)]


def over_budget(ledger: Ledger, policy: Policy) -> Indices:
    candidates = _least_missed(ledger)
    if policy.budget is None:
        return candidates[:0]
    return candidates[ledger.pairs.charged[candidates]][: max(-budget_left(ledger, policy), 0)]


def overdue(ledger: Ledger, policy: Policy) -> Indices:
    """Work that has sat too long, and that somebody better placed can take."""
    pairs = ledger.pairs
    late = ledger.open & _loose(ledger) & (pairs.age_hours >= policy.expiry_hours)
    if not late.any():
        return np.flatnonzero(late)
    gone = away(ledger, policy)
    willing = ledger.snapshot.active & ~gone & (ledger.quota_left > 0)
    abandoned = late & gone[pairs.annotator]
    slow = late & ~abandoned & ledger.in_state(PairState.DELIVERED)
    # People who are all behind would only swap their work, so they take none from each other.
    keeping_up = willing & (ledger.by_annotator(slow) == 0)
    found = np.concatenate(
        [_takeable(ledger, abandoned, willing), _takeable(ledger, slow, keeping_up)]
    )
    # An extra answer that only an absent person could give must not hold the campaign open.
    if (willing & (ledger.backlog == 0)).any():
        found = np.append(found, optional_pairs(ledger, policy, abandoned))
    return np.asarray(np.unique(found))


def _takeable(ledger: Ledger, rows: Mask, among: Mask) -> Indices:
    items = np.unique(ledger.pairs.item[rows])
    takers = np.zeros(len(ledger.snapshot.routable), dtype=np.int64)
    takers[items] = ledger.takers(items, among)
    return first_of_each(np.flatnonzero(rows), ledger.pairs.item, takers)


def _loose(ledger: Ledger) -> Mask:
    return ~ledger.pairs.pinned & ~ledger.pairs.has_draft


def _least_missed(ledger: Ledger) -> Indices:
    """Unpinned open pairs: the undelivered and latest first, the random sample and drafts last."""
    pairs = ledger.pairs
    rows = np.flatnonzero(ledger.open & ~pairs.pinned)
    order = np.lexsort((-rows, pairs.state[rows], pairs.random[rows], pairs.has_draft[rows]))
    return np.asarray(rows[order])
