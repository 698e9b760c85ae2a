"""Cells such as "negative, sarcastic": several labels, or one label with a comma in it?"""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from acal.errors import AcalError, Note, Use
from acal.formats.assembly.questioning import Request
from acal.formats.cells import convert, distinct, listing, number, tidy
from acal.formats.labels import Declared, label_key
from acal.formats.layouts.extract import ticks

_SEPARATOR = re.compile(r"[,;|]")


def split_cells(
    rows: pd.DataFrame, declared: dict[str, Declared], request: Request, notes: list[Note]
) -> tuple[pd.DataFrame, Request]:
    """Make such questions multiple choices. A request that listed their options is then met."""
    if not any(map(_SEPARATOR.search, distinct(rows["label"]))):
        return rows, request
    for place, (name, about) in enumerate(declared.items()):
        if about.labels or about.scale or about.multiple or about.bins or about.open:
            continue
        is_own = rows["question"] == name
        cells = set(rows["label"][is_own].unique()) - {""}
        is_asked = label_key(request.name) == label_key(name) if request.name else place == 0
        options = request.declare(about).labels if is_asked else ()
        if options:
            listed = set(map(label_key, options))
            if set(map(label_key, cells)) <= listed or any(set(_parts(c)) - listed for c in cells):
                continue
            request = replace(request, labels=None)
        elif not _hold_several(name, cells, notes):
            continue
        notes.append(
            Note(
                f"{name!r} has several labels in a cell, so each is a yes/no question.",
                Use("If a cell is one label, list the whole labels", labels=...),
            ),
        )
        declared[name] = Declared(options, multiple=True, conditional=True)
        split = convert(rows["label"][is_own], lambda cell: ticks(_SEPARATOR.split(cell)))
        rows = rows.assign(label=rows["label"].mask(is_own, split))
    return rows, request


def _hold_several(name: str, cells: Collection[str], notes: list[Note]) -> bool:
    joined = {
        cell: _parts(cell) for cell in cells if number(cell) is None and len(_parts(cell)) > 1
    }
    alone = {label_key(cell) for cell in cells if cell not in joined}
    orders = set(joined.values())
    if any(set(parts) <= alone for parts in orders) or len(set(map(frozenset, orders))) < len(
        orders
    ):
        return True
    partners: dict[str, set[str]] = defaultdict(set)
    for parts in orders:
        for part in parts:
            partners[part] |= set(parts) - {part}
    suspects = sorted(cell for cell, parts in joined.items() if alone.intersection(parts))
    if any("," not in cell for cell in suspects):
        return True
    fix = Use(f"List each label of {name!r} once (in quotes if it holds a comma)", labels=...)
    if any(len(others & alone) > 1 for others in partners.values()):
        raise AcalError(f"{listing(suspects, 3)} could each be one label or several labels.", fix)
    if suspects:
        notes.append(
            Note(f"{listing(suspects, 3)} is read as one label. Is it several labels?", fix)
        )
    return False


def _parts(cell: str) -> tuple[str, ...]:
    return tuple(filter(None, (label_key(tidy(part)) for part in _SEPARATOR.split(cell))))
