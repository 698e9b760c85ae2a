"""All that the planner knows about a campaign. Items and annotators are positions in `votes`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Protocol

from acal.data.annotations import Floats, Indices, Mask, Vectors, Votes


class PairState(IntEnum):
    PLANNED = 0
    DELIVERED = 1
    ANSWERED = 2
    SKIPPED = 3
    EXPIRED = 4
    WITHDRAWN = 5


@dataclass(frozen=True, eq=False)
class Pairs:
    """Parallel arrays, with one entry for each (item, annotator) pair with a past."""

    item: Indices
    annotator: Indices
    state: Indices
    random: Mask
    """Drawn for the random sample."""
    charged: Mask
    """Counts against the budget when open or answered; answers older than the campaign do not."""
    age_hours: Floats
    """Since it was planned, or, once delivered, since delivery."""
    has_draft: Mask
    pinned: Mask
    """Assigned by hand or for the pilot, so it never expires or moves."""


class TeamPosterior(Protocol):
    """The perspective model's reading of the snapshot's votes."""

    def errors_and_values(
        self, items: Indices, annotators: Indices | None = None
    ) -> tuple[Floats, Floats]:
        """By item, the expected JS divergence between its estimate and the full team; and by item
        and annotator, how much of that their answer would remove, or zero if they have given it."""

    def learning_values(self, annotators: Indices, waiting: Indices) -> Floats:
        """What an answer adds to that by making its author better known, after `waiting` more."""


@dataclass(frozen=True, eq=False)
class Snapshot:
    votes: Votes
    """Collected labels for the routing question that strategies may learn from."""
    pairs: Pairs
    active: Mask
    """By annotator: may be given work."""
    routable: Mask
    """By item: has text, and is neither deleted nor discarded."""
    round: int = 0
    """Rounds planned so far."""
    quota: Floats | None = None
    """By annotator: the most answers wanted of them in all; infinite for no limit."""
    room_today: Floats | None = None
    """By annotator: how many more answers their daily cap allows; infinite for no cap."""
    idle_hours: Floats | None = None
    """By annotator: since their last answer or skip; infinite if they never gave one."""
    groups: Indices | None = None
    """By annotator: their group, or -1."""
    eligible: Callable[[Indices], Mask] | None = None
    """For some items, an (items, annotators) mask of who may label them."""
    prioritised: Mask | None = None
    """By item: sent to the front of the queue."""
    embeddings: Vectors | None = None
    """By item: unit vectors, or zeros where not yet embedded."""
    label_embeddings: Vectors | None = None
    predictions: Floats | None = None
    """By item and label; NaN where not yet scored. None while the model cannot beat the prior."""
    leanings: Floats | None = None
    """By annotator and label: the model's logit offsets; zeros for the average person."""
    concentration: float | None = None
    """How many votes a prediction is worth, as the Dirichlet prior of an item's distribution."""
    posterior: TeamPosterior | None = None
    """None until there is a model."""
    left_out: Mask | None = None
    """By annotator: their answers are paid for, but count for no item. They are never active."""
    sample_ids: Sequence[str] | None = None
    """By item: what its place in the random sample goes by, where that is not its id."""
