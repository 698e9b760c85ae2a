"""The error that users see, and the advice that it gives in a terminal and in a browser."""

import re
from typing import Self

_SENTENCE_END = re.compile(r"(?<=[.?])\s+")
_QUOTED = re.compile(r"""(?<!\w)(['"]).*?\1(?!\w)""")
_COMMAND_OR_FLAG = re.compile(r"`acal\b|(?<![\w-])--[a-z]")


class Advice(str):
    """What is the matter, and its fix. As a string, it is the terminal's wording.

    `browser` is the same fix in the dashboard's words, and `page` is where it is made, as an
    address under the project's. Formatting or storing it keeps only the terminal's wording.
    """

    cause: str
    terminal: str
    browser: str
    page: str | None

    def __new__(
        cls, cause: str, *, terminal: str = "", browser: str = "", page: str | None = None
    ) -> Self:
        advice = super().__new__(cls, f"{cause} {terminal}".strip())
        advice.cause, advice.terminal, advice.browser, advice.page = cause, terminal, browser, page
        return advice

    @classmethod
    def of(cls, message: str) -> "Advice":
        return message if isinstance(message, Advice) else cls(message)

    def after(self, context: str) -> "Advice":
        """The same advice, with some words before its cause."""
        cause = f"{context} {self.cause}"
        return Advice(cause, terminal=self.terminal, browser=self.browser, page=self.page)

    @property
    def browser_cause(self) -> str:
        """Less any later sentence that names a command or a flag, as a stored message may."""
        first, *rest = _SENTENCE_END.split(self.cause)
        kept = (part for part in rest if not _COMMAND_OR_FLAG.search(_QUOTED.sub("", part)))
        return " ".join((first, *kept))


class AcalError(Exception):
    """A problem that the user can mend. The message names the cause and the fix.

    A fix that differs between the terminal and the browser is given for each, as in `Advice`.
    """

    def __init__(
        self, message: str = "", *, terminal: str = "", browser: str = "", page: str | None = None
    ) -> None:
        if terminal or browser:
            message = Advice(message, terminal=terminal, browser=browser, page=page)
        super().__init__(message)
        self.advice = Advice.of(message)


def describe(error: Exception) -> str:
    """For the status. An unforeseen error's own text stays in the log."""
    if isinstance(error, AcalError):
        return str(error)
    return f"An unexpected {type(error).__name__} occurred. The log has the details."
