"""Every agreement figure for one question."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from acal.analysis import breakdown
from acal.analysis.coefficients import COEFFICIENTS, Ratings, measure_coefficients
from acal.analysis.figure import Figure, as_text, interval
from acal.analysis.groups import GroupAgreement, compare_groups
from acal.analysis.pairs import AnnotatorPairs, compare_pairs, pair_heat_map, shared_by
from acal.analysis.samples import (
    ENOUGH_SHARED,
    Measurement,
    Sample,
    count_shared,
    headline_rows,
    measure_each,
    measure_headline,
)
from acal.analysis.slices import CAMP, INSTRUCTIONS, slicing
from acal.analysis.tables import (
    Cell,
    Column,
    Gauge,
    Meter,
    Record,
    ResultTable,
    as_json,
    fields_as_json,
    records,
)
from acal.analysis.win_rates import WinRates, find_comparisons, win_rates
from acal.data.annotations import Annotations, Indices, Mask, Votes
from acal.data.questions import Question
from acal.errors import AcalError, Note, Use
from acal.numbers import count, decimal, percent

SKEWED = 0.75
"""From this share of one label on, kappa needs a warning."""
_CAMPS_AGREE = Note(
    "Camps are found from these same answers, so agreement within one is overstated."
)


class PairNote(Note):
    """A caution on Cohen's kappa or the pairs, which leaves alpha as it is."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Agreement(Measurement):
    """How far annotators agree on one question.

    Shares run from 0 to 1. In data frames, NaN stands for what is undefined.
    """

    question: Question
    annotations: int
    figures: dict[str, Figure]
    """Every coefficient that suits the scale, by its JSON key."""
    pair: tuple[str, str] | None
    pair_count: int
    heat_map: Indices = field(repr=False)
    """Pairs of answers to one item, by label and label. For a `pair`, rows are its first."""
    pairs: pd.DataFrame = field(repr=False)
    """`first`, `second`, `shared`, `percent_agreement`, `cohen_kappa` (weighted too on a scale),
    `few_shared` and `reason`, by falling `shared`."""
    by_label: pd.DataFrame = field(repr=False)
    """`label`, `answers`, `prevalence`, `agreement`, `alpha` and `reason`."""
    by_item: pd.DataFrame = field(repr=False)
    """`item_id`, `answers`, `entropy` and `counts` by label, the most split first."""
    by_annotator: pd.DataFrame = field(repr=False)
    """`annotator_id`, `answers`, `counts` by label, and `agreement` and `kappa` with the others
    on the `shared` items, the busiest first."""
    groups: tuple[GroupAgreement, ...] = field(repr=False)
    notes: tuple[Note, ...]
    votes: Votes = field(repr=False)
    """Those that were measured."""
    win_rates: WinRates | None = field(default=None, repr=False)
    """For a preference between two systems that the items name. It covers every version."""
    by: dict[str, dict[str, Agreement]] = field(default_factory=dict, repr=False)
    """By name and part, each measured as if its answers were all that there is."""

    @property
    def alpha(self) -> Figure:
        return self.krippendorff_alpha

    @property
    def krippendorff_alpha(self) -> Figure:
        return self.figures["krippendorff_alpha"]

    @property
    def fleiss_kappa(self) -> Figure:
        return self.figures["fleiss_kappa"]

    @property
    def cohen_kappa(self) -> Figure:
        return self.figures["cohen_kappa"]

    @property
    def gwet_ac1(self) -> Figure:
        return self.figures["gwet_ac1"]

    @property
    def pairwise_agreement(self) -> Figure:
        return self.figures["pairwise_agreement"]

    @property
    def percent_agreement(self) -> Figure:
        return self.figures["percent_agreement"]

    @property
    def pair_notes(self) -> list[Note]:
        return [note for note in self.notes if isinstance(note, PairNote)]

    @property
    def solid_pairs(self) -> pd.DataFrame:
        """Those who share enough items to be judged."""
        return self.pairs[~self.pairs["few_shared"]]

    @property
    def thin_pair_count(self) -> int:
        """0 too if so many pairs are solid that they fill `pairs`."""
        return self.pair_count - len(self.solid_pairs) if self.pairs["few_shared"].any() else 0

    def part_tables(self) -> dict[str, ResultTable[Agreement]]:
        """By name, without the versions of the instructions where `version_table` has them."""
        versions = [str(one.instructions) for one in self.versions]
        return {
            name: self.part_table(name)
            for name, parts in self.by.items()
            if parts and (name, list(parts)) != (INSTRUCTIONS, versions)
        }

    def part_table(self, name: str) -> ResultTable[Agreement]:
        names = {one: part for part, one in self.by[name].items()}
        columns: list[Column[Agreement]] = [Column(name, lambda one: names[one])]
        if self.versions:
            columns.append(Column("Version", lambda one: str(one.instructions or "")))
        return self.table_of(list(names), *columns)

    def coefficient_table(self) -> ResultTable[str]:
        def name(key: str) -> Cell:
            term, reason = COEFFICIENTS[key], self.figures[key].reason
            return Cell(term.name, reason or term.meaning, reason)

        def value(key: str, of: Agreement = self) -> str:
            return as_text(of.figures[key].value, COEFFICIENTS[key].is_share, 3)

        def ends(key: str, of: Agreement = self) -> str:
            return interval(of.figures[key], COEFFICIENTS[key].is_share, 3)

        title = "Random sample" if self.all else "Value"
        table: ResultTable[str] = ResultTable(
            list(self.figures),
            [
                Column("Figure", name),
                Column(title, lambda key: Cell(value(key), weight="strong")),
                Column("95% interval", lambda key: Cell(ends(key), weight="faint")),
                Column("From 0 to 1", lambda key: Gauge(self.figures[key]), "picture", True),
            ],
        )
        if not (whole := self.all):
            return table
        return table.beside(
            Column("All tasks", lambda key: Cell(value(key, whole), ends(key, whole)))
        )

    def label_table(self) -> ResultTable[Record]:
        position = self.question.labels.index
        return ResultTable(
            records(self.by_label),
            [
                Column("Label", lambda row: row["label"]),
                Column("", lambda row: Meter(row["prevalence"], position(row["label"])), "picture"),
                Column("Share", lambda row: percent(row["prevalence"])),
                Column("Matched", lambda row: percent(row["agreement"])),
                Column("Alpha", lambda row: Cell(decimal(row["alpha"]), reason=row["reason"])),
            ],
        )

    def summary(self) -> dict[str, Any]:
        """The counts and coefficients as JSON, without the tables."""
        return {
            "question": self.question.name,
            **fields_as_json(self.question, "scale", "labels"),
            **fields_as_json(self, "sample", "pair", "items", "annotators", "annotations"),
            **as_json(self.figures),
            **fields_as_json(self, "win_rates", "notes"),
            "all": self.all.summary() if self.all else None,
            "instructions": as_json(self.instructions),
            "versions": [version.summary() for version in self.versions],
            "by": {
                name: {part: one.summary() for part, one in parts.items()}
                for name, parts in self.by.items()
            },
        }

    def to_dict(self) -> dict[str, Any]:
        """Everything, as JSON."""
        parts = "heat_map", "by_label", "groups", "by_annotator", "pair_count", "pairs", "by_item"
        return self.summary() | fields_as_json(self, *parts, "all")


def measure_agreement(
    annotations: Annotations,
    question: str | None = None,
    *,
    sample: Sample | None = None,
    pair: tuple[str, str] | None = None,
    by: str | Sequence[str] = (),
    by_camp: bool = False,
) -> Agreement:
    """Agreement on the named question, or on the first.

    `sample` defaults to the random sample where there is one, since routing to dissenters biases
    the rest. `pair` keeps only the items that those two annotators share. `by` names what to
    divide the answers by, as `slicing` takes it. `by_camp` makes the team's camps one more
    grouping for win rates.
    """
    votes, comparisons = annotations.votes(question), find_comparisons(annotations, question)
    rows, attributes = annotations.rows(question), annotations.annotators

    def measure(own: Mask, sample: Sample) -> Agreement:
        found = _measure(shared_by(votes.select(own), pair), sample, attributes, pair)
        return replace(found, notes=(*annotations.left_out_notes(), *found.notes))

    found = measure_headline(rows, annotations.versions, sample, measure)
    for name in dict.fromkeys([by] if isinstance(by, str) else by):
        found = _with_parts(found, name, annotations, votes, sample)
    if not comparisons:
        return found
    groupings = _with_camps(annotations, question) if by_camp and not pair else attributes
    rates = win_rates(shared_by(votes, pair), comparisons, groupings)
    if not found.all or (random := headline_rows(rows, sample)) is None:
        return replace(found, win_rates=rates)
    sampled = win_rates(shared_by(votes.select(random), pair), comparisons, groupings)
    return replace(found, win_rates=sampled, all=replace(found.all, win_rates=rates))


def _with_parts(
    found: Agreement, name: str, annotations: Annotations, votes: Votes, sample: Sample | None
) -> Agreement:
    question, pair = votes.question.name, found.pair
    if not len(votes):
        return replace(found, by=found.by | {name: {}})
    cut = slicing(annotations, name, question)
    if pair and cut.kind == "annotators":
        raise AcalError(
            f"{cut.name!r} divides the team, and one pair cannot be divided.",
            Use("Go by a column of the items", by=...),
        )

    def measure(own: Mask, sample: Sample) -> Agreement:
        # Compact, or every part would cost as much as the whole.
        return _measure(shared_by(votes.select(own), pair).compact(), sample, pd.DataFrame(), pair)

    part = cut.of_votes(votes)
    owns = (part == at for at in range(len(cut.parts)))
    each = measure_each(owns, annotations.rows(question), annotations.versions, sample, measure)
    are_camps = (cut.name, cut.kind) == (CAMP, "annotators") and CAMP not in annotations.annotators
    notes = [_CAMPS_AGREE] if are_camps and len(cut.parts) > 1 else []
    if unplaced := int((part < 0).sum()):
        notes.append(Note(f"No part has the {count(unplaced, 'answer')} with no {cut.name!r}."))
    parts = dict(zip(cut.parts, each, strict=True))
    return replace(found, by=found.by | {cut.name: parts}, notes=(*found.notes, *notes))


def _with_camps(annotations: Annotations, question: str | None) -> pd.DataFrame:
    """The annotators' attributes, and their camp if there are several."""
    # Imported here: it needs scipy, which would slow every other run.
    from acal.analysis.camps import find_camps

    attributes = annotations.annotators
    if "camp" in attributes:
        return attributes
    membership = find_camps(annotations, question).membership
    return attributes.assign(camp=membership) if membership.nunique() > 1 else attributes


def _measure(
    votes: Votes, sample: Sample, attributes: pd.DataFrame, pair: tuple[str, str] | None
) -> Agreement:
    counts = votes.item_counts().astype(np.float64)
    pairs = compare_pairs(votes)
    groups, group_notes = ((), ()) if pair else compare_groups(votes, attributes)
    by_item, by_annotator = breakdown.by_item(votes, counts), breakdown.by_annotator(votes, counts)
    return Agreement(
        question=votes.question,
        sample=sample,
        items=len(by_item),
        annotators=len(by_annotator),
        annotations=len(votes),
        figures=measure_coefficients(Ratings(votes, counts, pairs)),
        pair=pair,
        pair_count=pairs.count,
        heat_map=pair_heat_map(votes, *pair) if pair else breakdown.heat_map(counts),
        pairs=pairs.table,
        by_label=breakdown.by_label(votes.question.labels, counts),
        by_item=by_item,
        by_annotator=by_annotator,
        groups=groups,
        notes=(*_cautions(votes, pairs), *group_notes),
        votes=votes,
    )


def _cautions(votes: Votes, pairs: AnnotatorPairs) -> Iterator[Note]:
    overlapping = count_shared(votes)
    if 0 < overlapping < ENOUGH_SHARED:
        yield Note(
            f"Only {overlapping} of the items had two or more answers: too few to conclude much."
        )
    elif pairs.is_thin:
        yield PairNote(
            f"Cohen's kappa rests mostly on pairs who share fewer than {ENOUGH_SHARED} items, "
            "which pulls it towards 0. Read alpha instead."
        )
    shares = np.bincount(votes.label, minlength=1) / max(len(votes), 1)
    if overlapping and SKEWED <= shares.max() < 1:
        yield Note(
            f"{min(shares.max(), 0.99):.0%} of the answers are "
            f"{votes.question.labels[shares.argmax()]!r}. With so "
            "skewed a mix, kappa and alpha can be low though most answers match: read AC1 too."
        )
    numbers = 0 if votes.number is None else len(np.unique(votes.number))
    if overlapping and numbers > np.count_nonzero(shares):
        yield Note(
            "The team's alpha uses the exact numbers. Every other figure puts them into "
            f"{len(votes.question.labels)} bins."
        )
    if pairs.sampled:
        yield PairNote(
            "There are too many pairs to compare, so Cohen's kappa and the pairs rest on a random "
            f"{pairs.sampled:,} of the annotators. Every other figure covers all of them."
        )
    if len(pairs.table) < pairs.count:
        yield PairNote(
            f"Of {pairs.count:,} pairs, the {len(pairs.table):,} who share the most items are "
            "listed. The mean covers all of them."
        )
