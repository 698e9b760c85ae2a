"""Each annotator's labels, and how far they match the others'."""

from typing import Any

from acal.web.report.parts import Chapter, Section


def values(chapter: Chapter) -> dict[str, Any] | None:
    if not chapter.everything.annotations:
        return None
    return {"agreement": chapter.agreement, "everything": chapter.everything}


SECTION = Section(Chapter, 40, values)
