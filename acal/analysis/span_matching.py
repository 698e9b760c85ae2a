"""Two people's spans on one text, matched with each other or cut into tokens."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable
from functools import cached_property

Extent = tuple[int, int]
"""A span's start and end."""

_UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_MARKS = r"\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_TOKEN = re.compile(rf"(?:[^\W{_UNSPACED}]|[{_MARKS}])+|\S")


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


class Tokens:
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
