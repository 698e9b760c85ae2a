"""The database: connecting, migrating, and locks across processes."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import (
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
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.orm import Session

from acal.errors import AcalError
from acal.store.ledger import Ledger
from acal.store.tables import Project

_MIGRATIONS = Path(__file__).with_name("migrations")


class BusyError(AcalError):
    """Another process holds the lock."""


class Database:
    def __init__(self, folder: Path, url: str | None = None) -> None:
        self._locks = folder / "locks"
        try:
            self._locks.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise AcalError(
                f"Cannot create {folder}: {error.strerror}. Set ACAL_HOME to a writable folder."
            ) from None
        self._engine = _engine(url or f"sqlite:///{folder / 'state.sqlite3'}")
        with self._explaining():
            self._migrate()

    @contextmanager
    def ledger(self, project: int) -> Iterator[Ledger]:
        """One project's rows. Changes are committed on the way out, unless there is an error."""
        with self._explaining(), Session(self._engine, expire_on_commit=False) as session:
            ledger = Ledger(session, project)
            yield ledger
            ledger.commit()

    def projects(self) -> list[Project]:
        with self._explaining(), Session(self._engine) as session:
            return list(session.scalars(select(Project).order_by(Project.id)))

    @contextmanager
    def lock(self, name: str, wait: float = 0) -> Iterator[None]:
        """Hold a lock that ends with its process, however that dies."""
        busy = BusyError(f"Another acal process is busy with {name}. Try again in a moment.")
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
                    held.callback(_close_quietly, connection)
                    key = zlib.crc32(name.encode())
                    if not connection.scalar(select(func.pg_try_advisory_lock(key))):
                        raise busy
                    connection.commit()
                    held.callback(_unlock_quietly, connection, key)
            yield

    def close(self) -> None:
        self._engine.dispose()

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
            cause = str(error.orig).strip().splitlines()[0]
            place = self._engine.url.set(query={}).render_as_string(hide_password=True)
            raise AcalError(
                f"Cannot use the database {place}: {cause}. Check that it is running, that its "
                "disk has room, and that ACAL_DATABASE_URL is right."
            ) from error


def _engine(address: str) -> Engine:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        url = make_url("unknown://")
    if url.get_backend_name() in ("postgres", "postgresql"):
        url = url.set(drivername="postgresql+psycopg")
        return create_engine(
            url, pool_pre_ping=True, hide_parameters=True, connect_args={"connect_timeout": 10}
        )
    if url.get_backend_name() != "sqlite":
        raise AcalError(
            "ACAL_DATABASE_URL is not understood. Give it as "
            "postgresql://user:password@host/database, or unset it to use SQLite."
        )
    engine = create_engine(url, hide_parameters=True, connect_args={"timeout": 60})

    @event.listens_for(engine, "connect")
    def _configure(connection: sqlite3.Connection, _: object) -> None:
        connection.execute("PRAGMA journal_mode=WAL")
        connection.execute("PRAGMA foreign_keys=ON")
        # An erased person's answers must not linger in free pages.
        connection.execute("PRAGMA secure_delete=ON")

    return engine


def _unlock_quietly(connection: Connection, key: int) -> None:
    with suppress(DBAPIError):
        connection.execute(select(func.pg_advisory_unlock(key)))


def _close_quietly(connection: Connection) -> None:
    with suppress(DBAPIError):
        connection.close()
