import numpy as np

from acal.data.annotations import Floats, Indices
from acal.routing.strategies.annotators.panel import Panel, balancing
from acal.routing.strategies.base import Choice, ExploringStrategy
from acal.routing.strategies.samples.precision import signal, worth


class Perspective(Panel, ExploringStrategy):
    """The annotator whose answer to this item would tighten the team's estimate the most.

    That counts what the answer teaches about its author, so nobody is written off after a few.
    With `balance_groups`, each panel first mirrors the team's groups. Until there is a model, it
    is `panel`.
    """

    reason = "their answer would say the most about what the team thinks of it"

    def scores(self, choice: Choice) -> Floats:
        if (posterior := self.snapshot.posterior) is None:
            return super().scores(choice)
        values = np.zeros(choice.available.shape)
        people = np.flatnonzero((choice.available | choice.seated).any(axis=0))
        errors, values[:, people] = posterior.errors_and_values(choice.items, people)
        signals = signal(values, errors[:, None])
        # Those who have answered have no value left, so this sums over answers on their way.
        waiting = (signals * choice.seated).sum(axis=1, keepdims=True)
        scores = worth(errors[:, None], signals, waiting)
        everyone = np.arange(scores.shape[1])
        largest = scores.max(initial=0) + self.bonus(everyone, 0 * everyone).max(initial=0)
        return np.asarray(scores + largest * balancing(choice, self.group_traits))

    def bonus(self, annotators: Indices, waiting: Indices) -> Floats:
        if (posterior := self.snapshot.posterior) is None:
            return np.zeros(len(annotators))
        return posterior.learning_values(annotators, waiting)
