"""Copies every row from one database to another of the same schema, whatever their kinds."""

from sqlalchemy import Connection, Table, func, select

from acal.store.rows import Row
from acal.store.shared import SHARED_TABLES

_ROWS_A_BATCH = 2000


def copy_rows(source: Connection, target: Connection) -> None:
    """In place of the target's own. The caller has a transaction on each."""
    tables = [table for table in Row.metadata.sorted_tables if table.name not in SHARED_TABLES]
    for table in reversed(tables):
        target.execute(table.delete())
    for table in tables:
        rows = source.execute(select(table).execution_options(yield_per=_ROWS_A_BATCH))
        for batch in rows.partitions():
            target.execute(
                table.insert(), [dict(zip(table.c.keys(), r, strict=True)) for r in batch]
            )
        advance_sequence(target, table)


def lagging_sequences(connection: Connection) -> list[str]:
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


def advance_sequence(connection: Connection, table: Table) -> None:
    """Never back, so that an id which a session still holds goes to nobody else."""
    column = table.autoincrement_column
    if column is not None and connection.dialect.name == "postgresql":
        sequence = func.pg_get_serial_sequence(table.name, column.name)
        highest = func.greatest(func.max(column), func.nextval(sequence))
        connection.execute(select(func.setval(sequence, highest)))
