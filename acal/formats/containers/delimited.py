"""CSV and its relatives. CleverCSV tells the dialect, and the standard library splits the rows."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator

from acal.errors import AcalError
from acal.formats.containers.file import File
from acal.formats.containers.grid import from_grid
from acal.formats.containers.table import Table
from acal.formats.limits import MAX_CELL_LENGTH, MAX_COLUMNS, check_cell, check_shape

_SAMPLE = 64 * 1024
_SPACE_AFTER_QUOTE = re.compile(r'(?<!")((?:"")*") +(?=[,;|\t\r\n]|\Z)')


def read_delimited(file: File, expected: Collection[str]) -> Table:
    lines = _count_lines(file)
    with file.text() as stream:
        return from_grid(file.name, delimited_rows(file, stream), expected, lines)


def delimited_rows(file: File, lines: Iterable[str]) -> Iterator[list[str]]:
    from clevercsv import Detector

    with file.text() as stream:
        sample = stream.read(_SAMPLE).replace("\0", "")
    if len(sample) == _SAMPLE:
        sample += '"' * (sample.count('"') % 2)
    dialect = Detector().detect(sample, delimiters=",\t;|")
    separator = (dialect and dialect.delimiter) or ","
    # Tab-separated corpora often have no quoting at all, and texts that open with a quote.
    is_bare = dialect and separator == "\t" and '"' in sample and dialect.quotechar != '"'
    cells = re.findall(rf'{re.escape(separator)}(\S| ")', sample)
    is_padded = cells.count(' "') > cells.count('"') or not cells
    if is_padded:
        lines = (_SPACE_AFTER_QUOTE.sub(r"\1", line) for line in lines)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_LENGTH))
    rows = csv.reader(
        lines,
        delimiter=separator,
        quoting=csv.QUOTE_NONE if is_bare else csv.QUOTE_MINIMAL,
        skipinitialspace=is_padded,
        strict=True,
    )
    done = 0
    try:
        for done, row in enumerate(rows, 1):  # noqa: B007 (the message counts on it)
            if len(row) > MAX_COLUMNS:
                check_shape(file.name, 1, len(row))
            yield row
    except csv.Error as error:
        check_cell(file.name, MAX_CELL_LENGTH + ("limit" in str(error)))
        raise AcalError(
            f"{file.name}, row {done + 1}: a quoted cell is not closed properly. "
            'Close it, and write a " inside it as "".'
        ) from error


def _count_lines(file: File) -> int:
    """Going over the bytes is quick, so a file past the limits is refused before it is split."""
    lines = 0
    with file.binary() as stream:
        while block := stream.read(MAX_CELL_LENGTH + 1):
            ends = max(block.count(b"\n"), block.count(b"\r"))
            check_cell(file.name, 0 if ends else len(block))
            check_shape(file.name, lines := lines + ends, 1)
    return lines
