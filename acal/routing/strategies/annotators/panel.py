from functools import cached_property

import numpy as np

from acal.data.annotations import Floats
from acal.routing.strategies.base import AnnotatorStrategy, Choice

# A person's own answers and the team's count equally once they have given this many.
_SHRINKAGE = 10
# Squared leanings sum to about 0.1, so this puts a group's fair share ahead of them.
_GROUP_WEIGHT = 2.0


class Panel(AnnotatorStrategy):
    """The person whose leaning best cancels that of the people who already have the item.

    A leaning is the difference between a person's expected label shares and the team's. With
    `balance_groups`, each panel first mirrors the team's groups.
    """

    reason = "they bring its panel closest to the team as a whole"

    def scores(self, choice: Choice) -> Floats:
        return balancing(choice, self._traits)

    @cached_property
    def group_traits(self) -> Floats:
        """By annotator and group, around the team's mean; no columns unless groups are balanced."""
        groups = self.snapshot.groups
        if not self.policy.balance_groups or groups is None:
            return np.zeros((len(self.snapshot.active), 0))
        membership = _GROUP_WEIGHT * (groups[:, None] == np.unique(groups))
        return np.asarray(membership - membership[self.snapshot.active].mean(axis=0))

    @cached_property
    def _traits(self) -> Floats:
        shares = self._expected_shares()
        return np.hstack([shares - shares[self.snapshot.active].mean(axis=0), self.group_traits])

    def _expected_shares(self) -> Floats:
        counts = self.snapshot.votes.annotator_counts()
        prior = (counts.sum(axis=0) + 1) / (counts.sum() + counts.shape[1])
        leanings = self.snapshot.leanings
        odds = counts + _SHRINKAGE * prior if leanings is None else prior * np.exp(leanings)
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def balancing(choice: Choice, traits: Floats) -> Floats:
    """The part of -|panel + annotator|² that depends on the annotator."""
    return np.asarray(-2 * (choice.seated @ traits) @ traits.T - (traits**2).sum(axis=1))
