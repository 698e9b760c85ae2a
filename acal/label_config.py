"""Label Studio's labelling config: the questions in it, and the answers in a result."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from html.parser import HTMLParser
from typing import Any, Literal
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from acal.errors import AcalError
from acal.questions import NO, YES, Question, option_question

Result = list[dict[str, Any]]
"""An annotation's or a prediction's `result`, as Label Studio stores it."""

_VARIABLE = re.compile(r"\$(\w+)")
_TEXT_TAGS = ("text", "hypertext", "paragraphs")


@dataclass(frozen=True)
class Control:
    """A `Choices` or `Rating` tag. `labels` are the stored values: aliases, where given."""

    name: str
    to_name: str
    kind: Literal["single", "multiple", "rating"]
    labels: tuple[str, ...]
    titles: Mapping[str, str] = field(default_factory=dict)
    """Each choice as annotators see it."""
    descriptions: Mapping[str, str] = field(default_factory=dict)
    """Each choice's title with its hint."""
    conditional: bool = False
    """Shown only after certain other answers, so no tick need not mean "no"."""

    def questions(self, ordinal: bool = False) -> list[Question]:
        if self.kind == "multiple":
            return [option_question(self.name, option) for option in self.labels]
        ordered = ordinal or self.kind == "rating"
        return [Question(self.name, self.labels, "ordinal" if ordered else "nominal")]


@dataclass(frozen=True)
class TextField:
    """A `Text`, `HyperText` or `Paragraphs` tag. `path` leads to its value in a task's data."""

    path: str
    tag: str
    text_key: str = "text"
    name_key: str = "author"

    def read(self, data: Mapping[str, Any]) -> str:
        value: Any = data
        for key in [self.path] if self.path in data else self.path.split("."):
            value = value.get(key) if isinstance(value, Mapping) else None
        if value is None:
            return ""
        if self.tag == "paragraphs" and isinstance(value, list):
            value = "\n".join(self._turn(turn) for turn in value)
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        # JSON can carry half an emoji, which no tokenizer or file will take.
        text = text.encode(errors="replace").decode()
        return plain_text(text) if self.tag == "hypertext" else text

    def _turn(self, turn: object) -> str:
        if not isinstance(turn, Mapping):
            return str(turn)
        speaker, text = turn.get(self.name_key), turn.get(self.text_key) or ""
        return f"{speaker}: {text}" if speaker else str(text)


@dataclass(frozen=True)
class LabelConfig:
    """The parts of a labelling config that acal understands."""

    xml: str
    controls: tuple[Control, ...]
    text_fields: tuple[TextField, ...]
    shown_fields: frozenset[str]
    """Every data field that the config displays, in a `Header` too."""

    @classmethod
    def parse(cls, xml: str) -> "LabelConfig":
        try:
            root = ElementTree.fromstring(xml.strip())
        except (ParseError, DefusedXmlException) as error:
            raise AcalError(
                f"The labelling config is not valid XML: {error}. "
                "Mend it in Label Studio's Labeling Interface settings, or in its file."
            ) from error
        fields = {f.path: f for element in root.iter() if (f := _text_field(element))}
        controls = tuple(_controls(root, conditional=False))
        if not fields or not controls:
            missing = (
                "no Choices (with two or more Choice tags) or Rating on the whole text"
                if fields
                else 'no Text, HyperText or Paragraphs tag with a value like "$text"'
            )
            raise AcalError(
                f"The labelling config is not supported: it has {missing}. "
                "Add one; label_config.xml is an example."
            )
        shown = {
            name
            for element in root.iter()
            for value in (*element.attrib.values(), element.text or "")
            for name in _VARIABLE.findall(value)
        }
        return cls(xml, controls, tuple(fields.values()), frozenset(shown | set(fields)))

    def questions(self, ordinal: Collection[str] = ()) -> tuple[Question, ...]:
        """Its questions; the single choices named in `ordinal` are scales."""
        return tuple(q for c in self.controls for q in c.questions(c.name in ordinal))

    def text(self, data: Mapping[str, Any]) -> tuple[str, ...]:
        """What an annotator reads of a task."""
        return tuple(text_field.read(data) for text_field in self.text_fields)

    def shown_data(self, data: Mapping[str, Any]) -> dict[str, Any]:
        """The fields that the config displays. Label Studio refuses a null or missing one."""
        shown = {name: data.get(name) for name in sorted(self.shown_fields)}
        dialogues = {f.path for f in self.text_fields if f.tag == "paragraphs"}
        return {
            name: value if value is not None else [] if name in dialogues else ""
            for name, value in shown.items()
            if name in data or "." not in name
        }

    def answers(self, given: Mapping[str, Sequence[str]]) -> dict[str, str]:
        """The label for each question, from `chosen_values`. Labels off the scale are passed on."""
        answers: dict[str, str] = {}
        for control in self.controls:
            values = given.get(control.name, [])
            if control.kind != "multiple":
                if values:
                    answers[control.name] = values[0]
            elif control.name in given or not control.conditional:
                for option in control.labels:
                    name = option_question(control.name, option).name
                    answers[name] = YES if option in values else NO
        return answers

    def other_parts(self, result: Result) -> Result:
        """The parts of a result that answer none of the questions."""
        names = {control.name for control in self.controls}
        return [part for part in result if part.get("from_name") not in names]

    def result(self, answers: Mapping[str, str]) -> Result:
        """The result that gives these answers: the inverse of `answers`."""
        parts: Result = []
        for control in self.controls:
            value: dict[str, Any]
            if control.kind == "multiple":
                options = {o: option_question(control.name, o).name for o in control.labels}
                if not any(name in answers for name in options.values()):
                    continue
                value = {"choices": [o for o, name in options.items() if answers.get(name) == YES]}
            elif control.name not in answers:
                continue
            elif control.kind == "rating":
                value = {"rating": int(answers[control.name])}
            else:
                value = {"choices": [answers[control.name]]}
            kind = "rating" if control.kind == "rating" else "choices"
            parts.append(
                {"from_name": control.name, "to_name": control.to_name, "type": kind}
                | {"value": value}
            )
        return parts


def chosen_values(result: Sequence[Mapping[str, Any]]) -> dict[str, list[str]]:
    """The choices or the rating in a result, by control. Those on a span of text are left out."""
    chosen: dict[str, list[str]] = {}
    for part in result:
        value, name = part.get("value"), part.get("from_name")
        if not isinstance(value, Mapping) or not isinstance(name, str) or "start" in value:
            continue
        if isinstance(choices := value.get("choices"), list):
            # A nested choice is stored as its path.
            chosen[name] = [str(c[-1] if isinstance(c, list) and c else c) for c in choices]
        elif rating := value.get("rating"):
            chosen[name] = [f"{rating:g}" if isinstance(rating, float) else str(rating)]
    return chosen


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


def _attributes(element: Element) -> dict[str, str]:
    # Label Studio reads tag and attribute names in any letter case.
    return {name.lower(): value for name, value in element.attrib.items()}


def _text_field(element: Element) -> TextField | None:
    tag, attributes = element.tag.lower(), _attributes(element)
    variable = re.search(r"\$(\w+(?:\.\w+)*)", attributes.get("value", ""))
    if tag not in _TEXT_TAGS or not variable or attributes.get("valuetype") == "url":
        return None
    keys = attributes.get("textkey", "text"), attributes.get("namekey", "author")
    return TextField(variable[1], tag, *keys)


def _controls(element: Element, conditional: bool) -> Iterator[Control]:
    tag, attributes = element.tag.lower(), _attributes(element)
    conditional = conditional or "visiblewhen" in attributes
    if tag not in ("choices", "rating"):
        for child in element:
            yield from _controls(child, conditional)
        return
    if "true" in (attributes.get("perregion"), attributes.get("peritem")):
        return
    name, to_name = attributes.get("name", ""), attributes.get("toname", "")
    if tag == "rating":
        top = attributes.get("maxrating", "5")
        if not top.isdecimal() or not 2 <= int(top) <= 1000:
            raise AcalError(f"The Rating {name!r} has maxRating={top!r}. Use a number from 2 up.")
        yield Control(name, to_name, "rating", tuple(str(n + 1) for n in range(int(top))))
        return
    titles: dict[str, str] = {}
    descriptions: dict[str, str] = {}
    for choice in (_attributes(child) for child in element.iter() if child.tag.lower() == "choice"):
        shown, hint = choice.get("value", ""), choice.get("hint")
        label = choice.get("alias") or shown
        titles[label], descriptions[label] = shown, f"{shown}: {hint}" if hint else shown
    multiple = attributes.get("choice") == "multiple"
    if len(titles) >= (1 if multiple else 2):
        kind: Literal["single", "multiple"] = "multiple" if multiple else "single"
        yield Control(name, to_name, kind, tuple(titles), titles, descriptions, conditional)
