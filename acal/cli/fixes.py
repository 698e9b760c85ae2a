"""How a terminal words a note's fixes: as commands and flags."""

import shlex
from collections.abc import Mapping

from acal.errors import Action, Change, Do, Fix, Note, Option
from acal.numbers import one_line

# Each command, and what stands for its target when the note names none.
_COMMANDS = {
    Action.CREATE_PROJECT: ("init --title {}", "TITLE"),
    Action.ATTACH: ("init --project {}", "ID"),
    Action.ATTACH_AGAIN: ("init --project {}", "ID"),
    Action.IMPORT_TASKS: ("import {}", "FILE"),
    Action.START_SERVER: ("up", ""),
    Action.START_WORKER: ("worker", ""),
    Action.SERVE_QUEUE: ("worker --queue {}", "NAME"),
    Action.RUN_PASS: ("route", ""),
    Action.RESUME: ("resume", ""),
    Action.END_PILOT: ("pilot --end", ""),
    Action.ADD_ANNOTATORS: ("annotators add {}", "EMAIL"),
    Action.LIST_ANNOTATORS: ("annotators list", ""),
    Action.EDIT_ANNOTATOR: ("annotators set {}", "EMAIL"),
    Action.LEAVE_OUT: ("annotators set {} --leave-out", "EMAIL"),
    Action.COUNT_AS_PERSON: ("init --project ID --not-importer {}", "EMAIL"),
    Action.OPEN_JOINING: ("join open {}", "FILE"),
    Action.SET_PRACTICE: ("practice {}", "FILE"),
    Action.SHOW_TASK: ("tasks show {}", "ID"),
    Action.ADJUDICATE: ("tasks decide {}", "ID"),
    Action.REVIEW_FLAGS: ("tasks queue", ""),
    Action.RESTORE_TASKS: ("tasks restore {}", "ID"),
    Action.ASK: ("ask", ""),
    Action.RAISE_CAP: ("ask --cap {}", "AMOUNT"),
    Action.HAND_OVER: ("judge", ""),
    Action.TRAIN: ("train", ""),
    Action.EXPORT: ("export", ""),
    Action.EXPORT_ESTIMATES: ("export --format soft-labels", ""),
    Action.EXPORT_IDENTIFIED: ("export --identify", ""),
    Action.EXPORT_MODEL: ("export-model -o {}", "FOLDER"),
    Action.NEW_PSEUDONYMS: ("rekey --yes", ""),
    Action.KEEP_PSEUDONYMS: ("rekey --keep", ""),
    Action.RESTORE_BACKUP: ("restore {}", "BACKUP"),
}
_VARIABLES = {
    Action.SET_STUDIO_ADDRESS: "LABEL_STUDIO_URL",
    Action.SET_STUDIO_TOKEN: "LABEL_STUDIO_API_KEY",
}
_FLAGS = {"text_columns": "--text-column"}


def worded(message: str) -> str:
    if not (isinstance(message, Note) and message.fixes):
        return message
    return " ".join((message.cause, *map(_sentence, message.fixes)))


def flags(options: Mapping[str, Option]) -> str:
    return " ".join(_option(name, value) for name, value in options.items())


def _sentence(fix: Fix) -> str:
    if isinstance(fix, Change):
        return f"{fix.purpose} with `acal set {fix.setting}=VALUE`."
    if isinstance(fix, Do):
        if fix.action in _VARIABLES:
            return f"{fix.purpose} in {_VARIABLES[fix.action]}."
        if fix.action not in _COMMANDS:
            return f"{fix.purpose}."
        command, blank = _COMMANDS[fix.action]
        target = blank if fix.target is None else shlex.quote(str(fix.target))
        return f"{fix.purpose} with `acal {command.format(target)}`."
    given = [_option(name, value) for name, value in fix.options.items() if value is not None]
    left_out = [_option(name, ...) for name, value in fix.options.items() if value is None]
    return fix.sentence(given, left_out, " ")


def _option(name: str, value: Option) -> str:
    flag = _FLAGS.get(name, f"--{name.replace('_', '-')}")
    if value is ... or value is True:
        return flag
    if value is False:
        return f"--no-{flag[2:]}"
    if isinstance(value, list):
        values = [",".join(value)] if name == "labels" else value
        return " ".join(_option(name, one) for one in values)
    if flag.endswith("-column"):
        # A heading can have line breaks, which nobody could paste. It is found without them.
        value = one_line(str(value))
    return f"{flag} {shlex.quote(str(value))}"
