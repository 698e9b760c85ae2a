"""Connections to either kind of database."""

import sqlite3
from typing import Any

from sqlalchemy import Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from acal.errors import AcalError

# A machine that loses power closes no connection, and by default its locks last for two hours.
_KEEPALIVES = {"keepalives_idle": 15, "keepalives_interval": 5, "keepalives_count": 3}


def open_engine(address: str) -> Engine:
    try:
        url = make_url(address)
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
