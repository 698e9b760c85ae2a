"""Copies of one sheet, each filled in by another person: the answers are where they differ."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from acal.errors import Note, Use
from acal.formats.cells import convert, listing
from acal.formats.columns import (
    ANNOTATOR,
    ITEM,
    LABEL,
    PERHAPS_AUTHORS,
    find_text_columns,
    is_person,
    key,
    lookup,
    media_columns,
)
from acal.formats.containers.table import Table
from acal.formats.layout import DoubtError, Layout
from acal.formats.layouts import headings, tabular
from acal.formats.layouts.identifiers import wording
from acal.formats.layouts.profile import Profile, holds_objects

_COPY = "<copy>"


def as_copies(tables: Sequence[Table], stated: Layout) -> list[tuple[Table, Layout]] | None:
    """Each table with its layout, if they name nobody and list the same items."""
    is_long = stated.rows in (None, "answers") and not stated.annotators
    if len(tables) < 2 or not is_long or not stated.may_be_anonymous:
        return None
    if not stated.per_file and any(map(_names_people, tables)):
        return None
    profile = Profile(_stacked(tables))
    if not (item := _shared_key(profile, stated)):
        if not stated.per_file or stated.items or len({len(t.frame) for t in tables}) > 1:
            return None
        # Only their order lines the rows up.
        numbered = [
            replace(t, frame=t.frame.assign(item_id=tabular.row_numbers(t))) for t in tables
        ]
        is_shown = find_text_columns("", tables[0].frame) or ITEM.ranked(tables[0].columns)
        return None if is_shown else as_copies(numbered, stated)
    texts = find_text_columns("", profile.table.frame.drop(columns=_COPY))
    labels = stated.labels or _filled_in(profile, stated, item, texts)
    copies = []
    for table in tables:
        own = tuple(filter(None, (lookup(table.columns, name) for name in labels)))
        layout = replace(stated, rows="answers", labels=stated.labels or own, per_file=True)
        is_named = stated.items or {*item} & {*texts} or ITEM.ranked(table.columns)
        copies.append((table, layout if is_named else replace(layout, items=item)))
    return copies


def _names_people(table: Table) -> bool:
    if any(name in ANNOTATOR and key(name) not in PERHAPS_AUTHORS for name in table.columns):
        return True
    profile = Profile(table)
    free = [n for n in table.columns if not headings.is_bookkeeping(n) and n not in LABEL]
    if any(is_person(name) and headings.is_code(name) for name in free):
        return True
    return any(all(map(headings.is_someone, group)) for group in profile.scales(free))


def _stacked(tables: Sequence[Table]) -> Table:
    spelling = {key(name): name for table in reversed(tables) for name in table.columns}
    frames = [
        pd.DataFrame({spelling[key(n)]: convert(cells, wording) for n, cells in t.frame.items()})
        for t in tables
    ]
    stack = pd.concat([frame.assign(**{_COPY: n}) for n, frame in enumerate(frames)])
    return replace(tables[0], frame=stack.reset_index(drop=True))


def _shared_key(profile: Profile, stated: Layout) -> tuple[str, ...]:
    """The columns by which the most rows line up. Ids may have been numbered again."""
    frame = profile.table.frame.drop(columns=_COPY)
    texts = (*find_text_columns("", frame), *media_columns(frame))
    given = tuple(filter(None, (lookup(frame.columns, name) for name in stated.items)))
    ids = [(name,) for name in (*ITEM.ranked(frame.columns), *frame.columns[:1])]
    targets = [
        (*texts, n)
        for n in frame.columns
        if texts and n not in (*texts, *ids[0]) and n not in LABEL
    ]

    def overlap(item: tuple[str, ...]) -> int:
        is_own = profile.repeats([*item, _COPY]) <= tabular.LARGE_PART * profile.rows
        is_renumbered = not given and any(profile.varies(name, item) for name in texts)
        return profile.repeats(item) if is_own and not is_renumbered else 0

    options = (
        [given] if given else list(filter(None, [texts, *targets, *ids, tuple(frame.columns[:2])]))
    )
    return best if overlap(best := max(options, key=overlap)) else ()


def _filled_in(
    profile: Profile, stated: Layout, item: Sequence[str], texts: Sequence[str]
) -> list[str]:
    table = profile.table
    free = [
        n for n in table.columns if n not in (*item, *texts, *stated.texts, _COPY) and n not in ITEM
    ]
    if asked := lookup(free, stated.question or ""):
        return [asked]
    differing = [name for name in free if profile.varies(name, item)]
    if nested := [n for n in differing if any(map(holds_objects, profile.values(n)[:20]))]:
        raise DoubtError(table, f"the files differ in {listing(nested)}, which is nested", [])
    # A column with one value in each copy is a signature, unless it is all that there is.
    spare = [
        name
        for name in free
        if profile.labels(name)
        and not (headings.is_bookkeeping(name) or headings.is_summary(name) or headings.is_id(name))
        and (profile.varies(name, [_COPY]) or name in LABEL or len(free) == 1)
    ]
    filled = [
        name
        for name in spare
        if name in differing or not profile.repeats(item, profile.filled(name))
    ]
    if not filled:
        filled = [name for name in spare if name in LABEL] or spare
    # People may all agree on a question. It is told from the items' own data by its company.
    company = {n for group in profile.scales(spare) if {*group} & {*filled} for n in group}
    company |= {name for name in spare if headings.asks(name) and key(name) != "topic"}
    company |= set(spare[spare.index(filled[0]) :]) if filled else set()
    labels = [n for n in spare if n in filled or (n in company and n not in LABEL)]
    if unread := [n for n in differing if n not in labels and profile.labels(n)]:
        table.notes.append(
            Note(f"Not read as questions: {listing(unread)}.", Use("Read one", question=...))
        )
    return sorted(labels, key=lambda name: name not in LABEL)
