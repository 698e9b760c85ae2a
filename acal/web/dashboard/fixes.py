"""How the dashboard words a note's fixes: as links to the pages on which they are made."""

from collections.abc import Iterator

from acal.errors import Action, Change, Do, Note, Use
from acal.web.dashboard.settings_form import TITLES

# Addresses under the project's or, with a slash, under the dashboard's. An action that is not here
# needs the server's terminal.
_PAGES = {
    Action.SET_STUDIO_ADDRESS: "/setup/connect",
    Action.SET_STUDIO_TOKEN: "/setup/connect",
    Action.ATTACH_AGAIN: "detach",
    Action.IMPORT_TASKS: "import",
    Action.ADD_ANNOTATORS: "annotators#add",
    Action.LIST_ANNOTATORS: "annotators",
    Action.EDIT_ANNOTATOR: "annotators",
    Action.LEAVE_OUT: "annotators",
    Action.COUNT_AS_PERSON: "start",
    Action.OPEN_JOINING: "joining",
    Action.SET_PRACTICE: "practice",
    Action.SET_UP_GATEWAY: "start/people#gateway",
    Action.SHOW_TASK: "tasks/{}",
    Action.ADJUDICATE: "adjudication",
    Action.REVIEW_FLAGS: "adjudication",
    Action.RESTORE_TASKS: "tasks?view=discarded",
    Action.ASK: "judges/ask",
    Action.RAISE_CAP: "judges/ask",
    Action.HAND_OVER: "judges",
    Action.TRAIN: "model",
    Action.EXPORT: "export",
    Action.EXPORT_ESTIMATES: "export",
    Action.EXPORT_IDENTIFIED: "export",
    Action.EXPORT_MODEL: "model",
    Action.NEW_PSEUDONYMS: "export#pseudonyms",
    Action.KEEP_PSEUDONYMS: "export#pseudonyms",
}
_INSTEAD = {
    Action.START_SERVER: (
        "If this lasts, ask whoever runs the server to check its workers and its log."
    ),
    Action.RUN_PASS: "Try again in a minute.",
}
# The options that a form offers.
_FIELDS = {
    "attributes",
    "by",
    "discard_drafts",
    "format",
    "free_text",
    "invite",
    "question",
    "text_columns",
}


def as_text(message: str) -> str:
    """For where there can be no links, such as an email."""
    note = Note(message)
    return " ".join((note.cause, *(sentence for sentence, _ in fixes(note))))


def fixes(note: Note) -> Iterator[tuple[str, str | None]]:
    """Each fix that can be made in the browser: its sentence, and its page if it has one."""
    for fix in note.fixes:
        sentence = f"{fix.purpose}."
        match fix:
            case Change(setting="practice_pass"):
                yield sentence, "practice#pass-mark"
            case Change():
                yield sentence, f"settings#{fix.setting}" if fix.setting in TITLES else None
            case Do() if fix.action in _PAGES:
                yield sentence, _PAGES[fix.action].format(fix.target)
            case Do() if fix.action in _INSTEAD:
                yield _INSTEAD[fix.action], None
            case Use() if fix.options.keys() <= _FIELDS:
                yield sentence, None
