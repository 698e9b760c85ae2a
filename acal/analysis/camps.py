"""Whether a team holds distinct points of view, who holds which, and on what they part."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from string import ascii_uppercase
from typing import Any, Literal

import numpy as np
import pandas as pd

from acal.analysis import distances
from acal.analysis.coefficients import krippendorff_alpha
from acal.analysis.division import (
    FEWEST_ANNOTATORS,
    FEWEST_ANSWERS,
    Division,
    label_features,
    split_team,
)
from acal.analysis.figure import Figure
from acal.analysis.groups import MOST_GROUPS, attribute_groups
from acal.analysis.tables import Column, ResultTable, fields_as_json
from acal.data.annotations import Annotations, Floats, Indices, Votes
from acal.data.distributions import soft_labels
from acal.data.questions import Question
from acal.errors import Note
from acal.numbers import count

CampsFound = Literal["camps", "degree", "alike", "too little data"]

SPLITTING_ITEMS = 20
MARKED_HABIT = 0.05
SHUFFLES = 1999
RISK = 0.05


@dataclass(frozen=True)
class Camp:
    name: str
    annotators: tuple[str, ...]
    answers: int
    shares: dict[str, float]
    """How often its annotators chose each label, on items that another camp answered too."""
    others_shares: dict[str, float] | None
    """How often the other camps did, on those items."""
    alpha: Figure
    """Agreement within the camp."""

    @property
    def habit(self) -> str:
        """What sets it apart, in a sentence."""
        others = self.others_shares
        if others is None:
            return ""
        label = max(self.shares, key=lambda label: self.shares[label] - others[label])
        if self.shares[label] - others[label] < MARKED_HABIT:
            return "Uses the labels about as often as the others do, but on different items."
        return (
            f"Chooses {label!r} in {self.shares[label]:.0%} of its answers, where the others "
            f"choose it in {others[label]:.0%}."
        )

    def to_dict(self) -> dict[str, Any]:
        return fields_as_json(self) | {"habit": self.habit}


@dataclass(frozen=True)
class SplittingItem:
    item_id: str
    text: dict[str, str]
    gap: float
    """How far apart the two most distant camps are, from 0 (the same answers) to 1."""
    counts: dict[str, list[int]]
    """Each camp's answers, by label."""


@dataclass(frozen=True)
class Alignment:
    """How far camps line up with one thing that is known of the annotators."""

    attribute: str
    cramers_v: float
    """0 when the attribute says nothing of a person's camp, and 1 when it settles it."""
    p_value: float
    """How often shuffled camps line up as well."""
    lines_up: bool
    """Whether that is beyond chance, allowing for the number of attributes tried."""
    groups: dict[str, dict[str, int]]
    """Annotators by the attribute's value and camp."""

    def table(self, smallest_group: int = 1) -> ResultTable[str]:
        def camp(name: str) -> Column[str]:
            return Column(name, lambda group: count(self.groups[group][name]))

        shown = [
            name for name, sizes in self.groups.items() if sum(sizes.values()) >= smallest_group
        ]
        return ResultTable(
            shown, [Column("Group", str), *map(camp, next(iter(self.groups.values())))]
        )


@dataclass(frozen=True, eq=False)
class Camps:
    """A team with no camps is one camp, which holds everyone."""

    question: Question
    finding: CampsFound
    camps: tuple[Camp, ...]
    """The largest first."""
    unplaced: dict[str, str]
    """Who has no position, and why. Where there are several camps, they are in none."""
    map: pd.DataFrame = field(repr=False)
    """`annotator_id`, `camp`, `answers`, and `x` and `y`: people who answer alike lie close."""
    attributes: tuple[Alignment, ...] = field(repr=False)
    splitting_items: tuple[SplittingItem, ...] = field(repr=False)
    notes: tuple[Note, ...]

    @property
    def membership(self) -> pd.Series[str]:
        """The name of each annotator's camp."""
        names = {annotator: camp.name for camp in self.camps for annotator in camp.annotators}
        return pd.Series(names, dtype=str, name="camp")

    @property
    def is_mapped(self) -> bool:
        """Whether enough annotators are placed for camps to be sought."""
        return len(self.map) >= FEWEST_ANNOTATORS

    @property
    def verdict(self) -> str:
        if self.finding == "degree" and self.notes:
            return "Annotators differ by degree. We cannot tell yet whether there are camps too."
        return {
            "camps": f"The team holds {len(self.camps)} distinct points of view.",
            "degree": "One camp: annotators differ by degree, with no gap between them.",
            "alike": "One camp: the answers show no distinct points of view.",
            "too little data": "We cannot tell yet whether there are camps: too little data.",
        }[self.finding]

    def to_dict(self) -> dict[str, Any]:
        return {
            "question": self.question.name,
            "labels": list(self.question.labels),
            **fields_as_json(self, "finding", "verdict", "camps"),
            "unplaced": [
                {"annotator_id": who, "reason": why} for who, why in self.unplaced.items()
            ],
            **fields_as_json(self, "map", "attributes", "splitting_items", "notes"),
        }


def camp_name(number: int) -> str:
    return f"Camp {ascii_uppercase[number] if number < len(ascii_uppercase) else number + 1}"


def find_camps(annotations: Annotations, question: str | None = None) -> Camps:
    """The camps on the named question, or the first. Attributes play no part in finding them."""
    votes = annotations.votes(question)
    split = split_team(votes)
    ids, answers = pd.Index(votes.annotator_ids), votes.annotator_counts().sum(axis=1)
    names = [camp_name(number) for number in range(split.camps)]
    counts = np.array(
        [votes.select(split.camp[votes.annotator] == at).item_counts() for at in range(len(names))]
    )
    placed = np.isfinite(split.map[:, 0])
    camp = pd.Categorical.from_codes(split.camp.tolist(), pd.Index(names))
    positions = {"annotator_id": ids, "camp": camp.astype(str), "answers": answers}
    several = len(names) > 1
    return Camps(
        question=votes.question,
        finding=_finding(split, int(placed.sum())),
        camps=tuple(
            _camp(
                name, tuple(ids[split.camp == at]), counts[at], counts.sum(axis=0), votes.question
            )
            for at, name in enumerate(names)
        ),
        unplaced={ids[at]: _reason(split, at) for at in np.flatnonzero(~placed & (answers > 0))},
        map=pd.DataFrame(positions | {"x": split.map[:, 0], "y": split.map[:, 1]})[placed],
        attributes=_alignments(camp, annotations.annotators) if several else (),
        splitting_items=_splitting(annotations, votes, split, counts) if several else (),
        notes=() if several else tuple(_cautions(split, int(placed.sum()))),
    )


def _finding(split: Division, placed: int) -> CampsFound:
    if split.camps > 1:
        return "camps"
    if split.differs:
        return "degree"
    return "too little data" if placed < FEWEST_ANNOTATORS or split.needed else "alike"


def _reason(split: Division, annotator: int) -> str:
    if split.blind[annotator]:
        return "Their answers hardly depend on the item, so they show no point of view."
    return f"They share fewer than {FEWEST_ANSWERS} items with others."


def _cautions(split: Division, placed: int) -> Iterator[Note]:
    if placed < FEWEST_ANNOTATORS:
        yield Note(
            f"Camps take {FEWEST_ANNOTATORS} annotators with {FEWEST_ANSWERS} or more answers each "
            f"to items that others answered too, and there are {placed}."
        )
    elif split.two_sides:
        yield Note(
            "Two sides of the team answer differently, but they could be two camps or the ends of "
            f"one range. More annotators would help to tell, as would about {split.needed:,} "
            f"shared items a person, where a typical one has {split.shared:,}."
        )
    elif split.needed:
        yield Note(
            f"A typical annotator shares {split.shared:,} items with others, so even camps that "
            "differ on a quarter of the items could be missed. Look again at about "
            f"{split.needed:,}."
        )


def _camp(
    name: str, annotators: tuple[str, ...], own: Indices, team: Indices, question: Question
) -> Camp:
    def by_label(counts: Indices | Floats) -> dict[str, float]:
        return dict(zip(question.labels, soft_labels(counts.sum(axis=0)).tolist(), strict=True))

    others = team - own
    met = own.any(axis=1) & others.any(axis=1)
    # The others' shares weigh each item as the camp's own do.
    matched = soft_labels(others[met]) * own[met].sum(axis=1, keepdims=True)
    return Camp(
        name,
        annotators,
        int(own.sum()),
        by_label(own[met] if met.any() else own),
        by_label(matched) if met.any() else None,
        krippendorff_alpha(own.astype(np.float64), question),
    )


def _splitting(
    annotations: Annotations, votes: Votes, split: Division, counts: Indices
) -> tuple[SplittingItem, ...]:
    """Items by their sum of squares between camps, which weighs a gap by the answers behind it."""
    totals, sizes = counts @ label_features(votes.question), counts.sum(axis=2)
    between = (np.square(totals).sum(axis=2) / np.maximum(sizes, 1)).sum(axis=0)
    between -= np.square(totals.sum(axis=0)).sum(axis=1) / np.maximum(sizes.sum(axis=0), 1)
    order = np.argsort(-between.round(9), kind="stable")[:SPLITTING_ITEMS]
    texts = annotations.items[list(annotations.text_columns)].fillna("")
    return tuple(
        SplittingItem(
            votes.item_ids[item],
            {str(name): str(text) for name, text in texts.iloc[item].items() if text},
            _gap(counts[sizes[:, item] > 0, item], votes.question),
            {camp_name(at): counts[at, item].tolist() for at in range(split.camps)},
        )
        for item in order[between[order] > 1e-6]
    )


def _gap(counts: Indices, question: Question) -> float:
    shares = soft_labels(counts)
    if question.scale == "nominal":
        return float(np.abs(shares[:, None] - shares).sum(axis=2).max() / 2)
    places = distances.positions(question)
    return float(np.ptp(shares @ places) / np.ptp(places))


def _alignments(camp: pd.Categorical[str], attributes: pd.DataFrame) -> tuple[Alignment, ...]:
    """One for each attribute that forms groups, the closest first. Rows are annotators."""
    tables = {}
    for attribute in attributes:
        group = pd.Series(attribute_groups(attributes[attribute]))[camp.codes >= 0]
        sizes = group.value_counts()
        kept = group[group.isin(sizes.index[:MOST_GROUPS])].cat.remove_unused_categories()
        if (sizes > 1).sum() > 1 and len(set(camp.codes[kept.index])) > 1:
            tables[str(attribute)] = kept
    found = (
        _alignment(name, pd.Categorical(group), camp[group.index.to_numpy()], RISK / len(tables))
        for name, group in tables.items()
    )
    return tuple(sorted(found, key=lambda alignment: (alignment.p_value, -alignment.cramers_v)))


def _alignment(
    attribute: str, group: pd.Categorical[Any], camp: pd.Categorical[str], risk: float
) -> Alignment:
    rng, shape = np.random.default_rng(0), (len(group.categories), len(camp.categories))
    orders = chain([camp.codes], (rng.permutation(camp.codes) for _ in range(SHUFFLES)))
    cells = (np.ravel_multi_index((group.codes, codes), shape) for codes in orders)
    tables = np.array([np.bincount(one, minlength=np.prod(shape)).reshape(shape) for one in cells])
    values = _cramers_v(tables)
    p_value = float((values >= values[0] - 1e-12).mean())
    groups = {
        str(name): dict(zip(camp.categories, row, strict=True))
        for name, row in zip(group.categories, tables[0].tolist(), strict=True)
    }
    return Alignment(attribute, float(values[0]), p_value, p_value < risk, groups)


def _cramers_v(tables: Indices) -> Floats:
    tables = tables[:, :, tables[0].any(axis=0)]
    margins = np.outer(tables[0].sum(axis=1), tables[0].sum(axis=0))
    spread = (tables**2 / margins).sum(axis=(1, 2)) - 1
    return np.asarray(np.sqrt(np.maximum(spread, 0) / (min(margins.shape) - 1)))
