"""Agreement on spans, with everyone's spans on the texts where they differ most."""

from typing import Any

from acal.analysis.overlay import Overlay, overlay
from acal.analysis.spans import SpanAgreement, marks_by_item
from acal.data.annotations import Annotations
from acal.web.report.parts import Report, Section

CONTESTED_TEXTS = 6
LONGEST_TEXT = 700


def values(report: Report) -> dict[str, Any]:
    spans = report.findings.spans
    return {"controls": [(found, _contested(report.annotations, found)) for found in spans]}


def _contested(annotations: Annotations, found: SpanAgreement) -> list[tuple[str, Overlay]]:
    question, by_item = found.question, (found.all or found).by_item
    if question.text_column not in annotations.items:
        return []
    items = by_item.loc[by_item["unmatched"] > 0, "item_id"].head(CONTESTED_TEXTS).tolist()
    answers = annotations.answers()
    marks = marks_by_item(annotations, question.name, answers[answers["item_id"].isin(items)])
    overlays = []
    for item in items:
        everyone = {
            person: [(*extent, label) for label, extents in own.items() for extent in extents]
            for person, own in sorted(marks[item].items())
        }
        text = str(annotations.items.at[item, question.text_column])
        overlays.append((item, overlay(text, everyone, question.labels, LONGEST_TEXT)))
    return overlays


SECTION = Section(Report, 60, values)
