"""The files of the Learning With Disagreements shared tasks, 2023 and 2025."""

from dataclasses import replace
from typing import Any

from acal.data.tabulation import DATA_PREFIX
from acal.errors import AcalError
from acal.formats.cells import as_text, frame_of, mapping, structure, tidy
from acal.formats.columns import ANNOTATOR, ITEM, LABEL, TEXT_PREFIX, lookup
from acal.formats.containers.json_text import Document
from acal.formats.labels import DEFAULT_QUESTION, Declared, label_key
from acal.formats.layout import Layout
from acal.formats.layouts.extract import (
    ANSWER_COLUMNS,
    FINAL_COLUMNS,
    RESULT,
    Extract,
    Tool,
    check_version,
    items_of,
    objects,
    span_result,
    ticks,
)

_SIGNS = frozenset({"soft_label", "annotation task", "number of annotations"})


def _fits(document: Document, layout: Layout) -> bool:
    entries = list(mapping(document.value).values())
    return (
        bool(entries)
        and all(isinstance(e, dict) for e in entries)
        and any("annotations" in entry and not _SIGNS.isdisjoint(entry) for entry in entries)
        and not any(map(_lists_objects, entries))
    )


def _lists_objects(entry: dict[str, Any]) -> bool:
    given = entry.get("annotations")
    return isinstance(given, list) and any(isinstance(answer, dict) for answer in given)


def _read(document: Document, layout: Layout) -> Extract:
    layout.refuse(document.name, TOOL.name, ITEM, ANNOTATOR, LABEL)
    data: dict[str, dict[str, Any]] = {}
    questions: dict[str, Declared] = {}
    unread: dict[str, None] = {}
    rows: list[dict[str, Any]] = []
    results: list[dict[str, Any]] = []
    finals: list[dict[str, Any]] = []
    for number, entry in document.value.items():
        info = mapping(entry.get("other_info"))
        own, split = mapping(info.get("acal")), tidy(entry.get("split"))
        check_version(document.name, own.get("version"))
        # The shared tasks number each split from the start again.
        item = f"{split}-{tidy(number)}" if split and not own else tidy(number)
        data[item] = _texts(entry.get("text")) | ({"split": split} if split else {})
        data[item] |= {DATA_PREFIX + n: v for n, v in mapping(own and info.get("data")).items()}
        results += _results(item, own)
        parts = {tidy(own.get("question")) or DEFAULT_QUESTION: entry | own}
        parts |= {name: mapping(part) for name, part in mapping(own.get("questions")).items()}
        others = mapping(info.get("other_annotations"))
        unread |= dict.fromkeys(others)
        if asked := lookup(others, layout.question or ""):
            parts = {asked: {"annotations": others[asked], "annotators": entry.get("annotators")}}
        for name, part in parts.items():
            declared = questions.setdefault(name, _declared(part))
            for person, label in _votes(f"{document.name}, item {number}", part):
                given = ticks(tidy(label).split(",")) if declared.multiple else tidy(label)
                row = dict(zip(ANSWER_COLUMNS, (item, person, name, given), strict=True))
                rows.append(row | _said(own, person))
            if final := tidy(part.get("final_label")):
                finals.append(dict(zip(FINAL_COLUMNS, (item, name, final), strict=True)))
    answers = frame_of([row for row in rows if row["label"]] + results, ANSWER_COLUMNS)
    for name, declared in questions.items():
        # In 2023 the soft labels may be on a coarser scale than the annotations.
        used = set(map(label_key, answers["label"][answers["question"] == name].unique()))
        if (
            not declared.multiple
            and not declared.bins
            and not used <= set(map(label_key, declared.labels))
        ):
            questions[name] = replace(declared, labels=())
    return Extract(
        document.name,
        answers,
        items_of(data),
        questions,
        final_labels=frame_of(finals, FINAL_COLUMNS),
        unread_questions=list(unread),
    )


def _said(own: dict[str, Any], person: str) -> dict[str, Any]:
    """What an acal export keeps of an answer besides its labels."""
    names = "rationale", "other", "instructions_version"
    said = {name: mapping(own.get(name)).get(person) for name in names}
    said["source_id"] = own.get("source_id")
    return {name: as_text(value) for name, value in said.items() if value}


def _results(item: str, own: dict[str, Any]) -> list[dict[str, Any]]:
    marked, rows = mapping(own.get("spans")), []
    for person in {**marked, **mapping(own.get("other"))}:
        result = []
        for span in objects(marked.get(person), f"Item {item}", "spans"):
            ends = span.get("start"), span.get("end"), span.get("label"), span.get("span_text")
            result += span_result(tidy(span.get("question")), [ends])
        row = dict(zip(ANSWER_COLUMNS, (item, person, "", ""), strict=True))
        rows.append(row | {RESULT: result} | _said(own, person))
    return rows


def _texts(value: object) -> dict[str, Any]:
    parts = structure(value)
    if isinstance(parts, dict):
        return {TEXT_PREFIX + name: text for name, text in parts.items()}
    return {"text": value} if value else {}


def _declared(part: dict[str, Any]) -> Declared:
    shares = mapping(part.get("soft_label"))
    multiple = any(isinstance(share, dict) for share in shares.values())
    return replace(Declared.parse(shares, part.get("scale"), part.get("bins")), multiple=multiple)


def _votes(where: str, part: dict[str, Any]) -> list[tuple[str, object]]:
    given = part.get("annotations")
    if isinstance(given, dict):
        people, labels = list(given), list(given.values())
    elif not tidy(given):
        return []
    else:
        people, labels = _split(part.get("annotators")), _split(given)
    if len(people) != len(labels) or not all(map(tidy, people)):
        raise AcalError(
            f"{where}: there are {len(labels)} annotations for {sum(map(bool, map(tidy, people)))} "
            "annotators, so it is not clear who gave which. Mend the item, or remove it."
        )
    if any(isinstance(label, list | dict) for label in labels):
        raise AcalError(
            f"{where}: an annotation is a list or an object, where LeWiDi has a label. Mend the "
            "item, or remove it."
        )
    return list(zip(map(tidy, people), labels, strict=True))


def _split(value: object) -> list[Any]:
    return value if isinstance(value, list) else tidy(value).split(",")


TOOL = Tool("a LeWiDi data set", Document, _fits, _read)
