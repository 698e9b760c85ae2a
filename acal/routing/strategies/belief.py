"""How well each item's distribution over the whole team is known.

An item's shares are Dirichlet, with the prediction as prior and its votes as evidence. The people
who have not answered are a Dirichlet-multinomial draw, so the doubt ends when everyone has.
"""

from dataclasses import dataclass

import numpy as np

from acal.data.annotations import Floats, Indices
from acal.data.distributions import entropy
from acal.routing.snapshot import Snapshot

# What the label prior is worth, in votes, until a model has measured it.
_DEFAULT_CONCENTRATION = 3.0
_Z_90 = 1.645


@dataclass(frozen=True, eq=False)
class Belief:
    shares: Floats
    """By item and label: what the next person is expected to say."""
    weight: Floats
    """By item: the votes that this is worth. Answers on their way count already."""
    unheard: Floats
    """By item: how many of the team have not been asked."""
    team: int

    def variance(self) -> Floats:
        """Of the team's share, by item and label."""
        spread = self.unheard * (self.weight + self.unheard) / (self.weight + 1) / self.team**2
        return self.shares * (1 - self.shares) * spread[:, None]

    def width(self) -> Floats:
        """By item: the widest of the labels' 90% intervals, by the normal approximation."""
        return np.asarray(np.minimum(2 * _Z_90 * np.sqrt(self.variance().max(axis=1)), 1))

    def gain(self) -> Floats:
        """By item: the mutual information between one more answer and the item's shares."""
        from scipy.special import digamma

        evidence = self.shares * self.weight[:, None]
        lasting = digamma(self.weight + 1) - (self.shares * digamma(evidence + 1)).sum(axis=1)
        return np.asarray((entropy(self.shares) - lasting) * (self.unheard > 0))


def belief(snapshot: Snapshot, waiting: Indices | None = None) -> Belief:
    """`waiting` counts each item's answers on their way; by default, the snapshot's."""
    counts = snapshot.votes.item_counts()
    totals = counts.sum(axis=0) + 1
    prior = np.broadcast_to(totals / totals.sum(), counts.shape)
    if snapshot.predictions is not None:
        prior = np.where(np.isnan(snapshot.predictions), prior, snapshot.predictions)
    concentration = snapshot.concentration or _DEFAULT_CONCENTRATION
    evidence = concentration * prior + counts
    asked = counts.sum(axis=1) + (snapshot.waiting if waiting is None else waiting)
    heard = snapshot.by_annotator(snapshot.counted(snapshot.answered)) > 0
    team = max(1, int((snapshot.active | heard).sum()))
    return Belief(
        shares=evidence / evidence.sum(axis=1, keepdims=True),
        weight=concentration + asked.astype(float),
        unheard=np.maximum(team - asked, 0).astype(float),
        team=team,
    )
