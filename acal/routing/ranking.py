"""The strategies of one round, with their output checked."""

from functools import cached_property

import numpy as np

from acal.data.annotations import Floats, Indices
from acal.errors import AcalError
from acal.routing.matching import Bonus, comparable
from acal.routing.strategies.base import (
    AnnotatorStrategy,
    Choice,
    DiminishingStrategy,
    ExploringStrategy,
    SampleStrategy,
)
from acal.routing.strategies.policy import Policy
from acal.routing.strategies.registry import annotator_strategy, sample_strategy
from acal.routing.strategies.snapshot import Snapshot
from acal.routing.strategies.tally import Tally


def is_warm_up(snapshot: Snapshot) -> bool:
    """The first round is random, unless a model already knows the team."""
    return snapshot.round == 0 and snapshot.posterior is None


def strategies_in_force(snapshot: Snapshot, policy: Policy) -> tuple[str, str]:
    """The names of the sample and annotator strategies that the next round will really use."""
    blind = (
        sample_strategy(policy.sample_strategy).needs_predictions and snapshot.predictions is None
    )
    annotator_strategy(policy.annotator_strategy)  # A wrong name should fail in round one too.
    if is_warm_up(snapshot):
        return "random", "random"
    return "random" if blind else policy.sample_strategy, policy.annotator_strategy


class Ranking:
    def __init__(self, snapshot: Snapshot, policy: Policy, rng: np.random.Generator) -> None:
        self.sample_name, self.annotator_name = strategies_in_force(snapshot, policy)
        self._snapshot, self._policy, self._rng = snapshot, policy, rng

    @cached_property
    def sampler(self) -> SampleStrategy:
        return sample_strategy(self.sample_name)(self._snapshot, self._policy)

    @cached_property
    def chooser(self) -> AnnotatorStrategy:
        return annotator_strategy(self.annotator_name)(self._snapshot, self._policy)

    @cached_property
    def item_scores(self) -> Floats:
        return _checked(self.sampler.scores(), self._snapshot.routable.shape, self.sample_name)

    @property
    def diminishing(self) -> bool:
        return isinstance(self.sampler, DiminishingStrategy)

    def item_order(self, tally: Tally) -> Indices:
        """Every item, the best first, given the plan so far."""
        if isinstance(self.sampler, DiminishingStrategy):
            return self._best_first(self.sampler.scores_after(tally.waiting))
        return self._fixed_order

    @cached_property
    def _fixed_order(self) -> Indices:
        return self._best_first(self.item_scores)

    @cached_property
    def _shuffled(self) -> Indices:
        return self._rng.permutation(len(self._snapshot.routable))

    def _best_first(self, scores: Floats) -> Indices:
        return self._shuffled[np.argsort(-scores[self._shuffled], kind="stable")]

    def annotator_scores(self, choice: Choice, backlog: Indices) -> tuple[Floats, Bonus | None]:
        """What `match` takes. The scores hold the bonus for each annotator's next answer."""
        chooser = self.chooser
        scores = _checked(chooser.scores(choice), choice.available.shape, self.annotator_name)
        if not isinstance(chooser, ExploringStrategy) or self._snapshot.posterior is None:
            return comparable(scores, choice.available), None
        first = chooser.bonus(np.arange(len(backlog)), backlog)
        scores = scores + first
        unit = max(np.abs(scores).max(initial=0), first.max(initial=0), 1e-30)

        def bonus(annotators: Indices, earlier: Indices) -> Floats:
            own = chooser.bonus(annotators, backlog[annotators] + earlier)
            return np.asarray((own - first[annotators]) / unit)

        return scores / unit, bonus


def _checked(scores: object, shape: tuple[int, ...], name: str) -> Floats:
    try:
        values = np.asarray(scores, dtype=float)
    except (TypeError, ValueError):
        values = np.zeros(())
    if values.shape not in (shape, shape[-1:]):
        raise AcalError(
            f"The strategy {name} must return numbers of shape {shape}, but returned "
            f"{type(scores).__name__} of shape {values.shape}. Correct its `scores` method."
        )
    return np.broadcast_to(values, shape)
