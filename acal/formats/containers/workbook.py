"""Excel workbooks."""

import warnings
import zipfile
from collections.abc import Collection, Iterator
from itertools import chain, islice
from typing import Any

from acal.errors import AcalError
from acal.formats.cells import as_text, listing
from acal.formats.containers.encoding import File
from acal.formats.containers.table import HEAD_ROWS, Table, from_grid, header_position, known_names
from acal.formats.limits import check_size

_EXCEL_ROWS = 1_048_576


def read_workbook(file: File, expected: Collection[str]) -> Table:
    """The visible sheet whose header has the most familiar names."""
    import openpyxl

    try:
        with file.binary() as stream, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            check_size(file.name, sum(part.file_size for part in zipfile.ZipFile(stream).filelist))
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
        rows = _rows(sheet)
        head = list(islice(rows, HEAD_ROWS))
        if any(map(any, head)):
            position = header_position(head, expected)
            fit = known_names(head[position], expected), sum(map(bool, head[position])) > 1
            found.append((fit, sheet.title, head, rows, position))
    if not found:
        raise AcalError(f"{name} is empty. Check that it is the right file.")
    _, title, head, rows, position = max(found, key=lambda sheet: sheet[0])
    width = max(map(len, head))
    padded = (row + [""] * (width - len(row)) for row in chain(head, rows))
    table = from_grid(name, padded, position)
    if others := [sheet[1] for sheet in found if sheet[1] != title]:
        table.notes.append(
            f"{name}: read the sheet {title!r}, and not {listing(others)}. "
            "To read another sheet, save it as a file of its own."
        )
    return table


def _rows(sheet: Any) -> Iterator[list[str]]:
    # The size that a sheet declares is often wrong.
    sheet.reset_dimensions()
    for row in islice(sheet.iter_rows(values_only=True), _EXCEL_ROWS):
        yield [as_text(value) for value in row]
