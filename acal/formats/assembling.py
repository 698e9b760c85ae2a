"""What the files hold, as one checked `Annotations`."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from acal.annotations import Annotations
from acal.errors import AcalError
from acal.formats import merging
from acal.formats.cells import as_text, convert, frame_of, listing, tidy
from acal.formats.containers.table import Table
from acal.formats.labels import label_key
from acal.formats.layouts.details import DETAILS
from acal.formats.layouts.extract import ANSWER_COLUMNS, FINAL_COLUMNS, Declared, Extract
from acal.formats.people import attribute_table
from acal.formats.questioning import Request, settle_labels, split_multiple
from acal.formats.text_columns import find_text_columns, readable, unmark_texts
from acal.questions import Question


def assemble(
    extracts: Sequence[Extract], item_table: Table | None, texts: Sequence[str], request: Request
) -> Annotations:
    notes = [note for extract in extracts for note in extract.notes]
    source = ", ".join(dict.fromkeys(extract.name for extract in extracts))

    def place(row: pd.Series) -> str:
        where = f"row {int(row['row'])}" if pd.notna(row.get("row")) else f"item {row['item_id']}"
        return f"{extracts[row['file']].name}, {where}"

    rows = merging.merge_answers(extracts, notes)
    declared = merging.merge_questions(extracts, rows)
    given = [e.final_labels for e in extracts if e.final_labels is not None and len(e.final_labels)]
    finals = pd.concat(given or [frame_of([], FINAL_COLUMNS)], ignore_index=True)
    rows, finals, declared = split_multiple(rows, finals, declared)
    unread = list(dict.fromkeys(name for extract in extracts for name in extract.unread_questions))
    if declared:
        rows, declared = _requested(rows, declared, request, unread)
    rows, questions = settle_labels(rows, declared, place, notes)
    if rows.empty:
        raise AcalError(f"{source} holds no answers. Check the file, or pass --label-column.")
    rows = merging.keep_latest(rows, notes)
    if unread and not request.name:
        notes.append(f"Not read as questions: {listing(unread)}. To read one, pass --question.")
    items, text_columns = _items(source, extracts, item_table, texts, notes)
    about = extracts[0].metadata
    return Annotations(
        _table(rows),
        questions,
        items,
        attribute_table(rows["annotator_id"], [extract.annotators for extract in extracts]),
        text_columns,
        title=as_text(about.get("title")),
        instructions=as_text(about.get("instructions")),
        routing=as_text(about.get("routing")),
        final_labels=_final_labels(finals, questions, items.index),
        notes=tuple(dict.fromkeys(notes)),
    )


def narrow(annotations: Annotations, request: Request) -> Annotations:
    """The annotations with only the requested question, on the requested scale."""
    if request == Request() or not annotations.questions:
        return annotations
    notes = list(annotations.notes)
    declared = {q.name: Declared(q.labels, q.scale) for q in annotations.questions}
    rows, declared = _requested(annotations.table, declared, request, ())
    rows, questions = settle_labels(rows, declared, lambda row: f"Item {row['item_id']}", notes)
    finals = annotations.final_labels
    return replace(
        annotations,
        table=rows.astype({"label": str}).reset_index(drop=True),
        questions=questions,
        final_labels=None
        if finals is None
        else _final_labels(finals, questions, annotations.items.index),
        notes=tuple(notes),
    )


def _requested(
    rows: pd.DataFrame, declared: dict[str, Declared], request: Request, unread: Sequence[str]
) -> tuple[pd.DataFrame, dict[str, Declared]]:
    name = request.choose(list(declared), unread)
    chosen = {name: request.declare(declared[name])}
    return (rows[rows["question"] == name], chosen) if request.name else (rows, declared | chosen)


def _table(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.reset_index(drop=True)
    table = rows[list(ANSWER_COLUMNS)].astype(str)
    for name in DETAILS:
        if name not in rows or rows[name].isna().all():
            continue
        if name in ("random", "saw_suggestions"):
            table[name] = rows[name].eq(True)
        elif rows[name].dtype == object or name in ("strategy", "other"):
            table[name] = convert(rows[name], as_text).astype(str)
        else:
            table[name] = rows[name]
    return table


def _items(
    source: str,
    extracts: Sequence[Extract],
    item_table: Table | None,
    texts: Sequence[str],
    notes: list[str],
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    items = merging.merge_items([(extract.name, extract.items) for extract in extracts], notes)
    if item_table is not None:
        source = item_table.name
        notes.extend(item_table.notes)
        absent = items.index[~items.index.isin(item_table.frame.index)]
        if len(absent) == len(items):
            raise AcalError(
                f"{source} has none of the annotated items: its ids are like "
                f"{listing(item_table.frame.index[:3])}, theirs like {listing(absent[:3])}. "
                "Check --items and --item-column."
            )
        if len(absent):
            notes.append(f"{source} lacks {len(absent):,} of the items: {listing(absent, 3)}.")
        order = merging.overlay(item_table.frame[[]], items)
        items = merging.overlay(order, item_table.frame)
    items = items[~items.index.isin(merging.discarded_items(extracts))]
    items, marked = unmark_texts(items)
    found = find_text_columns(source, items, texts or marked)
    columns = {
        name: convert(column, readable if name in found else as_text).astype(str)
        for name, column in items.items()
    }
    index = pd.Index(items.index, dtype=str, name="item_id")
    return pd.DataFrame(columns, index=items.index).set_axis(index), tuple(found)


def _final_labels(
    finals: pd.DataFrame, questions: Sequence[Question], items: pd.Index
) -> pd.DataFrame | None:
    spellings = {(q.name, label_key(label)): label for q in questions for label in q.labels}
    spellings |= {(q.name, label): label for q in questions for label in q.labels}
    asked = finals["question"].isin([question.name for question in questions])
    finals = finals[asked & finals["item_id"].isin(items) & (finals["label"] != "")]
    finals = finals.drop_duplicates(["item_id", "question"], keep="last").reset_index(drop=True)
    labels = [
        spellings.get((name, label)) or spellings.get((name, label_key(tidy(label))), label)
        for name, label in zip(finals["question"], finals["label"], strict=True)
    ]
    return finals[list(FINAL_COLUMNS)].assign(label=labels).astype(str) if labels else None
