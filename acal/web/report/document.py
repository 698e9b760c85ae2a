"""The report: one self-contained HTML page on prevalence, agreement and any model."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from acal.analysis.agreement import Agreement
from acal.analysis.camps import Camps, find_camps
from acal.analysis.estimates import Estimator, contested_first, is_slow_to_fit
from acal.analysis.evaluation import Evaluation
from acal.analysis.overlay import Overlay, overlay
from acal.analysis.pairs import pair_heat_map
from acal.analysis.precision import TeamPrecision, measure_precision
from acal.analysis.prevalence.measure import measure_prevalence
from acal.analysis.project_agreement import NOTHING_TO_MEASURE, measure_project
from acal.analysis.samples import Sample
from acal.analysis.spans import SpanAgreement, marks_by_item
from acal.analysis.tables import Record, records, shortened
from acal.data.annotations import Annotations, Indices, Judges
from acal.data.privacy import smallest_group
from acal.formats.methods import describe_methods
from acal.formats.pseudonyms import pseudonymise, pseudonyms
from acal.web.report.charts import Bin, bins
from acal.web.report.environment import environment

MODELLED_QUESTIONS, MODELLED_ANSWERS = 3, 200_000
"""Fitting a model takes far longer than the rest, so only the first questions get one."""
MODELLED_ANNOTATORS = 2_000
"""The time and memory that precision and camps take grow with the team."""
MOST_GRID_PEOPLE = 12
CONTESTED_ITEMS = 8
CONTESTED_TEXTS, LONGEST_MARKED_TEXT = 6, 700


def render_report(
    annotations: Annotations,
    evaluations: Sequence[Evaluation] = (),
    *,
    pseudonym_key: str | None,
    title: str = "",
    sample: Sample | None = None,
    by: Sequence[str] = (),
    judges: Mapping[str, Judges] | None = None,
    with_precision: bool = True,
    precision: TeamPrecision | None = None,
    estimators: Mapping[str, Estimator] | None = None,
) -> str:
    """The page. With no `pseudonym_key` it names the annotators.

    A project knows more than its annotations tell, and gives the `precision` of its first question
    and `judges` and `estimators` by question.
    """
    identify = pseudonym_key is None
    if pseudonym_key is not None:
        annotations, evaluations = _pseudonymised(annotations, evaluations, pseudonym_key)
    prevalences = [
        measure_prevalence(
            annotations,
            asked.name,
            by=by,
            judges=(judges or {}).get(asked.name),
            identify=identify,
            to_publish=True,
        )
        for asked in annotations.questions
    ]
    found = measure_project(annotations, sample=sample)
    is_small_team = len(annotations.annotators) <= MODELLED_ANNOTATORS
    scored = {evaluation.question.name: evaluation for evaluation in evaluations}
    chapters, so_far = [], 0
    for at, agreement in enumerate(found.questions):
        name, so_far = agreement.question.name, so_far + agreement.everything.annotations
        regions = found.on_regions if agreement in found.region_questions else None
        chapters.append(
            Chapter(
                regions or annotations,
                agreement,
                evaluation=scored.get(name),
                is_modelled=is_small_team
                and at < MODELLED_QUESTIONS
                and so_far <= MODELLED_ANSWERS,
                known_precision=precision if at == 0 else None,
                known_estimator=(estimators or {}).get(name),
            )
        )
    answers, page = annotations.answers(), environment().get_template("report.html")
    return page.render(
        title=title or annotations.title or "What the annotators found",
        read_as=annotations.read_as,
        prevalences=prevalences,
        methods=describe_methods(
            annotations, answers, [*found.questions, *found.spans], prevalences
        ),
        with_precision=with_precision,
        found=found,
        chapters=chapters,
        controls=[(spans, list(_marked_differently(annotations, spans))) for spans in found.spans],
        nothing_to_measure=NOTHING_TO_MEASURE,
        answers=len(annotations.table if annotations.questions else answers),
        items=answers["item_id"].nunique(),
        annotators=answers["annotator_id"].nunique(),
        routing=annotations.routing,
        written=datetime.now(UTC).astimezone(),
        identify=identify,
        smallest_group=smallest_group(identify),
    )


def _pseudonymised(
    annotations: Annotations, evaluations: Sequence[Evaluation], key: str
) -> tuple[Annotations, list[Evaluation]]:
    renamed = []
    for evaluation in evaluations:
        people = evaluation.scores.by_annotator
        names = list(pseudonyms(people["annotator_id"], key).values())
        scores = replace(evaluation.scores, by_annotator=people.assign(annotator_id=names))
        renamed.append(replace(evaluation, scores=scores))
    hidden = pseudonymise(annotations, key)
    # Left in the roster's order, people could be told by their place in a table.
    return replace(hidden, annotators=hidden.annotators.sort_index()), renamed


class ContestedItem(NamedTuple):
    item_id: str
    fields: list[tuple[str, str]]
    shares: dict[Hashable, float]
    """The team's, as estimated, of the three likeliest labels."""
    counts: list[int]


@dataclass(frozen=True, eq=False)
class Chapter:
    """One question's part of the report. The template calls for what it shows."""

    annotations: Annotations
    agreement: Agreement
    evaluation: Evaluation | None
    is_modelled: bool
    known_precision: TeamPrecision | None
    known_estimator: Estimator | None

    @property
    def question(self) -> str:
        return self.agreement.question.name

    def precision(self) -> TeamPrecision | None:
        if self.known_precision or not self.is_modelled:
            return self.known_precision
        known = self._estimator
        return measure_precision(known.votes, known.sources, team=known.team)

    @cached_property
    def _estimator(self) -> Estimator:
        return self.known_estimator or Estimator.of(self.annotations, self.question)

    def camps(self) -> Camps:
        return find_camps(self.annotations, self.question)

    def entropies(self) -> list[Bin]:
        by_item = self.agreement.everything.by_item
        shared = by_item[by_item["answers"] > 1]
        labels, most = (
            len(self.agreement.question.labels),
            shared["answers"].to_numpy().max(initial=2),
        )
        return bins(shared["entropy"], 0, np.log(max(min(labels, most), 2)))

    def contested(self) -> list[ContestedItem]:
        if is_slow_to_fit(votes := self.annotations.votes(self.question)):
            estimator = (self.known_estimator or Estimator.fit(votes)).shortlisted()
        else:
            estimator = self._estimator
        first, votes = contested_first(estimator).head(CONTESTED_ITEMS), estimator.votes
        counts = votes.item_counts()[pd.Index(votes.item_ids).get_indexer(first.index)]
        return [
            ContestedItem(str(item), self._fields(str(item)), shares.nlargest(3).to_dict(), own)
            for (item, shares), own in zip(first.iterrows(), counts.tolist(), strict=True)
        ]

    def pair_grid(self) -> tuple[list[str], dict[tuple[str, str], Record]]:
        """Everyone by name, and the row of each pair under both orders; nobody of a large team."""
        everything = self.agreement.everything
        if everything.annotators > MOST_GRID_PEOPLE:
            return [], {}
        cells = {(row["first"], row["second"]): row for row in records(everything.pairs)}
        cells |= {(second, first): row for (first, second), row in cells.items()}
        return sorted(everything.by_annotator["annotator_id"], key=_natural), cells

    def solid_pairs(self) -> pd.DataFrame:
        """The pairs who share enough items for their kappa to mean something, the lowest first."""
        pairs = self.agreement.everything.pairs
        solid = pairs[~pairs["few_shared"] & pairs["cohen_kappa"].notna()]
        return solid.sort_values("cohen_kappa", kind="stable")

    def extreme_pairs(self) -> list[tuple[Record, Indices]]:
        """The solid pairs who agree least and most, each with their heat map."""
        solid, votes = self.solid_pairs(), self.agreement.everything.votes
        rows = records(solid if len(solid) < 2 else solid.iloc[[0, -1]])
        return [(row, pair_heat_map(votes, row["first"], row["second"])) for row in rows]

    def _fields(self, item: str) -> list[tuple[str, str]]:
        """Its texts, and its links without their queries, which may hold a key."""
        annotations, fields = self.annotations, []
        for name in (*annotations.text_columns, *annotations.media_columns):
            text = annotations.items.at[item, name] if name in annotations.items else None
            if isinstance(text, str) and text:
                is_link = name in annotations.media_columns
                fields.append((name, shortened(text.partition("?")[0] if is_link else text)))
        return fields


def _natural(name: str) -> tuple[str, int, str]:
    stem = name.rstrip("0123456789")
    return stem.casefold(), len(name), name


def _marked_differently(
    annotations: Annotations, found: SpanAgreement
) -> Iterator[tuple[str, Overlay]]:
    """Everyone's spans on the texts where they differ most."""
    question, by_item = found.question, found.everything.by_item
    if question.text_column not in annotations.items:
        return
    items = by_item.loc[by_item["unmatched"] > 0, "item_id"].head(CONTESTED_TEXTS).tolist()
    answers = annotations.answers()
    marks = marks_by_item(annotations, question.name, answers[answers["item_id"].isin(items)])
    for item in items:
        everyone = {
            person: [(*extent, label) for label, extents in own.items() for extent in extents]
            for person, own in sorted(marks[item].items())
        }
        text = str(annotations.items.at[item, question.text_column])
        yield item, overlay(text, everyone, question.labels, LONGEST_MARKED_TEXT)
