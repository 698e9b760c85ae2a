"""What `--by NAME` cuts a question's answers into: parts of the items, the team or the work."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from acal.analysis.groups import attribute_groups
from acal.analysis.samples import version_rows
from acal.data.annotations import DRAWN_WEIGHT, POOL_WEIGHT, Annotations, Indices, Votes
from acal.errors import AcalError, Use
from acal.numbers import listing

Kind = Literal["items", "annotators", "answers"]

MOST_PARTS = 60
BLANK = "(blank)"
CAMP, ROUND, INSTRUCTIONS = "camp", "round", "instructions"
_MOST_ROUNDS, _MOST_DAYS = 12, 31


@dataclass(frozen=True, eq=False)
class Slicing:
    name: str
    kind: Kind
    parts: tuple[str, ...]
    part: Indices
    """By item, by annotator or by vote, as `kind` says: a position in `parts`, or -1 for none."""

    def of_votes(self, votes: Votes) -> Indices:
        """By vote. `votes` are all of the question's."""
        if self.kind == "answers":
            return self.part
        return self.part[votes.item if self.kind == "items" else votes.annotator]


def slicing(annotations: Annotations, name: str, question: str | None = None) -> Slicing:
    """A column of the items comes first, then an attribute, and then the names of acal's own."""
    # A text that annotators read may well be called "instructions".
    columns = [
        c for c in annotations.items if c != INSTRUCTIONS or c not in annotations.text_columns
    ]
    if column := spelled(name, columns):
        return item_slicing(annotations.items[column])
    if column := spelled(name, annotations.annotators):
        return _sliced(column, "annotators", attribute_groups(annotations.annotators[column]))
    rows, wanted = annotations.rows(question), name.strip().casefold()
    if wanted == CAMP:
        # Imported here: it needs scipy, which would slow every other run.
        from acal.analysis.camps import find_camps

        camps = find_camps(annotations, question).membership.reindex(annotations.annotators.index)
        return _sliced(CAMP, "annotators", pd.Categorical(camps))
    if wanted == ROUND and ROUND in rows:
        rounds = rows[ROUND].astype("string")
        banded = rounds.nunique() > _MOST_ROUNDS
        return _sliced(ROUND, "answers", attribute_groups(rounds) if banded else _in_order(rounds))
    if wanted == INSTRUCTIONS and (versions := version_rows(rows, annotations.versions)):
        part = np.full(len(rows), -1)
        for at, own in enumerate(versions.values()):
            part[own] = at
        return Slicing(INSTRUCTIONS, "answers", tuple(map(str, versions)), part)
    raise AcalError(
        f"There is nothing called {name!r} to go by, only {listing(slicing_names(annotations))}.",
        Use("If it is a column of another table, name that", items=...),
        Use("Or give the annotators' attributes", annotator_info=...),
    )


def slicing_names(annotations: Annotations) -> list[str]:
    """Those worth offering."""
    shown = *annotations.text_columns, *annotations.media_columns
    names, people = slicing_columns(annotations.items, shown), annotations.annotators
    names += [
        str(n) for n in people if 1 < len(attribute_groups(people[n]).categories) <= MOST_PARTS
    ]
    names.append(CAMP)
    details = {ROUND: ROUND, INSTRUCTIONS: "instructions_version"}
    table = annotations.table
    names += [name for name, own in details.items() if own in table and table[own].notna().any()]
    return list(dict.fromkeys(names))


def slicing_columns(items: pd.DataFrame, others: Collection[str]) -> list[str]:
    """Those that repeat a few values, less the `others`."""
    names = []
    for name in (n for n in items.columns if n not in (POOL_WEIGHT, DRAWN_WEIGHT, *others)):
        with suppress(AcalError):
            if 1 < len(item_slicing(items[name]).parts) < len(items):
                names.append(name)
    return names


def item_slicing(values: pd.Series[Any]) -> Slicing:
    """Many dates go by month, and many numbers by quartile. No item is left out of every part."""
    text = item_values(values)
    distinct, groups = text.dropna().unique(), None
    if len(distinct) > _MOST_DAYS and pd.Series(distinct).str.match(r"\d{4}-\d\d-\d\d").all():
        text = text.str[:7]
    elif len(distinct) > MOST_PARTS:
        groups = attribute_groups(text)
    groups = _in_order(text) if groups is None else groups
    if groups.isna().any():
        groups = groups.set_categories([*dict.fromkeys([*groups.categories, BLANK])]).fillna(BLANK)
    return _sliced(str(values.name), "items", groups)


def item_values(values: pd.Series[Any]) -> pd.Series[str]:
    """As text, whether a file or a task's data holds them. A blank is missing."""
    text = values.astype("string").str.strip().str.replace(r"^(-?\d+)\.0$", r"\1", regex=True)
    return text.mask(text == "")


def spelled(name: str, columns: Iterable[Any]) -> str | None:
    """The column that someone means, whatever capitals they typed."""
    names = list(map(str, columns))
    alike = (column for column in names if column.casefold() == name.strip().casefold())
    return name if name in names else next(alike, None)


def _in_order(text: pd.Series[str]) -> pd.Categorical[Any]:
    """Numbers by size, and words as they first come, which keeps named months in order."""
    distinct = pd.Series(text.dropna().unique())
    numbers = pd.to_numeric(distinct, errors="coerce")
    if numbers.notna().all():
        distinct = distinct.iloc[numbers.argsort()]
    elif distinct.str.contains(r"\d").all():
        distinct = distinct.sort_values(key=lambda s: s.str.replace(r"\d+", _padded, regex=True))
    return pd.Categorical(text, categories=distinct)


def _padded(digits: Any) -> str:
    return str(digits[0]).zfill(12)


def _sliced(name: str, kind: Kind, groups: pd.Categorical[Any]) -> Slicing:
    if len(groups.categories) > MOST_PARTS:
        raise AcalError(
            f"{name!r} has {len(groups.categories):,} different values, and at most {MOST_PARTS} "
            "can be compared. Add a column that groups them.",
            Use("Then go by that one", by=...),
        )
    return Slicing(name, kind, tuple(map(str, groups.categories)), groups.codes.astype(np.int64))
