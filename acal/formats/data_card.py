"""The README of a Hugging Face data set: what it holds and how it was made."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from acal.analysis.agreement import Agreement, measure_agreement
from acal.analysis.figure import Figure
from acal.analysis.groups import attribute_groups
from acal.analysis.prevalence.result import Prevalence
from acal.analysis.samples import Instructions, Measured, version_rows
from acal.analysis.spans import SpanAgreement, measure_spans
from acal.data.annotations import Annotations, Study, Votes
from acal.data.privacy import SMALLEST_GROUP
from acal.data.regions import by_region
from acal.formats.columns import ATTRIBUTE_PREFIX
from acal.formats.dataset import Dataset, totals
from acal.formats.markdown import escape, table
from acal.formats.methods import Methods, describe_methods
from acal.formats.redaction import without_emails

_UNKNOWN = "Not recorded."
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
    # Imported here: it needs scipy, which would slow every other export.
    from acal.analysis.prevalence.measure import measure_prevalence

    annotations = dataset.annotations
    rows, title = dataset.long_table(), annotations.title or "Non-aggregated annotations"
    prevalences = [
        measure_prevalence(annotations, question.name, judges=dataset.judges.get(question.name))
        for question in annotations.questions
    ]
    ungrouped = replace(annotations, annotators=annotations.annotators[[]])
    headlines = [measure_agreement(ungrouped, question.name) for question in annotations.questions]
    regions = by_region(ungrouped) if annotations.region_controls else None
    on_regions = [measure_agreement(regions, q.name) for q in regions.questions] if regions else []
    spans = [measure_spans(ungrouped, question) for question in annotations.span_questions]
    methods = describe_methods(annotations, rows, [*headlines, *on_regions, *spans], prevalences)
    sections = [
        _front_matter(title, _task_category(annotations), splits),
        f"# {escape(title)}",
        f"{totals(annotations, rows)}. Each row is one person's judgement; nothing is aggregated.",
        *_prevalence_sections(prevalences, annotations),
        *_methods_sections(methods),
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
        *_figure_sections(annotations, headlines, on_regions, spans),
        "## Instructions to annotators",
        *_instructions(annotations),
        *_people_sections(dataset),
    ]
    return "\n\n".join(sections) + "\n"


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


def _task_category(annotations: Annotations) -> str:
    media = [kind for kind in annotations.media_columns.values() if kind != "other"]
    if annotations.questions:
        return f"{media[0] if media else 'text'}-classification"
    return "token-classification" if annotations.span_questions else "other"


def _meanings(dataset: Dataset, columns: Sequence[str]) -> Iterable[Sequence[str]]:
    known = _COLUMNS | dict.fromkeys(dataset.texts().columns, "Its text.")
    if dataset.pseudonymous:
        known["created_at"] = "The day on which it was given, in UTC."
    for name in columns:
        is_attribute = name.startswith(ATTRIBUTE_PREFIX)
        other = "An attribute of the annotator." if is_attribute else "The item's own data."
        yield escape(name), known.get(name, other)


def _prevalence_sections(found: Sequence[Prevalence], annotations: Annotations) -> Iterator[str]:
    if not found:
        return
    yield "## Prevalence"
    for one in found:
        if len(found) > 1:
            yield f"### {escape(one.question.name)}"
        yield escape(one.sentence)
        if one.overall.answers:
            header, rows = one.label_table().as_text()
            yield table(header[:-1], ([*map(escape, row[:-1])] for row in rows))
        # Who was left out is under "Annotators".
        yield from (escape(n.cause) for n in one.notes if n not in annotations.left_out_notes())
    yield (
        "95% intervals are in brackets. An item has a majority for a label if more than half of "
        "the whole team would choose it. Plain shares of the rows can differ from these estimates."
    )


def _methods_sections(methods: Methods | None) -> Iterator[str]:
    if methods:
        yield from ("## Methods", escape(methods.paragraph))
        references = "\n".join(f"- {reference}" for reference in methods.references)
        yield from filter(None, (references, methods.unrecorded))


def _figure_sections(
    annotations: Annotations,
    headlines: Sequence[Agreement],
    on_regions: Sequence[Agreement],
    spans: Sequence[SpanAgreement],
) -> Iterator[str]:
    if headlines:
        yield "## Labels"
        votes = (annotations.votes(question.name) for question in annotations.questions)
        yield table(("Question", "Scale", "Annotations by label"), map(_label_counts, votes))
    yield "## Agreement"
    headlines = [*headlines, *on_regions]
    if not headlines and not spans:
        yield "The answers hold no choice, rating, number or span of text, so none is measured."
        return
    if headlines:
        figures = "Krippendorff's alpha", "Fleiss's kappa", "Gwet's AC1"
        rows = (_agreement_row(*measured) for one in headlines for measured in _parts(one))
        yield table(("Question", "Answers", "Items", *figures), rows)
    if on_regions:
        names = ", ".join(escape(control.name) for control in annotations.region_controls)
        yield f"The items of {names} are regions. The column `other` has those answers."
    if spans:
        header = "Spans", "Answers", "Label", "Marked", "Exact F1", "Overlap F1", "Token alpha"
        parts = (measured for one in spans for measured in _parts(one))
        yield table(header, (row for measured in parts for row in _span_rows(*measured)))
    prose = "95% confidence intervals are in brackets. Alpha follows each question's scale."
    if any(found.all for found in headlines) or any(found.all for found in spans):
        prose += " Quote the random sample: routing can bias the figures for all answers."
    if any(found.versions for found in headlines) or any(found.versions for found in spans):
        prose += " The instructions changed, and each version is measured on its own answers."
    yield prose
    wins = [row for one in headlines for found in one.samples() for row in _wins(found)]
    if wins:
        yield "## Win rates"
        yield "A tie is half a win, and each item counts once."
        yield table(("Question", "Answers", "System", "Items", "Win rate"), wins)


def _label_counts(votes: Votes) -> Sequence[str]:
    question, counts = votes.question, votes.annotator_counts().sum(axis=0)
    listed = "; ".join(f"{label}: {n:,}" for label, n in zip(question.labels, counts, strict=True))
    return escape(question.name), question.scale, escape(listed)


def _parts(headline: Measured) -> Iterator[tuple[Measured, Instructions | None]]:
    """Each version's random sample, and all its answers."""
    for one in headline.each_version():
        yield from ((found, one.instructions) for found in one.samples())


def _agreement_row(found: Agreement, version: Instructions | None) -> Sequence[str]:
    figures = found.krippendorff_alpha, found.fleiss_kappa, found.gwet_ac1
    return (*_heading(found, version), f"{found.items:,}", *map(_figure, figures))


def _span_rows(found: SpanAgreement, version: Instructions | None) -> Iterator[Sequence[str]]:
    for row in (found.overall, *found.by_label):
        label = "all labels" if row.label is None else escape(row.label)
        figures = map(_figure, row.figures.values())
        yield (*_heading(found, version), label, f"{row.spans:,}", *figures)


def _wins(found: Agreement) -> Iterator[Sequence[str]]:
    for row in found.win_rates.systems if found.win_rates else ():
        yield (*_heading(found), escape(row.system), f"{row.rate.n:,}", _figure(row.rate))


def _heading(
    found: Agreement | SpanAgreement, version: Instructions | None = None
) -> tuple[str, str]:
    sample = "random sample" if found.sample == "random" else "all"
    return escape(found.question.name), escape(
        f"version {version}: {sample}" if version else sample
    )


def _figure(figure: Figure) -> str:
    if figure.value is None:
        return f"Undefined. {figure.reason}"
    interval = f" ({figure.ci[0]:.3f} to {figure.ci[1]:.3f})" if figure.ci else ""
    return f"{figure.value:.3f}{interval}"


def _instructions(annotations: Annotations) -> Iterator[str]:
    """Those that answers were given under, which the present ones need not be."""
    versions = list(version_rows(annotations.answers(), annotations.versions))
    if len(versions) < 2:
        text = versions[0].text if versions else None
        yield escape(annotations.instructions if text is None else text) or _UNKNOWN
        return
    for version in versions:
        yield f"### Version {escape(str(version))}"
        yield _UNKNOWN if version.text is None else escape(version.text) or "None."


def _people_sections(dataset: Dataset) -> Iterator[str]:
    annotations = dataset.annotations
    study = annotations.study or Study()
    yield "## Annotators"
    if dataset.pseudonymous:
        yield "Their ids are pseudonyms."
    yield from map(escape, annotations.left_out_notes())
    if study.consent:
        yield from ("### Consent text", f"> {escape(study.consent)}")
    yield "### Make-up of the team"
    # Fuller counts than the rows give would show what was withheld from them.
    team = dataset.people
    if team.columns.empty:
        people = dataset.long_table()["annotator_id"].unique()
        team = dataset.attributes.filter(items=study.survey).reindex(people)
    if not team.columns.empty:
        yield table(("Attribute", "Annotators"), (_make_up(team[name]) for name in team))
        yield f"Groups of fewer than {SMALLEST_GROUP} people are withheld."
    else:
        yield "Not published."
    if judges := escape(without_emails(", ".join(annotations.judges))):
        yield "## Use of models"
        yield (
            f"Labels from these models were used as a prior: {judges}. "
            "A prior can shape estimates, and which items people are asked about. The models' "
            "labels are never votes, and are in none of the rows here."
        )
    if handover := annotations.handover:
        bare = (~handover.labels.index.isin(annotations.answers()["item_id"])).sum()
        judge = escape(without_emails(handover.judge))
        yield (
            f"{len(handover.labels):,} items were left to {judge}, and {bare:,} of them have no "
            "answer and no row. Outside the random sample, the rows therefore lean towards the "
            "items on which it is least to be trusted."
        )


def _make_up(values: pd.Series) -> Sequence[str]:
    sizes = pd.Series(attribute_groups(values)).value_counts(sort=False)
    shown = sizes[sizes >= SMALLEST_GROUP]
    parts = [f"{name}: {size:,}" for name, size in shown.items()]
    if rest := len(values) - int(shown.sum()):
        parts.append(f"withheld or not given: {rest:,}")
    return escape(str(values.name)), escape("; ".join(parts))
