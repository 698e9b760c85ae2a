"""Which systems annotators prefer."""

from typing import Any

from acal.web.report.parts import Chapter, Section


def values(chapter: Chapter) -> dict[str, Any] | None:
    if not chapter.everything.win_rates:
        return None
    return {"agreement": chapter.agreement, "smallest_group": chapter.report.smallest_group}


SECTION = Section(Chapter, 20, values)
