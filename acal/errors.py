"""Notes and problems as values: a cause, and fixes that each front puts in its own words."""

import json
from dataclasses import dataclass
from enum import StrEnum, auto
from types import EllipsisType
from typing import Self

_STORED = '{"cause": '


class Action(StrEnum):
    """What a manager can do by a command, on a page, or both. Stored notes hold these values."""

    SET_STUDIO_ADDRESS = auto()
    SET_STUDIO_TOKEN = auto()
    CREATE_PROJECT = auto()
    ATTACH = auto()
    ATTACH_AGAIN = auto()
    IMPORT_TASKS = auto()
    START_SERVER = auto()
    START_WORKER = auto()
    SERVE_QUEUE = auto()
    RUN_PASS = auto()
    RESUME = auto()
    END_PILOT = auto()
    ADD_ANNOTATORS = auto()
    LIST_ANNOTATORS = auto()
    EDIT_ANNOTATOR = auto()
    LEAVE_OUT = auto()
    COUNT_AS_PERSON = auto()
    OPEN_JOINING = auto()
    SET_PRACTICE = auto()
    SET_UP_GATEWAY = auto()
    SHOW_TASK = auto()
    ADJUDICATE = auto()
    REVIEW_FLAGS = auto()
    RESTORE_TASKS = auto()
    ASK = auto()
    RAISE_CAP = auto()
    HAND_OVER = auto()
    TRAIN = auto()
    EXPORT = auto()
    EXPORT_ESTIMATES = auto()
    EXPORT_IDENTIFIED = auto()
    EXPORT_MODEL = auto()
    NEW_PSEUDONYMS = auto()
    KEEP_PSEUDONYMS = auto()
    RESTORE_BACKUP = auto()


@dataclass(frozen=True)
class Do:
    """Take an action. `target` is the id of its project or task, or the name of its person."""

    purpose: str
    action: Action
    target: str | int | None = None


@dataclass(frozen=True)
class Change:
    """Change one of the campaign's settings."""

    purpose: str
    setting: str


Option = str | int | float | bool | list[str] | EllipsisType | None


@dataclass(init=False)
class Use:
    """Ask again with other options, named as the Python API names them.

    `...` stands for a value that the user must choose, and None for leaving the option out.
    """

    purpose: str
    options: dict[str, Option]

    def __init__(self, purpose: str, /, **options: Option) -> None:
        self.purpose, self.options = purpose, options

    def sentence(self, given: list[str], left_out: list[str], between: str) -> str:
        parts = {"with": given, "without": left_out}.items()
        means = " and ".join(f"{word} {between.join(names)}" for word, names in parts if names)
        return f"{self.purpose} {means}."


# A purpose is a command with no full stop, such as "Add people". It reads well alone, which is how
# a link shows it, and before "with", which is how a terminal goes on.
Fix = Do | Change | Use


class Note(str):
    """Something that a user should know, and what they can do about it.

    Advice that is the same everywhere is part of the cause. As a string, a note is worded for a
    Python program. Formatting it into another string drops its fixes, so use `after` or `then`.
    """

    cause: str
    fixes: tuple[Fix, ...]

    def __new__(cls, cause: str, *fixes: Fix) -> Self:
        if isinstance(cause, Note):
            return cls(cause.cause, *cause.fixes, *fixes)
        note = super().__new__(cls, " ".join((cause, *map(_for_python, fixes))))
        note.cause, note.fixes = cause, fixes
        return note

    def after(self, context: str) -> "Note":
        """The same note, with some words before its cause."""
        return Note(f"{context} {self.cause}", *self.fixes)

    def then(self, more: str) -> "Note":
        """The same note, with some words between its cause and its fixes."""
        return Note(f"{self.cause} {more}", *self.fixes)

    def dumps(self) -> str:
        """For the store. Options are left out, since they belong to a request that is over."""
        fixes = [vars(fix) for fix in self.fixes if not isinstance(fix, Use)]
        if not fixes and not self.cause.startswith(_STORED):
            return self.cause
        return json.dumps({"cause": self.cause, "fixes": fixes})

    @classmethod
    def loads(cls, stored: str) -> Self:
        if not stored.startswith(_STORED):
            return cls(stored)
        note = json.loads(stored)
        return cls(note["cause"], *map(_stored_fix, note["fixes"]))


def _stored_fix(fix: dict[str, str]) -> Fix:
    if "setting" in fix:
        return Change(**fix)
    return Do(fix["purpose"], Action(fix["action"]), fix["target"])


def _for_python(fix: Fix) -> str:
    if not isinstance(fix, Use):
        return f"{fix.purpose}."
    given = [
        f"{name}={'...' if value is ... else repr(value)}"
        for name, value in fix.options.items()
        if value is not None
    ]
    left_out = [f"{name}=" for name, value in fix.options.items() if value is None]
    return fix.sentence([f"`{one}`" for one in given], [f"`{one}`" for one in left_out], ", ")


class AcalError(Exception):
    """A problem that the user can mend. Its note names the cause and the fix.

    Code that must tell one problem from another catches a subclass.
    """

    def __init__(self, cause: str = "", *fixes: Fix) -> None:
        self.note = Note(cause, *fixes)
        super().__init__(self.note)


def describe(error: Exception) -> Note:
    """For the status. An unforeseen error's own text stays in the log."""
    if isinstance(error, AcalError):
        return error.note
    return Note(f"An unexpected {type(error).__name__} occurred. The log has the details.")
