"""Whether people, each measured with a known error, form two tight groups or one spread."""

import numpy as np
from scipy.special import logsumexp, ndtri

from acal.data.annotations import Floats, Mask

_QUANTILES = (np.arange(12) + 0.5) / 12
_TAIL = -np.log(1 - _QUANTILES)
_SPREADS = ndtri(_QUANTILES), _QUANTILES, _TAIL, -_TAIL
"""Normal, even, and with a long tail on either side."""
_WIDTHS = {(0.03, 0.03): 4, (0.1, 0.1): 4, (0.17, 0.17): 2, (0.05, 0.25): 1, (0.25, 0.05): 1}
"""The standard deviations of two groups, as shares of the gap between them, with their odds."""
_STRAYS = 0.02
_MOST_PEOPLE = 300


def gap_evidence(places: Floats, errors: Floats, side: Mask) -> float:
    """The log Bayes factor of two groups, about the two sides' centres, against one spread."""
    weights = precisions(errors)
    centres = np.array([np.average(places[own], weights=weights[own]) for own in (~side, side)])
    shares, gap = np.array([1 - side.mean(), side.mean()]), centres[1] - centres[0]
    if gap <= 0:
        return -np.inf
    middle, unit = shares @ centres, gap * np.sqrt(shares.prod())
    some = slice(None, None, 1 + len(places) // _MOST_PEOPLE)
    seen = (places[some] - middle) / unit, errors[some] / unit
    groups = [
        _fit(*seen, (centres - middle) / unit, np.array(widths) * gap / unit, shares)
        for widths in _WIDTHS
    ]
    spreads = []
    for points in _SPREADS:
        widths = 0.6 * np.gradient(points)
        size, even = (
            np.sqrt(points.var() + np.mean(widths**2)),
            np.full(len(points), 1 / len(points)),
        )
        spreads.append(_fit(*seen, (points - points.mean()) / size, widths / size, even))
    odds = np.array(list(_WIDTHS.values()))
    return float(logsumexp(groups, b=odds / odds.sum()) - logsumexp(spreads, b=1 / len(spreads)))


def precisions(errors: Floats) -> Floats:
    """Weights under which neither the best known nor the least known count too much."""
    return np.asarray(1 / (errors**2 + np.median(errors**2)))


def _fit(places: Floats, errors: Floats, centres: Floats, widths: Floats, shares: Floats) -> float:
    """The log likelihood of a mixture of normals, summed over where it lies and how wide it is."""
    people = len(places)
    shifts = np.linspace(-2, 2, 7)[:, None, None] / np.sqrt(people)
    scales = np.exp(np.linspace(-1.2, 0.8, 9) * (6 / people) ** 0.25)[:, None]
    places, errors = places[:, None, None, None], errors[:, None, None, None]
    chances = _normal(places - shifts - scales * centres, np.hypot(errors, scales * widths))
    chances += _STRAYS * _normal(places, np.hypot(errors, 2))
    return float(logsumexp(np.log(chances @ shares + 1e-300).sum(axis=0)))


def _normal(distance: Floats, deviation: Floats) -> Floats:
    return np.asarray(np.exp(-0.5 * (distance / deviation) ** 2) / deviation)
