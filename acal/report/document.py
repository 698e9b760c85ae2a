"""The report: one self-contained HTML page on agreement, and on a model if there is one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
import pandas as pd

from acal.annotations import Annotations, Indices
from acal.formats.pseudonyms import pseudonymise, pseudonyms
from acal.metrics.agreement import Agreement, Sample, measure_agreement
from acal.metrics.breakdown import pair_heat_map, records
from acal.metrics.comparison import Evaluation
from acal.report.charts import Bin, bins
from acal.report.environment import environment
from acal.report.selections import contested_first, solid_pairs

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


def pseudonymised(
    annotations: Annotations, evaluations: Sequence[Evaluation], key: str
) -> tuple[Annotations, list[Evaluation]]:
    """What `render_report` takes, with nobody named."""
    renamed = []
    for evaluation in evaluations:
        people = evaluation.scores.by_annotator
        names = list(pseudonyms(people["annotator_id"], key).values())
        scores = replace(evaluation.scores, by_annotator=people.assign(annotator_id=names))
        renamed.append(replace(evaluation, scores=scores))
    hidden = pseudonymise(annotations, key)
    # Left in the roster's order, people could be told by their place in a table.
    return replace(hidden, annotators=hidden.annotators.sort_index()), renamed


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
    if len(split):
        split = split.iloc[contested_first(np.array(split["counts"].tolist()), agreement.question)]
    items = []
    for row in records(split.head(CONTESTED_TEXTS)):
        texts = (
            (name, annotations.items.at[row["item_id"], name]) for name in annotations.text_columns
        )
        fields = [(name, shortened(text)) for name, text in texts if isinstance(text, str) and text]
        items.append(ContestedItem(row["item_id"], fields, row["entropy"], row["counts"]))
    return items


def shortened(text: str) -> str:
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
