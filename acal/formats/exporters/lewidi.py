"""The layout of the 2025 Learning With Disagreements shared task."""

import json
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from acal.formats.cells import as_text
from acal.formats.layouts.extract import ANSWER_COLUMNS, FINAL_COLUMNS, FORMAT_VERSION
from acal.formats.release import Format, Release
from acal.questions import Question


def write(release: Release, path: Path) -> None:
    annotations = release.annotations
    votes: dict[str, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    for item, person, name, label in annotations.table[list(ANSWER_COLUMNS)].to_numpy().tolist():
        votes[item][name][person] = label
    finals = annotations.final_labels
    rows = [] if finals is None else finals[list(FINAL_COLUMNS)].to_numpy().tolist()
    settled = {(item, name): label for item, name, label in rows}
    texts = dict(zip(annotations.items.index, annotations.texts(), strict=True))
    splits = annotations.items["split"].to_dict() if "split" in annotations.items else {}
    first = annotations.question().name
    entries = {}
    for item, given in votes.items():
        parts = {
            q.name: _part(q, given[q.name], settled.get((item, q.name)))
            for q in annotations.questions
        }
        own = parts.pop(first)
        entries[item] = {
            "annotation task": annotations.title or first,
            "text": dict(zip(annotations.text_columns, texts[item], strict=True)),
            "number of annotators": len(given[first]),
            "annotators": ",".join(given[first]),
            "number of annotations": len(given[first]),
            "annotations": own.pop("annotations"),
            "soft_label": own.pop("soft_label"),
            "split": as_text(splits.get(item)),
            "other_info": {
                "acal": {"version": FORMAT_VERSION, "question": first, **own, "questions": parts}
            },
        }
    with path.open("w", encoding="utf-8", newline="") as file:
        json.dump(entries, file, ensure_ascii=False, indent=2)
        file.write("\n")


def _part(question: Question, votes: dict[str, str], final: str | None) -> dict[str, Any]:
    counts = Counter(votes.values())
    shares = {label: counts[label] / max(len(votes), 1) for label in question.labels}
    part = {"annotations": votes, "soft_label": shares, "scale": question.scale}
    return part | {"final_label": final} if final else part


FORMAT = Format("LeWiDi 2025 JSON", ".json", write, holds_attributes=False)
