"""HTML as the words that a reader sees."""

from html.parser import HTMLParser


def plain_text(html: str) -> str:
    """The words of an HTML fragment."""
    reader = _WordReader()
    reader.feed(html)
    reader.close()
    return " ".join("".join(reader.words).split())


class _WordReader(HTMLParser):
    _INLINE = frozenset({"a", "b", "code", "em", "i", "mark", "span", "strong", "sub", "sup", "u"})

    def __init__(self) -> None:
        super().__init__()
        self.words: list[str] = []
        self._hidden = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.handle_endtag(tag)
        self._hidden = tag in ("script", "style")

    def handle_endtag(self, tag: str) -> None:
        self._hidden = False
        if tag not in self._INLINE:
            self.words.append(" ")

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self.words.append(data)
