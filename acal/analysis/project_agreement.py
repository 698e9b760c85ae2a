"""Agreement on everything that a project asks: its questions, taxonomies and spans."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from acal.analysis.agreement import Agreement, measure_question
from acal.analysis.samples import Sample
from acal.analysis.spans import SpanAgreement, measure_spans
from acal.data.annotations import Annotations
from acal.data.questions import level_of
from acal.errors import AcalError

NOTHING_TO_MEASURE = (
    "There is no agreement to measure: the answers hold no choice, rating, number or span of text. "
    "Exports hold them whole."
)


@dataclass(frozen=True, eq=False)
class ProjectAgreement:
    questions: tuple[Agreement, ...]
    spans: tuple[SpanAgreement, ...]
    left_out: tuple[str, ...] = ()
    """The notes on whose answers were left out."""

    @property
    def notes(self) -> tuple[str, ...]:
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
    annotations: Annotations, *, sample: Sample | None = None, pair: tuple[str, str] | None = None
) -> ProjectAgreement:
    return ProjectAgreement(
        tuple(
            measure_question(annotations, q.name, sample=sample, pair=pair)
            for q in annotations.questions
        ),
        tuple(
            measure_spans(annotations, q, sample=sample, pair=pair)
            for q in annotations.span_questions
        ),
        annotations.left_out_notes(),
    )


_SHORT_NAMES = {
    "alpha": "krippendorff_alpha",
    "fleiss": "fleiss_kappa",
    "cohen": "cohen_kappa",
    "ac1": "gwet_ac1",
    "percent": "percent_agreement",
    "pairwise": "pairwise_agreement",
}


_WEIGHTED = (
    "cohen_kappa_linear",
    "cohen_kappa_quadratic",
    "gwet_ac2_linear",
    "gwet_ac2_quadratic",
)


_OF_SPANS = ("span_f1", "span_f1_overlap", "token_alpha")


_FORM = re.compile(r"\s*(\w+)\s*>?=\s*(-?\d*\.?\d+)\s*")


class Requirement(NamedTuple):
    figure: str
    least: float

    @classmethod
    def parse(cls, text: str) -> Requirement:
        found = _FORM.fullmatch(text.lower())
        if not found or not -1 <= float(found[2]) <= 1:
            raise AcalError(
                f"Cannot read --require {text!r}. Write a figure and its lowest acceptable value, "
                "at most 1, as in alpha=0.67."
            )
        figure = _SHORT_NAMES.get(found[1], found[1])
        if figure not in ("kappa", *_SHORT_NAMES.values(), *_WEIGHTED, *_OF_SPANS):
            names = ", ".join(("kappa", *_SHORT_NAMES, *_WEIGHTED, *_OF_SPANS))
            raise AcalError(f"There is no figure {found[1]!r} to require. Use one of: {names}.")
        return cls(figure, float(found[2]))

    def shortfall(
        self, agreement: Agreement | None, spans: SpanAgreement | None = None
    ) -> str | None:
        """Why the requirement is not met, if it is not. An undefined figure meets none."""
        figure = self.figure
        measured = spans if figure in _OF_SPANS else agreement
        if measured is None:
            lacking = "spans" if figure in _OF_SPANS else "answers to a question"
            return f"{figure} is undefined. There are no {lacking}."
        if figure == "kappa":
            figure = "cohen_kappa" if measured.annotators == 2 else "fleiss_kappa"
        name = f"{figure} of {measured.question.name!r}"
        if figure not in measured.figures:
            raise AcalError(f"{name} needs ordered labels. Give --scale ordinal and --labels.")
        estimate = measured.figures[figure]
        if estimate.value is None:
            return f"{name} is undefined. {estimate.reason}"
        if estimate.value < self.least - 1e-12:
            return f"{name} is {estimate.value:.6g}, below the required {self.least:g}."
        return None
