"""CSV and its relatives, with any usual separator."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from acal.errors import AcalError
from acal.formats.containers.encoding import File
from acal.formats.containers.table import HEAD_ROWS, Table, from_grid, header_position, known_names
from acal.formats.limits import MAX_CELL_LENGTH

_SEPARATORS = ",\t;|"
_SAMPLE_LENGTH = 1_000_000


@dataclass(frozen=True)
class _Dialect:
    separator: str
    quoted: bool = True
    padded: bool = False
    """Spaces may stand around quoted cells."""

    def rows(self, name: str, lines: Iterable[str]) -> Iterator[list[str]]:
        if self.padded:
            after_quote = rf'(?<!")((?:"")*") +(?=[{re.escape(self.separator)}\r\n]|\Z)'
            lines = (re.sub(after_quote, r"\1", line) for line in lines)
        reader = csv.reader(
            lines,
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=self.padded,
            strict=True,
        )
        done = 0
        try:
            for row in reader:
                done += 1
                yield row
        except csv.Error as error:
            problem = (
                f"a cell is over the limit of {MAX_CELL_LENGTH:,} characters. Shorten it"
                if "limit" in str(error)
                else 'a quoted cell is not closed properly. Close it, and write a " inside it as ""'
            )
            raise AcalError(f"{name}, row {done + 1}: {problem}.") from error


def read_delimited(file: File, expected: Collection[str]) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_LENGTH))
    with file.text() as stream:
        sample = stream.readlines(_SAMPLE_LENGTH)
    declared = re.fullmatch(r'"?sep=([^"\r\n ])"?\s*', sample[0]) if sample else None
    guesses = [_guess(sample, s, expected) for s in (declared[1] if declared else _SEPARATORS)]
    _, dialect, position = max(guesses, key=lambda guess: guess[0])
    # Tab-separated corpora often have no quoting at all, and texts that open with a quote.
    attempts = [dialect, replace(dialect, padded=True)]
    attempts += [replace(dialect, quoted=False)] * (dialect.separator == "\t")
    errors = []
    for attempt in dict.fromkeys(attempts):
        try:
            with file.text() as stream:
                return from_grid(file.name, attempt.rows(file.name, stream), position)
        except AcalError as error:
            errors.append(error)
    raise errors[0]


def _guess(
    sample: list[str], separator: str, expected: Collection[str]
) -> tuple[tuple[float, ...], _Dialect, int]:
    """How well a separator fits, its dialect, and where it puts the header."""
    head: list[list[str]] = []
    with suppress(csv.Error):
        for row in islice(csv.reader(sample, delimiter=separator), HEAD_ROWS):
            head.append(row)
    if not head:
        return (), _Dialect(separator), 0
    position = header_position(head, expected)
    header, body = head[position], [row for row in head[position:] if row] or [[]]
    even = sum(len(row) == len(header) > 1 for row in body) / len(body)
    padded = len(header) > 1 and all(cell[:1] in (" ", "") for cell in header[1:])
    fit = known_names(header, expected), round(even, 1), len(header)
    return fit, _Dialect(separator, padded=padded), position
