"""Tables with a row per item, and a column for each annotator or each annotator and question."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from acal.errors import AcalError, Note, Use
from acal.formats.cells import listing, mapping, structure, tidy
from acal.formats.columns import (
    ANNOTATOR,
    ATTRIBUTE_PREFIX,
    ITEM,
    find_text_columns,
    is_person,
    key,
)
from acal.formats.containers.table import UNNAMED, Table
from acal.formats.labels import DEFAULT_QUESTION, Declared, label_key
from acal.formats.layout import Layout, Proposal
from acal.formats.layouts import headings, tabular
from acal.formats.layouts.annotator_columns import Team, never_agree, teams
from acal.formats.layouts.extract import Extract
from acal.formats.layouts.headings import is_someone
from acal.formats.layouts.identifiers import ids_from_texts, read_ids, read_key, require_ids
from acal.formats.layouts.profile import Profile

_VERSION = "instructions_version"
_SLOT = re.compile(r"(annotator|rater|worker|coder)(?:id|name)?(\d+)(?:id|name)?")
_SLOT_LABELS = ("label", "rating", "score", "answer")


def proposals(profile: Profile, stated: Layout) -> list[Proposal]:
    table = profile.table
    if any(name.startswith("share_") for name in table.columns) and "entropy" in table.columns:
        raise AcalError(
            f"{table.name} holds soft labels, which do not say who chose what. "
            "Use an export with individual labels, such as csv."
        )
    free = [name for name in table.columns if name not in stated.columns()]
    if stated.labels and not stated.annotators:
        return []
    named = sorted(ITEM.ranked(free), key=lambda name: len(profile.values(name)) == 1)
    item = stated.items or tuple(named[:1])
    asked = tabular.question_column(profile, stated, item)
    layout = replace(stated, rows="items", items=item, question_column=asked)
    taken = (*item, asked, *tabular.stated_texts(table, layout, item))
    free = [name for name in free if name not in taken]
    marked = [name for name in free if name.startswith(ATTRIBUTE_PREFIX)] or _slots(profile)
    is_open = not (stated.annotators or marked)
    found = (
        teams(profile, free)
        if is_open
        else [Team(stated.annotators or tuple(marked), stated.labels)]
    )
    checked = []
    for people, questions, doubt in found:
        one = replace(layout, annotators=people, labels=questions)
        columns = list(_places(table, one))
        if is_open and not stated.rows:
            doubt = doubt or _doubt_of_rows(profile, one, columns)
        unit = (*item, *filter(None, [asked]))
        others = tabular.check_repeats(profile, stated, one, unit, columns[0]) if item else []
        checked += [Proposal(o.layout, doubt or o.doubt) for o in others] or [Proposal(one, doubt)]
    return checked


def _doubt_of_rows(profile: Profile, layout: Layout, columns: Sequence[str]) -> str:
    """Whether the rows might be something else than items, where the names leave it open."""
    table, first, people = profile.table, profile.table.columns[0], layout.annotators
    if all(label_key(name) in profile.labels(columns[0]) for name in table.columns):
        return "its first row could be a header or answers"
    if all(map(is_someone, people)):
        return ""
    texts = tabular.stated_texts(table, layout, ())
    shown = layout.items or texts or find_text_columns("", table.frame.drop(columns=list(columns)))
    unit = [*shown, *filter(None, [layout.question_column])]
    if unit and profile.repeats(unit) > 0.3 * profile.rows:
        return f"many rows have the same {unit[0]!r}, so each could be one answer"
    has_items = texts or {*map(key, layout.items)} - {"id"}
    is_heading = first not in columns and not profile.repeats([first])
    are_words = is_heading and all(map(str.isalpha, profile.values(first)))
    is_series = len(headings.series(people)) == len(people) and not layout.labels
    if (is_heading and tabular.lists_people(profile, first)) or (
        not has_items and (profile.rows < len(people) > 3 or (are_words and is_series))
    ):
        return "each row could be an item or an annotator"
    repeating = [n for n in table.columns[:6] if 2 <= 2 * len(profile.values(n)) <= profile.rows]
    for pair in combinations([n for n in repeating if profile.filled(n).all()], 2):
        in_order = any((np.diff(profile.codes(name)) >= 0).all() for name in pair)
        if (in_order or profile.rows > 50) and profile.repeats(pair) <= 0.05 * profile.rows:
            return f"{listing(pair)} could be the item and the annotator of each row"
    return ""


def _slots(profile: Profile) -> dict[str, str]:
    """Pairs such as label_1 and annotator_1: each label column, with the column of its authors."""
    columns, slots = {key(name): name for name in profile.table.columns}, {}
    for spelt, name in columns.items():
        if slot := _SLOT.fullmatch(spelt):
            who, place = slot.groups()
            spellings = (s for word in _SLOT_LABELS for s in (word + place, who + place + word))
            if column := next(filter(None, map(columns.get, spellings)), None):
                slots[column] = name
    # Beside a score, rater_1 may hold that rater's labels.
    is_plain = all("label" in key(name) or "rating" in key(name) for name in slots)
    return slots if is_plain or never_agree(profile, list(slots.values()), 1) else {}


def _places(table: Table, layout: Layout) -> dict[str, tuple[str, str]]:
    """The annotator and the question of each column of answers."""
    if not layout.labels:
        names = table.columns
        columns = (ANNOTATOR.named(table.name, names, name) for name in layout.annotators)
        return {n: (n.removeprefix(ATTRIBUTE_PREFIX), DEFAULT_QUESTION) for n in columns}
    by_key = {key(name): name for name in table.columns}
    places: dict[str, tuple[str, str]] = {}
    twins = {key(name): name for name in table.columns if by_key[key(name)] != name}
    for question in layout.labels:
        own = {
            by_key.get(key(p + question)) or by_key.get(key(question + p)): p
            for p in layout.annotators
        }
        if not any(own):
            raise AcalError(
                f"{table.name} has no column for an annotator's answers to {question!r}. With a "
                "row per answer, one column has the annotators.",
                Use("Name only that", annotator_column=...),
                Use("If it has a column per annotator, read it", label_column=None),
            )
        if twin := next((c for c in own if c and key(c) in twins), None):
            raise AcalError(
                f"{table.name}: {twins[key(twin)]!r} and {twin!r} are too alike. Rename one."
            )
        places |= {column: (person, question) for column, person in own.items() if column}
    return places


def read_wide(profile: Profile, layout: Layout) -> Extract:
    table = profile.table
    places, slots, asked = _places(table, layout), _slots(profile), layout.question_column
    taken = {*places, *slots.values(), asked}
    rest = [name for name in table.columns if name not in taken]
    rest = [name for name in rest if key(name) != "finallabel"]
    item, texts = layout.items, tabular.stated_texts(table, layout, (*layout.items, *places))
    if not item:
        texts = texts or find_text_columns(table.name, table.frame[rest])
        first = table.columns[0]
        item = (
            (first,) if first in rest and first not in texts and table.tidy(first).is_unique else ()
        )
    ids = read_key(table, item, profile) if item else _ids_of_rows(table, texts)
    rest = [name for name in rest if (name,) != item]
    names = tabular.question_names(table, asked, DEFAULT_QUESTION)
    parts, has_blanks = [], False
    for column, (person, question) in places.items():
        given = tabular.read_labels(profile, column)
        filled = given != ""
        has_blanks |= not filled.all()
        require_ids(table, ids, filled, "item id")
        part = {"item_id": ids[filled], "annotator_id": person, "label": given[filled]}
        if column in slots:
            require_ids(table, people := read_ids(table, slots[column]), filled, "annotator")
            part["annotator_id"] = people[filled]
        if not layout.labels:
            part["question"] = names[filled]
        elif asked:
            part["question"] = names[filled] + f".{question}"
        else:
            part["question"] = tabular.question_names(table, None, question)[filled]
        parts.append(pd.DataFrame(part))
    answers = pd.concat(parts).sort_index(kind="stable").rename_axis("row").reset_index()
    if versions := _versions(table, ids):
        pairs = zip(answers["item_id"], answers["annotator_id"], strict=True)
        answers[_VERSION] = [tidy(versions.get(item, {}).get(who)) for item, who in pairs]
        rest.remove(_VERSION)
    left = [name for name in rest if name not in (*texts, *item, "split", "source_id")]
    if not slots and (left or not all(map(is_person, layout.annotators))):
        but = f", and not {listing(left)}" if left else ""
        table.notes.append(
            Note(f"{table.name}: the annotators are {listing(layout.annotators)}{but}.")
        )
    # R saves a matrix with no name over its first column, and NA in each gap.
    is_matrix = not table.has_header or table.columns[0].startswith(UNNAMED)
    questions = answers["question"].unique().tolist() if asked else layout.labels
    return Extract(
        table.name,
        answers,
        tabular.read_items(table, ids, rest, texts),
        dict.fromkeys(
            questions or [DEFAULT_QUESTION], Declared(gapless=is_matrix and not has_blanks)
        ),
        final_labels=None if layout.labels else tabular.final_labels(table, ids, names),
        notes=table.notes,
        left_out=table.left_out,
        layout=f"a table with a column per annotator{' and question' * bool(layout.labels)}",
        columns={"items": item or tuple(texts), "labels": layout.labels},
    )


def _versions(table: Table, ids: pd.Series) -> dict[str, dict[str, object]]:
    """By item and annotator, as an acal export gives them."""
    cells = table.frame[_VERSION] if _VERSION in table.columns else ()
    return {
        i: own for i, cell in zip(ids, cells, strict=False) if (own := mapping(structure(cell)))
    }


def _ids_of_rows(table: Table, texts: list[str]) -> pd.Series:
    """Rows are separate items even when their texts are the same."""
    if not texts:
        return tabular.row_numbers(table)
    ids = ids_from_texts(table.frame, texts)
    repeat = ids.groupby(ids).cumcount()
    return ids.where((repeat == 0) | (ids == ""), ids + "-" + (repeat + 1).astype(str))
