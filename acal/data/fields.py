"""What a config shows of a task: its texts, its media, and all the data that it reads."""

import base64
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from acal.data.markup import pieces_of, words_of
from acal.data.tags import EACH, Data, Tag, Variable, render, variables_in, written

MediaKind = Literal["image", "audio", "video", "other"]

_ENTRY_KEYS = {
    "paragraphs": ("text", "author"),
    "chat": ("content", "role"),
    "dialog": ("text", "name"),
    "list": ("body", "title"),
}
"""For tags that show a list: the keys of an entry's text and of its heading."""
_LISTS = frozenset(("value", kind) for kind in _ENTRY_KEYS)
_TEXT_TAGS = ("text", "hypertext", "markdown", "table", *_ENTRY_KEYS)
_MEDIA_TAGS: dict[str, MediaKind] = {
    "image": "image",
    "audio": "audio",
    "audioplus": "audio",
    "video": "video",
    "pdf": "other",
    "timeseries": "other",
}
OBJECT_TAGS = frozenset({*_TEXT_TAGS, *_MEDIA_TAGS} - {"markdown", "dialog"})
"""The tags that a control can be about."""


@dataclass(frozen=True)
class TextField:
    """A text that annotators read. `path` leads to it in a task's data, and names its column."""

    path: str
    tag: str
    text_key: str = "text"
    name_key: str = "author"
    template: str = ""
    """Set when the text is put together, as in "Q: $a A: $b". `path` is then only a name."""
    encoded: bool = False
    inline: bool = False
    """HTML that is shown without a frame of its own."""

    @property
    def variables(self) -> list[Variable]:
        return variables_in(self.template) or [Variable(self.path)]

    def read(self, data: Data) -> str:
        text = self.source(data)
        return plain_text(text) if self.tag == "hypertext" else text

    def source(self, data: Data) -> str:
        """As the editor is given it, with any markup."""
        if self.template:
            text = render(self.template, data)
        elif isinstance(value := data.get(self.path), str):
            text = written(value)
        else:
            text = "\n".join(map(self._shown, Variable(self.path).values(data)))
        if self.encoded:
            with suppress(ValueError):
                text = base64.b64decode(text).decode(errors="replace")
        return text

    def _shown(self, value: object) -> str:
        if self.tag == "table" and isinstance(value, Mapping):
            value = "\n".join(f"{name}: {written(cell)}" for name, cell in value.items())
        elif self.tag in _ENTRY_KEYS and isinstance(value, list):
            value = "\n".join(map(self._entry, value))
        return written(value)

    def _entry(self, entry: object) -> str:
        if not isinstance(entry, Mapping):
            return str(entry)
        speaker = entry.get(self.name_key)
        text = entry.get(self.text_key) or plain_text(str(entry.get("html") or ""))
        return f"{speaker}: {text}" if speaker else str(text)


@dataclass(frozen=True)
class MediaField:
    """A link to something that the editor fetches. A text behind a link is of the kind "other"."""

    path: str
    kind: MediaKind

    def links(self, data: Data) -> list[str]:
        """Several for a `valueList` or within a `Repeater`; none if the task lacks it."""
        values = Variable(self.path).values(data)
        listed = [v for value in values for v in (value if isinstance(value, list) else [value])]
        return [link for link in listed if isinstance(link, str) and link.strip()]


def text_fields(tags: Sequence[Tag], marked: Collection[str]) -> dict[str, TextField]:
    """By tag name. `marked` names the tags that spans are marked on.

    A `Header` is wording around the text, and counts as text only where there is no other.
    """
    for kinds in (_TEXT_TAGS, ("header",)):
        shown = [t for t in tags if t.kind in kinds and _value(t) and not _is_fetched(t)]
        if shown:
            read = {variable.path for tag in shown for variable in _value(tag)}
            return {
                tag.name or _value(tag)[0].path: _text_field(tag, tag.name in marked, read)
                for tag in shown
            }
    return {}


def media_fields(tags: Sequence[Tag]) -> Iterator[MediaField]:
    for tag in tags:
        if tag.kind in _MEDIA_TAGS or (tag.kind in _TEXT_TAGS and _is_fetched(tag)):
            for variable in _value(tag) + variables_in(tag.get("valuelist")):
                yield MediaField(variable.path, _MEDIA_TAGS.get(tag.kind, "other"))
        for variable in variables_in(tag.get("audiourl")):
            yield MediaField(variable.path, "audio")


def variables_read(tag: Tag) -> Iterator[Variable]:
    """What the editor reads of a task's data for this tag."""
    for attribute, value in tag.attributes.items():
        for variable in variables_in(value):
            if (tag.kind, attribute) == ("repeater", "on"):
                # It needs the number of entries, and none of their keys.
                yield Variable(f"{variable.path}.{EACH}.$")
            elif (tag.kind, attribute) == ("paragraphs", "value"):
                keys = *_entry_keys(tag), "start", "end", "duration"
                yield from (Variable(f"{variable.path}.{EACH}.{key}") for key in keys)
            else:
                yield variable
    if tag.name and tag.get("value").startswith("$") and tag.kind != "paragraphs":
        # On import, Label Studio asks for all that follows the dollar sign as one key.
        yield Variable(tag.get("value")[1:])
    if tag.kind == "timeseries" and not tag.get("value"):
        columns = (inner.get("column") or inner.get("timecolumn") for inner in tag.walk())
        yield from map(Variable, filter(None, columns))


def blanks(tag: Tag) -> Iterator[tuple[Variable, Any]]:
    """What stands in for data that a task lacks: Label Studio refuses a null or missing field."""
    for attribute, value in tag.attributes.items():
        is_list = attribute in ("on", "valuelist") or (attribute, tag.kind) in _LISTS
        for variable in variables_in(value):
            yield variable, [] if is_list else ""


def _value(tag: Tag) -> list[Variable]:
    return variables_in(tag.get("value"))


def _is_fetched(tag: Tag) -> bool:
    return tag.get("valuetype").lower() == "url" or bool(tag.get("resolver"))


def _entry_keys(tag: Tag) -> tuple[str, str]:
    text_key, name_key = _ENTRY_KEYS.get(tag.kind, _ENTRY_KEYS["paragraphs"])
    return tag.get("textkey", text_key), tag.get("namekey", name_key)


def _text_field(tag: Tag, is_marked: bool, read: Collection[str]) -> TextField:
    first, *more = _value(tag)
    # Fixed words around one variable are the same on every task, but spans' offsets count them.
    is_composed = more or (is_marked and tag.get("value") != f"${first.path}")
    # A text of several fields goes by its tag's name, unless a field of some text has that name.
    joined = "_".join(variable.path for variable in (first, *more))
    return TextField(
        tag.name if more and tag.name and tag.name not in read else joined,
        tag.kind,
        *_entry_keys(tag),
        template=tag.get("value") if is_composed else "",
        encoded=tag.get("encoding").startswith("base64"),
        inline=tag.is_set("inline"),
    )


def plain_text(html: str) -> str:
    """The words of an HTML fragment."""
    return words_of(pieces_of(html))
