from acal.data.annotations import Floats
from acal.data.distributions import entropy
from acal.routing.strategies.base import SampleStrategy


class Entropy(SampleStrategy):
    """The highest entropy of the prediction: S_U in van der Meer et al. (2024)."""

    reason = "the model expects opinions on it to be spread"

    def scores(self) -> Floats:
        assert self.snapshot.predictions is not None
        return entropy(self.snapshot.predictions)
