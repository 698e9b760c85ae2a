"""Every agreement figure of a question, with its interval."""

from acal.web.report.parts import Chapter, Section

SECTION = Section(Chapter, 90, lambda chapter: {"agreement": chapter.agreement})
