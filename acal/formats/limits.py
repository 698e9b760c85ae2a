"""How much the readers take. Each limit is far above real use, and is checked early."""

from acal.errors import AcalError

MAX_BYTES = 2 * 1024**3
MAX_HELD_BYTES = 256 * 1024**2
"""Of a gzip file or a pipe, which is held in memory."""
MAX_UNPACKING = 200
"""How many times larger a packed file may grow, once it is past `ALWAYS_UNPACKED` bytes."""
ALWAYS_UNPACKED = 32 * 1024**2
MAX_ROWS = 10_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 100_000_000
MAX_CELL_LENGTH = 10_000_000
MAX_NESTING = 64
MAX_LABELS = 1_000
MAX_QUESTIONS = 1_000


def most_unpacked(packed: int) -> int:
    return min(MAX_BYTES, max(ALWAYS_UNPACKED, MAX_UNPACKING * packed))


def check_size(name: str, size: int, most: int) -> None:
    if size > most:
        raise AcalError(
            f"{name} holds more than the limit of {most / 1024**2:,.0f} MiB. Save it unpacked, "
            "as CSV, split it into several files, or leave out columns that are not needed."
        )


def check_shape(name: str, rows: int, columns: int) -> None:
    if rows > MAX_ROWS:
        raise AcalError(f"{name} is over the limit of {MAX_ROWS:,} rows. Read a part of it.")
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise AcalError(
            f"{name} is over the limit of {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells. "
            "Save it with a row per annotation and only the columns that are needed."
        )


def check_cell(name: str, length: int) -> None:
    if length > MAX_CELL_LENGTH:
        raise AcalError(
            f"{name} has a cell or a line over the limit of {MAX_CELL_LENGTH:,} characters. "
            "Shorten it."
        )
