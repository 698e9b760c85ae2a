"""Every agreement figure for one question."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from acal.annotations import Annotations, Indices, Mask, Votes
from acal.errors import AcalError
from acal.metrics import breakdown, coefficients, distances
from acal.metrics.estimate import Estimate
from acal.metrics.groups import GroupAgreement, compare_groups
from acal.metrics.pairs import ENOUGH_SHARED, Pairs, compare_pairs
from acal.questions import Question

Sample = Literal["random", "all"]

SKEWED = 0.75
"""From this share of one label on, kappa needs a warning."""


@dataclass(frozen=True, eq=False)
class Agreement:
    """How far annotators agree on one question. Shares run from 0 to 1.

    Every figure and table is of `sample`. When that is the random sample, `all` has the same for
    all answers. In tables, NaN stands for what is undefined.
    """

    question: Question
    sample: Sample
    items: int
    annotators: int
    annotations: int
    percent_agreement: Estimate
    pairwise_agreement: Estimate
    cohen_kappa: Estimate
    fleiss_kappa: Estimate
    krippendorff_alpha: Estimate
    gwet_ac1: Estimate
    weighted: dict[str, Estimate]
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
    """`item_id`, `answers`, `entropy` and `counts` by label, the most contested first."""
    by_annotator: pd.DataFrame = field(repr=False)
    """`annotator_id`, `answers`, `counts` by label, and `agreement` and `kappa` with the others
    on the `shared` items, the busiest first."""
    groups: tuple[GroupAgreement, ...] = field(repr=False)
    notes: tuple[str, ...]
    all: Agreement | None = field(default=None, repr=False)

    @property
    def figures(self) -> dict[str, Estimate]:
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
            "notes": list(self.notes),
            "all": self.all.summary() if self.all else None,
        }

    def to_dict(self) -> dict[str, Any]:
        """Everything, as JSON."""
        return self.summary() | {
            "heat_map": self.heat_map.tolist(),
            "by_label": breakdown.records(self.by_label),
            "groups": [group.to_dict() for group in self.groups],
            "by_annotator": breakdown.records(self.by_annotator),
            "pair_count": self.pair_count,
            "pairs": breakdown.records(self.pairs),
            "by_item": breakdown.records(self.by_item),
            "all": self.all.to_dict() if self.all else None,
        }


def measure_agreement(
    annotations: Annotations,
    question: str | None = None,
    *,
    sample: Sample | None = None,
    pair: tuple[str, str] | None = None,
) -> Agreement:
    """Agreement on the named question, or on the first.

    `sample` defaults to the random sample where there is one, since routing to dissenters biases
    the rest. `pair` keeps only the items that those two annotators share.
    """
    if sample not in (None, "random", "all"):
        raise AcalError(f"The sample is 'random' or 'all', not {sample!r}.")
    votes = annotations.votes(question)
    random = _routed_at_random(annotations.rows(question))
    if sample == "random" and not random.any():
        raise AcalError(
            "No answer is marked as part of the random sample. Use --sample all, or a file that "
            "`acal export` wrote from a project with a random sample."
        )
    everything = _measure(votes, "all", annotations.annotators, pair)
    if sample == "all" or not random.any():
        return everything
    return replace(
        _measure(votes.select(random), "random", annotations.annotators, pair), all=everything
    )


def _routed_at_random(rows: pd.DataFrame) -> Mask:
    if "random" not in rows:
        return np.zeros(len(rows), dtype=bool)
    return rows["random"].astype("boolean").to_numpy(dtype=bool, na_value=False)


def _measure(
    votes: Votes, sample: Sample, attributes: pd.DataFrame, pair: tuple[str, str] | None
) -> Agreement:
    if pair:
        votes = votes.select(np.isin(votes.annotator, breakdown.locate_pair(votes, *pair)))
        votes = votes.select(np.bincount(votes.item)[votes.item] == 2)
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
        krippendorff_alpha=coefficients.krippendorff_alpha(counts, votes.question),
        gwet_ac1=coefficients.gwet_ac(counts, weightings[""]),
        weighted=weighted,
        pair=pair,
        pair_count=pairs.count,
        heat_map=breakdown.pair_heat_map(votes, *pair) if pair else breakdown.heat_map(counts),
        pairs=pairs.table,
        by_label=breakdown.by_label(votes.question.labels, counts),
        by_item=by_item,
        by_annotator=by_annotator,
        groups=groups,
        notes=(*_cautions(votes, pairs), *group_notes),
    )


def _cautions(votes: Votes, pairs: Pairs) -> list[str]:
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
    if len(pairs.table) < pairs.count:
        cautions.append(
            f"Of {pairs.count:,} pairs, the {len(pairs.table):,} who share the most items are "
            "listed. The mean covers all of them, and --pair shows any one."
        )
    return cautions
