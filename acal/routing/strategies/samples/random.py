import numpy as np

from acal.data.annotations import Floats
from acal.routing.strategies.base import SampleStrategy


class RandomSample(SampleStrategy):
    """Every item is as good as another, so the planner's seeded tie-break decides."""

    reason = "it was drawn at random"
    needs_predictions = False

    def scores(self) -> Floats:
        return np.zeros(len(self.snapshot.routable))
