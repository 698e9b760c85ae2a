"""Everyone's spans on one text, laid over each other. A colour is a position in a palette."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

MOST_LANES = 8
_CONTEXT = 80

Mark = tuple[int, int, str]
"""A span's start, end and label."""


class Piece(NamedTuple):
    """A stretch of the text in which no span begins or ends."""

    text: str
    share: float
    """Of the annotators, those who marked it."""
    lanes: list[tuple[int, int]]
    """The number and colour of each line beneath it: an annotator's, in the label's colour."""
    title: str


class Marked(NamedTuple):
    text: str
    label: str
    colour: int
    annotators: list[str]


class Overlay(NamedTuple):
    pieces: list[Piece]
    annotators: list[str]
    lanes: int
    """0 where there are too many annotators for a line each."""
    colours: dict[str, int]
    """Of the labels that were used."""
    spans: list[Marked]


def overlay(
    text: str,
    marks: Mapping[str, Iterable[Mark]],
    labels: Sequence[str] = (),
    longest: int | None = None,
) -> Overlay:
    """`marks` is by annotator, and includes those who marked nothing.

    A text over `longest` is cut to the part where people first differ.
    """
    people = list(marks)
    who: dict[Mark, list[str]] = defaultdict(list)
    for person, own in marks.items():
        for mark in set(own):
            who[mark].append(person)
    spans = sorted(who)
    known = dict.fromkeys([*labels, *(label for _, _, label in spans)])
    colours = {label: at for at, label in enumerate(known)}
    low, high = 0, len(text)
    if longest and high > longest:
        split = next((mark[0] for mark in spans if len(who[mark]) < len(people)), 0)
        low = max(min(split - _CONTEXT, high - longest), 0)
        high = low + longest
        spans = [mark for mark in spans if mark[0] < high and mark[1] > low]
    lanes = len(people) if len(people) <= MOST_LANES else 0

    def piece(start: int, end: int) -> Piece:
        over = [mark for mark in spans if mark[0] <= start and end <= mark[1]]
        # Of one person's nested spans, the innermost shows.
        over.sort(key=lambda mark: mark[0] - mark[1])
        given = {person: mark[2] for mark in over for person in who[mark]}
        lines = [(n, colours[given[p]]) for n, p in enumerate(people[:lanes]) if p in given]
        title = "\n".join(f"{person}: {label}" for person, label in given.items())
        return Piece(text[start:end], len(given) / max(len(people), 1), lines, title)

    cuts = {low, high} | {cut for mark in spans for cut in mark[:2] if low < cut < high}
    pieces = [piece(start, end) for start, end in pairwise(sorted(cuts))]
    gap = [Piece(" [\u2026] ", 0, [], "")]
    return Overlay(
        gap * (low > 0) + pieces + gap * (high < len(text)),
        people,
        lanes,
        {label: colours[label] for label in known if any(mark[2] == label for mark in spans)},
        [Marked(text[m[0] : m[1]], m[2], colours[m[2]], who[m]) for m in spans],
    )
