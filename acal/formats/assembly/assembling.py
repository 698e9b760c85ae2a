"""What the files hold, as one checked `Annotations`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from acal.data.annotations import PAIR, Annotations
from acal.data.label_config import LabelConfig
from acal.data.questions import Question
from acal.data.regions import asks_for_regions, by_region, region_controls
from acal.errors import AcalError, Note, Use
from acal.formats.assembly import merging
from acal.formats.assembly.items import describe_items, merge_items
from acal.formats.assembly.merging import attribute_table
from acal.formats.assembly.questioning import Request, settle_labels, split_multiple
from acal.formats.assembly.results import as_stated, declared_by, read_results, task_data
from acal.formats.assembly.several_labels import split_cells
from acal.formats.assembly.summary import read_as
from acal.formats.cells import as_text, convert, frame_of, listing, mapping, tidy
from acal.formats.columns import unmark_texts
from acal.formats.containers.table import Table
from acal.formats.labels import Declared, label_key
from acal.formats.layout import Layout
from acal.formats.layouts.details import DETAILS
from acal.formats.layouts.extract import ANSWER_COLUMNS, FINAL_COLUMNS, RESULT, Extract


def assemble(
    extracts: list[Extract], item_table: Table | None, layout: Layout, request: Request
) -> Annotations:
    notes = [note for extract in extracts for note in extract.notes]
    left_out = sum((extract.left_out for extract in extracts), Counter[str]())

    def place(row: pd.Series) -> str:
        where = f"row {int(row['row'])}" if pd.notna(row.get("row")) else f"item {row['item_id']}"
        return f"{extracts[row['file']].name}, {where}"

    items = merge_items(extracts, notes)
    rows = merging.merge_answers(extracts, notes, left_out)
    declared = merging.merge_questions(extracts, rows)
    given = [e.final_labels for e in extracts if e.final_labels is not None and len(e.final_labels)]
    finals = pd.concat(given or [frame_of([], FINAL_COLUMNS)], ignore_index=True)
    found = Annotations(rows[:0], (), items, items[:0])
    if RESULT in rows:
        data = task_data(unmark_texts(items)[0])
        has_result = rows[RESULT].notna()
        found = read_results(
            merging.keep_latest(rows[has_result], notes, left_out), layout.config, data
        )
        rows = _joined(rows[~has_result].drop(columns=RESULT), found.table)
        declared = declared_by(found.questions, layout.config) | declared
        if RESULT in finals:
            decided = read_results(finals.dropna(subset=RESULT), layout.config, data).table
            finals = _joined(finals[finals[RESULT].isna()], decided)
        notes += found.notes
    elif layout.config:
        declared = _configured(declared, layout.config, extracts[0].name)
    found = replace(found, region_controls=region_controls([rows, found.unlabelled], layout.config))
    if asks_for_regions(found, request.name):
        return narrow(assemble(extracts, item_table, layout, Request()), request)
    rows, request = split_cells(rows, declared, request, notes)
    rows, finals, declared = split_multiple(rows, finals, declared)
    unread = list(dict.fromkeys(name for extract in extracts for name in extract.unread_questions))
    if _asks_for_spans(request, found):
        rows, declared = rows[:0], {}
    elif declared or request != Request():
        rows, declared = request.apply(rows, declared, unread)
    offered = len(rows)
    rows, questions = settle_labels(rows, declared, place, notes)
    left_out["blank or skipped label"] += offered - len(rows)
    rows = merging.keep_latest(rows, notes, left_out)
    found = _beside(found, rows, request)
    if rows.empty and not _holds_other_answers(found):
        raise _no_answers(extracts, unread, left_out)
    if unread and not request.name:
        left_out["further column"] += len(unread)
        notes.append(
            Note(f"Not read as questions: {listing(unread)}.", Use("Read one", question=...))
        )
    items, text_columns, media = describe_items(items, extracts, item_table, layout, notes)
    about = extracts[0].metadata
    people = pd.concat(
        [part["annotator_id"] for part in (rows, found.unlabelled) if part is not None]
    )
    annotations = replace(
        found,
        table=_table(rows, ANSWER_COLUMNS),
        questions=questions,
        items=items,
        annotators=attribute_table(people, [extract.annotators for extract in extracts]),
        text_columns=text_columns,
        media_columns=media,
        span_questions=as_stated(found.span_questions, about),
        unlabelled=None if found.unlabelled is None else _table(found.unlabelled, PAIR),
        title=as_text(about.get("title")),
        instructions=as_text(about.get("instructions")),
        versions={n: as_text(text) for n, text in mapping(about.get("versions")).items()},
        routing=as_text(about.get("routing")),
        final_labels=_final_labels(finals, questions, items.index),
        notes=tuple(dict.fromkeys(notes)),
    )
    return replace(annotations, read_as=read_as(annotations, extracts, left_out))


def narrow(annotations: Annotations, request: Request) -> Annotations:
    """The annotations with only the requested question, on the requested scale."""
    if asks_for_regions(annotations, request.name):
        annotations = by_region(annotations)
    if request == Request() or not (annotations.questions or annotations.span_questions):
        return annotations
    notes = list(annotations.notes)
    declared = {question.name: Declared.of(question) for question in annotations.questions}
    if _asks_for_spans(request, annotations):
        rows, declared = annotations.table[:0], {}
    else:
        rows, declared = request.apply(annotations.table, declared)
    rows, questions = settle_labels(rows, declared, lambda row: f"Item {row['item_id']}", notes)
    finals = annotations.final_labels
    return replace(
        _beside(annotations, rows, request),
        table=rows.astype({"label": str}).reset_index(drop=True),
        questions=questions,
        final_labels=None
        if finals is None
        else _final_labels(finals, questions, annotations.items.index),
        notes=tuple(notes),
    )


def _asks_for_spans(request: Request, annotations: Annotations) -> bool:
    return any(question.name == request.name for question in annotations.span_questions)


def _joined(rows: pd.DataFrame, tabulated: pd.DataFrame) -> pd.DataFrame:
    """Both, in the order of the files."""
    parts = [part for part in (rows.assign(order=rows.index), tabulated) if len(part)]
    joined = pd.concat(parts or [tabulated]).sort_values("order", kind="stable")
    return joined.astype({"question": object, "label": object}).reset_index(drop=True)


def _beside(found: Annotations, rows: pd.DataFrame, request: Request) -> Annotations:
    """The spans and unlabelled answers that go with these rows."""
    if request.name:
        found = replace(found, region_controls=())
    spans = tuple(q for q in found.span_questions if request.name in (None, q.name))
    if request.name and not spans:
        return replace(found, unlabelled=None, spans=None, span_questions=())
    if found.unlabelled is None and not spans:
        return found
    answers = found.answers()
    labelled = pd.MultiIndex.from_frame(rows[PAIR])
    rest = answers[~pd.MultiIndex.from_frame(answers[PAIR]).isin(labelled)]
    marked = found.spans
    if marked is not None and request.name:
        marked = marked[marked["question"] == request.name]
    return replace(
        found, unlabelled=rest if len(rest) else None, spans=marked, span_questions=spans
    )


def _holds_other_answers(found: Annotations) -> bool:
    unlabelled = found.unlabelled
    has_other = unlabelled is not None and "other" in unlabelled and unlabelled["other"].any()
    return bool(has_other or found.span_questions)


def _no_answers(
    extracts: Sequence[Extract], unread: list[str], left_out: Counter[str]
) -> AcalError:
    source = ", ".join(dict.fromkeys(extract.name for extract in extracts))
    if unread:
        return AcalError(
            f"{source}: the labels are all blank, but {listing(unread)} may hold answers.",
            Use("Name the right column", label_column=...),
        )
    counts = "".join(f" Left out as {what}s: {count:,}." for what, count in (+left_out).items())
    return AcalError(
        f"{source} holds no answers.{counts} Check the file.",
        Use("Or name the column of labels", label_column=...),
    )


def _configured(
    declared: dict[str, Declared], config: LabelConfig, source: str
) -> dict[str, Declared]:
    """A config also declares the labels of a plain table."""
    stated = {question.name: Declared.of(question) for question in config.questions()} | {
        control.name: Declared(control.labels, multiple=True, conditional=control.conditional)
        for control in config.controls
        if control.multiple
    }
    if len(declared) == len(config.controls) == 1 and config.controls[0].name in stated:
        return dict.fromkeys(declared, stated[config.controls[0].name])
    if stated.keys().isdisjoint(declared):
        raise AcalError(
            f"The labelling config asks {listing(stated)}, but {source} answers "
            f"{listing(declared)}. Give the right config.",
            Use("Or read the file", label_config=None),
        )
    return {name: stated[name] for name in stated if name in declared} | {
        name: about for name, about in declared.items() if name not in stated
    }


def _table(rows: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    rows = rows.reset_index(drop=True)
    table = rows[list(columns)].astype(str)
    for name in DETAILS:
        if name not in rows or rows[name].isna().all():
            continue
        if name in ("random", "saw_suggestions"):
            table[name] = rows[name].eq(True)
        elif rows[name].dtype == object or name in ("strategy", "rationale", "other"):
            table[name] = convert(rows[name], as_text).astype(str)
        else:
            table[name] = rows[name]
    return table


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
