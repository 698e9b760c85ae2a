"""Changes to assignments. They are only intent: delivery makes the inboxes match."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta

from acal.store.ledger import Ledger
from acal.store.tables import Assignment, now
from acal.strategies.snapshot import PairState

OPEN = (PairState.PLANNED, PairState.DELIVERED)
LAPSED = (PairState.EXPIRED, PairState.WITHDRAWN)


@dataclass(frozen=True)
class Offer:
    task_id: int
    member_id: int
    strategy: str
    decided_by: str
    reason: str
    random: bool = False
    pinned: bool = False
    charged: bool = True


def store_offers(ledger: Ledger, offers: Sequence[Offer]) -> None:
    """Plan these pairs in the present round. Each is new, or has expired or been withdrawn."""
    earlier = ledger.find(Assignment, task_id={offer.task_id for offer in offers}, state=LAPSED)
    rows = {(row.task_id, row.member_id): row for row in earlier}
    round_number = ledger.project.round
    for position, offer in enumerate(offers):
        row = rows.get((offer.task_id, offer.member_id)) or ledger.add(Assignment())
        for name, value in vars(offer).items():
            setattr(row, name, value)
        row.round, row.position = round_number, position
        move([row], PairState.PLANNED)


def move(assignments: Iterable[Assignment], state: PairState) -> None:
    # Each a microsecond later, since inboxes are filled in the order of this time.
    moment = now()
    for position, assignment in enumerate(assignments):
        assignment.state, assignment.since = state, moment + timedelta(microseconds=position)


def withdraw_open(ledger: Ledger, **where: object) -> int:
    """Take back the open assignments of some tasks or members. Returns how many there were."""
    rows = ledger.find(Assignment, None, state=OPEN, **where)
    move(rows, PairState.WITHDRAWN)
    return len(rows)
