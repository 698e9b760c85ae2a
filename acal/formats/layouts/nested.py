"""A row per item, with all its answers in one cell: as objects, by annotator, or as bare labels."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from acal.errors import Note
from acal.formats.cells import listing, tidy
from acal.formats.columns import (
    ANNOTATOR,
    ITEM,
    LABEL,
    PERHAPS_AUTHORS,
    is_person,
    key,
    keys,
    lookup,
    named_text_columns,
)
from acal.formats.containers.table import Table, from_records
from acal.formats.layout import Layout
from acal.formats.layouts.extract import Extract, Tool
from acal.formats.layouts.identifiers import author
from acal.formats.layouts.reshaping import Row, read_reshaped, sample, structured_columns, unfold
from acal.formats.layouts.tabular import ABOUT_ONE_ROW
from acal.formats.layouts.wide import refuse_counts

_ANSWERS = keys(
    "annotations labels ratings votes judgements judgments answers responses scores label "
    "annotator_labels annotator_ratings raw_labels individual_labels human_labels annotation"
)
_PEOPLE = keys(
    "annotators annotator_ids raters rater_ids workers worker_ids coders coder_ids users user_ids "
    "judges labelers labellers"
)


def _fits(table: Table, layout: Layout) -> bool:
    return len(layout.annotators) < 2 and _find(table, layout) is not None


def _find(table: Table, layout: Layout) -> tuple[str, str | None] | None:
    """The column of answers, and that of a parallel list of annotators."""
    if any(name in ANNOTATOR and key(name) not in PERHAPS_AUTHORS and not _holds_lists(table, name)
           for name in table.columns):  # fmt: skip
        return None
    given = [found for name in layout.labels if (found := lookup(table.columns, name))]
    usual = [n for n in table.columns if key(n) in _ANSWERS or key(n).endswith("annotations")]
    for name in sorted(structured_columns(table), key=lambda name: name not in given):
        entries = [e for cell in sample(table, name) if isinstance(cell, list) for e in cell]
        inner = {field for entry in entries if isinstance(entry, dict) for field in entry}
        has_who = any(field in ANNOTATOR or field in layout.annotators for field in inner)
        has_label = any(field in LABEL or field in layout.labels for field in inner)
        is_named = name in (*usual, *given) and bool(inner)
        is_span = not inner.isdisjoint({"start", "start_offset", "text"})
        if (has_who and (has_label or is_named)) or (is_named and not is_span):
            return name, None
    lists = (name for name in table.columns if key(name) in _PEOPLE)
    people = lookup(table.columns, next(iter(layout.annotators), "") or next(lists, ""))
    for name in given or sorted(usual, key=lambda name: not _holds_lists(table, name)):
        cells = sample(table, name)
        if people and (_holds_lists(table, people) or _has_commas(table, people, name)):
            return name, people
        # With no label twice in a list, it could be one person's several ticks.
        are_votes = any(isinstance(c, list) and len(set(map(tidy, c))) < len(c) for c in cells)
        if not layout.annotators and (are_votes or any(isinstance(c, dict) and c for c in cells)):
            is_owned = not any(name in ANNOTATOR for name in table.columns) or are_votes
            return (name, None) if is_owned and not any(map(is_person, table.columns)) else None
    return None


def _holds_lists(table: Table, column: str) -> bool:
    return any(isinstance(cell, list) for cell in sample(table, column))


def _has_commas(table: Table, *columns: str) -> bool:
    return all(any("," in tidy(cell) for cell in sample(table, name)) for name in columns)


def _read(table: Table, layout: Layout) -> Extract:
    column, people = _find(table, layout) or ("", None)
    by_place = False

    def answers(row: int, given: Any, names: Any = None) -> Iterator[Row]:
        nonlocal by_place
        if isinstance(given, dict):
            given, names = list(given.values()), list(given)
        given = _listed(given)
        if (people or names) and len(names := _listed(names)) != len(given):
            raise table.error(
                row,
                f"there are {len(given)} labels for {len(names)} annotators, so it is not clear "
                "who gave which. Mend the row, or remove it.",
            )
        for place, entry in enumerate(given):
            answer = dict(entry) if isinstance(entry, dict) else {"label": entry}
            if "id" in answer:
                answer["annotation_id"] = answer.pop("id")
            who = [field for field in answer if field in ANNOTATOR or field in layout.annotators]
            answer |= {field: author(answer[field]) for field in who}
            if names or not who:
                by_place |= not names
                answer["annotator_id"] = names[place] if names else f"place {place + 1}"
            yield answer

    by_name = [cell for cell in sample(table, column) if isinstance(cell, dict)]
    if by_name and not all(is_person(name) for cell in by_name for name in cell):
        counts = from_records(table.name, by_name)
        refuse_counts(counts, counts.columns)
        table.notes.append(Note(f"{table.name}: the annotators are {listing(counts.columns)}."))
    outer = [name for name in table.columns if name not in (column, people)]
    if not layout.items and not any(n in ITEM for n in outer) and not named_text_columns(outer):
        table = replace(table, frame=table.frame.assign(item_id=range(1, len(table.frame) + 1)))
    long = unfold(table, [column, *filter(None, [people])], answers)
    inner = [name for name in long.columns if name not in table.columns or name in (column, people)]
    inner += [name for name in table.columns if f"item.{name}" in long.columns]
    if by_place:
        long.notes.append(
            Note(
                f"{table.name} does not say who gave which label, so each place in {column!r} "
                "counts as an annotator. Alpha holds; figures about people or pairs may not."
            )
        )
    # Options that named the lists themselves have been obeyed by now.
    layout = replace(
        layout,
        annotators=() if people else layout.annotators,
        labels=tuple(name for name in layout.labels if key(name) != key(column) or name in inner),
    )
    who = None if layout.annotators else ANNOTATOR.find(table.name, inner)
    label = None if layout.labels else LABEL.find(table.name, inner)
    fields = [name for name in inner if name != who and key(name) not in ABOUT_ONE_ROW]
    found = read_reshaped(long, layout, annotator=who, labels=[label] if label else fields)
    if people or by_place or by_name:
        found.columns["annotators"] = (people or column,)
    return replace(found, columns=found.columns | {"labels": (column,)})


def _listed(cell: object) -> list[Any]:
    if isinstance(cell, list):
        return cell
    return tidy(cell).split(",") if tidy(cell) else []


TOOL = Tool("items that each list their answers", Table, _fits, _read)
