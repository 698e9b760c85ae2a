import numpy as np

from acal.data.annotations import Floats
from acal.routing.strategies.base import SampleStrategy


class Information(SampleStrategy):
    """The item where one more answer would most improve the estimate of the team's opinion.

    It scores the answer's entropy less the part that would remain if the item's position were
    known. Entropy stays high on a contested item however many have answered it; this falls.
    """

    reason = "one more answer would say the most about what the team thinks of it"
    needs_predictions = False

    def scores(self) -> Floats:
        signals = self.snapshot.reading.signals()
        return np.asarray(np.log1p(signals / (1 + self.snapshot.waiting * signals)) / 2)
