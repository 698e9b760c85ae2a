"""The README of a Hugging Face data set: what it holds and how it was made."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence

from acal.analysis.samples import version_rows
from acal.data.annotations import Annotations
from acal.formats.columns import ATTRIBUTE_PREFIX
from acal.formats.dataset import Dataset, totals
from acal.formats.publishing.card_figures import figure_sections
from acal.formats.publishing.card_people import people_sections
from acal.formats.publishing.markdown import escape, table

_COLUMNS = {
    "item_id": "The item.",
    "annotator_id": "Who gave the label.",
    "label": "Their label.",
    "question": "The question that it answers.",
    "source_id": "The id that the item had before it was imported.",
    "created_at": "When it was given, in UTC.",
    "lead_time": "How long it took, in seconds.",
    "round": "The round of routing in which it was asked for.",
    "strategy": "What chose this item and this annotator.",
    "random": "Whether item and annotator were drawn at random.",
    "instructions_version": "The version of the instructions at that time.",
    "saw_suggestions": "Whether the annotator saw a model's suggestion.",
    "rationale": "What the annotator wrote about the item.",
    "other": "Answers to the other controls, as Label Studio's JSON.",
    "start": "Where a span begins, in characters from 0.",
    "end": "The first character after the span.",
    "span_text": "The marked words.",
    "final_label": "The label that a manager settled on. It is nobody's vote.",
    "split": "The item's split.",
}


def data_card(
    dataset: Dataset, columns: Sequence[str], splits: Mapping[str, tuple[int, int]], drawn: bool
) -> str:
    """`splits` has the numbers of items and rows; `drawn` says that acal made them."""
    annotations = dataset.annotations
    rows, title = dataset.long_table(), annotations.title or "Non-aggregated annotations"
    sections = [
        _front_matter(title, _task_category(annotations), splits),
        f"# {escape(title)}",
        f"{totals(annotations, rows)}. Each row is one person's judgement; nothing is aggregated.",
        "## Splits",
        "All of an item's annotations are in one split. "
        + (
            "A hash of its content decides which, with chances of 80%, 10% and 10%."
            if drawn
            else "The splits are those of the source data."
        ),
        table(
            ("Split", "Items", "Rows"),
            ((s, f"{i:,}", f"{n:,}") for s, (i, n) in splits.items()),
        ),
        "## Columns",
        table(("Column", "Meaning"), _meanings(dataset, columns)),
        *figure_sections(annotations),
        "## Instructions to annotators",
        *_instructions(annotations),
        *people_sections(dataset),
    ]
    return "\n\n".join(sections) + "\n"


def _instructions(annotations: Annotations) -> Iterator[str]:
    """Those that answers were given under, which the present ones need not be."""
    versions = list(version_rows(annotations.answers(), annotations.versions))
    if len(versions) < 2:
        text = versions[0].text if versions else None
        yield escape(annotations.instructions if text is None else text) or "Not recorded."
        return
    for version in versions:
        yield f"### Version {escape(str(version))}"
        yield "Not recorded." if version.text is None else escape(version.text) or "None."


def _task_category(annotations: Annotations) -> str:
    media = [kind for kind in annotations.media_columns.values() if kind != "other"]
    if annotations.questions:
        return f"{media[0] if media else 'text'}-classification"
    return "token-classification" if annotations.span_questions else "other"


def _front_matter(title: str, category: str, splits: Iterable[str]) -> str:
    printable = "".join(filter(str.isprintable, " ".join(title.split())))
    lines = [
        "---",
        f"pretty_name: {json.dumps(printable, ensure_ascii=False)}",
        f"task_categories:\n- {category}",
        "tags:\n- perspectivism\n- non-aggregated",
        "configs:\n- config_name: default\n  data_files:",
        *(f"  - split: {split}\n    path: data/{split}.parquet" for split in splits),
        "---",
    ]
    return "\n".join(lines)


def _meanings(dataset: Dataset, columns: Sequence[str]) -> Iterable[Sequence[str]]:
    known = _COLUMNS | dict.fromkeys(dataset.texts().columns, "Its text.")
    if dataset.pseudonymous:
        known["created_at"] = "The day on which it was given, in UTC."
    for name in columns:
        is_attribute = name.startswith(ATTRIBUTE_PREFIX)
        other = "An attribute of the annotator." if is_attribute else "The item's own data."
        yield escape(name), known.get(name, other)
