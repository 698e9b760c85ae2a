"""Copies of one sheet, each filled in by another person: the answers are where they differ."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from acal.errors import Note, Use
from acal.formats.cells import convert, holds_objects, listing, truth
from acal.formats.columns import (
    ITEM,
    LABEL,
    TEXT,
    find_text_columns,
    is_person,
    is_raters,
    is_surely_annotators,
    key,
    keys,
    lookup,
    media_columns,
)
from acal.formats.containers.table import Table
from acal.formats.layout import DoubtError, Layout
from acal.formats.layouts import headings, tabular
from acal.formats.layouts.identifiers import wording
from acal.formats.layouts.profile import Profile

_COPY = "<copy>"
_ITEM_DATA = keys("topic genre domain system model condition language lang length location stars")
"""What describes an item, if every copy says the same."""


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
    texts = _texts(profile)
    labels = stated.labels or _filled_in(profile, stated, item, texts)
    copies = []
    for table in tables:
        own = tuple(filter(None, (lookup(table.columns, name) for name in labels)))
        layout = replace(stated, rows="answers", labels=stated.labels or own, per_file=True)
        is_named = stated.items or {*item} & {*texts} or item[0] in ITEM
        copies.append((table, layout if is_named else replace(layout, items=item)))
    return copies


def _names_people(table: Table) -> bool:
    """A column "participant" with someone else in each row lists who is judged."""
    profile = Profile(table)
    named = list(filter(is_surely_annotators, table.columns))
    if not LABEL.ranked(table.columns) and all(len(profile.values(name)) == 1 for name in named):
        named = []  # They signed their copy.
    if any(is_raters(name) or profile.repeats([name]) for name in named):
        return True
    free = [name for name in table.columns if profile.labels(name) or not profile.values(name)]
    return headings.name_people(free) or any(is_person(n) and headings.is_code(n) for n in free)


def _texts(profile: Profile) -> list[str]:
    """A "content" on a scale is a question."""
    frame = profile.table.frame.drop(columns=_COPY)
    rated = [
        n for n in frame.columns if n in TEXT and profile.is_short(n) and profile.is_numeric(n)
    ]
    return find_text_columns("", frame.drop(columns=rated))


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
    texts = (*_texts(profile), *media_columns(frame))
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
    free = [name for name in table.columns if name not in (*item, *texts, *stated.texts, _COPY)]
    free = [n for n in free if n not in ITEM or (not key(n).endswith("id") and profile.is_short(n))]
    if asked := lookup(free, stated.question or ""):
        return [asked]
    differing = [name for name in free if profile.varies(name, item)]
    if nested := [n for n in differing if any(map(holds_objects, profile.values(n)[:20]))]:
        raise DoubtError(table, f"the files differ in {listing(nested)}, which is nested", [])
    spare = [name for name in free if profile.labels(name) and not headings.is_id(name)]
    # With one value in each copy, a column is a signature.
    answers = [
        name
        for name in spare
        if (profile.varies(name, [_COPY]) or name in LABEL or len(free) == 1)
        and not headings.is_clerical(name)
        and (profile.is_short(name) or not headings.is_bookkeeping(name))
    ]
    own = [name for name in answers if not profile.repeats(item, profile.filled(name))]
    # Each person may have named their column in their own way.
    filled = [name for name in answers if name in differing] or own
    same = [
        name
        for name in spare
        if name not in differing
        and profile.repeats(item, profile.filled(name))
        and not (headings.is_bookkeeping(name) or headings.is_summary(name))
        and _ITEM_DATA.isdisjoint(headings.words(name))
    ]
    # Exact numbers that differ may only be timings.
    named = [n for n in filled if profile.is_short(n) or n in LABEL or headings.asks(n)]
    if filled and not named and (scales := tuple(filter(profile.is_short, same))):
        layouts = [replace(stated, labels=one, per_file=True) for one in (tuple(filled), scales)]
        raise DoubtError(table, f"the copies differ only in {listing(filled)}", layouts)
    filled = named or filled or [name for name in same if name in LABEL] or same
    # People may all agree on a question. It is told from the items' own data by its company.
    company = {name for group in profile.scales(spare) if {*group} & {*filled} for name in group}
    company |= {name for name in same if headings.asks(name) or name in LABEL}
    company |= {
        n for n in same if None not in map(truth, profile.values(n)) and not profile.is_numeric(n)
    }
    company |= set(spare[spare.index(filled[0]) :]) if filled else set()
    labels = [n for n in spare if n in filled or (n in same and n in company and key(n) != "label")]
    if unread := [name for name in spare if name not in labels and name in (*differing, *same)]:
        table.notes.append(
            Note(f"Not read as questions: {listing(unread)}.", Use("Read one", question=...))
        )
    return sorted(labels, key=lambda name: key(name) != "label")
