"""Agreement on everything that a project asks: its questions, taxonomies and spans."""

from dataclasses import dataclass
from typing import Any

from acal.analysis.agreement import Agreement, measure_agreement
from acal.analysis.samples import Sample
from acal.analysis.spans import SpanAgreement, measure_spans
from acal.analysis.win_rates import find_contests
from acal.data.annotations import Annotations
from acal.data.questions import level_of

NOTHING_TO_MEASURE = (
    "There is no agreement to measure: the answers hold no choice, rating, number or span of text. "
    "Exports hold them whole."
)


@dataclass(frozen=True, eq=False)
class Findings:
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
) -> Findings:
    return Findings(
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


def measure_question(
    annotations: Annotations,
    question: str | None = None,
    *,
    sample: Sample | None = None,
    pair: tuple[str, str] | None = None,
) -> Agreement:
    """`measure_agreement`, with win rates by camp where there are systems and several camps."""
    camps = None
    if not pair and "camp" not in annotations.annotators and find_contests(annotations, question):
        # Imported here: it needs scipy, which would slow every other run.
        from acal.analysis.camps import find_camps

        membership = find_camps(annotations, question).membership
        camps = membership if membership.nunique() > 1 else None
    return measure_agreement(annotations, question, sample=sample, pair=pair, camps=camps)
