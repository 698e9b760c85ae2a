"""`acal backup`, `acal restore` and a damaged database, with no Label Studio."""

import json
import shutil
import sqlite3
import threading
import time
import zipfile
from contextlib import closing

import pandas as pd
import pytest

from acal.campaign.diagnosis import diagnose
from acal.campaign.workspace import Workspace
from acal.cli.fixes import worded
from acal.store.database import BusyError, Database
from tests.release.recording import HALF_DONE, WITH_STRANGERS
from tests.servers import PASSWORD, PostgresServer


@pytest.fixture
def home(tmp_path, monkeypatch):
    HALF_DONE.put_home(tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run(acal, *arguments):
    outcome = acal(*arguments)
    assert outcome.status == 0, outcome.err
    return outcome.out


def rows(backup):
    """All that a backup holds, but for what a restore itself changes."""
    with zipfile.ZipFile(backup) as archive, closing(sqlite3.connect(":memory:")) as database:
        file = archive.extract("state.sqlite3", backup.with_suffix(""))
        with closing(sqlite3.connect(file)) as stored:
            stored.backup(database)
        database.executescript("UPDATE projects SET attachment = ''; DELETE FROM recovery_states")
        inserts = [line for line in database.iterdump() if line.startswith("INSERT")]
        return sorted(line for line in inserts if "sqlite_sequence" not in line), archive.read(
            "acal.toml"
        )


def database_check():
    """What `acal doctor` finds of it. Its later checks would fetch models."""
    return next(check for check in diagnose(Workspace()) if check.name == "Database")


def test_a_restore_brings_back_rows_and_settings_and_keeps_what_it_replaced(acal, home):
    run(acal, "backup", "first.zip")
    assert (home / "first.zip").stat().st_mode & 0o077 == 0
    run(acal, "pause")
    run(acal, "set", "budget=50")
    run(acal, "backup", "changed.zip")
    assert acal("restore", "first.zip").status == 2
    run(acal, "restore", "first.zip", "--yes")
    run(acal, "backup", "again.zip")
    assert rows(home / "again.zip") == rows(home / "first.zip") != rows(home / "changed.zip")
    assert rows(next(home.glob(".acal/before-restore-*.zip"))) == rows(home / "changed.zip")


def test_a_file_copied_beside_an_old_log_is_found_damaged_and_then_restored(acal, home):
    state = home / ".acal" / "state.sqlite3"
    shutil.copy(state, home / "released.sqlite3")
    with closing(sqlite3.connect(state)) as crashed:
        crashed.executescript("PRAGMA journal_mode=WAL; DELETE FROM copies; VACUUM")
        crashed.executescript("PRAGMA wal_checkpoint(TRUNCATE); UPDATE assignments SET state = 3")
        log = state.with_name("state.sqlite3-wal").read_bytes()
    shutil.copy(home / "released.sqlite3", state)
    state.with_name("state.sqlite3-wal").write_bytes(log)

    check = database_check()
    assert (check.ok, "acal restore" in worded(check.detail)) == (False, True)
    for command in (["status"], ["route"], ["backup", "new.zip"]):
        outcome = acal(*command)
        assert (outcome.status, "is damaged" in outcome.err) == (2, True)
    run(acal, "restore", "released.sqlite3", "--yes")
    assert database_check().ok
    assert json.loads(run(acal, "status", "--json"))["annotations"] == 24
    assert list(home.glob(".acal/damaged-*/state.sqlite3"))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda whole: b"", "is not a backup of acal"),
        (lambda whole: whole[: len(whole) // 2], "is damaged"),
        (lambda whole: whole[:300] + bytes(100) + whole[400:], "is damaged"),
        (lambda whole: b"SQLite format 3\0" + bytes(5000), "is damaged"),
    ],
)
def test_a_bad_backup_changes_nothing(acal, home, spoil, message):
    run(acal, "backup", "good.zip")
    (home / "bad.zip").write_bytes(spoil((home / "good.zip").read_bytes()))
    outcome = acal("restore", "bad.zip", "--yes")
    assert (outcome.status, message in outcome.err) == (2, True)
    run(acal, "backup", "after.zip")
    assert rows(home / "after.zip") == rows(home / "good.zip")


def test_a_backup_replaces_only_a_backup(acal, home):
    for _ in range(2):
        run(acal, "backup", "nightly.zip")
    assert "is not a backup" in acal("backup", "acal.toml").err
    assert "Cannot read" in acal("restore", "missing.zip", "--yes").err


@pytest.mark.slow
def test_postgresql_takes_a_backup_gives_it_back_and_waits_for_a_lock(acal, home, monkeypatch):
    run(acal, "backup", "sqlite.zip")
    server = PostgresServer(PASSWORD)
    server.start()
    try:
        url = server.url()
        monkeypatch.setenv("ACAL_DATABASE_URL", url)
        run(acal, "restore", "sqlite.zip", "--yes")
        assert database_check().ok
        server.execute("SELECT setval('answers_id_seq', 1)")
        assert "next id of answers" in database_check().detail
        run(acal, "restore", "sqlite.zip", "--yes")
        run(acal, "backup", "postgresql.zip")
        assert rows(home / "postgresql.zip") == rows(home / "sqlite.zip")

        here, elsewhere = Database(home / "here", url), Database(home / "elsewhere", url)
        taken = threading.Event()

        def hold():
            with elsewhere.lock("shared"):
                taken.set()
                time.sleep(1)

        threading.Thread(target=hold).start()
        taken.wait()
        with pytest.raises(BusyError), here.lock("shared"):
            pass
        with here.lock("shared", wait=60):
            pass
    finally:
        server.remove()


@pytest.mark.parametrize("by_hand", [False, True])
def test_what_an_earlier_release_erased_and_revoked_holds(acal, tmp_path, monkeypatch, by_hand):
    """Its backup is from before one stranger withdrew and another joined."""
    WITH_STRANGERS.put_home(tmp_path)
    monkeypatch.chdir(tmp_path)
    state, backup = tmp_path / ".acal" / "state.sqlite3", WITH_STRANGERS.folder / "backup.zip"
    with closing(sqlite3.connect(state)) as released, released:
        released.execute("UPDATE recruitments SET token = 'replaced'")
    before = json.loads(run(acal, "join", "status", "--json"))
    if by_hand:
        for file in state.parent.glob("state.sqlite3*"):
            file.unlink()
        state.write_bytes(zipfile.Path(backup, "state.sqlite3").read_bytes())
    else:
        run(acal, "restore", backup, "--yes")
    after = json.loads(run(acal, "join", "status", "--json"))
    people = [{one["participant_id"] for one in status["annotators"]} for status in (before, after)]
    assert people == [{"P-DONE", "P-WORKING", "P-STOPPED", "P-LATE"}] * 2
    assert ("/join/replaced" in after["link"], after["withdrew"]) == (True, 1)
    run(acal, "export", "-o", "named.csv", "--identify")
    named = set(pd.read_csv("named.csv")["annotator_id"])
    assert named < set(pd.read_csv(WITH_STRANGERS.folder / "named.csv")["annotator_id"])
