"""A table that is written a part at a time."""

import csv
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pandas as pd

from acal.errors import AcalError
from acal.files import replacing
from acal.formats.cells import convert
from acal.formats.spreadsheet import protect

Write = Callable[[pd.DataFrame], None]


@contextmanager
def writing_batches(path: Path) -> Iterator[Write]:
    """Append tables of the same columns to a file, which appears once it is whole."""
    if (writer := _WRITERS.get(path.suffix.lower())) is None:
        raise AcalError(f"Cannot tell what to write in {path}. End it in {', '.join(_WRITERS)}.")
    with replacing(path) as scratch, ExitStack() as files:
        yield writer(scratch, files)


def _delimited(path: Path, files: ExitStack) -> Write:
    file = files.enter_context(path.open("w", encoding="utf-8", newline=""))

    def write(table: pd.DataFrame) -> None:
        words = table.select_dtypes(exclude=["number", "bool"])
        table = table.assign(**{str(name): convert(c, protect) for name, c in words.items()})
        table.round(8).to_csv(
            file,
            sep="\t" if path.suffix.lower() == ".tsv" else ",",
            header=False if file.tell() else list(map(protect, table.columns)),
            index=False,
            quoting=csv.QUOTE_NONNUMERIC,  # Some spreadsheets also split at a semicolon.
            lineterminator="\n",
        )

    return write


def _json_lines(path: Path, files: ExitStack) -> Write:
    file = files.enter_context(path.open("w", encoding="utf-8", newline=""))
    return lambda table: table.to_json(file, orient="records", lines=True, force_ascii=False)


def _parquet(path: Path, files: ExitStack) -> Write:
    import pyarrow as pa
    import pyarrow.parquet as pq

    writer = None

    def write(table: pd.DataFrame) -> None:
        nonlocal writer
        part = pa.Table.from_pandas(table, preserve_index=False)
        writer = writer or files.enter_context(pq.ParquetWriter(path, part.schema))
        writer.write_table(part)

    return write


_WRITERS = {".csv": _delimited, ".tsv": _delimited, ".jsonl": _json_lines, ".parquet": _parquet}
