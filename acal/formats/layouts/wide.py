"""Tables with a row per item, and a column for each annotator or each annotator and question."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from acal.data.tabulation import DATA_PREFIX
from acal.errors import AcalError, Note, Use
from acal.formats.cells import listing, mapping, number, structure, tidy
from acal.formats.columns import (
    ANNOTATOR,
    ATTRIBUTE_PREFIX,
    ITEM,
    LABEL,
    TEXT,
    TEXT_PREFIX,
    find_text_columns,
    is_person,
    key,
    keys,
    lookup,
)
from acal.formats.containers.table import UNNAMED, Table
from acal.formats.labels import DEFAULT_QUESTION, Declared, label_key
from acal.formats.layout import Layout, Proposal, Rows
from acal.formats.layouts import headings, tabular
from acal.formats.layouts.extract import Extract
from acal.formats.layouts.headings import asks, is_code, is_someone
from acal.formats.layouts.identifiers import ids_from_texts, read_ids, read_key, require_ids
from acal.formats.layouts.profile import Profile

_VOTES = keys("yes no positive negative neutral entailment contradiction")
_VERSION = "instructions_version"
_SLOT = re.compile(r"(annotator|rater|worker|coder)(?:id)?(\d+)(?:id)?")
_SAMPLE = 500


def proposals(profile: Profile, stated: Layout) -> list[Proposal]:
    table = profile.table
    if any(name.startswith("share_") for name in table.columns) and "entropy" in table.columns:
        raise AcalError(
            f"{table.name} holds soft labels, which do not say who chose what. "
            "Use an export with individual labels, such as csv."
        )
    free = [name for name in table.columns if name not in stated.columns()]
    named = sorted(ITEM.ranked(free), key=lambda name: len(profile.values(name)) == 1)
    item = stated.items or tuple(named[:1])
    asked = tabular.question_column(profile, stated, item)
    layout = replace(stated, rows="items", items=item, question_column=asked)
    if stated.labels and not stated.annotators:
        return []
    found = [Proposal(layout)] if stated.annotators else _people(profile, layout, stated.rows)
    checked = []
    for one, doubt in found:
        unit, first = (*item, *filter(None, [asked])), next(iter(_places(table, one)))
        others = tabular.check_repeats(profile, stated, one, unit, first) if item else []
        checked += [Proposal(o.layout, doubt or o.doubt) for o in others] or [Proposal(one, doubt)]
    return checked


def _people(profile: Profile, layout: Layout, rows: Rows | None) -> list[Proposal]:
    """The people's columns, by their names and the labels that they share."""
    table = profile.table
    taken = (*layout.columns(), *tabular.stated_texts(table, layout, layout.items))
    free = [name for name in table.columns if name not in taken]
    if marked := [n for n in free if n.startswith(ATTRIBUTE_PREFIX)] or list(_slots(table)):
        return [Proposal(replace(layout, annotators=tuple(marked)))]
    free = [name for name in free if _may_be_a_person(name) and profile.labels(name)]
    first = table.columns[0]
    is_id = profile.is_serial(first) or (profile.rows > 7 and profile.is_ascending(first))
    if len(free) > 2 and free[0] == first and is_id:
        free = free[1:]
    if not (grid := headings.crossing(free)):
        return _of_one_question(profile, layout, rows, free)
    found, doubt = _crossed(profile, layout, grid), ""
    stems = set(map(headings.stem, grid))
    if strays := [name for name in free if name not in grid and headings.stem(name) in stems]:
        doubt = f"{listing(strays)} would be left out, though named like {next(iter(grid))!r}"
        found += _of_one_question(profile, layout, rows, free)
    elif not rows and profile.rows < len(found[0].layout.annotators):
        doubt = "each row could be an item or an annotator"
    elif not rows:
        doubt = _doubt_of_repeats(profile, layout, list(grid))
    return [Proposal(one.layout, doubt or one.doubt) for one in found]


def _of_one_question(
    profile: Profile, layout: Layout, rows: Rows | None, free: list[str]
) -> list[Proposal]:
    scales = profile.scales(free)
    people = [name for name in free if is_person(name) and is_someone(name)]
    if len(people) < 2 and scales:
        numbered = headings.series(scales[0])
        are_all = all(n in numbered or not (is_code(n) or is_someone(n)) for n in scales[0])
        people = numbered if numbered and are_all else scales[0]
    if not people:
        return []
    twice = [name[:-1] for name in free if name.endswith("'") and name[:-1] in people]
    if twice:
        raise AcalError(f"{profile.table.name}: two columns are named {twice[0]!r}. Rename one.")
    alike = next((group for group in scales if people[0] in group), people)
    odd = {} if _are_counts(profile, people) else _odd_ones(profile, people)
    people = [name for name in people if name not in odd or odd[name]]
    doubt = doubt_of_people(profile, people) or next(filter(None, odd.values()), "")
    options = [people, [name for name in people if name not in odd]]
    if not all(map(is_person, people)) and len(alike) > 2 * len(people):
        doubt = doubt or f"most columns with the labels of {people[0]!r} would be left out"
    if not all(map(is_person, people)) and len(scales) > 1:
        doubt, options = doubt or f"{listing(scales[1])} share other labels", [*options, scales[1]]
    if missed := [name for name in alike if name not in (*people, *odd) and is_someone(name)]:
        doubt, options = doubt or f"{listing(missed)} may be an annotator too", [alike, people]
    doubt = doubt or ("" if rows else _doubt_of_rows(profile, layout, people))
    return [
        Proposal(replace(layout, annotators=one), doubt)
        for one in dict.fromkeys(map(tuple, options))
        if len(one) > 1 or (one and is_person(one[0]))
    ]


def _may_be_a_person(name: str) -> bool:
    if name.count(" ") > 3 or "?" in name or name.endswith("]"):
        return False
    has_role = any(name in role for role in (ITEM, ANNOTATOR, LABEL, TEXT))
    is_aside = headings.is_bookkeeping(name) or headings.is_summary(name) or headings.is_id(name)
    return "@" in name or not (has_role or is_aside or name.startswith((TEXT_PREFIX, DATA_PREFIX)))


def _known(names: Sequence[str]) -> list[str]:
    """Those that read like a person's name or a code for one."""
    numbered = set(headings.series(names))
    numbered = numbered if len(set(map(headings.stem, numbered))) == 1 else set()
    return [n for n in names if is_someone(n) or (not asks(n) and (is_code(n) or n in numbered))]


def _odd_ones(profile: Profile, people: list[str]) -> dict[str, str]:
    """The columns that may be no annotator, each with the doubt: none, if it sums up the others."""
    known = _known(people)
    if len(known) > 1 and (unknown := [name for name in people if name not in known]):
        are_titled = all(map(str.istitle, known)) and any(map(str.islower, profile.table.columns))
        return {
            name: "" if follows else f"{name!r} could be an annotator or something else"
            for name in unknown
            if (follows := _chance_of_following(profile, name, known) < 1)
            or not (are_titled and name.istitle() and not asks(name))
        }
    *others, last = people
    if (
        len(others) > 2
        and not is_someone(last)
        and _chance_of_following(profile, last, others) < 0.02
    ):
        return {last: f"{last!r} always follows the others, as their majority or mean would"}
    return {}


def _chance_of_following(profile: Profile, name: str, others: Sequence[str]) -> float:
    """If the column is always their majority, mean or sum, the chance that a person's would be.

    If it is not, 1.
    """
    cells = profile.table.frame[[name, *others[:50]]].head(_SAMPLE)
    rows = cells.map(lambda cell: label_key(tidy(cell))).to_numpy().tolist()
    rows = [(own, votes) for own, *rest in rows if own and (votes := list(filter(None, rest)))]
    shares = [max(map(votes.count, votes)) / len(votes) for _, votes in rows]
    follows = all(v.count(own) / len(v) == top for (own, v), top in zip(rows, shares, strict=True))
    if not follows:
        sums = [
            (number(own) or 0.0, sum(number(vote) or 0.0 for vote in votes), len(votes))
            for own, votes in rows
            if number(own) is not None
        ]
        is_mean = all(abs(own - total / count) <= 0.5 for own, total, count in sums)
        follows = bool(sums) and (is_mean or all(own == total for own, total, _ in sums))
    return min(float(np.prod(shares)), 0.99) if follows else 1


def _are_counts(profile: Profile, names: Sequence[str]) -> bool:
    """Whether the rows add up to another column, or nearly to a constant, as votes do."""
    if all(map(is_someone, names)):
        return False
    numbers = profile.table.frame.head(_SAMPLE).map(lambda cell: number(tidy(cell))).astype(float)
    cells = numbers[list(names)].dropna(how="all")
    if cells.empty or cells.isna().all().any() or (cells < 0).any(axis=None):
        return False
    sums = cells.sum(axis="columns").round(2)
    others = (numbers.loc[sums.index, name] for name in numbers.columns if name not in names)
    adds_up = any((sums == total).mean() >= 0.9 for total in (sums.median(), *others))
    # The sum of people's ratings varies at least as much as that of unrelated columns.
    is_level = sums.var() < (1 - 3.5 / len(cells) ** 0.5) * cells.fillna(0).var().sum()
    are_uneven = len(cells) >= 8 and (cells.nunique(axis="columns") > 1).mean() > 0.7
    is_full = cells.notna().all(axis=None)
    are_votes = all(key(name) in _VOTES for name in names)
    return bool(are_votes or (are_uneven and (adds_up or (is_full and is_level))))


def doubt_of_people(profile: Profile, people: Sequence[str]) -> str:
    """Columns of votes for each label, or of one person's questions, look much like people's."""
    if _are_counts(profile, people):
        return f"{listing(people)} seem to count the votes for each label, not who chose what"
    rows = profile.table.frame[list(people[:50])].head(_SAMPLE).map(tidy).to_numpy().tolist()
    met = [given for row in rows if len(given := list(filter(None, row))) > 1]
    if len(met) >= 8 and all(
        len({*given}) == len(given) and number(given[0]) is None for given in met
    ):
        return f"{listing(people)} never agree, so they may hold names or options and not answers"
    if len(set(map(headings.stem, people))) == 1:
        # J11, J12, J21 and J22 may number both questions and people.
        numbers = [n[-2:] for n in people if re.fullmatch(r"\D*[1-9]{2}", n)]
        tens, ones = ({digits[n] for digits in numbers} for n in (0, 1))
        is_grid = min(len(tens), len(ones)) > 1 and len(tens) * len(ones) == len(people)
        is_unknown = is_grid or headings.stem(people[0]) in headings.ITEM_STEMS
    else:
        is_few = 2 * len(_known(people)) < len(people) and not headings.are_surnames(people)
        is_unknown = is_few or any(asks(name) and not is_person(name) for name in people)
    return f"{listing(people)} could be people, or one person's several answers" * is_unknown


def _doubt_of_repeats(profile: Profile, layout: Layout, people: Sequence[str]) -> str:
    table = profile.table
    shown = tabular.stated_texts(table, layout, ())
    shown = shown or find_text_columns("", table.frame.drop(columns=list(people)))
    unit = [*(layout.items or shown), *filter(None, [layout.question_column])]
    is_long = unit and profile.repeats(unit) > 0.3 * profile.rows
    return f"many rows have the same {unit[0]!r}, so each could be one answer" if is_long else ""


def _doubt_of_rows(profile: Profile, layout: Layout, people: Sequence[str]) -> str:
    """Whether the rows might be something else than items, where the names leave it open."""
    table, first = profile.table, profile.table.columns[0]
    if all(label_key(name) in profile.labels(people[0]) for name in table.columns):
        return "its first row could be a header or answers"
    if all(map(is_someone, people)):
        return ""
    if doubt := _doubt_of_repeats(profile, layout, people):
        return doubt
    has_items = tabular.stated_texts(table, layout, ()) or {*map(key, layout.items)} - {"id"}
    is_heading = first not in people and not profile.repeats([first])
    are_words = is_heading and all(map(str.isalpha, profile.values(first)))
    is_series = len(headings.series(people)) == len(people)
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


def _crossed(profile: Profile, layout: Layout, grid: headings.Crossing) -> list[Proposal]:
    """One part of each heading is the person, and the other the question."""
    spelt = {key(part): part for parts in reversed(grid.values()) for part in parts}
    sides = [tuple(dict.fromkeys(spelt[key(parts[n])] for parts in grid.values())) for n in (0, 1)]

    def likeness(side: int) -> tuple[bool, float]:
        """Whether each question would have one scale, and how much the parts are like people."""
        questions = (
            [name for name, parts in grid.items() if key(parts[1 - side]) == key(question)]
            for question in sides[1 - side]
        )
        marks = [
            -2 if asks(n) and not is_person(n) else 2 * is_someone(n) or is_code(n)
            for n in sides[side]
        ]
        return all(profile.scales(own)[:1] == [own] for own in questions), float(np.mean(marks))

    (fits, like), (fits_other, like_other) = likeness(0), likeness(1)
    lead = like - like_other if abs(like - like_other) >= 1 else fits - fits_other
    doubt = "" if lead else f"either part of {next(iter(grid))!r} could name the question"
    options = [sides, sides[::-1]][:: -1 if lead < 0 else 1][: 2 if doubt else 1]
    people, questions = options[0]
    numbered = tuple(headings.series(people))
    if 1 < len(numbered) < len(people) and not all(map(is_someone, people)):
        doubt = f"only {listing(numbered)} of {listing(people)} are numbered like annotators"
        options = [[numbered, questions], *options]
    return [
        Proposal(replace(layout, annotators=people, labels=questions), doubt)
        for people, questions in options
    ]


def _slots(table: Table) -> dict[str, str]:
    """Pairs such as label_1 and annotator_1: each label column, with the column of its authors."""
    slots = {}
    for name in table.columns:
        if slot := _SLOT.fullmatch(key(name)):
            spellings = (f"label{slot[2]}", f"rating{slot[2]}", f"{slot[1]}{slot[2]}label")
            if column := next(filter(None, (lookup(table.columns, s) for s in spellings)), None):
                slots[column] = name
    return slots


def _places(table: Table, layout: Layout) -> dict[str, tuple[str, str]]:
    """The annotator and the question of each column of answers."""
    if not layout.labels:
        columns = (ANNOTATOR.named(table.name, table.columns, n) for n in layout.annotators)
        return {n: (n.removeprefix(ATTRIBUTE_PREFIX), DEFAULT_QUESTION) for n in columns}
    by_key = {key(name): name for name in table.columns}
    places: dict[str, tuple[str, str]] = {}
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
        places |= {column: (person, question) for column, person in own.items() if column}
    return places


def read_wide(table: Table, layout: Layout) -> Extract:
    places, slots, asked = _places(table, layout), _slots(table), layout.question_column
    rest = [n for n in table.columns if n not in (*places, *slots.values(), asked)]
    rest = [name for name in rest if key(name) != "finallabel"]
    item, texts = layout.items, tabular.stated_texts(table, layout, (*layout.items, *places))
    if not item:
        texts = texts or find_text_columns(table.name, table.frame[rest])
        first = table.columns[0]
        item = (
            (first,) if first in rest and first not in texts and table.tidy(first).is_unique else ()
        )
    ids = read_key(table, item) if item else _ids_of_rows(table, texts)
    rest = [name for name in rest if (name,) != item]
    names = tabular.question_names(table, asked, DEFAULT_QUESTION)
    parts, has_blanks = [], False
    for column, (person, question) in places.items():
        given = tabular.read_labels(table, column)
        filled = given != ""
        has_blanks |= not filled.all()
        require_ids(table, ids, filled, "item id")
        part = {"item_id": ids[filled], "annotator_id": person, "label": given[filled]}
        if column in slots:
            require_ids(table, people := read_ids(table, slots[column]), filled, "annotator")
            part["annotator_id"] = people[filled]
        own = names[filled] + f".{question}" if asked and layout.labels else names[filled]
        parts.append(pd.DataFrame(part | {"question": own if asked else question}, dtype=object))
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
