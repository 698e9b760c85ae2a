"""Tell the kind of a file from its content, and open it."""

import os
from collections.abc import Collection, Sequence

import pandas as pd

from acal.errors import AcalError, Note, Use
from acal.formats.cells import listing
from acal.formats.containers.delimited import read_delimited
from acal.formats.containers.file import File, open_file
from acal.formats.containers.grid import known_names
from acal.formats.containers.json_text import OPENING, Document, read_json
from acal.formats.containers.table import Table, from_frame
from acal.formats.containers.workbook import read_workbook

Input = str | os.PathLike[str] | pd.DataFrame

_ZIP, _PARQUET, _OLD_EXCEL = b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0"


def open_all(
    source: Input, expected: Collection[str] = (), encoding: str | None = None
) -> Sequence[Table | Document]:
    """A file's one content, or a workbook's sheets.

    `expected` are keys of column names that help to find the header.
    """
    if isinstance(source, pd.DataFrame):
        return [from_frame("The DataFrame", source)]
    return _contents(open_file(source, encoding), expected)


def open_content(
    source: Input, expected: Collection[str] = (), encoding: str | None = None
) -> Table | Document:
    return _first(open_all(source, expected, encoding))


def open_table(source: Input, expected: Collection[str] = (), encoding: str | None = None) -> Table:
    content = open_content(source, expected, encoding)
    return content if isinstance(content, Table) else content.table


def parse(file: File, expected: Collection[str] = ()) -> Table | Document:
    return _first(_contents(file, expected))


def _first(contents: Sequence[Table | Document]) -> Table | Document:
    first, *others = contents
    if isinstance(first, Table) and (titles := [o.sheet for o in others if isinstance(o, Table)]):
        first.notes.append(
            Note(
                f"{first.name}: read the sheet {first.sheet!r}, and not {listing(titles)}. "
                "To read another sheet, save it as a file of its own."
            )
        )
    return first


def _contents(file: File, expected: Collection[str]) -> Sequence[Table | Document]:
    """Of a workbook's sheets, those whose header has the most familiar names come first."""
    start = file.start()
    if start.startswith(_PARQUET):
        from acal.formats.containers.parquet import read_parquet

        return [read_parquet(file)]
    if start.startswith(_ZIP):
        sheets = read_workbook(file, expected)
        return sorted(sheets, key=lambda t: (-known_names(t.columns, expected), len(t.columns) < 2))
    if start.startswith(_OLD_EXCEL):
        raise AcalError(
            f"{file.name} is an old (.xls) or password-protected workbook. "
            "Save it as a plain xlsx or CSV file."
        )
    content = read_json(file) if is_json(file) else read_delimited(file, expected)
    content.notes.extend(file.notes(Use("Or name its encoding", encoding=...)))
    return [content]


def is_binary(file: File) -> bool:
    return file.start().startswith((_PARQUET, _ZIP, _OLD_EXCEL))


def is_json(file: File) -> bool:
    with file.text() as stream:
        opening = stream.read(4096)
    named = file.name.lower().endswith((".json", ".jsonl"))
    return bool(OPENING.match(opening)) or (named and opening.lstrip().startswith(tuple("[{/`")))
