"""What a strategy is. Subclass one of the two classes, and write `scores`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from acal.data.annotations import Floats, Indices, Mask
from acal.routing.strategies.policy import Policy
from acal.routing.strategies.snapshot import Snapshot
from acal.routing.strategies.tally import Tally


@dataclass(frozen=True, eq=False)
class Choice:
    """Some items that each need one more annotator. The masks are (items, annotators)."""

    items: Indices
    available: Mask
    """Who could take the item."""
    seated: Mask
    """Who has answered it, or has been assigned it."""


class Strategy:
    """Made afresh for each round. It must not change the snapshot; the planner breaks its ties."""

    reason: ClassVar[str] = "it scored highest"
    """Why the best score is a good pick, as a clause for the manager to read."""
    needs_embeddings: ClassVar[bool] = False

    def __init__(self, snapshot: Snapshot, policy: Policy) -> None:
        self.snapshot = snapshot
        self.policy = policy


class SampleStrategy(Strategy, ABC):
    """Chooses which items are labelled next."""

    needs_predictions: ClassVar[bool] = True
    """If so, items are taken at random until the snapshot has predictions."""

    @abstractmethod
    def scores(self) -> Floats:
        """A score for every item. The highest goes first, and NaN last."""


class DiminishingStrategy(SampleStrategy):
    """One that knows what answers on their way are worth, so an item can get several in a round."""

    @abstractmethod
    def scores_after(self, waiting: Indices) -> Floats:
        """The scores once each item has been given this many answers that are not yet read."""

    def scores(self) -> Floats:
        return self.scores_after(Tally(self.snapshot, self.snapshot.pairs).waiting)


class AnnotatorStrategy(Strategy, ABC):
    """Chooses who labels an item."""

    @abstractmethod
    def scores(self, choice: Choice) -> Floats:
        """A score by item and annotator, or just by annotator. The highest is preferred.

        Infinity means "before everyone else", and NaN "only if nobody else can".
        """


class ExploringStrategy(AnnotatorStrategy):
    """One to which an annotator's first answers are worth more than their later ones."""

    @abstractmethod
    def bonus(self, annotators: Indices, waiting: Indices) -> Floats:
        """What is added to the score of an answer that comes after `waiting` others of theirs."""
