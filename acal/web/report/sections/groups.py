"""Agreement within and between groups who share an attribute."""

from typing import Any

from acal.web.report.parts import Chapter, Section
from acal.web.report.selections import group_grids


def values(chapter: Chapter) -> dict[str, Any]:
    return {"grids": group_grids(chapter.agreement.groups, chapter.report.smallest_group)}


SECTION = Section(Chapter, 60, values)
