"""CSV that a spreadsheet opens as text, and that reads back unchanged."""

import re
from pathlib import Path

import pandas as pd

from acal.formats.cells import as_text, convert

# Leading apostrophes are skipped, so that text which already has one survives the round trip.
_FORMULA = re.compile(
    r"'*(?![-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?\Z)"
    r"(?:[\t\r]|\s*[-=+@\uff1d\uff0b\uff0d\uff20])"
)
_NEEDS_QUOTES = re.compile(r'[",;|\t\r\n]|^[\s#]|\s\Z')
_ROWS_AT_ONCE = 100_000


def protect(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would run. Numbers such as -3 need none."""
    return f"'{text}" if _FORMULA.match(text) else text


def unprotect(text: str) -> str:
    """The inverse of `protect`."""
    return text[1:] if text[:1] == "'" and _FORMULA.match(text, 1) else text


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write UTF-8 with every cell protected: tabs for a .tsv path, otherwise commas."""
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(separator.join(map(_cell, frame.columns)) + "\n")
        for start in range(0, len(frame), _ROWS_AT_ONCE):
            part = frame.iloc[start : start + _ROWS_AT_ONCE]
            columns = [_cells(column) for _, column in part.items()]
            file.writelines(separator.join(row) + "\n" for row in zip(*columns, strict=True))


def _cells(column: pd.Series) -> list[str]:
    if column.dtype == object:
        return convert(column, _cell).tolist()
    # Values of one type that are equal look alike, so each is written out once.
    codes, values = pd.factorize(column, use_na_sentinel=False)
    return list(map([_cell(value) for value in values.tolist()].__getitem__, codes.tolist()))


def _cell(value: object) -> str:
    # Semicolons are quoted too: many spreadsheets split at them, which could bare a formula.
    text = protect(as_text(value))
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
