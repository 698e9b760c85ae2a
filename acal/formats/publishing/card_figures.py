"""The data card's sections on labels and agreement."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from acal.analysis.agreement import Agreement, measure_agreement
from acal.analysis.figure import Figure
from acal.analysis.samples import Measured, Version
from acal.analysis.spans import SpanAgreement, measure_spans
from acal.data.annotations import Annotations, Votes
from acal.formats.publishing.markdown import escape, table


def figure_sections(annotations: Annotations) -> Iterator[str]:
    ungrouped = replace(annotations, annotators=annotations.annotators[[]])
    headlines = [measure_agreement(ungrouped, question.name) for question in annotations.questions]
    spans = [measure_spans(ungrouped, question) for question in annotations.span_questions]
    if headlines:
        yield "## Labels"
        votes = (annotations.votes(question.name) for question in annotations.questions)
        yield table(("Question", "Scale", "Annotations by label"), map(_label_counts, votes))
    yield "## Agreement"
    if not headlines and not spans:
        yield "The answers hold no choice, rating, number or span of text, so none is measured."
        return
    if headlines:
        figures = "Krippendorff's alpha", "Fleiss's kappa", "Gwet's AC1"
        rows = (_agreement_row(*measured) for one in headlines for measured in _parts(one))
        yield table(("Question", "Answers", "Items", *figures), rows)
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
    wins = [row for one in headlines for found in (one, one.all) if found for row in _wins(found)]
    if wins:
        yield "## Win rates"
        yield "A tie is half a win, and each item counts once."
        yield table(("Question", "Answers", "System", "Items", "Win rate"), wins)


def _label_counts(votes: Votes) -> Sequence[str]:
    question, counts = votes.question, votes.annotator_counts().sum(axis=0)
    listed = "; ".join(f"{label}: {n:,}" for label, n in zip(question.labels, counts, strict=True))
    return escape(question.name), question.scale, escape(listed)


def _parts(headline: Measured) -> Iterator[tuple[Measured, Version | None]]:
    """Each version's random sample, and all its answers."""
    for one in headline.versions or (headline,):
        yield from ((found, one.instructions) for found in (one, one.all) if found)


def _agreement_row(found: Agreement, version: Version | None) -> Sequence[str]:
    figures = found.krippendorff_alpha, found.fleiss_kappa, found.gwet_ac1
    return (*_heading(found, version), f"{found.items:,}", *map(_figure, figures))


def _span_rows(found: SpanAgreement, version: Version | None) -> Iterator[Sequence[str]]:
    for row in (found.overall, *found.by_label):
        label = "all labels" if row.label is None else escape(row.label)
        figures = map(_figure, row.figures.values())
        yield (*_heading(found, version), label, f"{row.spans:,}", *figures)


def _wins(found: Agreement) -> Iterator[Sequence[str]]:
    for row in found.win_rates.systems if found.win_rates else ():
        yield (*_heading(found), escape(row.system), f"{row.rate.n:,}", _figure(row.rate))


def _heading(found: Agreement | SpanAgreement, version: Version | None = None) -> tuple[str, str]:
    sample = "random sample" if found.sample == "random" else "all"
    return escape(found.question.name), escape(
        f"version {version}: {sample}" if version else sample
    )


def _figure(figure: Figure) -> str:
    if figure.value is None:
        return f"Undefined. {figure.reason}"
    interval = f" ({figure.ci[0]:.3f} to {figure.ci[1]:.3f})" if figure.ci else ""
    return f"{figure.value:.3f}{interval}"
