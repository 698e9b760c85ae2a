import numpy as np

from acal.data.annotations import Floats
from acal.routing.strategies.base import AnnotatorStrategy, Choice


class RandomAnnotator(AnnotatorStrategy):
    """Everyone is as good as another, so the planner's seeded tie-break decides."""

    reason = "they were drawn at random"

    def scores(self, choice: Choice) -> Floats:
        return np.zeros(len(self.snapshot.active))
