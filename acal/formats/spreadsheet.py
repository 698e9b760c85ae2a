"""CSV that a spreadsheet opens as text, and that reads back unchanged."""

import csv
import re
from itertools import chain
from pathlib import Path

import pandas as pd

from acal.formats.cells import as_text, convert

# Leading apostrophes are skipped, so that text which already has one survives the round trip.
_FORMULA = re.compile(
    r"'*(?![-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?\Z)"
    r"(?:[\t\r]|\s*[-=+@\uff1d\uff0b\uff0d\uff20])"
)
# Many spreadsheets split at these too, which could bare a formula.
_SPLITS = re.compile(r"[;|\t\r]")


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
    columns = [convert(column, spell).tolist() for _, column in frame.items()]
    cells = set(header).union(*columns)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(
            file,
            delimiter="\t" if path.suffix.lower() == ".tsv" else ",",
            quoting=csv.QUOTE_ALL if any(map(_SPLITS.search, cells)) else csv.QUOTE_MINIMAL,
            lineterminator="\n",
        ).writerows(chain([header], zip(*columns, strict=True)))
