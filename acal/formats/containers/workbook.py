"""Excel workbooks."""

import warnings
import zipfile
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any

from acal.errors import AcalError, Note
from acal.formats.cells import as_text, listing
from acal.formats.containers.file import File
from acal.formats.containers.grid import HEAD_ROWS, from_grid, header_position, known_names
from acal.formats.containers.table import Table
from acal.formats.limits import check_size, most_unpacked

_EXCEL_ROWS = 1_048_576


def read_workbook(file: File, expected: Collection[str]) -> Table:
    """The visible sheet whose header has the most familiar names."""
    import openpyxl

    try:
        with file.binary() as stream, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            size = sum(part.file_size for part in zipfile.ZipFile(stream).filelist)
            check_size(file.name, size, most_unpacked(file.size()))
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            return _best_table(file.name, sheets, expected)
    except AcalError:
        raise
    except Exception as error:  # A damaged workbook fails in any of a dozen ways.
        raise AcalError(
            f"{file.name} is not a readable xlsx workbook ({error}). "
            "If it is a zip archive, unpack it; otherwise save it again as xlsx or CSV."
        ) from error


def _best_table(name: str, sheets: list[Any], expected: Collection[str]) -> Table:
    found = []
    for sheet in sheets:
        # The size that a sheet declares is often wrong, and formatting alone stretches it.
        sheet.reset_dimensions()
        head = list(islice(_rows(sheet), HEAD_ROWS))
        if width := max((n for row in head for n, cell in enumerate(row, 1) if cell), default=0):
            header = head[header_position(head, expected)]
            found.append(
                ((known_names(header, expected), sum(map(bool, header)) > 1), sheet, width)
            )
    if not found:
        raise AcalError(f"{name} is empty. Check that it is the right file.")
    _, best, width = max(found, key=lambda sheet: sheet[0])
    table = from_grid(name, _rows(best, width), expected)
    if others := [sheet.title for _, sheet, _ in found if sheet is not best]:
        table.left_out["other sheet"] = len(others)
        table.notes.append(
            Note(
                f"{name}: read the sheet {best.title!r}, and not {listing(others)}. "
                "To read another sheet, save it as a file of its own."
            )
        )
    return table


def _rows(sheet: Any, width: int | None = None) -> Iterator[list[str]]:
    blank = None
    for row in islice(sheet.iter_rows(max_col=width, values_only=True), _EXCEL_ROWS):
        if row is blank or row.count(None) == len(row):
            blank = row
        yield [] if row is blank else ["" if cell is None else as_text(cell) for cell in row]
