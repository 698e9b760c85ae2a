"""Tables with a row per annotation. DICES and Measuring Hate Speech are among them."""

import re
from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from acal.errors import AcalError, Note, Use
from acal.formats.cells import convert, distinct, listing, tidy, truth
from acal.formats.columns import (
    ANNOTATOR,
    ATTRIBUTE_PREFIX,
    ITEM,
    LABEL,
    find_text_columns,
    key,
    keys,
    lookup,
    media_columns,
)
from acal.formats.containers.table import UNNAMED, Table
from acal.formats.labels import DEFAULT_QUESTION, Declared
from acal.formats.layout import Layout
from acal.formats.layouts import tabular
from acal.formats.layouts.details import detail_columns, typed_details
from acal.formats.layouts.extract import ANONYMOUS, RESULT, Extract
from acal.formats.layouts.identifiers import (
    ids_from_texts,
    numbers_the_answers,
    owned_columns,
    read_ids,
    read_key,
    require_ids,
)

_HATE_SPEECH = ("respect", "dehumanize", "genocide")
_HATE_SPEECH_SCALE = Declared(("0", "1", "2", "3", "4"), "ordinal")
_SKIPPED = keys("skipped skip is_skipped was_cancelled cancelled")
_BOOKKEEPING = keys("id index row annotation_id split final_label notes note comment comments")
_DEMOGRAPHICS = keys("gender sex age race ethnicity education nationality")
_ATTRIBUTE = re.compile(r"(annotator|rater|worker|coder)[\W_]", re.IGNORECASE)
_ID = re.compile(r".*([\W_](id|no|nr|num|number|idx|index)|(?-i:[a-z]I[dD]))|qid", re.IGNORECASE)


def read_long(table: Table, layout: Layout) -> Extract:
    """Without a column in `layout.annotators`, the whole table is one annotator's."""
    results = table.frame.get(RESULT)
    table = replace(table, frame=table.frame.drop(columns=RESULT, errors="ignore"))
    who, people = _people(table, layout)
    given = [LABEL.named(table.name, table.columns, name) for name in layout.labels]
    free = [name for name in table.columns if name not in (*who, *given)]
    item = tabular.item_columns(table, layout, free)
    labels = given or _usual_labels(table, layout, free, item)
    texts = tabular.stated_texts(table, layout, (*item, *who, *labels))
    item, item_ids = _items(table, item, texts, layout, [*who, *labels])
    asked = tabular.question_column(table, item_ids, (*item, *who, *labels, *texts))
    details = detail_columns(name for name in free if name not in (*item, *labels, *texts))
    skips = [name for name in free if key(name) in _SKIPPED and name not in labels]
    used = {*who, asked, *labels, *details.values(), *skips} - set(texts)
    rest = [n for n in table.columns if n not in used and ([n] != item or n in texts)]
    attributes = _attributes(table, people, rest)
    rest = [name for name in rest if name not in attributes and key(name) != "finallabel"]
    items = tabular.read_items(table, item_ids, rest, texts)
    spare = [name for name in rest if key(name) not in _BOOKKEEPING and name not in (*texts, *item)]
    spare = [name for name in spare if not name.startswith(UNNAMED)]
    if not labels and results is None:
        labels = [_only_candidate(table, spare, items, people)]
        items = items.drop(columns=labels, errors="ignore")

    raw = table.frame[list(details.values())].set_axis(list(details), axis="columns")
    common = typed_details(table.name, raw, table.notes)
    common = common.assign(item_id=item_ids, annotator_id=people, row=table.frame.index)
    is_named = (people != "") & (item_ids != "")
    parts = []
    questions: dict[str, Declared] = {}
    names = tabular.question_names(table, asked, DEFAULT_QUESTION)
    for column in labels:
        cells = convert(table.frame[column], tabular.label_cell)
        for name in skips:
            cells = cells.mask(convert(table.frame[name], truth).eq(True), "")
        require_ids(table, item_ids, cells != "", "item id")
        require_ids(table, people, cells != "", "annotator")
        if key(column) != DEFAULT_QUESTION:
            names = tabular.question_names(table, asked, column)
            names = names + f".{column}" if asked and len(labels) > 1 else names
        is_own = is_named if results is None else is_named & (cells != "")
        parts.append(common.assign(question=names, label=cells)[is_own])
        asked_here = names if results is None else names[is_own]
        questions |= dict.fromkeys(distinct(asked_here), _declared(table, column))
        if column == labels[0]:
            pairs = pd.DataFrame(
                {"item": item_ids, "who": people.mask(cells == "", ""), "q": names}
            )
            others = [n for n in free if n not in (*item, *labels, *skips, *attributes, asked)]
            tabular.refuse_false_repeats(table, pairs, item, others)
    if results is not None:
        parts.append(common.assign(question="", label="", **{RESULT: results})[is_named])
        parts[-1] = parts[-1].dropna(subset=RESULT)
    return Extract(
        table.name,
        pd.concat(parts, ignore_index=True),
        items,
        questions,
        attributes.rename(columns=lambda name: name.removeprefix(ATTRIBUTE_PREFIX)),
        tabular.final_labels(table, item_ids, names),
        unread_questions=[name for name in spare if name not in (*items, *labels)],
        notes=table.notes,
        left_out=table.left_out,
        columns={"items": tuple(item), "annotators": tuple(who), "labels": tuple(labels)},
    )


def _people(table: Table, layout: Layout) -> tuple[list[str], pd.Series]:
    if len(layout.annotators) > 1:
        raise AcalError(
            f"{table.name} is read with a row per answer, so one column has the annotators.",
            Use("Name only that", annotator_column=...),
            Use("If it has a column per annotator, read it", label_column=None),
        )
    if who := [ANNOTATOR.named(table.name, table.columns, n) for n in layout.annotators]:
        return who, read_ids(table, who[0])
    if not layout.may_be_anonymous:
        raise no_annotators(table)
    return [], pd.Series(ANONYMOUS, index=table.frame.index, dtype=object)


def no_annotators(table: Table) -> AcalError:
    return ANNOTATOR.missing(
        table.name,
        table.columns,
        Use("If each annotator has a column, name every one", annotator_column=...),
        Use("If each has a file, give all the files, or read one", annotator_per_file=True),
    )


def _usual_labels(table: Table, layout: Layout, free: list[str], item: list[str]) -> list[str]:
    free = [name for name in free if name not in (*item, *layout.texts)]
    answers = [name for name in free if key(name) not in ("text", "question")]
    if layout.question and (column := lookup(answers, layout.question)):
        return [column]
    if _is_hate_speech(table):
        return [column for name in _HATE_SPEECH if (column := lookup(free, name))]
    found = LABEL.find(table.name, free)
    return [found] if found else []


def _only_candidate(table: Table, spare: list[str], items: pd.DataFrame, people: pd.Series) -> str:
    """The one column that describes neither the item nor the annotator."""
    shown = (*find_text_columns(table.name, items), *media_columns(items))
    found = [n for n in spare if n not in items] or [n for n in spare if n not in shown]
    if len(found) > 1 and len(people) >= 3 * people.nunique():
        found = [name for name in found if name not in owned_columns(table.frame, people, [name])]
    if len(found) != 1:
        raise LABEL.missing(table.name, table.columns)
    return found[0]


def _is_hate_speech(table: Table) -> bool:
    return all(lookup(table.columns, name) for name in ("comment_id", *_HATE_SPEECH))


def _declared(table: Table, column: str) -> Declared:
    values = table.frame[column]
    if isinstance(values.dtype, pd.CategoricalDtype) and values.cat.ordered:
        return Declared(tuple(map(tidy, values.cat.categories)), "ordinal")
    return (
        _HATE_SPEECH_SCALE if key(column) in _HATE_SPEECH and _is_hate_speech(table) else Declared()
    )


def _items(
    table: Table, item: list[str], texts: list[str], layout: Layout, taken: Collection[str]
) -> tuple[list[str], pd.Series]:
    """The columns that tell items apart, and each row's item id."""
    free = [name for name in table.columns if name not in (*item, *taken)]
    if not item and not texts:
        numbered = [name for name in free if _ID.fullmatch(name) and key(name) not in _BOOKKEEPING]
        item = numbered if len(numbered) == 1 else list(media_columns(table.frame[free]))
        texts = [] if item else find_text_columns(table.name, table.frame[free])
        if not item and not texts:
            raise ITEM.missing(table.name, table.columns)
    if not item:
        return texts, ids_from_texts(table.frame, texts)
    ids = read_key(table, item)
    is_bare = key(item[0]) == "id" and layout.annotators and not layout.items
    if is_bare and len(ids) > 1 and ids.is_unique:
        # A bare "id" that never repeats may number the rows and not the items.
        if numbers_the_answers(table, item[0], texts):
            table.notes.append(
                Note(
                    f"{table.name}: {item[0]!r} numbers the rows, so items are told apart by their "
                    "text.",
                    Use("If each row is an item of its own, read it", item_column=item[0]),
                ),
            )
            return texts, ids_from_texts(table.frame, texts)
        if others := [name for name in free if key(name).endswith("id")]:
            raise AcalError(
                f"{table.name}: {item[0]!r} is different in every row, so the item ids may be in "
                f"{listing(others)}.",
                Use("Name the right column", item_column=...),
            )
    return item, ids


def _attributes(table: Table, people: pd.Series, columns: list[str]) -> pd.DataFrame:
    likely = [name for name in columns if _ATTRIBUTE.match(name) or key(name) in _DEMOGRAPHICS]
    return owned_columns(table.frame, people, likely) if likely else pd.DataFrame()
