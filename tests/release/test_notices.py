"""Notices that a release stored as plain text lead to the page or the command for their fix."""

import sqlite3
from contextlib import closing
from pathlib import Path

from acal.campaign.workspace import Workspace
from acal.errors import Action

STORED = {
    "pseudonym-key": "It is hidden now. Before you publish, take a new key with `acal rekey`.",
    "tasks-gone": "Their answers are kept. `acal tasks restore` puts a task back with them.",
    "pseudonyms-changed": "Exports have new pseudonyms.",
}


def test_a_stored_notice_that_named_a_command_gets_its_fix(tmp_path):
    (tmp_path / ".acal").mkdir()
    with closing(sqlite3.connect(tmp_path / ".acal" / "state.sqlite3")) as database, database:
        database.executescript((Path(__file__).parent / "with_strangers/sqlite.sql").read_text())
        insert = "INSERT INTO notices VALUES (800004, ?, ?, datetime('now'))"
        database.executemany(insert, STORED.items())
    with Workspace(tmp_path).project(800004).store() as store:
        notes = store.recovery.notices()
    assert {note.cause: [fix.action for fix in note.fixes] for note in notes} == {
        "It is hidden now.": [Action.NEW_PSEUDONYMS],
        "Their answers are kept.": [Action.RESTORE_TASKS],
        "Exports have new pseudonyms.": [],
    }
