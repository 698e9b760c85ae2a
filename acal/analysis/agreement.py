"""Every agreement figure for one question."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from acal.analysis import breakdown, coefficients, distances
from acal.analysis.figure import Figure
from acal.analysis.groups import GroupAgreement, compare_groups
from acal.analysis.pairs import (
    ENOUGH_SHARED,
    AnnotatorPairs,
    compare_pairs,
    pair_heat_map,
    shared_by,
)
from acal.analysis.samples import Instructions, Sample, headline_rows, measure_headline
from acal.analysis.tables import records
from acal.analysis.win_rates import WinRates, find_comparisons, win_rates
from acal.data.annotations import Annotations, Indices, Mask, Votes
from acal.data.questions import Question

__all__ = ["Agreement", "Sample", "measure_agreement", "shared_by"]

SKEWED = 0.75
"""From this share of one label on, kappa needs a warning."""


@dataclass(frozen=True, eq=False)
class Agreement:
    """How far annotators agree on one question. Shares run from 0 to 1.

    Every figure and table is of `sample`. When that is the random sample, `all` has the same for
    all answers. Where the instructions changed, both are of the version `instructions` alone, and
    `versions` has an `Agreement` for each. In tables, NaN stands for what is undefined.
    """

    question: Question
    sample: Sample
    items: int
    annotators: int
    annotations: int
    percent_agreement: Figure
    pairwise_agreement: Figure
    cohen_kappa: Figure
    fleiss_kappa: Figure
    krippendorff_alpha: Figure
    gwet_ac1: Figure
    weighted: dict[str, Figure]
    """On a scale: `cohen_kappa_linear`, `gwet_ac2_linear`, and both with `_quadratic`."""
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
    notes: tuple[str, ...]
    votes: Votes = field(repr=False)
    """Those that were measured."""
    all: Agreement | None = field(default=None, repr=False)
    win_rates: WinRates | None = field(default=None, repr=False)
    """For a preference between two systems that the items name. It covers every version."""
    instructions: Instructions | None = None
    versions: tuple[Agreement, ...] = field(default=(), repr=False)

    @property
    def figures(self) -> dict[str, Figure]:
        """Every coefficient, by its JSON key."""
        return {
            "krippendorff_alpha": self.krippendorff_alpha,
            "fleiss_kappa": self.fleiss_kappa,
            "cohen_kappa": self.cohen_kappa,
            "gwet_ac1": self.gwet_ac1,
            **self.weighted,
            "pairwise_agreement": self.pairwise_agreement,
            "percent_agreement": self.percent_agreement,
        }

    def summary(self) -> dict[str, Any]:
        """The counts and coefficients as JSON, without the tables."""
        return {
            "question": self.question.name,
            "scale": self.question.scale,
            "labels": list(self.question.labels),
            "sample": self.sample,
            "pair": list(self.pair) if self.pair else None,
            "items": self.items,
            "annotators": self.annotators,
            "annotations": self.annotations,
            **{name: figure.to_dict() for name, figure in self.figures.items()},
            "win_rates": self.win_rates.to_dict() if self.win_rates else None,
            "notes": list(self.notes),
            "all": self.all.summary() if self.all else None,
            "instructions": self.instructions.to_dict() if self.instructions else None,
            "versions": [version.summary() for version in self.versions],
        }

    def to_dict(self) -> dict[str, Any]:
        """Everything, as JSON."""
        return self.summary() | {
            "heat_map": self.heat_map.tolist(),
            "by_label": records(self.by_label),
            "groups": [group.to_dict() for group in self.groups],
            "by_annotator": records(self.by_annotator),
            "pair_count": self.pair_count,
            "pairs": records(self.pairs),
            "by_item": records(self.by_item),
            "all": self.all.to_dict() if self.all else None,
        }


def measure_agreement(
    annotations: Annotations,
    question: str | None = None,
    *,
    sample: Sample | None = None,
    pair: tuple[str, str] | None = None,
    camps: pd.Series[str] | None = None,
) -> Agreement:
    """Agreement on the named question, or on the first.

    `sample` defaults to the random sample where there is one, since routing to dissenters biases
    the rest. `pair` keeps only the items that those two annotators share. `camps`, by annotator
    id, is one more grouping for win rates.
    """
    votes, contests = annotations.votes(question), find_comparisons(annotations, question)
    rows, attributes = annotations.rows(question), annotations.annotators

    def measure(own: Mask, sample: Sample) -> Agreement:
        found = _measure(shared_by(votes.select(own), pair), sample, attributes, pair)
        return replace(found, notes=(*annotations.left_out_notes(), *found.notes))

    found = measure_headline(rows, annotations.versions, sample, measure)
    if not contests:
        return found
    groupings = attributes if camps is None else attributes.assign(camp=camps)
    rates = win_rates(shared_by(votes, pair), contests, groupings)
    if not found.all or (random := headline_rows(rows, sample)) is None:
        return replace(found, win_rates=rates)
    sampled = win_rates(shared_by(votes.select(random), pair), contests, groupings)
    return replace(found, win_rates=sampled, all=replace(found.all, win_rates=rates))


def _measure(
    votes: Votes, sample: Sample, attributes: pd.DataFrame, pair: tuple[str, str] | None
) -> Agreement:
    counts = votes.item_counts().astype(np.float64)
    pairs = compare_pairs(votes)
    weighted = {name: kappa for name, kappa in pairs.kappas.items() if name != "cohen_kappa"}
    weightings = distances.weightings(votes.question)
    for suffix, distance in weightings.items():
        if suffix:
            weighted[f"gwet_ac2{suffix}"] = coefficients.gwet_ac(counts, distance)
    groups, group_notes = ((), ()) if pair else compare_groups(votes, attributes)
    by_item, by_annotator = breakdown.by_item(votes, counts), breakdown.by_annotator(votes, counts)
    return Agreement(
        question=votes.question,
        sample=sample,
        items=len(by_item),
        annotators=len(by_annotator),
        annotations=len(votes),
        percent_agreement=coefficients.percent_agreement(counts),
        pairwise_agreement=coefficients.pairwise_agreement(counts),
        cohen_kappa=pairs.kappas["cohen_kappa"],
        fleiss_kappa=coefficients.fleiss_kappa(counts),
        krippendorff_alpha=coefficients.krippendorff_alpha(counts, votes.question)
        if votes.number is None
        else coefficients.interval_alpha(votes.item, votes.number),
        gwet_ac1=coefficients.gwet_ac(counts, weightings[""]),
        weighted=weighted,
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


def _cautions(votes: Votes, pairs: AnnotatorPairs) -> list[str]:
    cautions = []
    overlapping = int((np.bincount(votes.item) > 1).sum())
    if 0 < overlapping < ENOUGH_SHARED:
        cautions.append(
            f"Only {overlapping} of the items had two or more answers: too few to conclude much."
        )
    elif pairs.is_thin:
        cautions.append(
            f"Cohen's kappa rests mostly on pairs who share fewer than {ENOUGH_SHARED} items, "
            "which pulls it towards 0. Read alpha instead."
        )
    shares = np.bincount(votes.label, minlength=1) / max(len(votes), 1)
    if overlapping and SKEWED <= shares.max() < 1:
        cautions.append(
            f"{min(shares.max(), 0.99):.0%} of the answers are "
            f"{votes.question.labels[shares.argmax()]!r}. With so "
            "skewed a mix, kappa and alpha can be low though most answers match: read AC1 too."
        )
    numbers = 0 if votes.number is None else len(np.unique(votes.number))
    if overlapping and numbers > np.count_nonzero(shares):
        cautions.append(
            "The team's alpha uses the exact numbers. Every other figure puts them into "
            f"{len(votes.question.labels)} bins."
        )
    if pairs.sampled:
        cautions.append(
            "There are too many pairs to compare, so Cohen's kappa and the pairs rest on a random "
            f"{pairs.sampled:,} of the annotators. Every other figure covers all of them."
        )
    if len(pairs.table) < pairs.count:
        cautions.append(
            f"Of {pairs.count:,} pairs, the {len(pairs.table):,} who share the most items are "
            "listed. The mean covers all of them."
        )
    return cautions


def measure_question(
    annotations: Annotations,
    question: str | None = None,
    *,
    sample: Sample | None = None,
    pair: tuple[str, str] | None = None,
) -> Agreement:
    """`measure_agreement`, with win rates by camp where there are systems and several camps."""
    camps = None
    if (
        not pair
        and "camp" not in annotations.annotators
        and find_comparisons(annotations, question)
    ):
        # Imported here: it needs scipy, which would slow every other run.
        from acal.analysis.camps import find_camps

        membership = find_camps(annotations, question).membership
        camps = membership if membership.nunique() > 1 else None
    return measure_agreement(annotations, question, sample=sample, pair=pair, camps=camps)
