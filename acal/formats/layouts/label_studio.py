"""Label Studio's JSON exports and snapshots, and the task lists that it imports."""

import json
from dataclasses import replace
from typing import Any

from acal.errors import AcalError
from acal.formats.cells import frame_of, tidy
from acal.formats.columns import ITEM, Choices, named
from acal.formats.containers.json_text import Document
from acal.formats.layouts.details import typed_details
from acal.formats.layouts.extract import (
    ANSWER_COLUMNS,
    FINAL_COLUMNS,
    Declared,
    Extract,
    items_of,
    mapping,
    objects,
    ticks,
)
from acal.formats.layouts.identifiers import digest
from acal.formats.limits import check_shape
from acal.label_config import chosen_values

CHOICES = Declared(scale="nominal")
RATING = Declared(scale="ordinal", lowest=1)

_MARKS = ("random", "round", "strategy", "instructions_version", "saw_suggestions")

_Answer = tuple[dict[str, Any], dict[str, list[str]]]


def is_label_studio(document: Document) -> bool:
    return any(isinstance(mapping(task).get("data"), dict) for task in document.records()[:20])


def kept_tasks(document: Document) -> list[dict[str, Any]]:
    tasks = objects(document.records(), document.name, "the tasks")
    return [task for task in tasks if not _mark(task).get("discarded")]


def read_label_studio(document: Document, choices: Choices) -> Extract:
    name = document.name
    data: dict[str, dict[str, Any]] = {}
    controls: dict[str, Declared] = {}
    answers: list[_Answer] = []
    finals: list[_Answer] = []
    for task in kept_tasks(document):
        item = _item_id(name, task, choices.item)
        data[item] = mapping(task.get("data"))
        where = f"{name}, task {item}"
        for annotation in objects(
            task.get("annotations", task.get("completions")), where, "annotations"
        ):
            if annotation.get("was_cancelled") or annotation.get("skipped"):
                continue
            result = objects(annotation.get("result"), where, "an annotation's result")
            chosen = chosen_values(result)
            _declare(controls, result, chosen)
            row = _row(annotation, result, chosen) | {"item_id": item}
            if "item_id" in data[item] and not choices.item:
                row["source_id"] = data[item]["item_id"]
            is_final = any(_mark(part).get("final") for part in result)
            if not is_final and not row["annotator_id"]:
                raise AcalError(
                    f"{where}: an annotation has no completed_by, so its author is unknown. "
                    "Use Label Studio's own JSON export."
                )
            (finals if is_final else answers).append((row, chosen))
    controls |= {control: CHOICES for control in choices.controls if control not in controls}
    check_shape(name, len(answers), len(controls))
    notes: list[str] = []
    finals.sort(key=lambda final: tidy(final[0]["updated_at"]))
    return Extract(
        name,
        typed_details(name, frame_of(_rows(answers, controls), ANSWER_COLUMNS), notes),
        items_of(data),
        controls,
        final_labels=frame_of(_rows(finals, controls), FINAL_COLUMNS)[list(FINAL_COLUMNS)],
        not_answers={row["annotation_id"] for row, _ in finals} - {""},
        discarded={
            _item_id(name, task, choices.item)
            for task in document.records()
            if _mark(task).get("discarded")
        }
        - set(data),
        notes=notes,
    )


def author(value: object) -> str:
    """Depending on its version, Label Studio gives a user's id, their email or an object."""
    if isinstance(value, dict):
        return tidy(value.get("email") or value.get("id"))
    return tidy(value)


def _mark(holder: dict[str, Any]) -> dict[str, Any]:
    return mapping(mapping(holder.get("meta")).get("acal"))


def _item_id(name: str, task: dict[str, Any], column: str | None) -> str:
    data = mapping(task.get("data"))
    if column and (column in data or column != "id"):
        if value := tidy(data[named(name, data, column, ITEM.flag)]):
            return value
        raise AcalError(f"{name}, task {task.get('id')}: {column!r} is empty. Fill it in.")
    return tidy(task.get("id")) or digest(json.dumps(data, sort_keys=True))


def _declare(
    controls: dict[str, Declared], result: list[dict[str, Any]], chosen: dict[str, list[str]]
) -> None:
    for control, values in chosen.items():
        if control not in controls:
            parts = (part for part in result if part.get("from_name") == control)
            rated = any("rating" in mapping(part.get("value")) for part in parts)
            controls[control] = RATING if rated else CHOICES
        if len(values) > 1:
            controls[control] = replace(CHOICES, multiple=True)


def _row(
    annotation: dict[str, Any], result: list[dict[str, Any]], chosen: dict[str, list[str]]
) -> dict[str, Any]:
    mark = next(filter(None, map(_mark, result)), {})
    row = {
        "annotator_id": author(annotation.get("completed_by")),
        "annotation_id": tidy(annotation.get("id")),
        # A mirrored answer was created when it was copied, which is not when it was given.
        "created_at": mark.get("answered_at") or annotation.get("created_at"),
        "updated_at": annotation.get("updated_at"),
        "lead_time": annotation.get("lead_time"),
    }
    row |= {name: mark[name] for name in _MARKS if name in mark}
    other = [
        {name: value for name, value in part.items() if name != "meta" or not _mark(part)}
        for part in result
        if not chosen_values([part]) and "rating" not in mapping(part.get("value"))
    ]
    return row | {"other": json.dumps(other, ensure_ascii=False)} if other else row


def _rows(answers: list[_Answer], controls: dict[str, Declared]) -> list[dict[str, Any]]:
    return [
        row | {"question": control, "label": ticks(chosen.get(control, ()))}
        for row, chosen in answers
        for control in controls
    ]
