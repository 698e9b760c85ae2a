"""Which open pairs are in the inboxes: those that go in now, and those that must come out."""

from typing import TypeVar

import numpy as np

from acal.data.annotations import Floats, Indices, Mask
from acal.routing.policy import Policy
from acal.routing.snapshot import PairState, Snapshot, first_of_each

Depth = TypeVar("Depth", int, Indices)

STARTER_DEPTH = 5
"""An inbox's depth until its owner's first answer, so that a no-show holds up little."""


def due(snapshot: Snapshot, policy: Policy, urgent: Mask | None = None) -> Indices:
    """The planned pairs to deliver, as positions in `snapshot.pairs`, in order.

    An inbox is filled when it is down to half. `urgent` pairs, by default the pinned and the
    prioritised, go first and do not wait for that.
    """
    pairs = snapshot.pairs
    urgent = snapshot.pinned_or_prioritised if urgent is None else urgent
    delivered = snapshot.in_state(PairState.DELIVERED)
    planned = np.flatnonzero(snapshot.in_state(PairState.PLANNED) & snapshot.routable[pairs.item])
    planned = planned[np.argsort(~pairs.pinned[planned], kind="stable")]
    # Urgent work has room of its own. What it pushes out is `held_back`.
    room = np.minimum(policy.inbox_depth, _room_today(snapshot)) * snapshot.active
    room -= snapshot.by_annotator(delivered & urgent)
    first = first_of_each(planned[urgent[planned]], pairs.annotator, room)
    depth, inbox = inbox_depths(snapshot, policy), snapshot.by_annotator(delivered)
    running_low = (inbox <= low_stock(depth))[pairs.annotator[planned]]
    room = depth - inbox - np.bincount(pairs.annotator[first], minlength=len(depth))
    usual = first_of_each(planned[running_low & ~urgent[planned]], pairs.annotator, room)
    return np.concatenate([first, usual])


def low_stock(depth: Depth) -> Depth:
    """An inbox is filled when it is down to this."""
    return depth // 2


def held_back(snapshot: Snapshot, policy: Policy, urgent: Mask) -> Indices:
    """The delivered pairs that a daily cap or urgent work leaves no room for, the latest first."""
    pairs = snapshot.pairs
    delivered = snapshot.in_state(PairState.DELIVERED)
    rows = np.flatnonzero(delivered)
    rows = rows[np.lexsort((-rows, pairs.has_draft[rows], urgent[rows]))]
    depth = np.where(snapshot.by_annotator(delivered & urgent) > 0, policy.inbox_depth, np.inf)
    excess = snapshot.by_annotator(delivered) - np.minimum(depth, _room_today(snapshot))
    return first_of_each(rows, pairs.annotator, excess)


def inbox_depths(snapshot: Snapshot, policy: Policy) -> Indices:
    """By annotator: how many tasks their inbox should hold now."""
    asked = snapshot.pairs.charged | snapshot.pairs.pinned
    started = snapshot.by_annotator(snapshot.answered & asked) > 0
    depth = np.where(started, policy.inbox_depth, min(STARTER_DEPTH, policy.inbox_depth))
    depth = np.minimum(depth, _room_today(snapshot)) * snapshot.active
    return np.asarray(depth, dtype=np.int64)


def _room_today(snapshot: Snapshot) -> Floats:
    return np.asarray(np.maximum(np.floor(snapshot.room_today), 0))
