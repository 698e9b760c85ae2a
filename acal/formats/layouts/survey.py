"""Tables with a row per annotator and a column per item, as surveys are."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from acal.errors import Note
from acal.formats.cells import convert, listing
from acal.formats.columns import (
    ANNOTATOR,
    ATTRIBUTE_PREFIX,
    ITEM,
    LABEL,
    ROLES,
    TEXT,
    is_raters,
    key,
    keys,
    lookup,
    mean_words,
)
from acal.formats.containers.table import UNNAMED, Table
from acal.formats.labels import DEFAULT_QUESTION, Declared
from acal.formats.layout import Layout, Proposal
from acal.formats.layouts import headings, tabular
from acal.formats.layouts.extract import Extract
from acal.formats.layouts.identifiers import read_ids, require_ids
from acal.formats.layouts.profile import Profile

_TIMES = keys(
    "timestamp zeitstempel horodateur marca_temporal carimbo_de_data/hora tijdstempel "
    "informazioni_cronologiche sygnatura_czasowa отметка_времени タイムスタンプ 时间戳记 "
    "타임스탬프 start_time completion_time last_modified_time"
)
"""How Google's and Microsoft's forms head their own columns."""
_NAMES = keys("name your_name what_is_your_name e-mail-adresse adresse_e-mail")
_MARKS = re.compile(
    r"(total )?(score|points)|quiz feedback|.*\[(score|feedback)\]|(points|feedback) - .*",
    re.I | re.S,
)
"""What a quiz adds beside each answer."""
_CONSENT = re.compile(r"\b(i|you|informed) (consent|confirm|agree to)\b|^consent", re.IGNORECASE)
_ABOUT_THE_PERSON = re.compile(
    r"\b(attention check|how old are you)\b|^(what is |what's )?(your )?(age|gender|sex)\W*$"
    r"|\b(your|highest)\b.{0,20}\b(age|gender|education|nationality|native language)\b",
    re.IGNORECASE,
)
_SENTENCES = ("a statement", "a question")
_GRID = re.compile(r"(.*?)\s*\[(.+)\]", re.DOTALL)


class Heading(NamedTuple):
    """A column's wording. In a grid, `title` is the grid's and `row` the column's own."""

    title: str
    row: str = ""
    text: str = ""


def headings_of(table: Table) -> dict[str, Heading]:
    fields = {}
    for name in table.columns:
        is_own = key(name) in _TIMES | _NAMES | {"id"} or name.startswith(UNNAMED)
        has_role = key(name) == "question" or any(name in role for role in ROLES)
        if not (is_own or has_role or _MARKS.fullmatch(name.rstrip("'`"))):
            grid = _GRID.fullmatch(name.rstrip("'`"))
            fields[name] = Heading(grid[1], grid[2]) if grid else Heading(name)
    return fields


def proposals(profile: Profile, stated: Layout, fields: Mapping[str, Heading]) -> list[Proposal]:
    who = stated.annotators or _annotator(profile, stated)
    fields = _with_rows({name: field for name, field in fields.items() if name not in who})
    given = list(stated.labels or _crossed(fields))
    items, more = (given, []) if given else _alike(profile, fields)
    if not items:
        return []
    options, doubt = [items], ""
    if more:
        options.append([name for name in fields if name in (*items, *more)])
        doubt = f"{listing(more)} may be items too"
    if not stated.labels and (questions := _questions(items)):
        is_sure = any(map(headings.asks, questions))
        options = [questions] if is_sure else [questions, *options]
        doubt = "" if is_sure else f"{listing(questions)} could be questions or kinds of item"
    layout = replace(stated, rows="annotators", annotators=who, labels=tuple(items))
    if not stated.rows:
        rest = [n for n in profile.table.columns if n not in (*who, *items) and key(n) != "id"]
        has_items = any(n in ITEM or n in TEXT or (n in LABEL and key(n) != "score") for n in rest)
        if has_items or answers_again(profile, layout):
            return []
        if turned := _doubt(profile, who, items, stated):
            every = [name for name in fields if profile.labels(name)]
            options += [every] if len(every) > len(items) and not stated.labels else []
            doubt = turned
    return [Proposal(replace(layout, labels=tuple(labels)), doubt) for labels in options]


def _questions(items: Sequence[str]) -> list[str]:
    """The words of headings such as "t1_fluency", if each goes with several items."""
    grid = {} if any(" " in name for name in items) else headings.crossing(items)
    sides = (list(dict.fromkeys(parts[side] for parts in grid.values())) for side in (0, 1))
    worded = (side for side in sides if not any(map(headings.is_code, side)))
    return next((side for side in worded if len(side) ** 2 <= len(grid)), [])


def answers_again(profile: Profile, layout: Layout) -> bool:
    """Whether the same people fill a column in many rows, so that it cannot be one item."""
    if not layout.annotators or layout.labels[0] not in profile.table.frame:
        return False
    filled = profile.filled(layout.labels[0])
    return profile.repeats(layout.annotators, filled) > max(1, 0.2 * int(filled.sum()))


def _annotator(profile: Profile, stated: Layout) -> tuple[str, ...]:
    columns = profile.table.columns
    named = [*ANNOTATOR.ranked(columns), *(name for name in columns if key(name) in _NAMES)]
    for name in named:
        if profile.filled(name).all() and "anonymous" not in profile.values(name):
            return (name,)
    first = columns[0]
    lists_rows = len(profile.values(first)) == profile.rows and key(first) not in _TIMES
    is_heading = (
        first.startswith(UNNAMED) or key(first) == "id" or tabular.lists_people(profile, first)
    )
    return (first,) if lists_rows and is_heading and first not in stated.labels else ()


def _alike(profile: Profile, fields: Mapping[str, Heading]) -> tuple[list[str], list[str]]:
    """The columns that share their choices, and those that may be items too.

    If most are of a series or a grid, the rest are about the people.
    """
    asked = [n for n in fields if profile.labels(n) and not _is_about_them(profile, n, fields[n])]
    words = [name for name in asked if not profile.is_numeric(name)]
    groups = profile.scales(words)
    # A few people use few levels of a scale, and on some items they all give the same.
    levels = [name for name in asked if name not in words and profile.is_short(name)]
    split = [g for g in groups if any(len(profile.labels(name)) > 1 for name in g)]
    worded = [name for group in groups if group not in split[1:] for name in group]
    shared = max(*profile.scales(asked)[:1], levels, worded, key=len)
    if not shared:
        return [], []
    kinds = {name: _kind(name, fields[name]) for name in asked}
    own, sizes = {kinds[name] for name in shared}, Counter(kinds.values())
    like = [n for n in asked if kinds[n] in own and (n in words) == (shared[0] in words)]
    series = [name for name in like if kinds[name] not in _SENTENCES and sizes[kinds[name]] > 2]
    alike = [name for name in asked if name in shared or name in series]
    if len(series) > 2 * (len(alike) - len(series)):
        return series, []
    aside = [name for name in alike if headings.is_bookkeeping(name) or headings.is_summary(name)]
    items = [name for name in alike if name not in aside]
    more = [n for n in like if n not in alike and (profile.rows < 8 or any(n in g for g in groups))]
    more += aside if mean_words(pd.Series(alike)) < 2.5 else []
    return items if len(items) > 1 else [], more


def _kind(name: str, field: Heading) -> str:
    """The same for a grid's rows, for a series, for all questions and for all statements."""
    if field.row:
        return field.title
    is_worded = mean_words(pd.Series([field.title])) >= 3
    if not is_worded or (name != field.title and headings.stem(name) != "q"):
        return headings.stem(name if is_worded else field.title)
    return _SENTENCES["?" in field.title]


def _with_rows(fields: Mapping[str, Heading]) -> dict[str, Heading]:
    """A form may put the same question under each item, perhaps after the item's number."""
    titles = {n: re.sub(r"^\D{0,12}\d+[:.)] ", "", f.title.rstrip("'`")) for n, f in fields.items()}
    uses, seen = Counter(t for n, t in titles.items() if not fields[n].row), Counter[str]()
    found = dict(fields)
    for name, title in titles.items():
        if uses[title] > 1 and not fields[name].row:
            seen[title] += 1
            found[name] = Heading(title, str(seen[title]))
    return found if len(seen) > 1 else dict(fields)


def _is_about_them(profile: Profile, name: str, field: Heading) -> bool:
    wording = field.row or field.title
    is_consent = _CONSENT.search(wording) and len(profile.labels(name)) == 1 and not field.row
    return bool(is_consent or _ABOUT_THE_PERSON.search(wording))


def _doubt(profile: Profile, who: tuple[str, ...], items: list[str], stated: Layout) -> str:
    table = profile.table
    are_texts = mean_words(pd.Series(items)) >= 2.5
    if not are_texts and 2 * sum(map(headings.is_someone, items)) > len(items):
        return "its columns are named like people"
    are_items = are_texts or len(items) >= 8 or bool(stated.labels) or headings.asks(items[0])
    is_form = not _TIMES.isdisjoint(map(key, table.columns))
    is_named = bool(who) and who[0] in ANNOTATOR
    is_sure = bool(stated.annotators) or (is_named and is_raters(who[0]))
    is_listed = bool(who) and tabular.lists_people(profile, who[0])
    if is_listed or ((is_form or is_named) and are_items) or (is_sure and len(items) > 2):
        return ""
    return "each row could be an item or an annotator"


def read_survey(table: Table, layout: Layout, fields: Mapping[str, Heading]) -> Extract:
    layout.refuse(table.name, "a table with a column per item", ITEM)
    places = _places(table, layout, fields)
    if layout.annotators:
        table = table.without(convert(table.tidy(layout.annotators[0]), _sums_up), "summary row")
        people = read_ids(table, layout.annotators[0])
    else:
        table.notes.append(
            Note(f"{table.name} does not name everyone, so each row is an annotator.")
        )
        people = "row " + table.frame.index.to_series().astype(str)
    parts, profile = [], Profile(table)
    for column, (item, question, _) in places.items():
        given = tabular.read_labels(profile, column)
        require_ids(table, people, given != "", "annotator")
        part = {"item_id": item, "annotator_id": people, "question": question, "label": given}
        parts.append(pd.DataFrame(part, dtype=object)[given != ""])
    answers = pd.concat(parts).sort_index(kind="stable").rename_axis("row").reset_index()
    others = [name for name in fields if name not in (*places, *layout.annotators)]
    if others:
        table.notes.append(
            Note(f"{table.name}: {listing(others)} describe the annotators and are not items.")
        )
    attributes = table.frame[others].set_axis(pd.Index(people, dtype=object))
    attributes = attributes[~attributes.index.duplicated(keep="last")]
    texts = {item: text for item, _, text in places.values()}
    is_matrix = table.columns[0].startswith(UNNAMED) and len(answers) == len(people) * len(places)
    declared = Declared(conditional=True, gapless=is_matrix)
    return Extract(
        table.name,
        answers,
        pd.DataFrame({"text": texts}, dtype=object),
        {question: declared for _, question, _ in places.values()},
        attributes.rename(columns=lambda name: name.removeprefix(ATTRIBUTE_PREFIX)),
        notes=table.notes,
        left_out=table.left_out,
        layout="a table with a row per annotator",
        columns={"annotators": layout.annotators},
    )


def _sums_up(person: str) -> bool:
    return headings.is_summary(person) and not headings.is_someone(person)


def _places(
    table: Table, layout: Layout, fields: Mapping[str, Heading]
) -> dict[str, tuple[str, str, str]]:
    """The item, question and text of each column of answers."""
    wanted = set(map(key, layout.labels))
    if not lookup(table.columns, layout.labels[0]):
        pairs = (
            (n, p[::way]) for n, p in headings.crossing(list(fields)).items() for way in (1, -1)
        )
        if found := {name: (item, q, item) for name, (item, q) in pairs if key(q) in wanted}:
            return found
    names = table.columns
    columns = [LABEL.named(table.name, names, name) for name in layout.labels]
    fields = _with_rows({name: fields.get(name, Heading(name)) for name in columns})
    rows = Counter(field.row for field in fields.values())
    return _crossed(fields) or {
        name: (row if row and rows[row] == 1 else name, DEFAULT_QUESTION, text or row or title)
        for name, (title, row, text) in fields.items()
    }


def _crossed(fields: Mapping[str, Heading]) -> dict[str, tuple[str, str, str]]:
    """Grids that have the same rows. There are more items than questions about each."""
    uses = Counter(field.row for field in fields.values())
    grid = {name: field for name, field in fields.items() if field.row and uses[field.row] > 1}
    titles, rows = ({field[part] for field in grid.values()} for part in (0, 1))
    if len(rows) < 2 or len({field[:2] for field in grid.values()}) < len(grid):
        return {}
    if len(rows) >= len(titles):
        return {name: (f.row, f.title, f.row) for name, f in grid.items()}
    return {name: (f.title, f.row, f.title) for name, f in grid.items()}
