"""Agreement on everything that a project asks, and the thresholds that it may have to meet."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from acal.analysis.agreement import Agreement, measure_agreement
from acal.analysis.coefficients import COEFFICIENTS, verdict
from acal.analysis.samples import Sample
from acal.analysis.spans import SPAN_FIGURES, SpanAgreement, measure_spans
from acal.analysis.tables import Column, ResultTable, figure_columns
from acal.data.annotations import Annotations
from acal.data.questions import level_of
from acal.data.regions import BY_REGION, by_region
from acal.errors import AcalError, Note, Use
from acal.numbers import count, decimal, percent

NOTHING_TO_MEASURE = Note(
    "There is no agreement to measure: the answers hold no choice, rating, number or span of text. "
    "Exports hold them whole."
)
_KEYS = {one.short_name or key: key for key, one in COEFFICIENTS.items()}
_FORM = re.compile(r"\s*(\w+)\s*>?=\s*(-?\d*\.?\d+)\s*")


@dataclass(frozen=True, eq=False)
class ProjectAgreement:
    questions: tuple[Agreement, ...]
    spans: tuple[SpanAgreement, ...]
    left_out: tuple[Note, ...]
    """The notes on whose answers were left out."""
    on_regions: Annotations | None = None
    """With each region as an item. Its questions are the last of `questions`."""

    @property
    def region_questions(self) -> tuple[Agreement, ...]:
        asked = self.on_regions.questions if self.on_regions else ()
        return self.questions[len(self.questions) - len(asked) :]

    @property
    def notes(self) -> tuple[Note, ...]:
        """What to tell the reader, with the first question's cautions."""
        return self.questions[0].notes if self.questions else self.left_out

    @property
    def taxonomies(self) -> dict[str, dict[int, Agreement]]:
        """Agreement by taxonomy and depth."""
        found: dict[str, dict[int, Agreement]] = {}
        for agreement in self.questions:
            if level := level_of(agreement.question.name):
                found.setdefault(level[0], {})[level[1]] = agreement
        return found

    def question_table(self, only_regions: bool = False) -> ResultTable[Agreement]:
        def name(one: Agreement) -> str:
            under = f", under version {one.instructions} of the instructions"
            where = ", by region" if one in self.region_questions else ""
            return one.question.name + where + (under if one.versions else "")

        return ResultTable(
            self.region_questions if only_regions else self.questions,
            [
                Column("Question", name),
                Column("In words", lambda one: verdict(one.alpha).headline, "words", True),
                *figure_columns("Alpha", lambda one: one.alpha),
                Column("AC1", lambda one: decimal(one.gwet_ac1.value)),
                Column("Same answer", lambda one: percent(one.pairwise_agreement.value)),
            ],
        )

    def depth_table(self, taxonomy: str) -> ResultTable[int]:
        levels = self.taxonomies[taxonomy]
        return ResultTable(
            list(levels),
            [
                Column("Depth", str),
                Column("Labels used", lambda at: count((levels[at].by_label["answers"] > 0).sum())),
                Column("Same answer", lambda at: percent(levels[at].pairwise_agreement.value)),
                *figure_columns("Alpha", lambda at: levels[at].alpha),
            ],
        )

    def to_dict(self) -> dict[str, Any]:
        """The first question in full at the top, and the rest under keys of their own."""
        notes = [*self.notes] if self.spans else [NOTHING_TO_MEASURE, *self.notes]
        first = (
            self.questions[0].to_dict() if self.questions else {"question": None, "notes": notes}
        )
        depths = [
            {"taxonomy": name, "depth": depth} | level.summary()
            for name, levels in self.taxonomies.items()
            for depth, level in levels.items()
        ]
        return first | {
            "other_questions": [other.summary() for other in self.questions[1:]],
            "depths": depths,
            "spans": [spans.to_dict() for spans in self.spans],
        }


def measure_project(
    annotations: Annotations,
    *,
    sample: Sample | None = None,
    pair: tuple[str, str] | None = None,
    by: str | Sequence[str] = (),
) -> ProjectAgreement:
    """`by` divides the answers to every question. Spans are measured whole."""
    questions = [
        measure_agreement(annotations, q.name, sample=sample, pair=pair, by=by, by_camp=True)
        for q in annotations.questions
    ]
    regions = by_region(annotations) if annotations.region_controls else None
    if regions:
        for question in regions.questions:
            found = measure_agreement(regions, question.name, sample=sample, pair=pair, by=by)
            questions.append(replace(found, notes=(BY_REGION, *found.notes)))
    return ProjectAgreement(
        tuple(questions),
        tuple(
            measure_spans(annotations, q, sample=sample, pair=pair)
            for q in annotations.span_questions
        ),
        annotations.left_out_notes(),
        regions,
    )


class Requirement(NamedTuple):
    """A threshold such as `alpha=0.67`, for a pipeline to enforce."""

    figure: str
    least: float

    @classmethod
    def parse(cls, text: str) -> Requirement:
        found = _FORM.fullmatch(text.lower())
        if not found or not -1 <= float(found[2]) <= 1:
            raise AcalError(
                f"Cannot read the requirement {text!r}. Write a figure and its lowest acceptable "
                "value, at most 1, as in alpha=0.67."
            )
        figure = _KEYS.get(found[1], found[1])
        if figure not in ("kappa", *COEFFICIENTS, *SPAN_FIGURES):
            names = ", ".join(("kappa", *_KEYS, *SPAN_FIGURES))
            raise AcalError(f"There is no figure {found[1]!r} to require. Use one of: {names}.")
        return cls(figure, float(found[2]))

    def shortfall(self, found: ProjectAgreement) -> str | None:
        """Why the first question fails it, if it does. An undefined figure meets no threshold."""
        figure = self.figure
        candidates = found.spans if figure in SPAN_FIGURES else found.questions
        if not candidates:
            lacking = "spans" if figure in SPAN_FIGURES else "answers to a question"
            return f"{figure} is undefined. There are no {lacking}."
        measured = candidates[0]
        if figure == "kappa":
            figure = "cohen_kappa" if measured.annotators == 2 else "fleiss_kappa"
        name = f"{figure} of {measured.question.name!r}"
        if figure not in measured.figures:
            fix = Use("Declare their order", scale="ordinal", labels=...)
            raise AcalError(f"{name} needs ordered labels.", fix)
        estimate = measured.figures[figure]
        if estimate.value is None:
            return f"{name} is undefined. {estimate.reason}"
        if estimate.value < self.least - 1e-12:
            return f"{name} is {estimate.value:.6g}, below the required {self.least:g}."
        return None
