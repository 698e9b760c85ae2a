"""Excel workbooks."""

import warnings
import zipfile
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from acal.errors import AcalError
from acal.formats.cells import as_text
from acal.formats.containers.file import File
from acal.formats.containers.grid import HEAD_ROWS, from_grid
from acal.formats.containers.table import Table
from acal.formats.limits import check_size, most_unpacked

_EXCEL_ROWS = 1_048_576


def read_workbook(file: File, expected: Collection[str]) -> list[Table]:
    """The visible sheets that hold anything."""
    import openpyxl

    try:
        with file.binary() as stream, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            size = sum(part.file_size for part in zipfile.ZipFile(stream).filelist)
            check_size(file.name, size, most_unpacked(file.size()))
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            tables = [t for sheet in sheets if (t := _table(file.name, sheet, expected))]
    except AcalError:
        raise
    except Exception as error:  # A damaged workbook fails in any of a dozen ways.
        raise AcalError(
            f"{file.name} is not a readable xlsx workbook ({error}). "
            "If it is a zip archive, unpack it; otherwise save it again as xlsx or CSV."
        ) from error
    if not tables:
        raise AcalError(f"{file.name} is empty. Check that it is the right file.")
    return tables


def _table(name: str, sheet: Any, expected: Collection[str]) -> Table | None:
    # The size that a sheet declares is often wrong, and formatting alone stretches it.
    sheet.reset_dimensions()
    head = islice(_rows(sheet), HEAD_ROWS)
    width = max((n for row in head for n, cell in enumerate(row, 1) if cell), default=0)
    return (
        replace(from_grid(name, _rows(sheet, width), expected), sheet=sheet.title)
        if width
        else None
    )


def _rows(sheet: Any, width: int | None = None) -> Iterator[list[str]]:
    blank = None
    for row in islice(sheet.iter_rows(max_col=width, values_only=True), _EXCEL_ROWS):
        if row is blank or row.count(None) == len(row):
            blank = row
        yield [] if row is blank else ["" if cell is None else as_text(cell) for cell in row]
