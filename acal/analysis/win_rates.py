"""How often each system's answer is preferred, where a question compares two of them.

A tie is half a win. Each item counts once however many people judged it, since routing sends more
people to the close calls.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from acal.analysis.figure import Figure, mean_share
from acal.analysis.groups import active_groups
from acal.analysis.tables import Column, ResultTable, WithInterval, figure_columns
from acal.data.annotations import Annotations, Floats, Indices, Votes
from acal.data.preferences import sides_of, system_columns
from acal.errors import AcalError
from acal.numbers import DASH, count


@dataclass(frozen=True)
class WinRate:
    """`wins`, `ties` and `losses` count answers. With an `opponent`, only those against it."""

    system: str
    rate: Figure
    wins: int
    ties: int
    losses: int
    opponent: str | None = None

    def to_dict(self) -> dict[str, Any]:
        against = {"opponent": self.opponent} if self.opponent else {}
        counts = {"wins": self.wins, "ties": self.ties, "losses": self.losses}
        return {"system": self.system, **against, "win_rate": self.rate.to_dict(), **counts}


@dataclass(frozen=True)
class GroupWinRates:
    attribute: str
    group: str
    annotators: int
    systems: tuple[WinRate, ...]


@dataclass(frozen=True)
class WinRates:
    columns: tuple[str, str]
    systems: tuple[WinRate, ...]
    """The best first."""
    head_to_head: tuple[WinRate, ...]
    first_preferred: Figure
    """The win rate of whichever answer came first: far from a half, it shows a position bias."""
    groups: tuple[GroupWinRates, ...]

    def group_sizes(self, smallest: int) -> dict[str, dict[str, int]]:
        """By attribute, where it has two or more groups of at least `smallest` people."""
        found: dict[str, dict[str, int]] = {}
        for group in self.groups:
            if group.annotators >= smallest:
                found.setdefault(group.attribute, {})[group.group] = group.annotators
        return {attribute: sizes for attribute, sizes in found.items() if len(sizes) > 1}

    def table(self, sampled: WinRates | None = None) -> ResultTable[WinRate]:
        """Each system's rate, with that in the random sample beside it if `sampled` is given."""

        def tally(row: WinRate) -> str:
            return " \N{MIDDLE DOT} ".join(map(count, (row.wins, row.ties, row.losses)))

        table: ResultTable[WinRate] = ResultTable(
            self.systems,
            [
                Column("System", lambda row: row.system),
                Column("Items", lambda row: count(row.rate.n)),
                Column("Won, tied, lost", tally, is_minor=True),
                *figure_columns("Win rate", lambda row: row.rate, is_share=True),
            ],
        )
        if not sampled:
            return table
        rates = {row.system: WithInterval(row.rate, is_share=True) for row in sampled.systems}
        return table.beside(Column("Random sample", lambda row: rates.get(row.system, DASH)))


class Comparisons(NamedTuple):
    """Which systems each item compares, and which of them each label prefers."""

    columns: tuple[str, str]
    names: tuple[str, ...]
    systems: Indices
    """Items x 2: positions in `names`, or -1."""
    sides: Indices


def find_comparisons(annotations: Annotations, question: str | None = None) -> Comparisons | None:
    """None unless the question is a preference and the items name both systems."""
    asked = annotations.question(question)
    sides = None if asked.bins or asked.open else asked.sides or sides_of(asked.labels)
    if sides is None or len(sides) != len(asked.labels):
        return None
    items = _with_nested_keys(annotations.items.drop(columns=list(annotations.text_columns)))
    columns = annotations.systems or system_columns(map(str, items.columns))
    if columns is None:
        return None
    for name in columns:
        if name not in items:
            known = ", ".join(map(str, items.columns)) or "none"
            raise AcalError(f"The tasks have no column {name!r} of systems. They have: {known}.")
    cells = pd.concat([items[name] for name in columns]).astype("string").str.strip()
    codes, names = pd.factorize(cells.mask(cells == ""))
    systems = codes.astype(np.int64).reshape(2, -1).T
    return Comparisons(columns, tuple(names), systems, np.array(sides))


def win_rates(votes: Votes, comparisons: Comparisons, attributes: pd.DataFrame) -> WinRates | None:
    """Overall, and within the groups that each column of `attributes` makes of the annotators."""
    first, second = comparisons.systems.T
    votes = votes.select(((first >= 0) & (second >= 0) & (first != second))[votes.item])
    if not len(votes):
        return None
    groups = []
    for attribute in attributes:
        group, sizes, _ = active_groups(votes, attributes[attribute])
        for name, size in sizes.items():
            own = _matches(votes.select((group == name)[votes.annotator]), comparisons)
            rates = _ranked(_rates(own, comparisons.names, ["system"]))
            groups.append(GroupWinRates(str(attribute), str(name), int(size), rates))
    matches = _matches(votes, comparisons)
    return WinRates(
        comparisons.columns,
        _ranked(_rates(matches, comparisons.names, ["system"])),
        tuple(_rates(matches, comparisons.names, ["system", "opponent"])),
        mean_share(_shares(matches.iloc[: len(matches) // 2])),
        tuple(groups),
    )


def _matches(votes: Votes, comparisons: Comparisons) -> pd.DataFrame:
    """A row for each judged item as the first system sees it, and then as the second does."""
    counts = votes.item_counts() @ (comparisons.sides[:, None] == [1, 0, -1])
    rows = np.column_stack([comparisons.systems, counts])[counts.any(axis=1)]
    columns = ["system", "opponent", "wins", "ties", "losses"]
    return pd.DataFrame(np.concatenate([rows, rows[:, [1, 0, 4, 3, 2]]]), columns=columns)


def _rates(matches: pd.DataFrame, names: tuple[str, ...], by: list[str]) -> Iterator[WinRate]:
    for _, own in matches.groupby(by):
        system, *opponent = (names[own[column].iloc[0]] for column in by)
        wins, ties, losses = (int(own[column].sum()) for column in ("wins", "ties", "losses"))
        rate = mean_share(_shares(own))
        yield WinRate(system, rate, wins, ties, losses, opponent[0] if opponent else None)


def _shares(matches: pd.DataFrame) -> Floats:
    wins, ties, losses = matches[["wins", "ties", "losses"]].to_numpy(np.float64).T
    shares: Floats = (wins + ties / 2) / (wins + ties + losses)
    return shares


def _ranked(rates: Iterator[WinRate]) -> tuple[WinRate, ...]:
    return tuple(sorted(rates, key=lambda rate: -(rate.rate.value or 0)))


def _with_nested_keys(items: pd.DataFrame) -> pd.DataFrame:
    """With a column `a.model` for each key of a column `a` that holds objects."""
    nested: dict[str, Any] = {}
    for name, column in items.items():
        for key in _as_object(next(iter(column.dropna()), None)):
            nested[f"{name}.{key}"] = [_as_object(cell).get(key) for cell in column]
    return items.assign(**nested)


def _as_object(cell: object) -> dict[str, Any]:
    if isinstance(cell, str) and cell.startswith("{"):
        with suppress(ValueError, RecursionError):
            cell = json.loads(cell)
    return cell if isinstance(cell, dict) else {}
