"""HTML as the words that it shows, and as the characters that Label Studio counts in it.

Its `globalOffsets` count every character of a page's text nodes, shown or not, and one for a <br>.
"""

from collections.abc import Iterable
from html.parser import HTMLParser
from typing import NamedTuple

_INLINE = frozenset({"a", "b", "code", "em", "i", "mark", "span", "strong", "sub", "sup", "u"})
_HEAD = frozenset({"html", "head", "base", "link", "meta", "script", "style", "title"})
_REMOVED = ("script", "iframe")
"""Label Studio takes these out before it shows a page."""


class Piece(NamedTuple):
    text: str
    is_shown: bool
    is_counted: bool
    in_head: bool
    """Before the body, so that it counts only where the page is shown `inline`."""


def pieces_of(html: str) -> list[Piece]:
    reader = _Reader()
    reader.feed(html.replace("\r\n", "\n"))
    reader.close()
    return reader.pieces


def words_of(pieces: Iterable[Piece]) -> str:
    return " ".join("".join(piece.text for piece in pieces if piece.is_shown).split())


def position(pieces: Iterable[Piece], offset: int, *, inline: bool, is_end: bool) -> int:
    """Where an offset lies in `words_of`. Between two blocks, an end belongs to the first."""
    before = []
    for piece in pieces:
        if piece.is_counted and (inline or not piece.in_head):
            if offset < len(piece.text) + is_end:
                before.append(piece._replace(text=piece.text[:offset]))
                break
            offset -= len(piece.text)
        before.append(piece)
    # A last character keeps the space before it from being stripped.
    return len(words_of([*before, Piece(".", True, False, False)])) - 1


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[Piece] = []
        self._opened, self._in_head = "", True

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._in_head &= tag in _HEAD
        if tag == "br":
            self._add(" ")
        self.handle_endtag(tag)
        self._opened = tag

    def handle_endtag(self, tag: str) -> None:
        self._opened = ""
        if tag not in _INLINE:
            self._add(" ", is_counted=False)

    def handle_data(self, data: str) -> None:
        if self._opened == "pre":
            data, self._opened = data.removeprefix("\n"), ""
        if self._in_head and self._opened not in ("script", "style", "title") and data.strip():
            words = data.lstrip(" \t\n\r\f")
            self._add(data.removesuffix(words))
            data, self._in_head = words, False
        self._add(data, self._opened not in ("script", "style"), self._opened not in _REMOVED)

    def _add(self, text: str, is_shown: bool = True, is_counted: bool = True) -> None:
        self.pieces.append(Piece(text, is_shown, is_counted, self._in_head))
