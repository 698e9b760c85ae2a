from acal.data.annotations import Floats
from acal.data.distributions import margin
from acal.routing.strategies.base import SampleStrategy


class Margin(SampleStrategy):
    """The smallest gap between the two likeliest labels."""

    reason = "its two likeliest labels are close"

    def scores(self) -> Floats:
        assert self.snapshot.predictions is not None
        return -margin(self.snapshot.predictions)
