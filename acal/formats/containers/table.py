"""Rows and named columns."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import pandas as pd

from acal.errors import AcalError, Note, Use
from acal.formats.cells import convert, frame_of, tidy
from acal.formats.columns import ITEM, key
from acal.formats.limits import check_shape

UNNAMED = "Unnamed: "


@dataclass
class Table:
    """`frame` is indexed by the row numbers that a person sees, and holds values as they came."""

    name: str
    frame: pd.DataFrame
    notes: list[Note] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)
    """What an acal export says about itself."""
    left_out: Counter[str] = field(default_factory=Counter)
    """How many rows were left out, by what they are: "rejected assignment"."""
    has_header: bool = True
    sheet: str = ""
    """Its title, in a workbook."""

    @property
    def columns(self) -> list[str]:
        return self.frame.columns.tolist()

    def tidy(self, column: str) -> pd.Series:
        return convert(self.frame[column], tidy)

    def without(self, rows: pd.Series, what: str) -> Self:
        """The table less the rows that are true, which are counted as left out."""
        count = Counter({what: int(rows.sum())})
        return replace(self, frame=self.frame[~rows.astype(bool)], left_out=self.left_out + count)

    def without_header(self) -> Self:
        """The table with its header as its first row."""
        names = ["" if name.startswith(UNNAMED) else name.rstrip("'`") for name in self.columns]
        first = pd.DataFrame([names], [self.frame.index[0] - 1], self.frame.columns, dtype=object)
        frame = pd.concat([first, self.frame]).set_axis(places(len(names)), axis="columns")
        return replace(self, frame=frame, has_header=False)

    def error(self, row: object, problem: str, *fixes: Use) -> AcalError:
        return AcalError(f"{self.name}, row {row}: {problem}", *fixes)


def places(width: int) -> list[str]:
    """The names of columns that have no header."""
    return [f"column{n}" for n in range(1, width + 1)]


def first_row(rows: pd.Series) -> int:
    """The number of the first row that is true."""
    return int(rows.index[int(rows.to_numpy(dtype=bool).argmax())])


def from_frame(name: str, frame: pd.DataFrame) -> Table:
    """A DataFrame's index counts as a column if it has a name or holds no mere row numbers."""
    check_shape(name, *frame.shape)
    named = [level for level in frame.index.names if level is not None and level not in frame]
    if named:
        frame = frame.reset_index(named)
    elif frame.index.inferred_type in ("string", "categorical") and not any(
        str(name) in ITEM for name in frame
    ):
        frame = frame.rename_axis("item_id").reset_index()
    frame = frame.set_axis(column_names(frame.columns), axis="columns")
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


def column_names(header: Iterable[object]) -> list[str]:
    """Distinct names. A repeated one gains marks that `key` ignores, so it stays a rival."""
    names: list[str] = []
    seen: Counter[str] = Counter()
    for position, cell in enumerate(header):
        name = tidy(cell) or f"{UNNAMED}{position}"
        names.append(name + f"{seen[name]:b}".lstrip("0").replace("1", "'").replace("0", "`"))
        seen[name] += 1
    return names if len(set(names)) == len(names) else column_names(names)
