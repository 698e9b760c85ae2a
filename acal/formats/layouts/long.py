"""Tables with a row per annotation. DICES and Measuring Hate Speech are among them."""

import re
from collections.abc import Collection

import pandas as pd

from acal.errors import AcalError
from acal.formats.cells import convert, listing, tidy, truth
from acal.formats.columns import ATTRIBUTE_PREFIX, ITEM, LABEL, Choices, key, keys, lookup
from acal.formats.containers.table import Table
from acal.formats.layouts import tabular
from acal.formats.layouts.details import detail_columns, typed_details
from acal.formats.layouts.extract import DEFAULT_QUESTION, Declared, Extract
from acal.formats.layouts.identifiers import (
    ids_from_texts,
    numbers_the_answers,
    owned_columns,
    read_ids,
    require_ids,
)
from acal.formats.text_columns import find_text_columns

_HATE_SPEECH = ("respect", "dehumanize", "genocide")
_HATE_SPEECH_SCALE = Declared(("0", "1", "2", "3", "4"), "ordinal")
_SKIPPED = keys("skipped skip is_skipped was_cancelled cancelled")
_BOOKKEEPING = keys("id index row annotation_id split final_label notes note comment comments")
_DEMOGRAPHICS = keys("gender sex age race ethnicity education nationality")
_ATTRIBUTE = re.compile(r"(annotator|rater|worker|coder)[\W_]", re.IGNORECASE)


def read_long(table: Table, annotator: str, choices: Choices) -> Extract:
    free = [name for name in table.columns if name not in (annotator, choices.label)]
    item = ITEM.find(table.name, free, choices.item)
    labels = _named_label_columns(table, choices, (item, annotator))
    texts = tabular.stated_texts(table, choices, (item, annotator, *labels))
    item_ids = _item_ids(table, item, texts, choices, (annotator, *labels))
    people = read_ids(table, annotator)
    asked = tabular.question_column(table, item_ids, (item, annotator, *labels, *texts))
    details = detail_columns(name for name in free if name not in (item, *labels, *texts))
    skips = [name for name in free if key(name) in _SKIPPED and name not in labels]
    used = {item, annotator, asked, *labels, *details.values(), *skips} - set(texts)
    rest = [name for name in table.columns if name not in used]
    attributes = _attributes(table, people, rest)
    rest = [name for name in rest if name not in attributes and key(name) != "finallabel"]
    items = tabular.read_items(table, item_ids, rest, texts)
    spare = [name for name in rest if key(name) not in _BOOKKEEPING and name not in texts]
    spare = [name for name in spare if not name.startswith("Unnamed: ")]
    varying = [name for name in spare if name not in items]
    if not labels:
        prose = find_text_columns(table.name, items)
        labels = varying or [name for name in spare if name not in prose]
        if len(labels) != 1:
            raise LABEL.missing(table.name, table.columns)
        items = items.drop(columns=labels, errors="ignore")

    raw = table.frame[list(details.values())].set_axis(list(details), axis="columns")
    common = typed_details(table.name, raw, table.notes)
    common = common.assign(item_id=item_ids, annotator_id=people, row=table.frame.index)
    parts = []
    questions: dict[str, Declared] = {}
    for column in labels:
        given = convert(table.frame[column], tabular.label_cell)
        for name in skips:
            given = given.mask(convert(table.frame[name], truth).eq(True), "")
        require_ids(table, item_ids, given != "", "item id")
        require_ids(table, people, given != "", "annotator")
        default = DEFAULT_QUESTION if key(column) == DEFAULT_QUESTION else column
        names = tabular.question_names(table, asked, default)
        parts.append(common.assign(question=names, label=given)[(people != "") & (item_ids != "")])
        questions |= dict.fromkeys(names.unique().tolist(), _declared(table, column))
    return Extract(
        table.name,
        pd.concat(parts, ignore_index=True),
        items,
        questions,
        attributes.rename(columns=lambda name: name.removeprefix(ATTRIBUTE_PREFIX)),
        tabular.final_labels(table, item_ids, names),
        unread_questions=[name for name in varying if name not in labels],
    )


def _named_label_columns(
    table: Table, choices: Choices, taken: Collection[str | None]
) -> list[str]:
    free = [name for name in table.columns if name not in taken and name not in choices.texts]
    if not choices.label:
        answers = [name for name in free if key(name) not in ("text", "question")]
        if choices.question and (column := lookup(answers, choices.question)):
            return [column]
        if _is_hate_speech(table):
            return [column for name in _HATE_SPEECH if (column := lookup(free, name))]
    found = LABEL.find(table.name, free, choices.label)
    return [found] if found else []


def _is_hate_speech(table: Table) -> bool:
    return all(lookup(table.columns, name) for name in ("comment_id", *_HATE_SPEECH))


def _declared(table: Table, column: str) -> Declared:
    values = table.frame[column]
    if isinstance(values.dtype, pd.CategoricalDtype) and values.cat.ordered:
        return Declared(tuple(map(tidy, values.cat.categories)), "ordinal")
    return (
        _HATE_SPEECH_SCALE if key(column) in _HATE_SPEECH and _is_hate_speech(table) else Declared()
    )


def _item_ids(
    table: Table, item: str | None, texts: list[str], choices: Choices, taken: Collection[str]
) -> pd.Series:
    if item is None:
        if not texts:
            raise ITEM.missing(table.name, table.columns)
        return ids_from_texts(table.frame, texts)
    ids = read_ids(table, item)
    if key(item) == "id" and not choices.item and len(ids) > 1 and ids.is_unique:
        # A bare "id" that never repeats may number the rows and not the items.
        if numbers_the_answers(table, item, texts):
            table.notes.append(
                f"{table.name}: {item!r} numbers the rows, so items are told apart by their "
                f"text. Pass --item-column {item} if each row is an item of its own."
            )
            return ids_from_texts(table.frame, texts)
        if others := [
            n for n in table.columns if key(n).endswith("id") and n not in (item, *taken)
        ]:
            raise AcalError(
                f"{table.name}: {item!r} is different in every row, so the item ids may be in "
                f"{listing(others)}. Name the right column with --item-column."
            )
    return ids


def _attributes(table: Table, people: pd.Series, columns: list[str]) -> pd.DataFrame:
    likely = [name for name in columns if _ATTRIBUTE.match(name) or key(name) in _DEMOGRAPHICS]
    return owned_columns(table.frame, people, likely)
