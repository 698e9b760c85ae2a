"""How much the readers take. Each limit is far above real use, and is checked early."""

from acal.errors import AcalError

MAX_BYTES = 2 * 1024**3
"""Of one file, once unpacked."""
MAX_CELLS = 200_000_000
MAX_COLUMNS = 20_000
MAX_CELL_LENGTH = 10_000_000
MAX_NESTING = 64
MAX_LABELS = 1_000
MAX_QUESTIONS = 1_000


def check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise AcalError(
            f"{name} holds more than the limit of {MAX_BYTES / 1024**3:g} GiB. "
            "Split it into several files, or leave out columns that are not needed."
        )


def check_shape(name: str, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise AcalError(
            f"{name} is over the limit of {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells. "
            "Save it with a row per annotation and only the columns that are needed."
        )
