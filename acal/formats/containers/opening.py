"""Tell the kind of a file from its content, and open it."""

import os
from collections.abc import Collection

import pandas as pd

from acal.errors import AcalError, Use
from acal.formats.containers.delimited import read_delimited
from acal.formats.containers.file import File, open_file
from acal.formats.containers.json_text import OPENING, Document, read_json
from acal.formats.containers.table import Table, from_frame
from acal.formats.containers.workbook import read_workbook

Input = str | os.PathLike[str] | pd.DataFrame

_ZIP, _PARQUET, _OLD_EXCEL = b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0"


def open_content(
    source: Input, expected: Collection[str] = (), encoding: str | None = None
) -> Table | Document:
    """`expected` are keys of column names that help to find the header."""
    if isinstance(source, pd.DataFrame):
        return from_frame("The DataFrame", source)
    return parse(open_file(source, encoding), expected)


def open_table(source: Input, expected: Collection[str] = (), encoding: str | None = None) -> Table:
    content = open_content(source, expected, encoding)
    return content if isinstance(content, Table) else content.table


def parse(file: File, expected: Collection[str] = ()) -> Table | Document:
    start = file.start()
    if start.startswith(_PARQUET):
        from acal.formats.containers.parquet import read_parquet

        return read_parquet(file)
    if start.startswith(_ZIP):
        return read_workbook(file, expected)
    if start.startswith(_OLD_EXCEL):
        raise AcalError(
            f"{file.name} is an old (.xls) or password-protected workbook. "
            "Save it as a plain xlsx or CSV file."
        )
    content = read_json(file) if is_json(file) else read_delimited(file, expected)
    content.notes.extend(file.notes(Use("Or name its encoding", encoding=...)))
    return content


def is_binary(file: File) -> bool:
    return file.start().startswith((_PARQUET, _ZIP, _OLD_EXCEL))


def is_json(file: File) -> bool:
    with file.text() as stream:
        opening = stream.read(4096)
    named = file.name.lower().endswith((".json", ".jsonl"))
    return bool(OPENING.match(opening)) or (named and opening.lstrip().startswith(tuple("[{/`")))
