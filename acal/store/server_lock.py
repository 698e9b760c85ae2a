"""One server for a database, by a lock that comes before migrating and dies with its process."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, Engine, func, select, true
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.exc import DBAPIError

from acal.errors import AcalError
from acal.files import write_text
from acal.store.database import (
    SQLITE_FILE,
    UnreachableError,
    open_engine,
    shown_address,
    unreachable,
)
from acal.store.shared import SettingsPart

_log = logging.getLogger(__name__)

_KEY = int.from_bytes(b"acal up")
_HOLDER = "server"
_BEAT_SECONDS = 1
_WAIT_SECONDS = 3
"""For the database to see that a holder has died, or for a live one to say where it is."""


class SecondServerError(AcalError):
    def __init__(self, holder: str | None) -> None:
        super().__init__(
            f"A server of acal runs on this database already{f', {holder}' if holder else ''}. "
            "Use that one, or stop it first."
        )


def server_lock(
    folder: Path, url: str | None, whereabouts: str, stop: Callable[[], None]
) -> AbstractContextManager[None]:
    """Whoever is refused is told the holder's `whereabouts`.

    `stop` must end the block. It is called if another took the lock while PostgreSQL restarted.
    """
    engine = open_engine(folder, url)
    if engine.dialect.name == "postgresql":
        return _on_postgresql(engine, whereabouts, stop)
    return _beside(Path(engine.url.database or folder / SQLITE_FILE), whereabouts)


@contextmanager
def _beside(database: Path, whereabouts: str) -> Iterator[None]:
    record = database.with_suffix(".server")
    lock = FileLock(f"{record}.lock")
    try:
        lock.acquire(_WAIT_SECONDS)
    except Timeout:
        raise SecondServerError(record.read_text("utf-8") if record.exists() else None) from None
    except OSError as error:
        raise AcalError(
            f"Cannot write in {database.parent}: {error.strerror}. "
            "Set ACAL_HOME to a writable folder."
        ) from None
    try:
        record.unlink(missing_ok=True)
        with suppress(AcalError):  # A full disk need not keep the dashboard down.
            write_text(record, whereabouts)
        yield
    finally:
        lock.release()


@contextmanager
def _on_postgresql(engine: Engine, whereabouts: str, stop: Callable[[], None]) -> Iterator[None]:
    _wait_for_postgresql(engine.url)
    session, ending = _Session(engine, whereabouts), threading.Event()
    ousted: list[SecondServerError] = []

    def keep() -> None:
        while not (ending.wait(_BEAT_SECONDS) or ousted):
            with suppress(UnreachableError):
                # Its own earlier connection may hold on for a while, after a network failure.
                if not session.hold() and (holder := session.holder()) not in (None, whereabouts):
                    ousted.append(SecondServerError(holder))
                    stop()

    keeper = threading.Thread(target=keep, name="server-lock", daemon=True)
    try:
        deadline = time.monotonic() + _WAIT_SECONDS
        while not session.hold():
            if time.monotonic() > deadline:
                raise SecondServerError(session.holder())
            time.sleep(0.1)
        keeper.start()
        yield
    finally:
        ending.set()
        if keeper.is_alive():
            keeper.join(_WAIT_SECONDS)
        session.close()
        if ousted:
            raise ousted[0]


class _Session:
    """The connection that holds the lock. A restart of PostgreSQL ends both."""

    def __init__(self, engine: Engine, whereabouts: str) -> None:
        self._engine, self._whereabouts = engine, whereabouts
        self._connection: Connection | None = None
        self._is_held = self._is_recorded = False

    def hold(self) -> bool:
        """Take the lock, or make sure that it is still held."""
        try:
            if self._connection is None:
                self._connection = self._engine.connect()
                self._connection.execution_options(isolation_level="AUTOCOMMIT")
            asked = true() if self._is_held else func.pg_try_advisory_lock(_KEY)
            self._is_held = bool(self._connection.scalar(select(asked)))
        except DBAPIError as error:
            self.close()
            raise unreachable(self._engine.url, error) from error
        if self._is_held and not self._is_recorded:
            record = insert(SettingsPart).values(name=_HOLDER, text=self._whereabouts)
            with suppress(DBAPIError):  # A new database has no tables yet.
                self._connection.execute(
                    record.on_conflict_do_update(
                        index_elements=["name"], set_={"text": self._whereabouts}
                    )
                )
                self._is_recorded = True
        return self._is_held

    def holder(self) -> str | None:
        with suppress(DBAPIError), self._engine.connect() as connection:
            return connection.scalar(select(SettingsPart.text).filter_by(name=_HOLDER))
        return None

    def close(self) -> None:
        if self._connection is not None:
            with suppress(DBAPIError):
                self._connection.close()
        self._engine.dispose()
        self._connection, self._is_held, self._is_recorded = None, False, False


def _wait_for_postgresql(url: URL) -> None:
    """One that is up counts as there, so a wrong password is reported at once."""
    from psycopg.conninfo import make_conninfo
    from psycopg.pq import PGconn, Ping

    place = url.translate_connect_args(username="user", database="dbname")
    place |= {**url.query, "connect_timeout": 10}
    address = make_conninfo(**place).encode()

    def is_down() -> bool:
        return PGconn.ping(address) in (Ping.NO_RESPONSE, Ping.REJECT)

    if is_down():
        _log.warning("Waiting for the database %s, which does not answer.", shown_address(url))
        while is_down():
            time.sleep(_BEAT_SECONDS)
        # A server that ran through the outage takes its lock back first.
        time.sleep(2 * _BEAT_SECONDS)
        _log.info("The database answers.")
