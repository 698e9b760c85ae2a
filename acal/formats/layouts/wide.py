"""Tables with a row per item and a column per annotator."""

import re
from collections import Counter

import pandas as pd

from acal.data.tabulation import DATA_PREFIX
from acal.errors import AcalError, Note, Use
from acal.formats.cells import convert, listing, mapping, number, structure, tidy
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
    lookup,
)
from acal.formats.containers.table import Table
from acal.formats.labels import DEFAULT_QUESTION, Declared, label_key
from acal.formats.layout import Layout
from acal.formats.layouts import tabular
from acal.formats.layouts.extract import Extract
from acal.formats.layouts.identifiers import ids_from_texts, read_ids, read_key, require_ids
from acal.formats.layouts.long import no_annotators
from acal.formats.layouts.span_rows import without_spans
from acal.formats.limits import MAX_LABELS

_NO_PERSON = re.compile(
    r"(^|[\W_])(gold|truth|majority|consensus|final|adjudicated|agreed?|agreement|predicted|"
    r"prediction|notes?|comments?|count|total|mean|average|median|entropy|confidence|time|date|"
    r"split|batch|fold|round|index|row|source|question|unnamed|n(?=_)|num|number)($|[\W_])",
    re.IGNORECASE,
)
_COUNT = re.compile(
    r"(yes|no|positive|negative|neutral|entailment|contradiction|votes?[\W_].*)", re.I
)
_VERSION = "instructions_version"
_SLOT = re.compile(r"(annotator|rater|worker|coder)(?:id)?(\d+)(?:id)?")


def read_wide(table: Table, layout: Layout) -> Extract:
    if any(name.startswith("share_") for name in table.columns) and "entropy" in table.columns:
        raise AcalError(
            f"{table.name} holds soft labels, which do not say who chose what. "
            "Use an export with individual labels, such as csv."
        )
    table = without_spans(table)
    item = tabular.item_columns(table, layout, table.columns)
    texts = tabular.stated_texts(table, layout, item)
    slots = _slots(table)
    if layout.annotators:
        people = [ANNOTATOR.named(table.name, table.columns, n) for n in layout.annotators]
    else:
        people = list(slots) or annotator_columns(table, [*item, *texts])
    if not people:
        raise no_annotators(table)
    if is_guess := not layout.annotators and not slots and not all(map(is_person, people)):
        refuse_counts(table, people)
    rest = [
        name for name in table.columns if name not in (*people, *slots.values()) and [name] != item
    ]
    if not item:
        texts = texts or find_text_columns(table.name, table.frame[rest])
        item = _first_column_of_ids(table, rest, texts)
    ids = _item_ids(table, item, texts)
    asked = tabular.question_column(table, ids, (*item, *people, *texts))
    names = tabular.question_names(table, asked, DEFAULT_QUESTION)
    pairs = pd.DataFrame({"item": ids, "name": names})
    repeats = pairs[ids != ""].duplicated()
    if repeats.mean() > 0.3 and not layout.annotators and not all(map(is_person, people)):
        # Items that keep repeating mean a long table whose annotators went unrecognised.
        raise no_annotators(table)
    parts = []
    for column in people:
        given = convert(table.frame[column], tabular.label_cell)
        filled = given != ""
        require_ids(table, ids, filled, "item id")
        person: pd.Series | str = column.removeprefix(ATTRIBUTE_PREFIX)
        if column in slots:
            person = read_ids(table, slots[column])
            require_ids(table, person, filled, "annotator")
            person = person[filled]
        part = {"item_id": ids[filled], "annotator_id": person, "question": names[filled]}
        if column == people[0] and column not in slots:
            others = [name for name in rest if name not in (*item, asked)]
            tabular.refuse_false_repeats(table, pairs.where(filled, "", axis=0), item, others)
        parts.append(pd.DataFrame(part | {"label": given[filled]}))
    answers = pd.concat(parts).sort_index(kind="stable").rename_axis("row").reset_index()
    if versions := _versions(table, ids):
        pairs_of_answers = zip(answers["item_id"], answers["annotator_id"], strict=True)
        answers[_VERSION] = [
            tidy(versions.get(item, {}).get(who)) for item, who in pairs_of_answers
        ]
        rest.remove(_VERSION)
    rest = [name for name in rest if name != asked and [name] != item and key(name) != "finallabel"]
    left = [name for name in rest if name not in (*texts, *item, "split", "source_id")]
    if not layout.annotators and not slots and (left or not all(map(is_person, people))):
        but = f", and not {listing(left)}" if left else ""
        table.notes.append(
            Note(
                f"{table.name}: the annotators are {listing(people)}{but}.",
                Use("To choose otherwise, name each", annotator_column=...),
            ),
        )
    return Extract(
        table.name,
        answers,
        tabular.read_items(table, ids, rest, texts),
        dict.fromkeys(names.unique().tolist(), Declared()),
        final_labels=tabular.final_labels(table, ids, names),
        notes=table.notes,
        left_out=table.left_out,
        columns={"items": tuple(item or texts)},
        guessed_annotators=is_guess,
    )


def _versions(table: Table, ids: pd.Series) -> dict[str, dict[str, object]]:
    """By item and annotator, as an acal export gives them."""
    cells = table.frame[_VERSION] if _VERSION in table.columns else ()
    return {
        i: own for i, cell in zip(ids, cells, strict=False) if (own := mapping(structure(cell)))
    }


def refuse_counts(table: Table, columns: list[str]) -> None:
    """A column of votes for each label looks much like a column of ratings for each annotator."""
    numbers = table.frame.head(200).map(lambda cell: number(tidy(cell))).astype(float)
    cells = numbers[columns].dropna(how="all")
    if cells.empty or cells.isna().all().any() or (cells < 0).any(axis=None):
        return
    sums = cells.sum(axis="columns").round(2)
    others = (numbers.loc[sums.index, name] for name in numbers.columns if name not in columns)
    adds_up = any((sums == total).mean() >= 0.9 for total in (sums.median(), *others))
    are_uneven = (cells.nunique(axis="columns") > 1).mean() > 0.7
    if all(map(_COUNT.fullmatch, columns)) or (len(cells) >= 8 and adds_up and are_uneven):
        raise AcalError(
            f"{table.name}: {listing(columns)} seem to count the votes for each label, which does "
            "not say who chose what. Use a file with individual labels.",
            Use("If they are annotators, name each", annotator_column=...),
        )


def annotator_columns(table: Table, taken: list[str]) -> list[str]:
    """The columns that are named like annotators, or that share their labels with others."""
    free = [name for name in table.columns if name not in taken]
    if marked := [name for name in free if name.startswith(ATTRIBUTE_PREFIX)]:
        return marked
    votes: dict[str, Counter[str]] = {}
    for name in free:
        described = (
            name in LABEL
            or name in TEXT
            or name in ITEM
            or name == _VERSION
            or name.startswith((TEXT_PREFIX, DATA_PREFIX))
        )
        if "@" in name or not (described or _NO_PERSON.search(name)):
            counts = Counter(convert(table.frame[name], lambda v: label_key(tidy(v))).tolist())
            del counts[""]
            if 0 < len(counts) <= MAX_LABELS:
                votes[name] = counts
    found = list(filter(is_person, votes))
    if len(found) < 2:
        if len(votes) > 2 and _numbers_the_rows(table, first := next(iter(votes))):
            del votes[first]
        found = _sharing_labels(votes)
    if twice := [name[:-1] for name in votes if name.endswith("'") and name[:-1] in found]:
        raise AcalError(f"{table.name}: two columns are named {twice[0]!r}. Rename one.")
    return found if len(found) > 1 or all(map(is_person, found)) else []


def _sharing_labels(votes: dict[str, Counter[str]]) -> list[str]:
    users = Counter(label for counts in votes.values() for label in counts)
    sure = {
        name
        for name, counts in votes.items()
        if is_person(name)
        or 2 * sum(n for label, n in counts.items() if users[label] > 1) >= counts.total()
    }
    if len(sure) < 2:
        sure |= {name for name, counts in votes.items() if any(users[x] > 1 for x in counts)}
    # On a scale, a harsh rater may use levels that nobody else does.
    levels = [v for name in sure for label in votes[name] if (v := number(label)) is not None]
    low, high = min(levels, default=0.0), max(levels, default=0.0)
    reach = (high - low) / 2

    def is_on_scale(label: str) -> bool:
        return (
            reach > 0
            and (value := number(label)) is not None
            and low - reach <= value <= high + reach
        )

    return [name for name, counts in votes.items() if name in sure or all(map(is_on_scale, counts))]


def _numbers_the_rows(table: Table, name: str) -> bool:
    cells = table.tidy(name).tolist()
    counting = ([str(start + n) for n in range(len(cells))] for start in (0, 1))
    return name == table.columns[0] and len(cells) > 2 and cells in counting


def _slots(table: Table) -> dict[str, str]:
    """Pairs such as label_1 and annotator_1: each label column, with the column of its authors."""
    slots = {}
    for name in table.columns:
        if slot := _SLOT.fullmatch(key(name)):
            spellings = (f"label{slot[2]}", f"rating{slot[2]}", f"{slot[1]}{slot[2]}label")
            if column := next(filter(None, (lookup(table.columns, s) for s in spellings)), None):
                slots[column] = name
    return slots


def _first_column_of_ids(table: Table, rest: list[str], texts: list[str]) -> list[str]:
    first = table.columns[0]
    return [first] if first in rest and first not in texts and table.tidy(first).is_unique else []


def _item_ids(table: Table, item: list[str], texts: list[str]) -> pd.Series:
    if item:
        return read_key(table, item)
    # Rows are separate items even when their texts are the same.
    rows = table.frame.index
    if not texts:
        return pd.Series([str(n + 1) for n in range(len(rows))], index=rows, dtype=object)
    ids = ids_from_texts(table.frame, texts)
    repeat = ids.groupby(ids).cumcount()
    return ids.where((repeat == 0) | (ids == ""), ids + "-" + (repeat + 1).astype(str))
