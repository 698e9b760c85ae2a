"""Which planned pairs go into the inboxes now."""

import numpy as np

from acal.annotations import Floats, Indices
from acal.strategies.policy import Policy
from acal.strategies.snapshot import PairState, Snapshot
from acal.strategies.tally import Tally, first_of_each

STARTER_DEPTH = 5
"""An inbox's depth until its owner's first answer, so that a no-show holds up little."""


def due(snapshot: Snapshot, policy: Policy) -> Indices:
    """Positions in `snapshot.pairs`, in the order of delivery.

    An inbox is filled when it is down to half. Pinned and prioritised work goes first, and does
    not wait for that.
    """
    tally, pairs = Tally(snapshot, snapshot.pairs), snapshot.pairs
    depth = inbox_depths(tally, policy)
    inbox = tally.by_annotator(tally.in_state(PairState.DELIVERED))
    planned = np.flatnonzero(tally.in_state(PairState.PLANNED) & snapshot.routable[pairs.item])
    urgency = 2 * pairs.pinned.astype(np.int64)
    if snapshot.prioritised is not None:
        urgency += snapshot.prioritised[pairs.item]
    planned = planned[np.argsort(-urgency[planned], kind="stable")]
    running_low = (inbox <= depth // 2)[pairs.annotator[planned]]
    # Urgent work may overfill an inbox by half, but never beyond the daily cap.
    room = np.minimum(depth + (depth + 1) // 2, _room_today(snapshot)) * snapshot.active - inbox
    urgent = first_of_each(planned[urgency[planned] > 0], pairs.annotator, room)
    room = depth - inbox - np.bincount(pairs.annotator[urgent], minlength=len(depth))
    usual = first_of_each(planned[running_low & (urgency[planned] == 0)], pairs.annotator, room)
    return np.concatenate([urgent, usual])


def inbox_depths(tally: Tally, policy: Policy) -> Indices:
    """By annotator: how many tasks their inbox should hold now."""
    started = tally.by_annotator(tally.answered & tally.pairs.charged) > 0
    depth = np.where(started, policy.inbox_depth, min(STARTER_DEPTH, policy.inbox_depth))
    depth = np.minimum(depth, _room_today(tally.snapshot)) * tally.snapshot.active
    return np.asarray(depth, dtype=np.int64)


def _room_today(snapshot: Snapshot) -> Floats:
    room = snapshot.room_today
    return np.full(len(snapshot.active), np.inf) if room is None else np.maximum(np.floor(room), 0)
