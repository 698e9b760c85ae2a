from acal.data.annotations import Floats
from acal.data.distributions import least_confident
from acal.routing.strategies.base import SampleStrategy


class LeastConfident(SampleStrategy):
    """The lowest probability for the likeliest label."""

    reason = "the model is unsure of its likeliest label"

    def scores(self) -> Floats:
        assert self.snapshot.predictions is not None
        return least_confident(self.snapshot.predictions)
