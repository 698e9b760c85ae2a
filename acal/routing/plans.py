"""What the planner returns."""

from dataclasses import dataclass
from typing import Literal

from acal.routing.strategies.snapshot import PairState

DecidedBy = Literal["strategy", "availability", "random"]


@dataclass(frozen=True)
class Pick:
    item: int
    annotator: int
    random: bool
    """Belongs to the random sample."""
    decided_by: DecidedBy
    strategy: str
    """The sample and annotator strategies in force, as `entropy/panel`; or `random-sample`."""
    reason: str


@dataclass(frozen=True)
class TakeBack:
    pair: int
    """A position in the snapshot's pairs."""
    state: PairState
    """Expired or withdrawn."""
    reason: str


@dataclass(frozen=True)
class Plan:
    """Apply the take-backs first. No pair is both taken back and picked."""

    picks: tuple[Pick, ...] = ()
    """In the order of delivery."""
    take_backs: tuple[TakeBack, ...] = ()
    finished: str | None = None
    """Why the campaign is over, if it is."""
