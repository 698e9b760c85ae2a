"""CSV that a spreadsheet opens as text, and that reads back unchanged."""

import re
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from acal.formats.cells import as_text, convert

# Leading apostrophes are skipped, so that text which already has one survives the round trip.
_FORMULA = re.compile(
    r"'*(?![-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?\Z)"
    r"(?:[\t\r]|\s*[-=+@\uff1d\uff0b\uff0d\uff20])"
)
# Many spreadsheets split at these too, which could bare a formula.
_SPLITS = re.compile(r"[;|\t\r]")
_ROWS_AT_ONCE = 10_000


def protect(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would run. Numbers such as -3 need none."""
    return f"'{text}" if _FORMULA.match(text) else text


def unprotect(text: str) -> str:
    """The inverse of `protect`."""
    return text[1:] if text[:1] == "'" and _FORMULA.match(text, 1) else text


def write_csv(frame: pd.DataFrame, path: Path, *, protected: bool = True) -> None:
    """Write UTF-8: tabs for a .tsv path, otherwise commas.

    A file that is not `protected` is for programs: a spreadsheet would run its formulas.
    """
    spell = (lambda value: protect(as_text(value))) if protected else as_text
    header = list(map(spell, frame.columns))
    columns = [_coded(convert(column, spell).tolist()) for _, column in frame.items()]
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    quotes_all = any(map(_SPLITS.search, chain(header, *(cells for cells, _ in columns))))
    # A row of one blank cell would be an empty line.
    needs_quotes = re.compile(f'[{separator}"\n]' + r"|\A\Z" * (len(header) == 1)).search

    def written(cell: str) -> str:
        """As the csv module would, but once for each distinct cell, which is far quicker."""
        return '"' + cell.replace('"', '""') + '"' if quotes_all or needs_quotes(cell) else cell

    coded = [(np.array(list(map(written, cells)), object), codes) for cells, codes in columns]
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(separator.join(map(written, header)) + "\n")
        for start in range(0, len(frame), _ROWS_AT_ONCE):
            part = (cells[codes[start : start + _ROWS_AT_ONCE]].tolist() for cells, codes in coded)
            file.writelines(separator.join(row) + "\n" for row in zip(*part, strict=True))


def _coded(cells: list[str]) -> tuple[list[str], NDArray[np.unsignedinteger]]:
    """The distinct cells, and each cell's place among them in as few bytes as will do."""
    places = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
    codes = np.fromiter(map(places.__getitem__, cells), np.min_scalar_type(len(places)), len(cells))
    return list(places), codes
