"""Finding the table in a grid that a person laid out, with titles, rules and totals."""

import math
from array import array
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice, repeat

import numpy as np
import pandas as pd

from acal.errors import AcalError, Note
from acal.formats.cells import convert, counts_up, number, tidy
from acal.formats.columns import ITEM, ROLES, key, keys
from acal.formats.containers.table import Table, column_names, places
from acal.formats.limits import check_cell, check_shape
from acal.formats.spreadsheet import unprotect

HEAD_ROWS = 60
"""The header is looked for among this many rows."""

# So few that the garbage collector, which would walk every column, never wakes.
_ROWS_AT_ONCE = 128
_SUMMARY = keys("total totals sum average mean sd kappa alpha agreement")

_Row = Sequence[str]


def from_grid(name: str, rows: Iterator[_Row], expected: Collection[str], height: int = 1) -> Table:
    """The rows under the header, less empty rows, rules, repeated headers and a row of totals.

    `height` is the number of rows, if it is known beforehand.
    """
    head = list(islice(rows, HEAD_ROWS))
    if not any(map(any, head)) and len(head) < HEAD_ROWS:
        raise AcalError(f"{name} is empty. Check that it is the right file.")
    position = header_position(head, expected)
    header = head[position]
    check_shape(name, height, len(header))
    if has_header := not _is_data(header, head[position + 1 :], expected):
        header = _with_groups(header, head[position - 1] if position else [])
        position += 1
    else:
        # A row with many gaps is no title if it holds what the others hold.
        used = {"", *chain(*head[position:])}
        while position and used.issuperset(head[position - 1][1:]) and head[position - 1][1:]:
            position -= 1
        header = places(max(map(len, head[position:])))
    table = Table(name, _frame(name, header, chain(head[position:], rows), position))
    table.has_header = has_header
    if not has_header:
        table.frame = table.frame.loc[:, (table.frame != "").any()]
    while len(table.frame) > 2 and _ends_in_totals(table.frame):
        last = table.frame.index.to_series() == table.frame.index[-1]
        table.notes.append(
            Note(f"{name}: row {table.frame.index[-1]} is a total, so it is left out.")
        )
        table = table.without(last, "total row")
    return table


def known_names(row: _Row, expected: Collection[str]) -> int:
    """How much a row looks like a header: the roles and the expected names in it."""
    cells = [cell for cell in row[:200] if 0 < len(cell) < 100]
    roles = sum(any(cell in role for cell in cells) for role in ROLES)
    return roles + len({key(cell) for cell in cells}.intersection(expected))


def header_position(head: Sequence[_Row], expected: Collection[str]) -> int:
    """Which of the first rows is the header: titles and notes may stand above it."""
    filled = [[n for n, cell in enumerate(row) if cell.strip()] for row in head]
    widths = Counter(at[-1] + 1 for at in filled if at)
    if not widths:
        return 0
    usual = max(widths, key=lambda width: (widths[width], width))
    full = (n for n, at in enumerate(filled) if at and at[-1] + 1 >= usual and len(at) * 2 > usual)
    first = next(full, next(n for n, at in enumerate(filled) if at))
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


def _with_groups(header: _Row, above: _Row) -> _Row:
    """Headings that repeat, as "tone" does under each person, take on the merged cell above."""
    repeated = {cell for cell, count in Counter(header).items() if count > 1 and cell.strip()}
    group, joined = "", []
    for cell, over in zip(header, chain(above, repeat("")), strict=False):
        group = over.strip() or group
        joined.append(f"{group} {cell}" if cell in repeated else cell)
    is_clear = len(set(filter(None, joined))) == len(list(filter(None, joined)))
    return joined if is_clear else header


def _is_data(first: _Row, below: Sequence[_Row], expected: Collection[str]) -> bool:
    """Whether the first row is no header, because it holds what its columns hold."""
    first, *rows = (
        [tidy(c).casefold() for c in row] for row in (first, *below) if len(row) == len(first)
    )
    filled = list(filter(None, first))
    is_counting = counts_up(filled) and all(first[1:])
    if len(first) < 2 or known_names(first, expected) or is_counting or not rows:
        return False
    if any(map(str.isalpha, "".join(first))) and len(set(first)) == len(first):
        rows = [row for row in rows if row != first] or rows
    # A second row of headings may repeat some of the first.
    columns = [set(column) - {""} for column in zip(*(rows[1:] or rows), strict=True)]
    numbers = [[n for n in map(number, values) if n is not None] for values in columns]
    used = set().union(*columns)
    if len(set(filled)) < len(filled) and (
        2 * sum(cell in used for cell in filled) > len(filled) or len(set(filled)) == 1
    ):
        return True
    are_numbers = (
        len(own) == len(values) > 0 for own, values in zip(numbers, columns, strict=True)
    )
    if any(
        is_so and c and c not in used and number(c) is None
        for c, is_so in zip(first, are_numbers, strict=True)
    ):
        return False
    if (levels := [*chain(*numbers)]) and None not in (own := list(map(number, filled))):
        reach = max(levels) - min(levels)
        return all(min(levels) - reach <= (n or 0) <= max(levels) + reach for n in own)
    repeating = sum(
        0 < 2 * len(v) <= len(rows) for cell, v in zip(first, columns, strict=True) if cell
    )
    again = sum(cell in values for cell, values in zip(first, columns, strict=True))
    return again >= max(1, repeating / 2)


def _frame(name: str, header: _Row, rows: Iterator[_Row], last: int) -> pd.DataFrame:
    width = len(header)
    cells: list[list[str]] = [[] for _ in header]
    # Equal cells share their memory.
    seen: list[dict[str, str]] = [{} for _ in header]
    numbers = array("q")
    is_worded = any(map(str.isalpha, "".join(header)))
    while chunk := list(islice(rows, _ROWS_AT_ONCE)):
        at: Sequence[int] = range(last + 1, last + 1 + len(chunk))
        last += len(chunk)
        if not _is_regular(chunk, header):
            kept = [
                (place, _fitted(name, place, row, width))
                for place, row in zip(at, chunk, strict=True)
                if row and (row != header or not is_worded) and not _is_filler(row, width)
            ]
            at, chunk = [place for place, _ in kept], [row for _, row in kept]
        if chunk:
            numbers.extend(at)
            check_shape(name, len(numbers), width)
            for column, shared, values in zip(cells, seen, zip(*chunk, strict=True), strict=True):
                column.extend(map(shared.setdefault, values, values))
    index = pd.Index(np.array(numbers, dtype=np.int64))
    columns = {}
    titles = column_names(map(unprotect, header))
    for title, spelt, column, shared in zip(titles, header, cells, seen, strict=True):
        check_cell(name, max(map(len, shared), default=0))
        if spelt.strip() or any(map(str.strip, shared)):
            series = pd.Series(np.fromiter(column, object, len(column)), index, object, copy=False)
            is_protected = any(value[:1] == "'" for value in shared)
            columns[title] = convert(series, unprotect) if is_protected else series
        column.clear()
    return pd.DataFrame(columns, index=index, copy=False)


def _ends_in_totals(frame: pd.DataFrame) -> bool:
    """A last row called "mean" may be an item, so its numbers decide."""
    name, *last = frame.iloc[-1].tolist()
    if _SUMMARY.isdisjoint(map(key, name.split()[:3])) or any(map(str.isalpha, "".join(last))):
        return False
    is_numbered = number(tidy(frame.iloc[0, 0])) is not None
    verdicts = [
        _sums_up(number(tidy(cell)), frame.iloc[:-1, at].tolist(), is_numbered)
        for at, cell in enumerate(last, 1)
        if cell.strip()
    ]
    return 2 * sum(verdicts) > len(verdicts) or (is_numbered and not verdicts)


def _sums_up(value: float | None, column: list[str], is_numbered: bool) -> bool:
    above = [found for cell in column if (found := number(tidy(cell))) is not None]
    if value is None or not above or value == sum(above) > max(above):
        return True
    are_whole = all(map(float.is_integer, above))
    is_off_scale = value > 2 * max(*above, 5) or (are_whole and not value.is_integer())
    is_mean = math.isclose(value, sum(above) / len(above), abs_tol=0.05)
    return is_off_scale or (is_mean and (is_numbered or not are_whole))


def _is_regular(rows: list[_Row], header: _Row) -> bool:
    """A quick test that none of the rows needs a closer look."""
    if not header or set(map(len, rows)) != {len(header)} or header in rows:
        return False
    return all(first[:1].isalnum() for first in {row[0] for row in rows})


def _is_filler(row: _Row, width: int) -> bool:
    joined = "".join(row)
    is_comment = len(row) == 1 < width and joined.startswith(("#", "```"))
    is_rule = not joined.strip("-=_ \t") and any(mark * 3 in joined for mark in "-=_")
    return not joined.strip() or is_comment or is_rule


def _fitted(name: str, place: int, row: _Row, width: int) -> list[str]:
    if any(cell.strip() for cell in row[width:]):
        raise AcalError(
            f"{name}, row {place}: there are {len(row)} cells, but the header has {width}. "
            'Put "quotes" around a text that holds the separator, or name the extra column.'
        )
    return [*row[:width], *[""] * (width - len(row))]
