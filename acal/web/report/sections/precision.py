"""How closely the answers pin down what the whole team thinks."""

from typing import Any

from acal.analysis.precision import measure_precision
from acal.web.report.parts import Chapter, Section

_MOST_ANNOTATORS = 2_000
"""A fit's time and memory grow with the team."""


def values(chapter: Chapter) -> dict[str, Any] | None:
    annotations, report = chapter.annotations, chapter.report
    found = report.precision if chapter.agreement is report.findings.questions[0] else None
    if found is None and chapter.is_modelled and len(annotations.annotators) <= _MOST_ANNOTATORS:
        found = measure_precision(annotations.votes(chapter.question))
    return {"found": found, "routed": bool(annotations.routing)} if found else None


SECTION = Section(Chapter, 15, values)
