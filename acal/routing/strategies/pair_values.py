"""What an answer is worth once the answers that are on their way have come in."""

import numpy as np

from acal.data.annotations import Floats

_MOST_SHARE = 0.95


def signal(values: Floats, errors: Floats) -> Floats:
    """An answer's precision, in units of the estimate's own, from the error that it removes."""
    share = np.minimum(values / np.maximum(errors, 1e-12), _MOST_SHARE)
    return np.asarray(share / (1 - share))


def worth(errors: Floats, signals: Floats, waiting: Floats) -> Floats:
    """The error that an answer removes after others with the signal `waiting`: precisions add."""
    return np.asarray(errors * (1 / (1 + waiting) - 1 / (1 + waiting + signals)))
