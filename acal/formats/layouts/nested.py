"""Answers that lie in lists and objects inside the rows, unfolded into a row for each."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import pandas as pd

from acal.errors import AcalError, Note, Use
from acal.formats.cells import listing, tidy
from acal.formats.columns import (
    ANNOTATOR,
    ITEM,
    LABEL,
    TEXT,
    is_person,
    is_surely_annotators,
    key,
    keys,
    lookup,
    named_text_columns,
)
from acal.formats.containers.table import Table, from_records
from acal.formats.layout import DoubtError, Layout
from acal.formats.layouts import headings, tabular
from acal.formats.layouts.annotator_columns import doubt_of_people
from acal.formats.layouts.identifiers import author
from acal.formats.layouts.profile import Profile
from acal.formats.layouts.reshaping import Row, sample, structured_columns, unfold

NAME = "items that each list their answers"

_ANSWERS = keys(
    "annotations labels ratings votes judgements judgments answers responses scores label "
    "annotator_labels annotator_ratings raw_labels individual_labels human_labels annotation"
)
_PEOPLE = keys(
    "annotators annotator_ids raters rater_ids workers worker_ids coders coder_ids users user_ids "
    "judges labelers labellers"
)
_WHO = keys("name by who person author")
_DEEPEST = 6


def places(table: Table) -> dict[str, list[Any]]:
    """By its path, some of the lists or objects that lie at each place."""
    found: dict[str, list[Any]] = defaultdict(list)

    def enter(path: str, cell: object, depth: int) -> None:
        if cell and isinstance(cell, list | dict) and depth and len(found) < 200:
            found[path].append(cell := _as_entries(cell))
            for entry in cell[:5] if isinstance(cell, list) else [cell]:
                for name, inner in entry.items() if isinstance(entry, dict) else ():
                    enter(f"{path}.{name}", inner, depth - 1)

    for name in structured_columns(table):
        for cell in sample(table, name):
            enter(name, cell, _DEEPEST)
    return found


def answer_paths(table: Table, stated: Layout) -> tuple[str, ...]:
    """Where the answers lie, if the user or the names say that they are nested."""
    if stated.answers or len(stated.annotators) > 1 or stated.rows in ("items", "annotators"):
        return stated.answers
    found = places(table)
    plain = [name for name in table.columns if name not in found]
    has_person = any(map(is_surely_annotators, plain))
    fields = {path: _fields(cells) for path, cells in found.items()}
    if has_person and not any(n in ITEM or n in TEXT for own in fields.values() for n in own):
        return ()
    given = [path for name in stated.labels if (path := lookup(table.columns, name))]
    usual = given or [
        n for n in table.columns if key(n) in _ANSWERS or key(n).endswith("annotations")
    ]
    signed = [
        p for p, own in fields.items() if any(n in ANNOTATOR or n in stated.annotators for n in own)
    ]
    paths = [path for path in signed if path in given] or [
        path
        for path in signed
        if _last(path) in _ANSWERS | _PEOPLE
        or path in usual
        or any(n in LABEL or n in stated.labels for n in fields[path])
    ]
    paths = paths or [
        name for name in usual if _lists_answers(table, stated, name, found.get(name, []))
    ]
    paths = paths or (signed if len(signed) > 1 and not has_person else [])
    if len(paths) > 1:
        options = [tuple(paths), *((path,) for path in paths)]
        doubt = f"each of the nested {listing(paths)} could hold the answers"
        raise DoubtError(table, doubt, [replace(stated, answers=one) for one in options])
    return tuple(paths)


def further(table: Table, stated: Layout) -> list[Layout]:
    """Whatever the names, each path that might lead to answers, the likeliest first."""
    found = places(table)
    fields = {path: _fields(cells) for path, cells in found.items()}
    signed = tuple(path for path, own in fields.items() if any(n in ANNOTATOR for n in own))

    def rank(path: str) -> tuple[bool, bool, bool]:
        names = (*fields[path], *headings.words(path.rpartition(".")[2]))
        has_labels = any(name in LABEL or name in _ANSWERS for name in names)
        return path not in signed, not has_labels, isinstance(found[path][0], dict)

    options = [signed] * (len(signed) > 1) + [(path,) for path in sorted(found, key=rank)]
    return [replace(stated, answers=one) for one in options]


def _last(path: str) -> str:
    return key(path.rpartition(".")[2])


def _fields(cells: list[Any]) -> set[str]:
    lists = (cell for cell in cells if isinstance(cell, list))
    return {name for cell in lists for entry in cell if isinstance(entry, dict) for name in entry}


def _as_entries(cell: Any) -> Any:
    """Hugging Face stores a list of objects as an object of lists."""
    lists = list(cell.values()) if isinstance(cell, dict) else []
    are_parallel = set(map(type, lists)) == {list} and len(set(map(len, lists))) == 1
    if not are_parallel or not any(name in ANNOTATOR for name in cell):
        return cell
    return [dict(zip(cell, row, strict=True)) for row in zip(*cell.values(), strict=True)]


def _lists_answers(table: Table, stated: Layout, name: str, cells: list[Any]) -> bool:
    if fields := _fields(cells):
        return fields.isdisjoint({"start", "start_offset"})
    if _people_column(table, stated, name):
        return True
    if stated.annotators or any(map(is_person, table.columns)):
        return False
    if by_name := [cell for cell in cells if isinstance(cell, dict)]:
        people = from_records(table.name, by_name)
        if doubt := doubt_of_people(Profile(people), people.columns):
            raise DoubtError(table, doubt, [replace(stated, answers=(name,))])
        return True
    # With no label twice in a list, it could be one person's several ticks.
    return any(len(set(map(tidy, cell))) < len(cell) for cell in cells)


def _people_column(table: Table, stated: Layout, labels: str) -> str | None:
    """The list of annotators that runs beside a list of labels."""
    for name in table.columns:
        is_named = name.removesuffix("s") in ANNOTATOR or not _PEOPLE.isdisjoint(
            (key(name), *headings.words(name))
        )
        if name != labels and (lookup(stated.annotators, name) if stated.annotators else is_named):
            both = sample(table, name), sample(table, labels)
            if all(any(isinstance(c, list) or "," in tidy(c) for c in cells) for cells in both):
                return name
    return None


def unfolded(table: Table, stated: Layout) -> tuple[Table, Layout]:
    """A row for each entry at the stated paths, and what that settles of the layout."""
    parts = [_at(table, stated, path) for path in stated.answers]
    long, layout = parts[0]
    if len(parts) > 1:
        # Where a list holds only who chose it, its name is the label.
        label = {} if any(name in LABEL for name in layout.labels) else {"label": None}
        frames = [
            part.frame.assign(**dict.fromkeys(label, path.rpartition(".")[2]))
            for (part, _), path in zip(parts, stated.answers, strict=True)
        ]
        frame = pd.concat(frames).sort_index(kind="stable")
        long = replace(long, frame=frame.dropna(subset=list(layout.annotators)))
        layout = replace(layout, labels=tuple(label) or layout.labels)
    return long, layout


def _at(table: Table, stated: Layout, path: str) -> tuple[Table, Layout]:
    known = [*places(table), *table.columns]
    if path not in known:
        raise AcalError(
            f"{table.name} has nothing at {path!r}. "
            f"Its lists and objects are at {listing(places(table), 20)}.",
            Use("Choose one of them", answers=...),
        )
    ids, column, own = tabular.row_numbers(table), path, table.columns
    while column not in table.columns:
        step = max((name for name in table.columns if column.startswith(f"{name}.")), key=len)
        table, ids, own = _entered(table, ids, step)
        column = column.removeprefix(f"{step}.")
    cells = [_as_entries(cell) for cell in sample(table, column)]
    fields = _fields(cells)
    is_signed = any(name in ANNOTATOR or name in stated.annotators for name in fields)
    has_person = stated.per_file or any(map(is_surely_annotators, own))
    if fields and not is_signed and (has_person or any(name in TEXT for name in fields)):
        # The entries are items, which the row's or the file's annotator answered.
        long, ids, own = _entered(table, ids, column)
        return _with_ids(long, ids, own, stated, may_repeat=True), stated
    if column != path or not (any(n in ITEM for n in own) or named_text_columns(own)):
        table = _with_ids(table, ids, own, stated)
    people = None if fields else _people_column(table, stated, column)
    # Whoever is named beside the list did not give all its answers.
    beside = [name for name in table.columns if name in ANNOTATOR and name not in (column, people)]
    table = replace(table, frame=table.frame.rename(columns={n: f"outer.{n}" for n in beside}))
    long = unfold(table, [column, *filter(None, [people])], _Answers(table, stated))
    inner = [
        n
        for n in long.columns
        if n not in table.columns or f"outer.{n}" in long.columns or n in (column, people)
    ]
    # Options that named the lists themselves have been obeyed by now.
    profile = Profile(long)
    listed = (
        n for n in inner if key(n) in _WHO or (n not in LABEL and tabular.lists_people(profile, n))
    )
    named = tuple(ANNOTATOR.ranked(inner)[:1] or islice(listed, 1))
    who = stated.annotators if stated.annotators and not people else named
    labels = [name for name in stated.labels if key(name) != key(column) or name in inner]
    if not labels and not lookup(inner, stated.question or ""):
        spare = [
            n
            for n in inner
            if n not in who
            and not n.startswith("outer.")
            and not (headings.is_bookkeeping(n) or headings.is_id(n))
        ]
        labels = LABEL.ranked(inner)[:1] or [name for name in spare if profile.labels(name)]
    if any(isinstance(cell, dict) for cell in cells):
        long.notes.append(
            Note(
                f"{table.name}: the annotators are {listing(long.frame[who[0]].dropna().unique())}."
            )
        )
    return long, replace(stated, rows="answers", annotators=who, labels=tuple(labels))


def _entered(table: Table, ids: pd.Series, column: str) -> tuple[Table, pd.Series, list[str]]:
    """A row for each object in a column, with its place, as in "3.1", and the objects' fields."""

    def objects(row: int, cell: Any, place: str) -> Iterator[Row]:
        for n, entry in enumerate(cell if isinstance(cell, list) else [cell], 1):
            yield (entry if isinstance(entry, dict) else {}) | {"<place>": f"{place}.{n}"}

    marked = replace(table, frame=table.frame.assign(**{"<place>": ids}))
    inner = unfold(marked, [column, "<place>"], objects)
    ids = inner.frame.pop("<place>")
    return inner, ids, inner.columns[len(table.columns) - 1 :]


def _with_ids(
    table: Table, places: pd.Series, own: list[str], stated: Layout, *, may_repeat: bool = False
) -> Table:
    """An item goes by its own id if that tells it from the others, and otherwise by its place."""
    if stated.items:
        return table
    named = (table.tidy(name) for name in ITEM.ranked(own))
    ids = next(
        (ids for ids in named if ids.is_unique or (may_repeat and not stated.several_files)), places
    )
    return replace(table, frame=table.frame.assign(item_id=ids))


class _Answers:
    """The answers in a cell: objects, labels by annotator, or labels beside a list of people."""

    def __init__(self, table: Table, stated: Layout) -> None:
        self.table, self.people = table, stated.annotators

    def __call__(self, row: int, given: Any, *beside: Any) -> Iterator[Row]:
        given = _as_entries(given)
        names = list(given) if isinstance(given, dict) else [n for c in beside for n in _listed(c)]
        entries = list(given.values()) if isinstance(given, dict) else _listed(given)
        if beside and len(names) != len(entries):
            raise self.table.error(
                row,
                f"there are {len(entries)} labels for {len(names)} annotators, so it is not clear "
                "who gave which. Mend the row, or remove it.",
            )
        for place, entry in enumerate(entries):
            answer: Row = {"annotator_id": names[place]} if names else {}
            for name, value in entry.items() if isinstance(entry, dict) else [("label", entry)]:
                if name in ANNOTATOR or name in self.people:
                    answer[name] = author(value)
                elif isinstance(value, dict):
                    answer |= {f"{name}.{part}": inner for part, inner in value.items()}
                else:
                    answer["annotation_id" if name == "id" else name] = value
            yield answer


def _listed(cell: object) -> list[Any]:
    if isinstance(cell, list):
        return cell
    return tidy(cell).split(",") if tidy(cell) else []
