"""Thresholds on agreement, such as `alpha=0.67`, for a pipeline to enforce."""

from __future__ import annotations

import re
from typing import NamedTuple

from acal.analysis.agreement import Agreement
from acal.analysis.spans import SpanAgreement
from acal.errors import AcalError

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
