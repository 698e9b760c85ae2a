"""The points of view in the team."""

from typing import Any

from acal.analysis.camps import find_camps
from acal.web.report.parts import Chapter, Section


def values(chapter: Chapter) -> dict[str, Any] | None:
    if not any(
        (one.all or one).pair_count for one in chapter.agreement.versions or [chapter.agreement]
    ):
        return None
    if not chapter.is_modelled:
        return {"camps": None}
    camps = find_camps(chapter.annotations, chapter.question)
    if camps.finding == "too little data":
        return None
    return {"camps": camps, "smallest_group": chapter.report.smallest_group}


SECTION = Section(Chapter, 70, values)
