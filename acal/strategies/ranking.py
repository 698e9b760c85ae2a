"""The strategies of one round, with their output checked."""

from functools import cached_property

import numpy as np

from acal.annotations import Floats, Indices
from acal.errors import AcalError
from acal.strategies.base import AnnotatorStrategy, Choice, SampleStrategy
from acal.strategies.matching import comparable
from acal.strategies.policy import Policy
from acal.strategies.registry import annotator_strategy, sample_strategy
from acal.strategies.snapshot import Snapshot


def strategies_in_force(snapshot: Snapshot, policy: Policy) -> tuple[str, str]:
    """The names of the sample and annotator strategies that the next round will really use."""
    blind = (
        sample_strategy(policy.sample_strategy).needs_predictions and snapshot.predictions is None
    )
    annotator_strategy(policy.annotator_strategy)  # A wrong name should fail in round one too.
    if snapshot.round == 0:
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

    @cached_property
    def item_order(self) -> Indices:
        """Every item, the best first."""
        shuffled = self._rng.permutation(len(self.item_scores))
        return shuffled[np.argsort(-self.item_scores[shuffled], kind="stable")]

    def annotator_scores(self, choice: Choice) -> Floats:
        scores = _checked(self.chooser.scores(choice), choice.available.shape, self.annotator_name)
        return comparable(scores, choice.available)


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
