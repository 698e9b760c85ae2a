"""A question's agreement, in words and in four figures."""

from acal.web.report.parts import Chapter, Section

SECTION = Section(Chapter, 10, lambda chapter: {"agreement": chapter.agreement})
