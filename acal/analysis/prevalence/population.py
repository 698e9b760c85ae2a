"""Weights for the people on a team, so that its attributes have stated shares."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from acal.analysis.slices import item_values, spelled
from acal.data.annotations import Floats, Indices, Mask
from acal.errors import AcalError, Use
from acal.numbers import listing

_RAKINGS, _CLOSE = 1000, 1e-4


class Margin(NamedTuple):
    """The population's share of each value of an attribute, or of several attributes together."""

    attributes: tuple[str, ...]
    shares: Mapping[tuple[str, ...], float]

    @property
    def name(self) -> str:
        return " and ".join(self.attributes)


def margin_groups(margin: Margin, people: pd.DataFrame, team: Mask) -> Indices:
    """By annotator: their value's position in the margin, or one beyond if it is not known."""
    columns = [spelled(name, people) for name in margin.attributes]
    if None in columns:
        raise AcalError(
            f"The population goes by {margin.attributes[columns.index(None)]!r}, but the "
            f"annotators' attributes are: {listing(list(people)) or 'none'}.",
            Use("Give their attributes", annotator_info=...),
        )
    values = pd.DataFrame({at: item_values(people[name]) for at, name in enumerate(columns)})
    known = values.notna().all(axis="columns").to_numpy()
    own = [tuple(row) for row in values.fillna("").itertuples(index=False)]
    places = {_folded(value): at for at, value in enumerate(margin.shares)}
    group = np.array([places.get(_folded(value), len(places)) for value in own], dtype=np.int64)
    held = listing(sorted({", ".join(own[at]) for at in np.flatnonzero(team & known)})) or "none"
    for at, (value, share) in enumerate(margin.shares.items()):
        if share and not (team & (group == at)).any():
            raise AcalError(
                f"Nobody on the team has {', '.join(value)!r} as their {margin.name}, so no "
                f"weighting can speak for that group. The team's values are: {held}. Add such "
                "people, or leave the group out of the population."
            )
    if len(unlisted := np.flatnonzero(team & known & (group == len(places)))):
        raise AcalError(
            f"Someone on the team has {', '.join(own[unlisted[0]])!r} as their {margin.name}, "
            "which the population does not list. Give it a share, or 0 to leave those people out."
        )
    return group


def raked(team: Mask, margins: Sequence[Margin], groups: Sequence[Indices]) -> Floats:
    """By annotator, summing to 1. Those whose group is not known keep their part of the team."""
    weights = team / team.sum()
    for _ in range(_RAKINGS):
        furthest = 0.0
        for margin, group in zip(margins, groups, strict=True):
            now = np.bincount(group, weights, len(margin.shares) + 1)
            wanted = np.append(np.array(list(margin.shares.values())) * (1 - now[-1]), now[-1])
            furthest = max(furthest, np.abs(wanted - now).max())
            weights = weights * (wanted / np.maximum(now, 1e-300))[group]
        if furthest < _CLOSE:
            return np.asarray(weights / weights.sum())
    raise AcalError(
        f"No weighting of this team has the stated shares of {listing([m.name for m in margins])} "
        "all at once, since those attributes go together on it. State fewer of them."
    )


def _folded(value: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(str.casefold, value))
