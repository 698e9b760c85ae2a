"""The layout of the 2025 Learning With Disagreements shared task."""

import json
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

from acal.data.annotations import PAIR
from acal.data.questions import Question
from acal.formats.cells import as_text, plain
from acal.formats.columns import lookup
from acal.formats.dataset import Dataset, Format, drawn_splits, own_data
from acal.formats.layouts.extract import ANSWER_COLUMNS, FINAL_COLUMNS, FORMAT_VERSION

_UNDETERMINED = "und"
"""The language tag for a language that is not known."""


def write(dataset: Dataset, path: Path) -> None:
    annotations = dataset.annotations
    votes: dict[str, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    for item, person, name, label in annotations.table[list(ANSWER_COLUMNS)].to_numpy().tolist():
        votes[item][name][person] = label
    finals = annotations.final_labels
    rows = [] if finals is None else finals[list(FINAL_COLUMNS)].to_numpy().tolist()
    settled = {(item, name): label for item, name, label in rows}
    texts = dict(zip(annotations.items.index, annotations.texts(), strict=True))
    data, beside = own_data(annotations).to_dict("index"), _beside_the_labels(dataset)
    drawn = drawn_splits(annotations).replace("validation", "dev").to_dict()
    language = lookup(annotations.items.columns, "lang") or lookup(
        annotations.items.columns, "language"
    )
    first = next((question.name for question in annotations.questions), "")
    entries = {}
    for item in dict.fromkeys([*votes, *beside]):
        given, own_columns = votes[item], data[item]
        parts = {
            q.name: _part(q, given[q.name], settled.get((item, q.name)))
            for q in annotations.questions
        }
        own = parts.pop(first, {"annotations": {}, "soft_label": {}})
        entries[item] = {
            "annotation task": annotations.title or first,
            "text": dict(zip(annotations.text_columns, texts[item], strict=True)),
            "number of annotators": len(given[first]),
            "annotators": ",".join(given[first]),
            "number of annotations": len(given[first]),
            "annotations": own.pop("annotations"),
            "soft_label": own.pop("soft_label"),
            "split": as_text(own_columns.get("split")) or drawn[item],
            "lang": as_text(own_columns.get(language)) or dataset.language or _UNDETERMINED,
            "other_info": {
                "acal": {"version": FORMAT_VERSION, "question": first, **own, "questions": parts}
                | beside.get(item, {}),
                **({"data": plain(own_columns)} if own_columns else {}),
            },
        }
    with path.open("w", encoding="utf-8", newline="") as file:
        json.dump(entries, file, ensure_ascii=False, indent=2)
        file.write("\n")


def _part(question: Question, votes: dict[str, str], final: str | None) -> dict[str, Any]:
    counts = Counter(map(question.position, votes.values()))
    shares = {label: counts[at] / max(len(votes), 1) for at, label in enumerate(question.labels)}
    part = {"annotations": votes, "soft_label": shares, **question.described()}
    return part | {"final_label": final} if final else part


def _beside_the_labels(dataset: Dataset) -> dict[str, dict[str, Any]]:
    """By item: its own id, and by annotator the rationales, spans and other controls."""
    beside: dict[str, dict[str, Any]] = defaultdict(lambda: defaultdict(dict))
    annotations = dataset.annotations
    own_ids = annotations.source_ids()
    for item, own_id in () if own_ids is None else own_ids.items():
        if as_text(own_id):
            beside[str(item)]["source_id"] = own_id
    for name in dataset.answer_details:
        for item, said in dataset.by_annotator(name).items():
            beside[item][name] = {p: _parsed(v) if name == "other" else v for p, v in said.items()}
    if annotations.spans is not None:
        for item, person in annotations.answers()[PAIR].to_numpy().tolist():
            beside[item]["spans"][person] = []
        for span in annotations.spans.to_dict("records"):
            beside[span.pop("item_id")]["spans"][span.pop("annotator_id")].append(span)
    return beside


def _parsed(other: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(other)
    return other


FORMAT = Format("LeWiDi 2025 JSON", ".json", write, holds_attributes=False)
