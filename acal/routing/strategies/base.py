"""What a strategy is, and how one is found by its name.

To write one, subclass `SampleStrategy` or `AnnotatorStrategy`, and write `scores`. The built-in
`label-minority` is the class in annotators/label_minority.py.
"""

import inspect
import pkgutil
import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import ClassVar, Literal, cast

from acal.data.annotations import Floats, Indices, Mask
from acal.errors import AcalError
from acal.routing.policy import Policy
from acal.routing.snapshot import Snapshot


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
        return self.scores_after(self.snapshot.waiting)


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


Kind = Literal["sample", "annotator"]

_BASES = {"sample": SampleStrategy, "annotator": AnnotatorStrategy}


@cache
def names(kind: Kind) -> tuple[str, ...]:
    """The built-in strategies."""
    modules = pkgutil.iter_modules(import_module(f"acal.routing.strategies.{kind}s").__path__)
    return tuple(sorted(module.name.replace("_", "-") for module in modules))


def sample_strategy(name: str) -> type[SampleStrategy]:
    return cast(type[SampleStrategy], _find("sample", name))


def annotator_strategy(name: str) -> type[AnnotatorStrategy]:
    return cast(type[AnnotatorStrategy], _find("annotator", name))


def needs_embeddings(policy: Policy) -> bool:
    """Whether either of the policy's strategies reads the snapshot's embeddings."""
    sampler = sample_strategy(policy.sample_strategy)
    chooser = annotator_strategy(policy.annotator_strategy)
    return sampler.needs_embeddings or chooser.needs_embeddings


def _find(kind: Kind, name: str) -> type[Strategy]:
    if ":" in name:
        return _users_own(kind, name)
    if name not in names(kind):
        raise AcalError(
            f"There is no {kind} strategy {name!r}. Choose one of {', '.join(names(kind))}, "
            "or name your own as module:object."
        )
    module = import_module(f"acal.routing.strategies.{kind}s.{name.replace('-', '_')}")
    [found] = (
        member
        for member in vars(module).values()
        if _is_strategy(member, kind) and member.__module__ == module.__name__
    )
    return cast(type[Strategy], found)


def _users_own(kind: Kind, name: str) -> type[Strategy]:
    module, _, attribute = name.partition(":")
    # An installed command does not look in the working folder, where a user's file will be.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        found = getattr(import_module(module), attribute)
    except Exception as error:
        raise AcalError(
            f"Cannot load the {kind} strategy {name!r}: {error}. Write it as module:object, with "
            "the module installed or in the working folder."
        ) from error
    if not _is_strategy(found, kind):
        raise AcalError(
            f"{name} is not usable as the {kind} strategy. Make it a subclass of "
            f"acal.strategies.{_BASES[kind].__name__} with a `scores` method."
        )
    return cast(type[Strategy], found)


def _is_strategy(member: object, kind: Kind) -> bool:
    return (
        isinstance(member, type)
        and issubclass(member, _BASES[kind])
        and not inspect.isabstract(member)
    )
