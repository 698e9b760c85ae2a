"""Annotators' attributes as they may be published: nobody's mix of them is rare (k-anonymity)."""

from collections.abc import Sequence

import pandas as pd

from acal.analysis.groups import attribute_groups
from acal.analysis.privacy import SMALLEST_GROUP
from acal.formats.cells import as_text


def common_attributes(people: pd.DataFrame, order: Sequence[str]) -> pd.DataFrame:
    """Blanks included, each row is that of at least `SMALLEST_GROUP` people.

    Numbers are put into bands. Whoever is still rare loses one attribute after another, the most
    varied first. If that leaves one or two with none, the blank itself would point at them, so
    others join them, in an `order` that readers must be unable to work out. Where no group can
    spare them, the smallest joins whole.
    """
    if not (_sizes(people) < SMALLEST_GROUP).any():
        return people
    shown = pd.DataFrame({name: attribute_groups(people[name]) for name in people}, people.index)
    shown = shown.astype(object)
    for name in shown.nunique().sort_values(ascending=False, kind="stable").index:
        shown.loc[_sizes(shown) < SMALLEST_GROUP, name] = None
    blank = shown.isna().all(axis="columns")
    if 0 < (lacking := SMALLEST_GROUP - int(blank.sum())) < SMALLEST_GROUP:
        others = shown.loc[[person for person in order if not blank[person]]]
        mixes, sizes = _mixes(others), _sizes(others)
        spare = mixes.groupby(mixes).cumcount() < sizes - SMALLEST_GROUP
        if spare.sum() >= lacking:
            shown.loc[others.index[spare][:lacking]] = None
        else:
            shown.loc[others.index[mixes.isin(mixes[sizes == sizes.min()][:1])]] = None
    return shown.astype("string")


def _sizes(people: pd.DataFrame) -> pd.Series:
    """By person: how many have their mix."""
    mixes = _mixes(people)
    return mixes.map(mixes.value_counts())


def _mixes(people: pd.DataFrame) -> pd.Series:
    rows = [repr(list(map(as_text, row))) for row in people.to_numpy(object).tolist()]
    return pd.Series(rows, people.index, dtype=object)
