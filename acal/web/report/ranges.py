"""What the pages draw of a `Prevalence`: figures with their intervals, in rows on one axis."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from acal.analysis.prevalence.result import Figures, Interval, Prevalence
from acal.data.questions import as_number
from acal.numbers import joined
from acal.web.report.charts import Tick, round_axis

_MOST_UNSORTED, _MOST_COMPARED, _MOST_GAPS, _MOST_MAJORITIES = 6, 3, 10, 3


class Range(NamedTuple):
    name: str
    figure: Interval
    tag: str = ""
    is_thin: bool = False
    text: str = ""
    at: Sequence[float] = ()
    """The value and the two ends, in percent of the axis."""


class Ranges(NamedTuple):
    title: str
    rows: list[Range]
    ticks: list[Tick]
    zero: float | None
    """Where a line marks no difference."""

    @property
    def name_width(self) -> int:
        """In characters."""
        return max([8, *(len(row.name) + 2 * len(row.tag) for row in self.rows)])


def overall_ranges(found: Prevalence, most: int | None = None) -> Iterator[Ranges]:
    """Each label's share, and on a scale the mean. `most` cuts a long list of unordered labels."""
    whole, question = found.overall, found.question
    labels, title = list(question.labels), "The share of the team that would choose each label"
    if question.scale == "nominal" and len(labels) > _MOST_UNSORTED:
        labels = found.commonest(most or len(labels))
        if len(labels) < len(question.labels):
            title += f": the {len(labels)} commonest of {len(question.labels):,}"
    rows = [Range(label, whole.shares[label]) for label in labels]
    yield _laid_out(title, rows, Interval.as_share, [0], "%")
    if whole.mean:
        numbers = [number for label in labels if (number := as_number(label)) is not None]
        title, ends = "The team's mean answer", question.bins.centres if question.bins else numbers
        if len(ends) < len(labels):
            title, ends = f'{title}, from 1 for "{labels[0]}"', [1, len(labels)]
        yield _laid_out(title, [Range("Mean", whole.mean)], Interval.as_number, ends)


def part_ranges(
    found: Prevalence, name: str, labels: Sequence[str] = ()
) -> Iterator[tuple[Ranges, Ranges]]:
    """The parts and their largest differences: by default for the mean, or the commonest labels."""
    if found.overall.mean and not labels:
        yield _compared(found, name, None)
        return
    for label in labels or found.commonest(_MOST_COMPARED):
        yield _compared(found, name, label)


def majority_sentence(found: Prevalence) -> str:
    shares = found.overall.majority
    first, *rest = sorted(shares, key=lambda label: -(shares[label].value or 0))[:_MOST_MAJORITIES]
    said = [f'"{first}" on {shares[first].as_share()} of the items']
    said += [f'"{label}" on {shares[label].as_share()}' for label in rest]
    return f"More than half of the team would choose {joined(said)}."


def _compared(found: Prevalence, name: str, label: str | None) -> tuple[Ranges, Ranges]:
    def of(figures: Figures) -> Interval:
        return (figures.mean if label is None else figures.shares[label]) or Interval(None, None)

    parts = found.by[name]
    rows = [
        Range(key, of(part), "thin" * part.thin if part.answers else "no answers", part.thin)
        for key, part in parts.items()
    ]
    gaps = [
        Range(
            f"{row.first} less {row.second}",
            of(row),
            "clear" * of(row).excludes_zero,
            parts[row.first].thin or parts[row.second].thin,
        )
        for row in found.differences
        if row.by == name
    ]
    title = "Differences"
    if len(gaps) > _MOST_GAPS:
        title = f"The {_MOST_GAPS} clearest of {len(gaps):,} differences"
        gaps.sort(key=lambda gap: -abs(gap.figure.value or 0) / max(gap.figure.margin, 1e-9))
        del gaps[_MOST_GAPS:]
    if label is None:
        return (
            _laid_out("The team's mean answer", rows, Interval.as_number),
            _laid_out(title, gaps, lambda gap: gap.as_number("+"), [0], is_gap=True),
        )
    share = f'The share of the team that would choose "{label}"'
    return (
        _laid_out(share, rows, Interval.as_share, [0], "%"),
        _laid_out(f"{title}, in points", gaps, _points, [0], "points", is_gap=True),
    )


def _points(gap: Interval) -> str:
    return gap.as_points().replace(" points", "")


def _laid_out(
    title: str,
    rows: Sequence[Range],
    worded: Callable[[Interval], str],
    reach: Sequence[float] = (),
    unit: str = "",
    is_gap: bool = False,
) -> Ranges:
    """The axis holds every interval, and `reach`. A unit is in hundredths."""
    times = 100 if unit else 1
    ends = [*reach, *(times * end for row in rows for end in row.figure.ci or ())] or [0]
    span, ticks = round_axis(min(ends), max(ends))

    def placed(*values: float) -> list[float]:
        return [round(float(np.interp(times * value, span, (0, 100))), 2) for value in values]

    def drawn(row: Range) -> Range:
        figure = row.figure
        at = placed(figure.value or 0, *figure.ci) if figure.ci else ()
        return row._replace(text=worded(figure), at=at)

    ticks = [tick._replace(text=tick.text + "%" * (unit == "%")) for tick in ticks]
    return Ranges(title, list(map(drawn, rows)), ticks, placed(0)[0] if is_gap else None)
