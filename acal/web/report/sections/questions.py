"""A chapter for each question. All but the first are folded away."""

from typing import Any

from acal.web.report.parts import Chapter, Report, Section, render_sections


def values(report: Report) -> dict[str, Any]:
    chapters = (Chapter(report, agreement) for agreement in report.findings.questions)
    return {"chapters": [(chapter.question, render_sections(chapter)) for chapter in chapters]}


SECTION = Section(Report, 50, values)
