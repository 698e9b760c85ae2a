"""All the questions in one table, and each taxonomy by depth."""

from typing import Any

from acal.analysis.project_agreement import NOTHING_TO_MEASURE
from acal.web.report.parts import Report, Section


def values(report: Report) -> dict[str, Any]:
    found = report.findings
    return {
        "agreements": found.questions,
        "taxonomies": found.taxonomies,
        "nothing": "" if found.questions or found.spans else NOTHING_TO_MEASURE,
        # A question's headline has these among its own notes.
        "notes": () if found.questions else found.notes,
    }


SECTION = Section(Report, 10, values)
