"""Label Studio's JSON exports and snapshots, and the task lists that it imports."""

import json
from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any

from acal.data.fields import plain_text
from acal.data.results import marks_html, spans
from acal.data.spans import Marked, marked_field
from acal.data.tabulation import DATA_PREFIX
from acal.errors import AcalError, Note, Use
from acal.formats.cells import as_text, convert, frame_of, listing, mapping, tidy
from acal.formats.columns import ANNOTATOR, ITEM, key, lookup
from acal.formats.containers.json_text import Document
from acal.formats.layout import Layout
from acal.formats.layouts.details import typed_details
from acal.formats.layouts.extract import (
    ANONYMOUS,
    ANSWER_COLUMNS,
    RESULT,
    Extract,
    Tool,
    items_of,
    objects,
)
from acal.formats.layouts.identifiers import author, digest

_MARKS = ("random", "round", "strategy", "instructions_version", "saw_suggestions")


def _fits(document: Document, layout: Layout) -> bool:
    tasks = [mapping(task) for task in document.records()[:20]]
    given = (a for t in tasks if isinstance(t.get("annotations"), list) for a in t["annotations"])
    is_plain = any("label" in mapping(annotation) for annotation in given)
    return not is_plain and any(isinstance(task.get("data"), dict) for task in tasks)


def kept_tasks(document: Document) -> list[dict[str, Any]]:
    tasks = objects(document.records(), document.name, "the tasks")
    return [task for task in tasks if not _mark(task).get("discarded")]


def _read(document: Document, layout: Layout) -> Extract:
    name = document.name
    data: dict[str, dict[str, Any]] = {}
    answers, finals = [], []
    skipped = 0
    for task in kept_tasks(document):
        item = _item_id(name, task, layout)
        data[item] = mapping(task.get("data"))
        where = f"{name}, task {item}"
        given = task.get("annotations", task.get("completions"))
        for annotation in objects(given, where, "annotations"):
            if annotation.get("was_cancelled") or annotation.get("skipped"):
                skipped += 1
                continue
            result = objects(annotation.get("result"), where, "an annotation's result")
            row = _row(annotation, result) | {"item_id": item}
            if "item_id" in data[item] and not layout.items:
                row["source_id"] = data[item]["item_id"]
            if any(_mark(part).get("final") for part in result):
                finals.append(row | {"annotator_id": ""})
            else:
                answers.append(row | {"annotator_id": _author(where, annotation, task, layout)})
    if layout.labels:
        _keep_controls(name, [*answers, *finals], layout.labels)
    notes: list[Note] = []
    finals.sort(key=lambda final: tidy(final["updated_at"]))
    discarded = (task for task in document.records() if _mark(task).get("discarded"))
    found = Extract(
        name,
        typed_details(name, frame_of(answers, (*ANSWER_COLUMNS, RESULT)), notes),
        items_of(data),
        {},
        final_labels=frame_of(finals, ANSWER_COLUMNS),
        not_answers={row["annotation_id"] for row in finals} - {""},
        discarded={_item_id(name, task, layout) for task in discarded} - set(data),
        notes=notes,
        left_out=Counter({"skip": skipped}),
        columns={
            "items": layout.items or ("id",),
            "annotators": layout.annotators or ("completed_by",),
        },
    )
    return found if layout.config else with_words_of_html(found)


def with_words_of_html(found: Extract) -> Extract:
    """HTML in which spans were marked becomes its words, as a labelling config would have it."""
    marked: dict[str, list[Marked]] = defaultdict(list)
    tasks: Any = None
    for item, result in zip(found.answers["item_id"], found.answers[RESULT], strict=True):
        if controls := set(marks_html(result)):
            tasks = tasks or found.items.to_dict("index")
            for span in spans(result):
                if span.control in controls:
                    marked[span.control].append((span, tasks[item]))
    fields = (marked_field(own, is_html=True) for own in marked.values())
    pages = list(dict.fromkeys(field.path for field in fields if field))
    items = found.items.assign(**{DATA_PREFIX + name: found.items[name] for name in pages})
    for name in pages:
        items[name] = convert(items[name], lambda html: plain_text(as_text(html)))
    return replace(found, items=items, texts=tuple(pages) or found.texts)


def _mark(holder: dict[str, Any]) -> dict[str, Any]:
    return mapping(mapping(holder.get("meta")).get("acal"))


def _item_id(name: str, task: dict[str, Any], layout: Layout) -> str:
    data = mapping(task.get("data"))
    own = tidy(task.get("id")) or digest(json.dumps(data, sort_keys=True))
    parts = []
    for column in layout.items:
        is_own = column == "id" and column not in data
        parts.append(own if is_own else tidy(data[ITEM.named(name, data, column)]))
        if not parts[-1]:
            raise AcalError(f"{name}, task {own}: {column!r} is empty. Fill it in.")
    return " | ".join(parts) or own


def _author(where: str, annotation: dict[str, Any], task: dict[str, Any], layout: Layout) -> str:
    if len(layout.annotators) > 1:
        layout.refuse(where, "a Label Studio export", ANNOTATOR)
    column = next(iter(layout.annotators), "annotator")
    if not layout.annotators or (
        key(column) == "annotator" and column not in mapping(task.get("data"))
    ):
        found = author(annotation.get("completed_by"))
    else:
        fields = mapping(task.get("data")) | annotation
        found = author(fields[ANNOTATOR.named(where, fields, column)])
    if not found and not layout.may_be_anonymous:
        raise AcalError(
            f"{where}: an annotation has no completed_by, so its author is unknown. "
            "Use Label Studio's own JSON export."
        )
    return found or ANONYMOUS


def _row(annotation: dict[str, Any], result: list[dict[str, Any]]) -> dict[str, Any]:
    mark = next(filter(None, map(_mark, result)), {})
    if mark:
        result = [{k: v for k, v in p.items() if k != "meta" or not _mark(p)} for p in result]
    return {name: mark[name] for name in _MARKS if name in mark} | {
        "question": "",
        "label": "",
        RESULT: result,
        "annotation_id": tidy(annotation.get("id")),
        # A mirrored answer was created when it was copied, which is not when it was given.
        "created_at": mark.get("answered_at") or annotation.get("created_at"),
        "updated_at": annotation.get("updated_at"),
        "lead_time": annotation.get("lead_time"),
    }


def _keep_controls(name: str, rows: list[dict[str, Any]], wanted: tuple[str, ...]) -> None:
    controls = {tidy(part.get("from_name")): None for row in rows for part in row[RESULT]}
    kept = [lookup(controls, control) for control in wanted]
    if None in kept:
        raise AcalError(
            f"{name} has no control {wanted[kept.index(None)]!r}, only {listing(controls, 20)}.",
            Use("Choose one of them", label_column=...),
        )
    for row in rows:
        row[RESULT] = [part for part in row[RESULT] if tidy(part.get("from_name")) in kept]


TOOL = Tool("a Label Studio export", Document, _fits, _read)
