"""Agreement within and between groups who share an attribute."""

from typing import Any

from acal.analysis.groups import group_grids
from acal.web.report.parts import Chapter, Section


def values(chapter: Chapter) -> dict[str, Any]:
    return {"grids": group_grids(chapter.agreement.groups, chapter.report.smallest_group)}


SECTION = Section(Chapter, 60, values)
