"""The database: connecting, migrating, checking and copying it, and locks across processes."""

import math
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from sqlalchemy import (
    URL,
    Connection,
    Engine,
    create_engine,
    event,
    func,
    inspect,
    make_url,
    select,
    text,
)
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError
from sqlalchemy.orm import Session

from acal.errors import AcalError, Action, Do
from acal.files import clear_abandoned
from acal.store.links import GatewayQueries
from acal.store.projects import Project
from acal.store.register import latest_stamp
from acal.store.register_copies import SQLITE_DAMAGE, RegisterFile
from acal.store.rows import Row, advance_sequence, now
from acal.store.shared import SHARED_TABLES, SharedStorage
from acal.store.store import Store

SQLITE_FILE = "state.sqlite3"
SCRATCH = "scratch"

_MIGRATIONS = Path(__file__).with_name("migrations")
_CHECKED_ON_OPENING_BYTES = 16 * 2**20
"""A larger file would hold up every command, and is left to the doctor."""
_POSTGRESQL_DAMAGE = ("XX001", "XX002")
_LOCK_POLL_SECONDS = 0.1
_WIPE_WAIT_MILLISECONDS = 3000
_ROWS_A_COPY = 2000
# A machine that loses power closes no connection, and by default its locks last for two hours.
_KEEPALIVES = {"keepalives_idle": 15, "keepalives_interval": 5, "keepalives_count": 3}


class BusyError(AcalError):
    """Another process holds the lock."""


class DamagedError(AcalError):
    """The database cannot be trusted."""


class UnreachableError(AcalError):
    """The database failed just now, which says nothing of what it holds."""


class Database:
    def __init__(
        self, folder: Path, url: str | None = None, is_home: Callable[[], bool] = lambda: True
    ) -> None:
        """The folder gets a copy of the register if it `is_home`. No erasure reaches a worker's."""
        self.opened_at = now()
        self._file = RegisterFile(folder, is_home)
        self._in_step_at: tuple[int, int | None] | None = None
        self._locks = folder / "locks"
        try:
            self._locks.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise AcalError(
                f"Cannot create {folder}: {error.strerror}. Set ACAL_HOME to a writable folder."
            ) from None
        clear_abandoned(folder / SCRATCH)
        self._engine = open_engine(folder, url)
        self.shared: SharedStorage | None = None
        """Only PostgreSQL has it. SQLite has one writer, and routing must not wait for a model."""
        if self._engine.dialect.name == "postgresql":
            lock = partial(self.lock, wait=math.inf)
            self.shared = SharedStorage(self._transaction, lock)
        try:
            file = folder / SQLITE_FILE
            if not url and file.exists() and file.stat().st_size < _CHECKED_ON_OPENING_BYTES:
                self._check_file()
            with self._explaining():
                self._migrate()
        except AcalError:
            self.close()
            raise

    @contextmanager
    def store(self, project: int) -> Iterator[Store]:
        """One project's rows. Changes are committed on the way out, unless there is an error."""
        with self._session() as session:
            store = Store(session, project)
            with store.transaction():
                yield store
        if store.register.has_changed:
            self.catch_up(thorough=store.register.is_reordered)

    @contextmanager
    def gateway(self) -> Iterator[GatewayQueries]:
        """Lookups by a link or a session, which come before the project is known."""
        with self._session() as session:
            yield GatewayQueries(session)
            session.commit()

    def catch_up(self, *, thorough: bool = True) -> None:
        """Give the register here and its copy in the folder each what the other has."""
        with self._explaining(), Session(self._engine) as session:
            head = latest_stamp(session)
            uids = dict(session.execute(select(Project.id, Project.uid)).all())
        for project, uid in uids.items():
            with self._explaining(), Session(self._engine, expire_on_commit=False) as session:
                self._file.exchange(Store(session, project), uid, uids.values(), thorough)
        self._in_step_at = head, self._file.written_at()

    def projects(self) -> list[Project]:
        with self._explaining(), Session(self._engine) as session:
            return list(session.scalars(select(Project).order_by(Project.id)))

    @contextmanager
    def lock(self, name: str, wait: float = 0) -> Iterator[None]:
        """Hold a lock that ends with its process, however that dies."""
        busy = BusyError(f"Another acal process is busy with {name}. Try again in a moment.")
        deadline = time.monotonic() + wait
        with ExitStack() as held:
            try:
                held.enter_context(FileLock(self._locks / f"{name}.lock", timeout=wait))
            except Timeout:
                raise busy from None
            if self._engine.dialect.name == "postgresql":
                # This one also stops a process that shares the database but not the folder.
                with self._explaining():
                    connection = self._engine.connect()
                    connection.detach()
                    held.callback(_quietly, connection.close)
                    key = zlib.crc32(name.encode())
                    while not connection.scalar(select(func.pg_try_advisory_lock(key))):
                        if time.monotonic() >= deadline:
                            raise busy
                        time.sleep(_LOCK_POLL_SECONDS)
                    connection.commit()
                    unlock = select(func.pg_advisory_unlock(key))
                    held.callback(_quietly, partial(connection.execute, unlock))
            yield

    def check(self) -> None:
        """Look through the whole database for damage."""
        if self._engine.dialect.name == "sqlite":
            self._check_file()
        with self._explaining(), self._engine.connect() as connection:
            if missing := Row.metadata.tables.keys() - set(inspect(connection).get_table_names()):
                raise self._damaged(f"it lacks the table {min(missing)}")
            if connection.dialect.name == "sqlite":
                if orphan := connection.exec_driver_sql("PRAGMA foreign_key_check").first():
                    raise self._damaged(f"rows of {orphan[0]} refer to rows that are gone")
            elif lagging := _lagging_sequences(connection):
                raise self._damaged(f"the next id of {lagging[0]} is already in use")

    def replace_rows(self, source: "Database") -> None:
        """Take all its rows, as they are at one moment, in place of these: all or nothing."""
        with source._explaining(), source._engine.connect() as reading:
            if reading.dialect.name == "sqlite":
                reading.exec_driver_sql("BEGIN")
            else:
                reading.execution_options(isolation_level="REPEATABLE READ")
            with self._explaining(), self._engine.begin() as writing:
                _copy_rows(reading, writing)

    def wipe_free_space(self) -> None:
        """SQLite leaves deleted rows in its log and in gaps of its pages. Raises `BusyError`."""
        if self._engine.dialect.name != "sqlite":
            return
        with self._explaining(), self._engine.connect() as connection:
            connection.detach()
            # With no room for a second copy, the zeros of `secure_delete` have to do.
            with suppress(OperationalError):
                connection.exec_driver_sql("VACUUM")
            connection.exec_driver_sql(f"PRAGMA busy_timeout={_WIPE_WAIT_MILLISECONDS}")
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                raise BusyError("Another process is reading the database.")

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _session(self) -> Iterator[Session]:
        """However the database was taken back, nobody reads it before it has caught up."""
        with self._explaining(), Session(self._engine, expire_on_commit=False) as session:
            if (latest_stamp(session), self._file.written_at()) != self._in_step_at:
                self.catch_up(thorough=self._in_step_at is None)
            yield session

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        with self._explaining(), self._engine.begin() as connection:
            yield connection

    def _check_file(self) -> None:
        with self._explaining(), self._engine.connect() as connection:
            verdict = str(connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar())
        if verdict != "ok":
            raise self._damaged(verdict.splitlines()[-1])

    def _damaged(self, cause: str) -> DamagedError:
        return DamagedError(
            f"The database {shown_address(self._engine.url)} is damaged: {cause}. Stop acal.",
            Do("Restore a backup", Action.RESTORE_BACKUP),
            Do("If you have none, move it aside and rebuild it from Label Studio", Action.ATTACH),
        )

    def _migrate(self) -> None:
        # Alembic takes long to import, and is needed once in a release.
        known = sorted(path.name[:4] for path in (_MIGRATIONS / "versions").glob("[0-9]*.py"))
        found = self._revision()
        if found == known[-1]:
            return
        if found and found not in known:
            raise AcalError(
                f"The database was written by a newer acal (schema {found}; this one knows up to "
                f"{known[-1]}). Upgrade acal. Nothing was changed."
            )
        from alembic import command
        from alembic.config import Config

        config = Config()
        config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
        with self.lock("migration", wait=120), self._engine.begin() as connection:
            if connection.dialect.name == "sqlite":
                # Otherwise the driver commits each CREATE, and a kill leaves half a schema.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            config.attributes["connection"] = connection
            command.upgrade(config, "head")

    def _revision(self) -> str | None:
        with self._engine.connect() as connection:
            if not inspect(connection).has_table("alembic_version"):
                return None
            found = connection.scalar(text("SELECT version_num FROM alembic_version"))
        return found and str(found)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            is_damage = getattr(error.orig, "sqlite_errorcode", 0) & 0xFF in SQLITE_DAMAGE
            if is_damage or getattr(error.orig, "sqlstate", None) in _POSTGRESQL_DAMAGE:
                raise self._damaged(_cause(error)) from error
            raise unreachable(self._engine.url, error) from error


def open_engine(folder: Path, address: str | None) -> Engine:
    """With no address, for the folder's own SQLite file."""
    try:
        url = make_url(address or f"sqlite:///{folder / SQLITE_FILE}")
    except (ArgumentError, ValueError):
        url = make_url("unknown://")
    if url.get_backend_name() in ("postgres", "postgresql"):
        engine = create_engine(
            url.set(drivername="postgresql+psycopg"),
            pool_pre_ping=True,
            hide_parameters=True,
            connect_args={"connect_timeout": 10, **_KEEPALIVES},
        )
        event.listen(engine, "connect", _configure_postgresql)
        return engine
    if url.get_backend_name() != "sqlite":
        raise AcalError(
            "ACAL_DATABASE_URL is not understood. Give it as "
            "postgresql://user:password@host/database, or unset it to use SQLite."
        )
    engine = create_engine(url, hide_parameters=True, connect_args={"timeout": 60})
    event.listen(engine, "connect", _configure_sqlite)
    return engine


def _configure_postgresql(connection: Any, _: object) -> None:
    connection.execute("; ".join(f"SET tcp_{name} = {n}" for name, n in _KEEPALIVES.items()))
    connection.commit()


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA foreign_keys=ON")
    # An erased person's answers must not linger in free pages.
    connection.execute("PRAGMA secure_delete=ON")


def _copy_rows(source: Connection, target: Connection) -> None:
    """In place of the target's own, whatever its kind. The caller has a transaction on each."""
    tables = [table for table in Row.metadata.sorted_tables if table.name not in SHARED_TABLES]
    for table in reversed(tables):
        target.execute(table.delete())
    for table in tables:
        rows = source.execute(select(table).execution_options(yield_per=_ROWS_A_COPY))
        for batch in rows.partitions():
            target.execute(
                table.insert(), [dict(zip(table.c.keys(), r, strict=True)) for r in batch]
            )
        advance_sequence(target, table)


def _lagging_sequences(connection: Connection) -> list[str]:
    """The PostgreSQL tables whose next id is taken, as after a dump was fed to a full database."""
    lagging = []
    for table in Row.metadata.sorted_tables:
        if (column := table.autoincrement_column) is not None:
            sequence = func.pg_get_serial_sequence(table.name, column.name)
            highest, following = connection.execute(
                select(func.max(column), func.nextval(sequence))
            ).one()
            if highest is not None and following <= highest:
                lagging.append(table.name)
    return lagging


def shown_address(url: URL) -> str:
    """Without the password, which its query can hold too."""
    return url.set(drivername=url.get_backend_name(), query={}).render_as_string(hide_password=True)


def unreachable(url: URL, error: DBAPIError) -> UnreachableError:
    return UnreachableError(
        f"Cannot use the database {shown_address(url)}: {_cause(error)}. Check that it is running, "
        "that its disk has room, and that ACAL_DATABASE_URL is right."
    )


def _cause(error: DBAPIError) -> str:
    return str(error.orig).strip().splitlines()[0]


def _quietly(release: Callable[[], object]) -> None:
    """A connection that has broken holds nothing."""
    with suppress(DBAPIError):
        release()
