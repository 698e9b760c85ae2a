"""Where spans lie in the text that acal shows and exports, as indices of a Python string.

Offsets in plain text count code points, or UTF-16 units in some files. Offsets in HTML depend on
whether it was shown in a frame or inline. A span's own words tell which, and where they do not, it
goes with the other spans of its control.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd

from acal.data import markup
from acal.data.annotations import PAIR, SPAN_COLUMNS
from acal.data.fields import TextField
from acal.data.label_config import LabelConfig
from acal.data.questions import SpanQuestion
from acal.data.results import Parts, Span, marks_html, spans
from acal.data.tags import Data
from acal.errors import Note

_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
_SPACING = re.compile(r"\s+|\\n")
"""Label Studio writes a line break in a span's words as a backslash and an n."""

Marked = tuple[Span, Data]
"""A span and its task."""


def span_table(
    config: LabelConfig, answers: pd.DataFrame, results: Iterable[Parts], data: Mapping[str, Data]
) -> tuple[pd.DataFrame, tuple[SpanQuestion, ...]]:
    """A row of `SPAN_COLUMNS` for each span of these answers, and the questions of the spans."""
    questions = {question.name: question for question in config.span_questions}
    not_on_text = {tag.name for tag in config.root.walk()} - questions.keys()
    pairs: list[list[str]] = []
    by_control: dict[str, dict[int, Marked]] = defaultdict(dict)
    in_html: set[str] = set()
    for pair, result in zip(answers[PAIR].to_numpy().tolist(), results, strict=True):
        in_html.update(marks_html(result))
        for span in dict.fromkeys(spans(result)):
            if span.control not in not_on_text:
                by_control[span.control][len(pairs)] = span, data.get(pair[0], {})
                pairs.append(pair)
    rows = {}
    for name, marked in by_control.items():
        question = questions.get(name) or SpanQuestion(name, ())
        if config.text_fields:
            field = config.text_field(question.text_column)
        else:
            field = marked_field(marked.values(), name in in_html)
        labels = dict.fromkeys((*question.labels, *(span.label for span, _ in marked.values())))
        column = _column_of_words(field, next(iter(marked.values()))[1]) if field else ""
        questions[name] = replace(question, labels=tuple(labels), text_column=column)
        for row, span in zip(marked, placed(field, list(marked.values())), strict=True):
            rows[row] = *pairs[row], name, span.label, span.start, span.end, span.text
    table = pd.DataFrame([rows[row] for row in sorted(rows)], columns=SPAN_COLUMNS)
    table = table.astype({"start": np.int64, "end": np.int64})
    return table.drop_duplicates(ignore_index=True), tuple(questions.values())


def unplaced_notes(results: Iterable[Parts]) -> Iterator[Note]:
    """Early versions of Label Studio saved only the paths to a span's nodes."""
    parts = (p for result in results for p in result if p.get("type") == "hypertextlabels")
    if lacking := sum(not any(spans([part])) and not any(marks_html([part])) for part in parts):
        yield Note(
            f"Spans in HTML that have no globalOffsets: {lacking:,}. They count as not marked. "
            "Label Studio adds the offsets when an annotation is saved again."
        )


def spans_as_shown(config: LabelConfig, result: Parts, data: Data) -> list[Span]:
    """One answer's spans."""
    fields = {q.name: config.text_field(q.text_column) for q in config.span_questions}
    return [placed(fields.get(span.control), [(span, data)])[0] for span in spans(result)]


def marked_field(marked: Collection[Marked], is_html: bool) -> TextField | None:
    """With no config: the data that has a span's words at its offsets."""
    for span, task in marked:
        # A tag is often named after its data, and a page may have its plain words beside it.
        names = [span.target, *(task if span.text else ("html", "text"))]
        texts = [name for name in names if isinstance(task.get(name), str)]
        for name in sorted(texts, key=lambda name: is_html and "<" not in task[name]):
            field = TextField(name, "hypertext" if is_html else "text")
            if not span.text or any(_fits(span, one) for one in _readings(field, span, task)):
                return field
    return None


def placed(field: TextField | None, marked: Sequence[Marked]) -> list[Span]:
    """The spans of one control, each with its offsets and words in `field.read` of its task."""
    if field is None:
        return [span for span, _ in marked]
    readings = [_readings(field, span, task) for span, task in marked]
    fitting = [[_fits(m[0], one) for one in own] for m, own in zip(marked, readings, strict=True)]
    usual = int(sum(second - first for first, second in fitting) > 0)
    found = []
    for (span, task), own, fits in zip(marked, readings, fitting, strict=True):
        if any(fits) or not span.text:
            found.append(own[usual if fits[0] == fits[1] else fits.index(True)])
        elif field.tag == "hypertext":
            found.append(_nearest(own[usual]._replace(text=span.text), field.read(task)))
        else:
            found.append(span)
    return found


def _column_of_words(field: TextField, task: Data) -> str:
    """A file's HTML is kept under a prefix, and the column without the prefix has its words."""
    bare = field.path.partition(".")[2]
    return bare if field.tag == "hypertext" and {field.path, bare} <= task.keys() else field.path


def _readings(field: TextField, span: Span, task: Data) -> list[Span]:
    """The span by each of the two ways of counting, the likelier first."""
    text = field.source(task)
    extents = [(span.start, span.end)] * 2
    if field.tag == "hypertext":
        pieces, text = _page(text)
        for at, inline in enumerate((field.inline, not field.inline)):
            start = markup.position(pieces, span.start, inline=inline, is_end=False)
            end = markup.position(pieces, span.end, inline=inline, is_end=True)
            extents[at] = start, max(min(end, len(text)), start + 1)
    elif not text.isascii() and _ASTRAL.search(text, 0, span.end):
        units = text.encode("utf-16-le")
        start, end = (len(units[: 2 * n].decode("utf-16-le", "replace")) for n in extents[0])
        extents[1] = start, max(end, start + 1)
    elif text[span.start : span.end] == span.text:
        return [span, span]
    names = span.control, span.target, span.label
    return [Span(*names, start, end, text[start:end]) for start, end in extents]


def _fits(span: Span, reading: Span) -> bool:
    """A span that was saved without its words fits wherever it lies within the text."""
    if not span.text:
        return len(reading.text) == reading.end - reading.start
    return span.text == reading.text or _bare(span.text) == _bare(reading.text)


def _nearest(span: Span, text: str) -> Span:
    """A browser mends faulty HTML in ways that can move every offset a little."""
    words = re.finditer(r"\s*".join(map(re.escape, _bare(span.text))) or r"\s", text)
    found = min(words, key=lambda match: abs(match.start() - span.start), default=None)
    return span._replace(start=found.start(), end=found.end(), text=found[0]) if found else span


def _bare(words: str) -> str:
    return _SPACING.sub("", words)


@lru_cache(maxsize=16)
def _page(html: str) -> tuple[list[markup.Piece], str]:
    pieces = markup.pieces_of(html)
    return pieces, markup.words_of(pieces)
