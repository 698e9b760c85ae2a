"""The facts about a table's columns against which a layout is checked."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from acal.formats.cells import Codes, counts_up, factorize, holds_objects, number
from acal.formats.columns import mean_words
from acal.formats.containers.table import Table
from acal.formats.labels import is_gap, label_key
from acal.formats.limits import MAX_LABELS

_NEVER_A_LABEL = re.compile(r"\S*\w\.[a-z][a-z\d]{2,3}|\w+://\S+|\d{4}-\d\d-\d\d.*", re.IGNORECASE)
"""A file's name, a link or a date."""


class Profile:
    def __init__(self, table: Table) -> None:
        self.table, self.rows = table, len(table.frame)
        self._labels: dict[str, Counter[str]] = {}
        self._known: dict[str, tuple[Codes, list[str]]] = {}

    def factorized(self, name: str) -> tuple[Codes, list[str]]:
        if name not in self._known:
            self._known[name] = factorize(self.table.frame[name])
        return self._known[name]

    def forget(self) -> None:
        """Free the memory of what has been worked out."""
        self._known.clear()

    def codes(self, *names: str) -> Codes:
        """Equal numbers for rows that are equal in these columns, and -1 where all are blank."""
        joined, *more = (self.factorized(name)[0] for name in names)
        for codes in more:
            if joined.max(initial=0) > self.rows:
                joined = np.where(joined >= 0, pd.factorize(joined)[0], -1)
            joined = (joined.astype(np.int64) + 1) * (self.rows + 1) + codes
        return joined

    def values(self, name: str) -> list[str]:
        return self.factorized(name)[1]

    def filled(self, name: str) -> NDArray[np.bool_]:
        return self.codes(name) >= 0

    def repeats(self, names: Sequence[str], among: NDArray[np.bool_] | None = None) -> int:
        """How many rows have the values of an earlier one."""
        codes = self.codes(*names)
        codes = codes[codes >= 0 if among is None else among & (codes >= 0)]
        codes.sort()
        return int(np.count_nonzero(codes[1:] == codes[:-1]))

    def varies(self, name: str, within: Sequence[str]) -> bool:
        """Whether rows that are equal in `within` ever differ in this column, blanks aside."""
        filled = self.filled(name) & (self.codes(*within) >= 0)
        return self.repeats([*within, name], filled) < self.repeats(within, filled)

    def is_serial(self, name: str) -> bool:
        """Whether it counts the rows."""
        values = self.values(name)
        return self.rows > 2 and len(values) == self.rows and counts_up(values[:50])

    def is_ascending(self, name: str) -> bool:
        numbers = [number(value) or 0 for value in self.values(name)[:50]]
        return len(self.values(name)) == self.rows and numbers == sorted(set(numbers))

    def is_short(self, name: str) -> bool:
        """Whether it has as few labels as a scale that people choose from."""
        levels = [number(label) or 0 for label in self.labels(name)]
        return 0 < len(levels) <= 11 and all(-5 <= level <= 10 for level in levels)

    def is_numeric(self, name: str) -> bool:
        """Whether most of its labels are numbers."""
        counts = self.labels(name)
        return (
            2 * sum(n for label, n in counts.items() if number(label) is not None) > counts.total()
        )

    def labels(self, name: str) -> Counter[str]:
        """How often each label occurs. It is empty for a column that cannot hold labels."""
        if name not in self._labels:
            self._labels[name] = self._count_labels(name)
        return self._labels[name]

    def _count_labels(self, name: str) -> Counter[str]:
        codes, values = self.factorized(name)
        if len(values) > MAX_LABELS or (self.rows > 5 and self.is_serial(name)):
            return Counter()
        odd = sum(bool(_NEVER_A_LABEL.fullmatch(v)) or holds_objects(v) for v in values[:20])
        is_varied = len(values) > min(9, max(2, 0.8 * np.count_nonzero(codes >= 0)))
        is_typed = is_varied and mean_words(pd.Series(values[:50])) > 3
        # Labels come again, unless they are exact numbers.
        is_typed |= len(values) > max(12, 0.7 * self.rows) and number(values[0]) is None
        if is_typed or 2 * odd > len(values[:20]):
            return Counter()
        counts: Counter[str] = Counter()
        for value, count in zip(values, np.bincount(codes[codes >= 0]).tolist(), strict=True):
            counts[label_key(value)] += count
        return Counter({label: n for label, n in counts.items() if not is_gap(label)}) or counts

    def scales(self, names: Sequence[str]) -> list[list[str]]:
        """The columns that share their labels, in groups, the largest first."""
        counts = {name: self.labels(name) for name in names}
        numeric = list(filter(self.is_numeric, names))
        groups: list[tuple[set[str], set[str]]] = []
        for name in (name for name in names if name not in numeric):
            columns = {name}
            labels = {part.strip() for label in counts[name] for part in re.split("[;,]", label)}
            for linked in [group for group in groups if group[1] & labels]:
                groups.remove(linked)
                columns, labels = columns | linked[0], labels | linked[1]
            groups.append((columns, labels))
        found = [_on_one_scale({name: counts[name] for name in numeric}), *(g[0] for g in groups)]
        ordered = ([name for name in names if name in group] for group in found if len(group) > 1)
        return sorted(ordered, key=len, reverse=True)


def _on_one_scale(counts: dict[str, Counter[str]]) -> set[str]:
    """Of columns of numbers, those that mostly use the same, and any that stay near those."""
    users = Counter(label for own in counts.values() for label in own)
    shared = {
        n: sum(c for label, c in own.items() if users[label] > 1) for n, own in counts.items()
    }
    core = {name for name, own in counts.items() if 2 * shared[name] > own.total()}
    levels = {n: [v for v in map(number, own) if v is not None] for n, own in counts.items()}
    if not levels:
        return set()
    ranges = [
        (min(levels[name]), max(levels[name])) for name in (core if len(core) > 1 else counts)
    ]
    low, high = np.median(ranges, axis=0)
    reach = max((high - low) / 2, 1)
    are_whole = len(core) > 1 and all(v.is_integer() for name in core for v in levels[name])
    return (core if len(core) > 1 else set()) | {
        name
        for name, own in levels.items()
        if all(low - reach <= v <= high + reach and (v.is_integer() or not are_whole) for v in own)
    }
