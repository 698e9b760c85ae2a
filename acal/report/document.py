"""The report: one self-contained HTML page on agreement, and on a model if there is one."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
import pandas as pd

from acal.annotations import Annotations, Indices
from acal.metrics import distances
from acal.metrics.agreement import Agreement, Sample, measure_agreement
from acal.metrics.breakdown import pair_heat_map, records
from acal.metrics.comparison import Evaluation
from acal.report.charts import Bin, bins
from acal.report.environment import environment
from acal.report.selections import solid_pairs

CONTESTED_TEXTS = 8
LONGEST_TEXT = 420
SMALLEST_ANONYMOUS_GROUP = 3
"""The figures of a smaller group would tell of its members, pseudonyms or not."""


class ContestedItem(NamedTuple):
    item_id: str
    fields: list[tuple[str, str]]
    entropy: float
    counts: list[int]


class PairMap(NamedTuple):
    title: str
    first: str
    second: str
    matrix: Indices


class Chapter(NamedTuple):
    agreement: Agreement
    entropies: list[Bin]
    contested: list[ContestedItem]
    pair_maps: list[PairMap]
    evaluation: Evaluation | None


def render_report(
    annotations: Annotations,
    evaluations: Sequence[Evaluation] = (),
    *,
    title: str = "",
    sample: Sample | None = None,
    identify: bool = False,
) -> str:
    """The page. It names annotators as its arguments do: pseudonymise them unless `identify`."""
    by_question = {evaluation.question.name: evaluation for evaluation in evaluations}
    chapters = [
        _chapter(annotations, question.name, sample, by_question.get(question.name))
        for question in annotations.questions
    ]
    page = environment().get_template("report.html")
    return page.render(
        title=title or annotations.title or "Annotator agreement",
        chapters=chapters,
        answers=len(annotations.table),
        items=annotations.table["item_id"].nunique(),
        annotators=annotations.table["annotator_id"].nunique(),
        routing=annotations.routing,
        written=datetime.now(UTC).astimezone(),
        identify=identify,
        smallest_group=1 if identify else SMALLEST_ANONYMOUS_GROUP,
    )


def _chapter(
    annotations: Annotations, question: str, sample: Sample | None, evaluation: Evaluation | None
) -> Chapter:
    agreement = measure_agreement(annotations, question, sample=sample)
    everything = agreement.all or agreement
    overlapping = everything.by_item[everything.by_item["answers"] > 1]
    evenest = min(len(agreement.question.labels), overlapping["answers"].to_numpy().max(initial=2))
    return Chapter(
        agreement,
        bins(overlapping["entropy"], 0, np.log(max(evenest, 2))),
        _contested(annotations, everything, overlapping[overlapping["entropy"] > 0]),
        _pair_maps(annotations, everything),
        evaluation,
    )


def _contested(
    annotations: Annotations, agreement: Agreement, split: pd.DataFrame
) -> list[ContestedItem]:
    if agreement.question.scale != "nominal" and len(split):
        # Entropy cannot tell 1 against 2 from 1 against 5.
        counts = np.array(split["counts"].tolist())
        distance = distances.linear(distances.positions(agreement.question))
        apart = ((counts @ distance) * counts).sum(axis=1) / counts.sum(axis=1) ** 2
        split = split.iloc[np.argsort(-apart.round(12), kind="stable")]
    items = []
    for row in records(split.head(CONTESTED_TEXTS)):
        texts = (
            (name, annotations.items.at[row["item_id"], name]) for name in annotations.text_columns
        )
        fields = [
            (name, _shortened(text)) for name, text in texts if isinstance(text, str) and text
        ]
        items.append(ContestedItem(row["item_id"], fields, row["entropy"], row["counts"]))
    return items


def _shortened(text: str) -> str:
    """Both ends of a long text: in a dialogue, what is judged comes last."""
    half = LONGEST_TEXT // 2
    return text if len(text) <= LONGEST_TEXT else f"{text[:half]} [\u2026] {text[-half:]}"


def _pair_maps(annotations: Annotations, agreement: Agreement) -> list[PairMap]:
    solid = solid_pairs(agreement)
    if len(solid) < 2:
        titled = [("One pair's answers", row) for row in records(solid)]
    else:
        least, most = records(solid.iloc[[0, -1]])
        titled = [("The pair who agree least", least), ("The pair who agree most", most)]
    votes = annotations.votes(agreement.question.name)
    return [
        PairMap(
            title, row["first"], row["second"], pair_heat_map(votes, row["first"], row["second"])
        )
        for title, row in titled
    ]
