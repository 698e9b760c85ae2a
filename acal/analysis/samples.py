"""Which answers a figure rests on.

The headline figures rest on one sample, under one version of the instructions.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Literal, Self, TypeVar

import numpy as np
import pandas as pd

from acal.analysis.figure import Figure
from acal.analysis.tables import Cell, Column, ResultTable, WithInterval, figure_columns
from acal.data.annotations import Indices, Mask, Votes
from acal.errors import AcalError, Use
from acal.numbers import count

Sample = Literal["random", "all"]

ENOUGH_SHARED = 20
"""A pair or a part with fewer shared items is marked."""


@dataclass(frozen=True)
class Instructions:
    """One wording of the instructions."""

    numbers: tuple[str, ...]
    """Its values of `instructions_version`, which an edit of the labelling config moves too."""
    text: str | None

    def __str__(self) -> str:
        return ", ".join(self.numbers) or "not recorded"

    def to_dict(self) -> dict[str, Any]:
        return {"version": str(self), "text": self.text}


@dataclass(frozen=True, eq=False, kw_only=True)
class Measurement(ABC):
    """Agreement on the answers of `sample`.

    When that is the random sample, `all` has the same for all answers. Where the instructions
    changed, both are of the version `instructions` alone, and `versions` has one for each.
    """

    sample: Sample
    items: int
    annotators: int
    all: Self | None = field(default=None, repr=False)
    instructions: Instructions | None = None
    versions: tuple[Self, ...] = field(default=(), repr=False)

    @property
    @abstractmethod
    def alpha(self) -> Figure:
        """The figure to quote."""

    @property
    def everything(self) -> Self:
        return self.all or self

    def each_version(self) -> Sequence[Self]:
        """Only this one, unless the instructions changed."""
        return self.versions or [self]

    def samples(self) -> list[Self]:
        """This one, and the same for all answers if it is of the random sample."""
        return [self, self.all] if self.all else [self]

    def version_table(self) -> ResultTable[Self]:
        def name(one: Self) -> Cell:
            text = one.instructions.text if one.instructions else None
            return Cell(
                f"Version {one.instructions}", "No instructions." if text == "" else text or ""
            )

        changes = {new: _change(old.alpha, new.alpha) for old, new in pairwise(self.versions)}
        table = self.table_of(self.versions, Column("Version", name))
        if not any(changes.values()):
            return table
        return table.beside(Column("Change", lambda one: changes.get(one) or "", is_minor=True))

    def table_of(self, parts: Sequence[Self], *names: Column[Self]) -> ResultTable[Self]:
        """Alpha in each, and which answers it rests on where there is a random sample."""

        def answers(one: Self) -> str:
            return "random sample" if one.all else "all answers"

        def shared(one: Self) -> Cell:
            tag = "few items" if one.alpha.n < ENOUGH_SHARED else ""
            return Cell(count(one.alpha.n), tag=tag, tone="caution")

        is_sampled = any(one.all for one in self.each_version())
        table = ResultTable(
            parts,
            [
                *names,
                *([Column("Rests on", answers, "words")] if is_sampled else []),
                Column("Shared items", shared),
                *figure_columns("Alpha", lambda one: one.alpha),
            ],
        )
        if not is_sampled:
            return table
        return table.beside(
            Column("All tasks", lambda one: WithInterval(one.everything.alpha), is_minor=True)
        )


def _change(old: Figure, new: Figure) -> WithInterval | None:
    """The two are taken as independent, and each end of the interval comes from theirs."""
    if old.value is None or new.value is None or min(old.n, new.n) < ENOUGH_SHARED:
        return None
    change, ends = new.value - old.value, None
    if old.ci and new.ci:
        below = math.hypot(new.value - new.ci[0], old.ci[1] - old.value)
        above = math.hypot(new.ci[1] - new.value, old.value - old.ci[0])
        ends = change - below, change + above
    return WithInterval(Figure(change, ends, old.n + new.n))


Measured = TypeVar("Measured", bound=Measurement)


def measure_headline(
    rows: pd.DataFrame,
    texts: Mapping[str, str],
    sample: Sample | None,
    measure: Callable[[Mask, Sample], Measured],
) -> Measured:
    """Measure each version apart, and return the one to quote, which holds all as `versions`.

    Figures pooled over versions would describe instructions that nobody was given.
    """
    return next(measure_each([np.ones(len(rows), dtype=bool)], rows, texts, sample, measure))


def measure_each(
    parts: Iterable[Mask],
    rows: pd.DataFrame,
    texts: Mapping[str, str],
    sample: Sample | None,
    measure: Callable[[Mask, Sample], Measured],
) -> Iterator[Measured]:
    """The headline of each part of the rows. One with none of the random sample counts all."""
    random, versions = headline_rows(rows, sample), version_rows(rows, texts)

    def on(own: Mask) -> Measured:
        everything = measure(own, "all")
        if random is None or not (own & random).any():
            return everything
        return replace(measure(own & random, "random"), all=everything)

    if len(versions) < 2:
        yield from map(on, parts)
        return
    items = pd.factorize(rows["item_id"])[0]
    for part in parts:
        met = {version: own for version, of in versions.items() if (own := of & part).any()}
        found = {version: replace(on(own), instructions=version) for version, own in met.items()}
        quoted = found[headline_version(met, items, random)] if met else on(part)
        yield replace(quoted, versions=tuple(found.values())) if len(met) > 1 else quoted


def version_rows(rows: pd.DataFrame, texts: Mapping[str, str]) -> dict[Instructions, Mask]:
    """The oldest first. Numbers that are known to have the same text make one version."""
    if "instructions_version" not in rows:
        return {}
    codes, values = pd.factorize(rows["instructions_version"], use_na_sentinel=False)
    names = ["" if pd.isna(value) else str(value).removesuffix(".0") for value in values]
    # Names that are no numbers stay in the order of the rows.
    numbers = sorted(dict.fromkeys(filter(None, names)), key=lambda n: n.isdecimal() and int(n))
    alike: dict[tuple[str | None, str], list[str]] = {}
    for number in numbers:
        key = texts.get(number), "" if number in texts else number
        alike[key] = [*alike.pop(key, ()), number]
    versions = [Instructions(tuple(own), text) for (text, _), own in alike.items()]
    if len(versions) > 1 and "" in names:
        versions.insert(0, Instructions((), None))
    return {version: np.isin(names, version.numbers or [""])[codes] for version in versions}


def headline_version(
    parts: Mapping[Instructions, Mask], items: Indices, among: Mask | None
) -> Instructions:
    """The latest under which two people answered one item, going by the rows `among`."""

    def evidence(version: Instructions) -> int:
        own = parts[version] if among is None else parts[version] & among
        return min(int(np.bincount(items[own]).max(initial=0)), 2)

    return max(reversed(list(parts)), key=evidence)


def headline_rows(rows: pd.DataFrame, sample: Sample | None) -> Mask | None:
    """The rows of the random sample, or None if all are to count.

    By default it is used where there is one, since routing to dissenters biases the rest.
    """
    if sample not in (None, "random", "all"):
        raise AcalError(f"The sample is 'random' or 'all', not {sample!r}.")
    random = np.zeros(len(rows), dtype=bool)
    if "random" in rows:
        random = rows["random"].astype("boolean").to_numpy(dtype=bool, na_value=False)
    if sample == "random" and not random.any():
        raise AcalError(
            "No answer is marked as part of the random sample. An export from a project that has "
            "such a sample marks it.",
            Use("Count every answer", sample="all"),
        )
    return random if sample != "all" and random.any() else None


def count_shared(votes: Votes) -> int:
    """The items that have two or more answers."""
    return int((np.bincount(votes.item) > 1).sum())


def on_shared_items(votes: Votes) -> Votes:
    return votes.select(np.bincount(votes.item, minlength=1)[votes.item] > 1)


def thinned(votes: Votes, most: int) -> Votes:
    """Of more than `most` votes, about so many: those on a random part of the items."""
    if len(votes) <= most:
        return votes
    kept = np.random.default_rng(0).random(len(votes.item_ids)) < most / len(votes)
    return votes.select(kept[votes.item])
