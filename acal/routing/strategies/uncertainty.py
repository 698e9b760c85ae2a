"""How unsure a prediction is, over the last axis. A row with NaN gives NaN."""

import numpy as np

from acal.data.annotations import Floats


def margin(probabilities: Floats) -> Floats:
    """The lead of the likeliest label over the second. Lower is less sure."""
    ranked = np.sort(probabilities, axis=-1)
    return np.asarray(ranked[..., -1] - (ranked[..., -2] if ranked.shape[-1] > 1 else 0))


def least_confident(probabilities: Floats) -> Floats:
    """The chance that the likeliest label is not the answer. Higher is less sure."""
    return np.asarray(1 - probabilities.max(axis=-1))
