import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine

from acal.campaign.results import campaign_annotations
from acal.campaign.workspace import Workspace
from acal.errors import AcalError, Action, Do, Note
from acal.store.annotators import Status
from acal.store.database import BusyError, Database
from acal.store.projects import Project
from acal.store.rows import Row, now
from acal.store.tasks import Task


def add_project(database, number):
    with database.store(number) as store:
        store.attach(
            Project(id=number, uid=f"{number}.1", title="", pseudonym_key="", started_at=now())
        )


def test_the_migrations_build_exactly_the_tables(tmp_path):
    Database(tmp_path).close()
    with create_engine(f"sqlite:///{tmp_path / 'state.sqlite3'}").connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Row.metadata) == []


def test_a_database_written_by_the_first_version_opens_whole(tmp_path):
    """schema-0001.sql is a dump of a small real campaign. Never regenerate it."""
    (tmp_path / ".acal").mkdir()
    with closing(sqlite3.connect(tmp_path / ".acal" / "state.sqlite3")) as old:
        old.executescript(Path(__file__).with_name("schema-0001.sql").read_text())
    table = campaign_annotations(Workspace(tmp_path).project().campaign()).table
    assert sorted(zip(table["annotator_id"], table["label"], strict=True)) == [
        ("one@example.com", "Friendly"),
        ("one@example.com", "Pointed"),
        ("two@example.com", "Neutral"),
    ]


def test_a_newer_database_is_refused_untouched(tmp_path):
    Database(tmp_path).close()
    with closing(sqlite3.connect(tmp_path / "state.sqlite3")) as newer, newer:
        newer.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(AcalError, match=r"newer acal.*Upgrade acal"):
        Database(tmp_path)


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("mysql://me:hunter2@127.0.0.1/acal", "is not understood"),
        ("hunter2", "is not understood"),
        ("postgresql://me:hunter2@/acal?host={folder}", "Cannot use the database"),
    ],
)
def test_a_bad_address_is_explained_without_its_password(tmp_path, url, message):
    with pytest.raises(AcalError, match=message) as refusal:
        Database(tmp_path, url.format(folder=tmp_path))
    assert "hunter2" not in str(refusal.value)


def test_a_damaged_file_is_explained(tmp_path):
    (tmp_path / "state.sqlite3").write_text("Not a database. " * 100)
    with pytest.raises(AcalError, match="file is not a database"):
        Database(tmp_path)


def test_a_store_sees_its_own_project_and_commits_all_or_nothing(tmp_path):
    database = Database(tmp_path)
    for number in (1, 2):
        add_project(database, number)
    with database.store(1) as store:
        store.annotators.add("one@example.com", 1, Status.ACTIVE)

    def add_and_fail():
        with database.store(2) as store:
            store.tasks.add([Task(key="k", studio_id=1, data={})])
            assert store.annotators.all() == []
            raise AcalError("refused")

    with pytest.raises(AcalError, match="refused"):
        add_and_fail()
    with database.store(2) as store:
        assert store.tasks.holding(range(70_000)) == []
    assert [(p.revision, p.pool_revision) for p in database.projects()] == [(1, 0), (0, 0)]


def test_a_lock_has_one_holder(tmp_path):
    first, second = Database(tmp_path), Database(tmp_path)
    with first.lock("project-1"), pytest.raises(BusyError), second.lock("project-1"):
        pass
    with second.lock("project-1"), first.lock("project-2"):
        pass


def test_a_stored_note_keeps_its_fixes_and_loses_an_erased_email(tmp_path):
    database, fix = Database(tmp_path), Do("Restore them", Action.RESTORE_TASKS)
    add_project(database, 1)
    with database.store(1) as store:
        store.recovery.notify("typed", Note("The tasks of zoë@example.com are gone.", fix))
        store.recovery.notify("plain", "As an earlier release wrote it.")
    with database.store(1) as store:
        store.recovery.erase_from_notices("zoë@example.com")
    with database.store(1) as store:
        assert [(note.cause, note.fixes) for note in store.recovery.notices()] == [
            ("The tasks of (erased) are gone.", (fix,)),
            ("As an earlier release wrote it.", ()),
        ]
