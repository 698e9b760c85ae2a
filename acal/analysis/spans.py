"""Agreement on labelled spans of text: F1 between pairs of annotators, and alpha over tokens.

Someone who answered an item and marked nothing counts as having found nothing in it.
"""

from __future__ import annotations

import math
import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from acal import numbers
from acal.analysis.coefficients import clustered_alpha
from acal.analysis.figure import NO_OVERLAP, Figure, Term, proportion, undefined
from acal.analysis.pairs import locate_pair
from acal.analysis.samples import ENOUGH_SHARED, Measurement, Sample, measure_headline
from acal.analysis.tables import (
    Column,
    Pair,
    Record,
    ResultTable,
    WithInterval,
    fields_as_json,
    records,
)
from acal.data.annotations import PAIR, Annotations, Floats
from acal.data.questions import SpanQuestion

Extent = tuple[int, int]
"""A span's start and end."""
Marks = Mapping[str, set[Extent]]
"""One person's spans on one item, by label."""
_Items = Mapping[str, Mapping[str, Marks]]

_UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_MARKS = r"\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_TOKEN = re.compile(rf"(?:[^\W{_UNSPACED}]|[{_MARKS}])+|\S")

SPAN_FIGURES = {
    "span_f1": Term(
        "Span F1, exact",
        "How often a span of one person's was marked by another too, with the same ends and label.",
    ),
    "span_f1_overlap": Term(
        "Span F1, overlapping", "The same, but any overlap with a span of that label is a match."
    ),
    "token_alpha": Term(
        "Alpha over tokens",
        "Agreement beyond chance on the label of each word, or its lack of one.",
    ),
}
MOST_LISTED_PAIRS = 200
_UNMARKED = "Nobody marked this on an item with two or more answers."


@dataclass(frozen=True)
class SpanFigures:
    """For one label, or for all of them together."""

    label: str | None
    spans: int
    span_f1: Figure
    span_f1_overlap: Figure
    token_alpha: Figure

    @property
    def figures(self) -> dict[str, Figure]:
        return {key: getattr(self, key) for key in SPAN_FIGURES}

    def to_dict(self) -> dict[str, Any]:
        named = {"label": self.label} if self.label is not None else {}
        return named | {"spans": self.spans} | fields_as_json(self, *SPAN_FIGURES)


@dataclass(frozen=True, eq=False, kw_only=True)
class SpanAgreement(Measurement):
    question: SpanQuestion
    overall: SpanFigures
    by_label: tuple[SpanFigures, ...]
    pairs: pd.DataFrame = field(repr=False)
    """`first`, `second`, `shared` items, `span_f1` and `span_f1_overlap`, by falling `shared`."""
    by_item: pd.DataFrame = field(repr=False)
    """`item_id`, `answers`, and the spans left `unmatched` per pair, the most first."""

    @property
    def alpha(self) -> Figure:
        return self.overall.token_alpha

    @property
    def figures(self) -> dict[str, Figure]:
        return self.overall.figures

    def label_table(self) -> ResultTable[SpanFigures]:
        return ResultTable(
            (self.overall, *self.by_label),
            [
                Column("Label", lambda row: row.label or "All labels"),
                Column("Spans", lambda row: numbers.count(row.spans), is_minor=True),
                Column("Exact F1", lambda row: WithInterval(row.span_f1)),
                Column("Overlapping F1", lambda row: WithInterval(row.span_f1_overlap)),
                Column("Alpha", lambda row: WithInterval(row.token_alpha)),
            ],
        )

    def pair_table(self) -> ResultTable[Record]:
        def pair(row: Record) -> Pair:
            return Pair(row["first"], row["second"], row["shared"] < ENOUGH_SHARED)

        return ResultTable(
            records(self.pairs.head(MOST_LISTED_PAIRS)),
            [
                Column("Pair", pair),
                Column("Shared items", lambda row: numbers.count(row["shared"])),
                Column("Exact F1", lambda row: numbers.decimal(row["span_f1"])),
                Column("Overlapping F1", lambda row: numbers.decimal(row["span_f1_overlap"])),
            ],
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "question": self.question.name,
            "labels": list(self.question.labels),
            **fields_as_json(self, "sample", "items", "annotators"),
            **self.overall.to_dict(),
            **fields_as_json(
                self, "by_label", "pairs", "by_item", "all", "instructions", "versions"
            ),
        }


def measure_spans(
    annotations: Annotations,
    question: SpanQuestion,
    *,
    sample: Sample | None = None,
    pair: tuple[str, str] | None = None,
) -> SpanAgreement:
    """`sample` and `pair` are as for `measure_agreement`."""
    answers = annotations.answers()
    if pair:
        locate_pair(tuple(annotations.annotators.index), *pair)
        answers = answers[answers["annotator_id"].isin(pair)]
        answers = answers[answers.duplicated("item_id", keep=False)]
    return measure_headline(
        answers,
        annotations.versions,
        sample,
        lambda own, sample: _measure(annotations, question, answers[own], sample),
    )


def marks_by_item(annotations: Annotations, question: str, answers: pd.DataFrame) -> _Items:
    """The spans of these answers, by item and annotator."""
    items: dict[str, dict[str, dict[str, set[Extent]]]] = defaultdict(dict)
    for item, annotator in answers[PAIR].to_numpy().tolist():
        items[item][annotator] = {}
    if (spans := annotations.spans) is not None:
        rows = spans.loc[spans["question"] == question, [*PAIR, "label", "start", "end"]]
        for item, annotator, label, start, end in rows.to_numpy().tolist():
            if (marks := items.get(item, {}).get(annotator)) is not None:
                marks.setdefault(label, set()).add((start, end))
    return dict(items)


def _measure(
    annotations: Annotations, question: SpanQuestion, answers: pd.DataFrame, sample: Sample
) -> SpanAgreement:
    items = marks_by_item(annotations, question.name, answers)
    shared = {item: people for item, people in items.items() if len(people) > 1}
    sizes = Counter[str]()
    for people in items.values():
        for marks in people.values():
            sizes.update({label: len(spans) for label, spans in marks.items()})
    labels = list(dict.fromkeys((*question.labels, *sizes)))
    matches, pairs = _match(shared, labels)
    has_text = question.text_column in annotations.items
    texts = annotations.items[question.text_column].fillna("").to_dict() if has_text else None
    alphas = _token_alphas(shared, texts, labels)

    def figures(label: str | None, spans: int, counts: Floats) -> SpanFigures:
        exact, overlap = (_f1(counts[:, column], counts[:, 0]) for column in (1, 2))
        return SpanFigures(label, spans, exact, overlap, alphas[label])

    totals = matches.sum(axis=1)
    raters = np.array([len(people) for people in shared.values()], dtype=np.int64)
    unmatched = (totals[:, 0] - 2 * totals[:, 1]) / (raters * (raters - 1) / 2)
    by_item = pd.DataFrame({"item_id": list(shared), "answers": raters, "unmatched": unmatched})
    return SpanAgreement(
        question=question,
        sample=sample,
        items=len(items),
        annotators=answers["annotator_id"].nunique(),
        overall=figures(None, sizes.total(), totals),
        by_label=tuple(
            figures(label, sizes[label], matches[:, at]) for at, label in enumerate(labels)
        ),
        pairs=pairs,
        by_item=by_item.sort_values("unmatched", ascending=False, kind="stable", ignore_index=True),
    )


def _match(items: _Items, labels: list[str]) -> tuple[Floats, pd.DataFrame]:
    """Items x labels x (spans, exact matches, overlapping matches) over all pairs; and by pair."""
    matches = np.zeros((len(items), len(labels), 3))
    position = {label: at for at, label in enumerate(labels)}
    pairs: dict[tuple[str, str], list[int]] = defaultdict(lambda: [0, 0, 0, 0])
    for row, people in zip(matches, items.values(), strict=True):
        for first, second in combinations(sorted(people), 2):
            tally = pairs[first, second]
            tally[3] += 1
            for label in people[first].keys() | people[second].keys():
                one, other = people[first].get(label, set()), people[second].get(label, set())
                overlap = len(one) if one == other else overlapping_matches(one, other)
                for at, count in enumerate((len(one) + len(other), len(one & other), overlap)):
                    row[position[label], at] += count
                    tally[at] += count
    table = pd.DataFrame(
        [
            (*names, shared, *(2 * n / spans if spans else math.nan for n in (exact, overlap)))
            for names, (spans, exact, overlap, shared) in pairs.items()
        ],
        columns=["first", "second", "shared", "span_f1", "span_f1_overlap"],
    )
    return matches, table.sort_values("shared", ascending=False, kind="stable", ignore_index=True)


def overlapping_matches(one: Collection[Extent], other: Collection[Extent]) -> int:
    """The most pairs of overlapping spans, with no span used twice.

    The span that ends first can lose nothing by taking the partner that ends first.
    """
    waiting = sorted(
        ((end, start, side) for side, s in enumerate((one, other)) for start, end in s)
    )
    matches = 0
    while waiting:
        end, _, side = waiting.pop(0)
        partner = next((span for span in waiting if span[2] != side and span[1] < end), None)
        if partner:
            waiting.remove(partner)
            matches += 1
    return matches


def _f1(matches: Floats, spans: Floats) -> Figure:
    """Twice the matches over the spans, with Wilson's interval at the effective sample size."""
    items = int(np.count_nonzero(spans))
    if not items:
        return undefined(_UNMARKED if len(spans) else NO_OVERLAP)
    f1 = float(2 * matches.sum() / spans.sum())
    variance = float((((2 * matches - f1 * spans) / spans.sum()) ** 2).sum())
    effective = f1 * (1 - f1) / variance * (items - 1) / items if variance > 1e-15 else items
    return Figure(f1, proportion(f1, max(round(effective), 1)).ci, items)


class TextTokens:
    """A text's words and signs. In Chinese, Japanese and Thai each character is a token."""

    def __init__(self, text: str) -> None:
        self.extents = [token.span() for token in _TOKEN.finditer(text)]

    def __len__(self) -> int:
        return len(self.extents)

    def touched(self, spans: Iterable[Extent]) -> set[int]:
        """The positions of the tokens that any of the spans covers, if only in part."""
        starts, ends = self._bounds
        return {
            token
            for start, end in spans
            for token in range(bisect_right(ends, start), bisect_left(starts, end))
        }

    @cached_property
    def _bounds(self) -> tuple[list[int], list[int]]:
        return [start for start, _ in self.extents], [end for _, end in self.extents]


def _token_alphas(
    items: _Items, texts: Mapping[Hashable, Any] | None, labels: list[str]
) -> dict[str | None, Figure]:
    """For each label against its absence, and under None for a token's whole set of labels."""
    if texts is None:
        reason = "The text is not known, so it cannot be cut into tokens."
        return dict.fromkeys((None, *labels), undefined(reason))
    sizes = np.zeros(len(items))
    apart: dict[str | None, Floats] = {label: np.zeros(len(items)) for label in (None, *labels)}
    given: dict[str | None, dict[Hashable, Floats]] = {
        label: defaultdict(lambda: np.zeros(len(items))) for label in apart
    }
    for row, (item, people) in enumerate(items.items()):
        tokens, raters = TextTokens(str(texts.get(item, ""))), len(people)
        sizes[row] = len(tokens) * raters
        for label, counts, times in _marked_tokens(people, tokens):
            unmarked = raters - sum(counts.values())
            alike = unmarked**2 + sum(count**2 for count in counts.values())
            apart[label][row] += times * (raters**2 - alike) / (raters - 1)
            for category, count in counts.items():
                given[label][category][row] += times * count
    return {label: _alpha(apart[label], list(given[label].values()), sizes) for label in apart}


def _marked_tokens(
    people: Mapping[str, Marks], tokens: TextTokens
) -> Iterator[tuple[str | None, Mapping[Any, int], int]]:
    """A label, how many people gave a token each category, and how many tokens are like that."""
    by_token: dict[int, list[tuple[str, ...]]] = defaultdict(list)
    for marks in people.values():
        own: dict[int, tuple[str, ...]] = defaultdict(tuple)
        for label in sorted(marks):
            for token in tokens.touched(marks[label]):
                own[token] += (label,)
        for token, labels in own.items():
            by_token[token].append(labels)
    for sets, times in Counter(map(tuple, by_token.values())).items():
        yield None, Counter(sets), times
        for label, count in Counter(label for labels in sets for label in labels).items():
            yield label, {label: count}, times


def _alpha(apart: Floats, marked: list[Floats], sizes: Floats) -> Figure:
    if not sizes.any():
        return undefined(NO_OVERLAP)
    if not marked:
        return undefined(_UNMARKED)
    counts = np.column_stack([*marked, sizes - sum(marked)])
    totals = counts.sum(axis=0)
    return clustered_alpha(apart, counts @ (totals.sum() - totals), sizes, totals)
