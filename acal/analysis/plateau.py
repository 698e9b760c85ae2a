"""Whether more labels still improve the model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_FEWEST_ANSWERS = 500
_FEWEST_VERSIONS = 4
# Doubling the answers must add this share to the model's lead to count as helping.
_WORTHWHILE = 0.1
_LEAST_LEAD = 0.001


class Checkpoint(NamedTuple):
    """One model version: the answers that it learned from, and JS on the same held-out items."""

    answers: int
    js: float | None
    prior_js: float | None


def plateau(versions: Sequence[Checkpoint]) -> str | None:
    """A sentence if more labels have stopped helping; None if they help, or it is too soon to say.

    Fits the model's lead over the prior against the logarithm of the answers, back to when there
    were half as many. It speaks only if the slope is surely small. A falling lead is no evidence:
    it comes of contested items gaining votes, while the model may well be improving.
    """
    from scipy.special import stdtrit

    # A difference, not a ratio: both JS fall alike as the held-out items gain votes.
    lead = {v.answers: v.prior_js - v.js for v in versions if v.js is not None and v.prior_js}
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
    steepest = abs(slope) + stdtrit(freedom, 0.9) * error
    # A model that has yet to beat the prior has not stopped improving: it has not started.
    if lead[latest] < _LEAST_LEAD or steepest >= _WORTHWHILE * lead[latest]:
        return None
    return (
        f"More labels have stopped helping the model: from {since:,} answers to {latest:,}, its "
        f"lead over the prior's JS went from {lead[since]:.3f} to {lead[latest]:.3f}. They "
        "still sharpen the estimates of the tasks that get them."
    )
