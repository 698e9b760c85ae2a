"""Tell the kind of a file from its content, and open it."""

import gzip
import os
import zlib
from collections.abc import Collection
from io import BufferedIOBase
from pathlib import Path

import pandas as pd

from acal.errors import AcalError
from acal.formats.containers.delimited import read_delimited
from acal.formats.containers.encoding import File
from acal.formats.containers.json_text import OPENING, Document, read_json
from acal.formats.containers.table import Table, from_frame
from acal.formats.containers.workbook import read_workbook
from acal.formats.limits import check_size

Input = str | os.PathLike[str] | pd.DataFrame

_ZIP, _GZIP, _PARQUET, _OLD_EXCEL = b"PK\x03\x04", b"\x1f\x8b", b"PAR1", b"\xd0\xcf\x11\xe0"


def open_content(source: Input, expected: Collection[str] = ()) -> Table | Document:
    """`expected` are keys of column names that help to find the header."""
    if isinstance(source, pd.DataFrame):
        return from_frame("The DataFrame", source)
    return parse(open_file(source), expected)


def open_table(source: Input, expected: Collection[str] = ()) -> Table:
    content = open_content(source, expected)
    return content if isinstance(content, Table) else content.table()


def open_file(source: str | os.PathLike[str]) -> File:
    path = Path(source).expanduser()
    try:
        if path.is_file():
            check_size(str(path), path.stat().st_size)
            file = File(str(path), path)
        else:
            with path.open("rb") as pipe:
                file = _held(str(path), pipe)
        if file.start().startswith(_GZIP):
            with file.binary() as packed, gzip.GzipFile(fileobj=packed) as unpacked:
                file = _held(file.name, unpacked)
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise AcalError(f"Cannot read {path}: {cause}. Check the path and the file.") from error
    return file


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
    with file.text() as stream:
        opening = stream.read(4096)
    if not opening:
        raise AcalError(f"{file.name} is empty. Check that it is the right file.")
    named_json = file.name.lower().endswith((".json", ".jsonl"))
    if OPENING.match(opening) or (named_json and opening.lstrip().startswith(tuple("[{/`"))):
        return read_json(file)
    return read_delimited(file, expected)


def is_plain_text(file: File) -> bool:
    """Whether the file is neither binary nor JSON."""
    if file.start().startswith((_PARQUET, _ZIP, _OLD_EXCEL)):
        return False
    with file.text() as stream:
        return not OPENING.match(stream.read(4096))


def _held(name: str, stream: BufferedIOBase) -> File:
    blocks: list[bytes] = []
    size = 0
    while block := stream.read(1 << 24):
        size += len(block)
        check_size(name, size)
        blocks.append(block)
    return File(name, b"".join(blocks))
