"""How well a model's predictions represent the annotators."""

from typing import Any

from acal.web.report.parts import Chapter, Section


def values(chapter: Chapter) -> dict[str, Any] | None:
    evaluation = chapter.report.evaluations.get(chapter.question)
    return {"evaluation": evaluation} if evaluation else None


SECTION = Section(Chapter, 80, values)
