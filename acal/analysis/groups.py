"""Agreement within and between groups of annotators who share an attribute."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from acal.analysis import distances
from acal.analysis.coefficients import krippendorff_alpha, pairwise_agreement
from acal.analysis.figure import ONE_LABEL, Figure, delta_method, mean_share, undefined
from acal.data.annotations import Floats, Votes
from acal.data.questions import Question
from acal.errors import Note

MOST_GROUPS = 12
NUMBER_BANDS = 4


@dataclass(frozen=True)
class GroupAgreement:
    """Agreement between two groups, or within one when `first` and `second` are the same."""

    attribute: str
    first: str
    second: str
    annotators: tuple[int, int]
    pairwise_agreement: Figure
    alpha: Figure


def compare_groups(
    votes: Votes, attributes: pd.DataFrame
) -> tuple[tuple[GroupAgreement, ...], tuple[Note, ...]]:
    """The comparisons for each column of `attributes` (a row per annotator), and notes."""
    found: list[GroupAgreement] = []
    notes = []
    for attribute in attributes:
        group, sizes, note = active_groups(votes, attributes[attribute])
        notes += [Note(note)] if note else []
        counts = {
            str(name): votes.select((group == name)[votes.annotator]).item_counts().astype(float)
            for name in sizes.index
        }
        for first, second in combinations_with_replacement(counts, 2):
            one, other = counts[first], counts[second]
            figures = (
                (pairwise_agreement(one), krippendorff_alpha(one, votes.question))
                if first == second
                else _between(one, other, votes.question)
            )
            people = int(sizes[first]), int(sizes[second])
            found.append(GroupAgreement(str(attribute), first, second, people, *figures))
    return tuple(found), tuple(notes)


def active_groups(
    votes: Votes, values: pd.Series[Any]
) -> tuple[pd.Categorical[Any], pd.Series[int], str]:
    """Everyone's group; how many voters each of the groups to compare has; and perhaps a note."""
    group = attribute_groups(values)
    active = np.bincount(votes.annotator, minlength=len(values)) > 0
    sizes = pd.Series(group[active]).value_counts(sort=False)
    sizes = sizes[sizes > 0]
    if len(sizes) <= MOST_GROUPS:
        return group, sizes, ""
    if (sizes > 1).sum() < 2:
        note = f"{values.name!r} differs for nearly everyone, so it forms no groups."
        return group, sizes.iloc[:0], note
    note = (
        f"{values.name!r} has {len(sizes)} values; the {MOST_GROUPS} largest groups are compared."
    )
    return group, sizes.nlargest(MOST_GROUPS), note


def attribute_groups(values: pd.Series[Any]) -> pd.Categorical[Any]:
    """Everyone's group. Numbers with many values, such as ages, are cut at their quartiles."""
    text = values.astype("string").str.strip()
    text = text.mask(text.str.lower().isin(["", "nan"]))
    numbers = pd.to_numeric(text, errors="coerce").astype(float).replace([np.inf, -np.inf], np.nan)
    if numbers.nunique() <= MOST_GROUPS or numbers.count() < 0.8 * text.count():
        return pd.Categorical(text)
    band = pd.qcut(numbers, NUMBER_BANDS, labels=False, duplicates="drop")
    names = {at: f"{part.min():g} to {part.max():g}" for at, part in numbers.groupby(band)}
    return pd.Categorical(band.map(names), categories=list(names.values()))


def _between(one: Floats, other: Floats, question: Question) -> tuple[Figure, Figure]:
    """Alpha's ratio of observed to chance disagreement, with one answer from each group."""
    shared = one.any(axis=1) & other.any(axis=1)
    if not shared.any():
        nothing = undefined("No item was answered by both groups.")
        return nothing, nothing
    one, other = one[shared], other[shared]
    size, other_size = one.sum(axis=1), other.sum(axis=1)
    agreement = mean_share((one * other).sum(axis=1) / (size * other_size))
    distance = distances.krippendorff(question, (one + other).sum(axis=0))
    # As in alpha, an item weighs as much as it has answers.
    weight = (size + other_size) / (size + other_size).sum()
    one, other = one / size[:, None], other / other_size[:, None]
    mix, other_mix = weight @ one, weight @ other
    chance = mix @ distance @ other_mix
    if chance <= 0:
        return agreement, undefined(ONE_LABEL, len(one))
    apart = ((one @ distance) * other).sum(axis=1)
    ratio = weight @ apart / chance
    pull = one @ distance @ other_mix + other @ distance @ mix - chance
    influence = weight * (ratio * pull - apart) / chance
    return agreement, delta_method(1 - ratio, influence, len(one), 1 - mix @ other_mix)


class GroupGrid(NamedTuple):
    attribute: str
    sizes: dict[str, int]
    cells: dict[tuple[str, str], GroupAgreement]


def group_grids(groups: Sequence[GroupAgreement], smallest: int = 1) -> list[GroupGrid]:
    """A grid for each attribute that has two or more groups of at least `smallest` people."""
    grids: dict[str, GroupGrid] = {}
    for group in groups:
        if min(group.annotators) >= smallest:
            grid = grids.setdefault(group.attribute, GroupGrid(group.attribute, {}, {}))
            grid.sizes[group.second] = group.annotators[1]
            grid.cells[group.first, group.second] = grid.cells[group.second, group.first] = group
    return [grid for grid in grids.values() if len(grid.sizes) > 1]
