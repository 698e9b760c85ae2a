"""Whether more labels still improve the model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_FEWEST_ANSWERS = 300
_FEWEST_VERSIONS = 4
# Doubling the answers must be worth this much of the prior's JS to count as helping.
_WORTHWHILE = 0.03


class Checkpoint(NamedTuple):
    """One model version: the answers that it learned from, and JS on the same held-out items."""

    answers: int
    js: float | None
    prior_js: float | None


def plateau(versions: Sequence[Checkpoint]) -> str | None:
    """A sentence if more labels have stopped helping; None if they help, or it is too soon to say.

    Fits the model's lead over the prior against the logarithm of the answers, back to when there
    were half as many. It speaks only if even the slope's upper 90% bound is too small to pay.
    """
    from scipy.special import stdtrit

    lead = {v.answers: 1 - v.js / v.prior_js for v in versions if v.js is not None and v.prior_js}
    latest = max(lead, default=0)
    since = max((answers for answers in lead if 0 < answers <= latest / 2), default=0)
    counts = sorted(answers for answers in lead if answers >= since)
    if not since or latest < _FEWEST_ANSWERS or len(counts) < _FEWEST_VERSIONS:
        return None
    doublings, leads = np.log2(counts), np.array([lead[answers] for answers in counts])
    doublings, leads = doublings - doublings.mean(), leads - leads.mean()
    slope = doublings @ leads / (doublings @ doublings)
    freedom = len(counts) - 2
    error = np.sqrt(((leads - slope * doublings) ** 2).sum() / freedom / (doublings @ doublings))
    # A model that has yet to beat the prior has not stopped improving: it has not started.
    if lead[latest] < _WORTHWHILE or slope + stdtrit(freedom, 0.9) * error >= _WORTHWHILE:
        return None
    return (
        f"More labels have stopped helping the model: from {since:,} answers to {latest:,}, its "
        f"lead over the prior went from {lead[since]:.0%} to {lead[latest]:.0%}. They still "
        "sharpen the estimates of the tasks that get them."
    )
