"""The README of a Hugging Face data set: what it holds and how it was made."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from acal.annotations import Annotations
from acal.formats.columns import ATTRIBUTE_PREFIX
from acal.formats.release import Release
from acal.metrics.agreement import Agreement, measure_agreement
from acal.metrics.estimate import Estimate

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
    "other": "Answers to the other controls, as Label Studio's JSON.",
    "final_label": "The label that a manager settled on. It is nobody's vote.",
    "split": "The item's split.",
}
_MARKUP = re.compile(r"[\\`*_\[\]<>|#&~$]")


def data_card(
    release: Release, columns: Sequence[str], splits: Mapping[str, tuple[int, int]], drawn: bool
) -> str:
    """`splits` has the numbers of items and annotations; `drawn` says that acal made them."""
    annotations = release.annotations
    table, title = annotations.table, annotations.title or "Non-aggregated annotations"
    counts = table["annotator_id"].value_counts()
    sections = [
        _front_matter(title, splits),
        f"# {_escape(title)}",
        f"{len(table):,} annotations of {table['item_id'].nunique():,} items by {len(counts):,} "
        "annotators. Each row is one person's judgement; nothing is aggregated.",
        "## Splits",
        "All of an item's annotations are in one split. "
        + (
            "A hash of its text decides which, with chances of 80%, 10% and 10%."
            if drawn
            else "The splits are those of the source data."
        ),
        _table(
            ("Split", "Items", "Annotations"),
            ((s, f"{i:,}", f"{n:,}") for s, (i, n) in splits.items()),
        ),
        "## Columns",
        _table(("Column", "Meaning"), ((f"{_escape(n)}", _meaning(n)) for n in columns)),
        "## Labels",
        _table(("Question", "Scale", "Annotations by label"), _label_counts(annotations)),
        "## Agreement",
        *_agreement(annotations),
        "## Instructions to annotators",
        _escape(annotations.instructions) or "Not recorded.",
        "## Annotators",
        f"They gave from {counts.min():,} to {counts.max():,} annotations each (median "
        f"{counts.median():,.0f})." + " Their ids are pseudonyms." * release.pseudonymous,
        "### How they were chosen for each item",
        _escape(annotations.routing) or "Not recorded.",
    ]
    return "\n\n".join(sections) + "\n"


def _front_matter(title: str, splits: Iterable[str]) -> str:
    printable = "".join(filter(str.isprintable, " ".join(title.split())))
    lines = [
        "---",
        f"pretty_name: {json.dumps(printable, ensure_ascii=False)}",
        "task_categories:\n- text-classification",
        "tags:\n- perspectivism\n- non-aggregated",
        "configs:\n- config_name: default\n  data_files:",
        *(f"  - split: {split}\n    path: data/{split}.parquet" for split in splits),
        "---",
    ]
    return "\n".join(lines)


def _meaning(column: str) -> str:
    is_attribute = column.startswith(ATTRIBUTE_PREFIX)
    return _COLUMNS.get(column, "An attribute of the annotator." if is_attribute else "Its text.")


def _label_counts(annotations: Annotations) -> Iterable[Sequence[str]]:
    for question in annotations.questions:
        counts = annotations.rows(question.name)["label"].value_counts()
        listed = "; ".join(f"{label}: {counts.get(label, 0):,}" for label in question.labels)
        yield _escape(question.name), question.scale, _escape(listed)


def _agreement(annotations: Annotations) -> list[str]:
    ungrouped = replace(annotations, annotators=annotations.annotators[[]])
    headlines = [measure_agreement(ungrouped, question.name) for question in annotations.questions]
    measured = [found for headline in headlines for found in (headline, headline.all) if found]
    header = "Question", "Answers", "Items", "Krippendorff's alpha", "Fleiss's kappa", "Gwet's AC1"
    prose = "95% confidence intervals are in brackets. Alpha follows each question's scale."
    if len(measured) > len(headlines):
        prose += " Quote the random sample: routing can bias the figures for all answers."
    return [_table(header, map(_agreement_row, measured)), prose]


def _agreement_row(found: Agreement) -> Sequence[str]:
    figures = found.krippendorff_alpha, found.fleiss_kappa, found.gwet_ac1
    sample = "random sample" if found.sample == "random" else "all"
    return _escape(found.question.name), sample, f"{found.items:,}", *map(_figure, figures)


def _figure(estimate: Estimate) -> str:
    if estimate.value is None:
        return f"Undefined. {estimate.reason}"
    interval = f" ({estimate.ci[0]:.3f} to {estimate.ci[1]:.3f})" if estimate.ci else ""
    return f"{estimate.value:.3f}{interval}"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _escape(text: str) -> str:
    """Users' words as one line that Markdown shows as typed."""
    marked = _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"(?<=[^\W_])\\_(?=[^\W_])", "_", marked)
