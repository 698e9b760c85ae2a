"""Rows and named columns, and how to find them in a grid that a person laid out."""

from array import array
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from acal.errors import AcalError
from acal.formats.cells import convert, frame_of, tidy
from acal.formats.columns import ITEM, ROLES, key
from acal.formats.limits import check_shape
from acal.formats.spreadsheet import unprotect

HEAD_ROWS = 60
"""The header is looked for among this many rows."""

# So few that the garbage collector, which would walk every column, never wakes.
_ROWS_AT_ONCE = 128
_SUMMARY = frozenset({"total", "totals", "sum", "average", "mean"})


@dataclass
class Table:
    """`frame` is indexed by the row numbers that a person sees, and holds values as they came."""

    name: str
    frame: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)
    """What an acal export says about itself."""

    @property
    def columns(self) -> list[str]:
        return list(self.frame.columns)

    def tidy(self, column: str) -> pd.Series:
        return convert(self.frame[column], tidy)

    def error(self, row: object, problem: str) -> AcalError:
        return AcalError(f"{self.name}, row {row}: {problem}")


def first_row(rows: pd.Series) -> int:
    """The number of the first row that is true."""
    return int(rows.index[int(rows.to_numpy(dtype=bool).argmax())])


def from_frame(name: str, frame: pd.DataFrame) -> Table:
    """A DataFrame's index counts as a column if it has a name or holds no mere row numbers."""
    check_shape(name, *frame.shape)
    named = [level for level in frame.index.names if level is not None and level not in frame]
    if named:
        frame = frame.reset_index(named)
    elif pd.api.types.is_string_dtype(frame.index) and not any(str(c) in ITEM for c in frame):
        frame = frame.rename_axis("item_id").reset_index()
    frame = frame.set_axis(_column_names(frame.columns), axis="columns")
    return Table(name, frame.set_axis(pd.RangeIndex(1, len(frame) + 1)))


def from_records(name: str, records: Sequence[dict[str, Any]]) -> Table:
    spellings = {spelling: None for record in records for spelling in record}
    check_shape(name, len(records), len(spellings))
    frame = frame_of(records)
    # Records that spell a key differently still fill one column.
    first: dict[str, str] = {}
    for spelling in spellings:
        kept = first.setdefault(key(spelling) or spelling, spelling)
        if kept != spelling and not (frame[kept].notna() & frame[spelling].notna()).any():
            frame[kept] = frame[kept].where(frame[kept].notna(), frame.pop(spelling))
    return from_frame(name, frame)


def known_names(row: Sequence[str], expected: Collection[str]) -> int:
    """How much a row looks like a header: the roles and the expected names in it."""
    cells = [cell for cell in row[:200] if 0 < len(cell) < 100]
    roles = sum(any(cell in role for cell in cells) for role in ROLES)
    return roles + len({key(cell) for cell in cells}.intersection(expected))


def header_position(head: Sequence[Sequence[str]], expected: Collection[str]) -> int:
    """Which of the first rows is the header: titles and notes may stand above it."""
    filled = [[n for n, cell in enumerate(row) if cell.strip()] for row in head]
    widths = Counter(places[-1] + 1 for places in filled if places)
    if not widths:
        return 0
    usual = max(widths, key=lambda width: (widths[width], width))
    full = (n for n, at in enumerate(filled) if at and at[-1] + 1 >= usual and len(at) * 2 > usual)
    first = next(full, next(n for n, places in enumerate(filled) if places))
    known = [known_names(row, expected) for row in head]
    # Labels can look like column names, so a later row has to name the items as well.
    rivals = [
        n
        for n, row in enumerate(head)
        if known[n] > known[first]
        and (n < first or any(cell in ITEM for cell in row[:200]) or known[n] > known[first] + 1)
        and len(set(map(key, row)) - {""}) == len(filled[n])
    ]
    return max(rivals, key=lambda n: known[n], default=first)


def from_grid(name: str, rows: Iterable[Sequence[str]], position: int) -> Table:
    """The rows under the header at `position`, less empty rows, rules and repeated headers."""
    rows = iter(rows)
    header = next(islice(rows, position, None), [])
    width = len(header)
    check_shape(name, 1, width)
    cells: list[list[str]] = [[] for _ in header]
    shared: dict[str, str] = {}
    numbers = array("q")
    last = position + 1
    while chunk := list(islice(rows, _ROWS_AT_ONCE)):
        places: Sequence[int] = range(last + 1, last + 1 + len(chunk))
        last += len(chunk)
        if not _is_regular(chunk, header):
            kept = [
                (number, _fitted(name, number, row, width))
                for number, row in zip(places, chunk, strict=True)
                if row != header and not _is_filler(row, width)
            ]
            places, chunk = [number for number, _ in kept], [row for _, row in kept]
        numbers.extend(places)
        check_shape(name, len(numbers), width)
        for column, values in zip(cells, zip(*chunk, strict=True), strict=False):
            column.extend(map(shared.setdefault, values, values))
    index = pd.Index(np.array(numbers, dtype=np.int64))
    protected = any(value[:1] == "'" for value in shared)
    columns = {}
    for title, spelt, column in zip(
        _column_names(map(unprotect, header)), header, cells, strict=True
    ):
        if spelt.strip() or any(map(str.strip, column)):
            series = pd.Series(column, index=index, dtype=object)
            columns[title] = convert(series, unprotect) if protected else series
    frame = pd.DataFrame(columns, index=index)
    if len(frame) > 2 and _is_summary(frame.iloc[-1].tolist()):
        return Table(
            name, frame.iloc[:-1], [f"{name}: row {numbers[-1]} is a total, so it is left out."]
        )
    return Table(name, frame)


def _is_summary(row: Sequence[str]) -> bool:
    words = [cell for cell in row if any(map(str.isalpha, cell))]
    return len(row) > 1 and words == [row[0]] and key(row[0]) in _SUMMARY


def _is_regular(rows: list[Sequence[str]], header: Sequence[str]) -> bool:
    """A quick test that none of the rows needs a closer look."""
    if not header or set(map(len, rows)) != {len(header)} or header in rows:
        return False
    return all(row[0][:1].isalnum() for row in rows)


def _is_filler(row: Sequence[str], width: int) -> bool:
    joined = "".join(row)
    is_comment = len(row) == 1 < width and joined.startswith(("#", "```"))
    is_rule = not joined.strip("-=_ \t") and any(mark * 3 in joined for mark in "-=_")
    return not joined.strip() or is_comment or is_rule


def _fitted(name: str, number: int, row: Sequence[str], width: int) -> list[str]:
    if any(cell.strip() for cell in row[width:]):
        raise AcalError(
            f"{name}, row {number}: there are {len(row)} cells, but the header has {width}. "
            'Put "quotes" around a text that holds the separator, or name the extra column.'
        )
    return [*row[:width], *[""] * (width - len(row))]


def _column_names(header: Iterable[object]) -> list[str]:
    """Distinct names. A repeated one gains a mark that `key` ignores, so it stays a rival."""
    names: list[str] = []
    seen: Counter[str] = Counter()
    for position, cell in enumerate(header):
        name = tidy(cell) or f"Unnamed: {position}"
        names.append(name + "'" * seen[name])
        seen[name] += 1
    return names if len(set(names)) == len(names) else _column_names(names)
