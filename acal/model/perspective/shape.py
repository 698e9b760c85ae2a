"""How items are spread along the main dimension, where that is no normal distribution.

Many pools have two kinds of item, such as the plain and the contested, and few between them. A
*shape* is the heights of some bumps, which add to the logarithm of the normal density.
"""

import numpy as np

from acal.data.annotations import Floats

_WIDTH = 0.5
_CENTRES = np.arange(-2.5, 2.6, _WIDTH)
_HEIGHT_SPREAD = 0.6


def normal_shape() -> Floats:
    return np.zeros(len(_CENTRES))


def bumps(points: Floats) -> Floats:
    """By point and bump."""
    along = points[:, :1] / points[:, 0].std()
    return np.asarray(np.exp(-(((along - _CENTRES) / _WIDTH) ** 2) / 2))


def refitted(shape: Floats, scores: Floats) -> Floats:
    """`scores` is by item and bump. Half a Newton step, since the team's response moves too."""
    information = scores.T @ scores + np.eye(len(shape)) / _HEIGHT_SPREAD**2
    gradient = scores.sum(axis=0) - shape / _HEIGHT_SPREAD**2
    return np.asarray(shape + np.linalg.solve(information, gradient) / 2)
