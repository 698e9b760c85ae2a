"""A labelling config as a tree of tags, and what the editor makes of that tree for one task.

A variable is a tag's reference to the task's data, such as `$turns[0].text`.
"""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from xml.etree.ElementTree import Element, ParseError, tostring

from defusedxml import DefusedXmlException, ElementTree

from acal.errors import AcalError

Data = Mapping[str, Any]
"""A task's `data`."""
_Selection = dict[str, "_Selection | None"]
"""What to keep under each step. None keeps everything."""

SOURCE = "$source"
"""On a `Choice` that was filled in from task data: the variable that it came from."""
EACH = "{}"
"""The step to every entry of a list, as a `Repeater`'s index takes."""

_MEND = "Mend it in Label Studio's Labeling Interface settings, or in its file."
_VARIABLE = re.compile(r"\$(\w(?:[\w\[\].{}]*[\w\]}])?)")


@dataclass(frozen=True)
class Tag:
    """Label Studio reads the names of tags and attributes in any letter case."""

    spelling: str
    attributes: Mapping[str, str]
    children: tuple[Tag, ...] = ()
    conditional: bool = False
    """Shown only after certain other answers."""
    repeated: bool = False
    """Inside a `Repeater`."""

    def __str__(self) -> str:
        return f"the {self.spelling} tag {self.name!r}" if self.name else f"a {self.spelling} tag"

    @property
    def kind(self) -> str:
        return self.spelling.lower()

    @property
    def name(self) -> str:
        return self.get("name")

    @property
    def targets(self) -> list[str]:
        return [name.strip() for name in self.get("toname").split(",") if name.strip()]

    @property
    def is_about_regions(self) -> bool:
        """Answered for each region or page, or by marking one, and not once for the task."""
        return any(map(self.is_set, ("perregion", "peritem", "labeling")))

    def get(self, attribute: str, default: str = "") -> str:
        return self.attributes.get(attribute, default)

    def is_set(self, attribute: str) -> bool:
        return self.get(attribute) == "true"

    def walk(self) -> Iterator[Tag]:
        yield self
        for child in self.children:
            yield from child.walk()

    def refusal(self, fault: str, fix: str) -> AcalError:
        return AcalError(f"In the labelling config, {self} {fault}. {fix}")

    def for_task(self, data: Data, lists: Collection[str]) -> Tag:
        """With each `Repeater` written out, and options from the data in the tags of `lists`."""
        children, attributes = self.children, dict(self.attributes)
        if self.kind == "repeater":
            flag, count = self.get("indexflag", "{{idx}}"), len(_listed(self.get("on"), data))
            children = tuple(c._numbered(flag, n) for n in range(count) for c in children)
        children = tuple(child.for_task(data, lists) for child in children)
        if variables := variables_in(value := self.get("value")):
            if self.kind in lists:
                children += _options(_listed(attributes.pop("value"), data))
            elif self.kind == "choice":
                attributes |= {"value": render(value, data), SOURCE: variables[0].path}
        return replace(self, attributes=attributes, children=children, repeated=False)

    def _numbered(self, flag: str, number: int) -> Tag:
        attributes = {name: v.replace(flag, str(number)) for name, v in self.attributes.items()}
        children = tuple(child._numbered(flag, number) for child in self.children)
        return replace(self, attributes=attributes, children=children)


def parse_tags(xml: str) -> Tag:
    try:
        return _tag(ElementTree.fromstring(xml.strip()), conditional=False, repeated=False)
    except (ParseError, DefusedXmlException, RecursionError) as error:
        raise AcalError(f"The labelling config is not valid XML: {error}. {_MEND}") from error


def _tag(element: Element, conditional: bool, repeated: bool) -> Tag:
    attributes = {name.lower(): value for name, value in element.attrib.items()}
    conditional = conditional or "visiblewhen" in attributes or "whenchoicevalue" in attributes
    kind = element.tag.lower()
    if kind == "hypertext" or not len(element):
        # What a tag encloses takes the place of its value.
        inner = (element.text or "") + "".join(tostring(c, encoding="unicode") for c in element)
        if inner.strip() and kind != "style":
            attributes["value"] = inner.strip()
        return Tag(element.tag, attributes, (), conditional, repeated)
    children = tuple(_tag(c, conditional, repeated or kind == "repeater") for c in element)
    return Tag(element.tag, attributes, children, conditional, repeated)


def _listed(reference: str, data: Data) -> list[object]:
    found = next((variable.value(data) for variable in variables_in(reference)), None)
    return found if isinstance(found, list) else []


def _options(entries: object) -> tuple[Tag, ...]:
    return tuple(
        Tag(
            "Choice",
            {key: written(entry[key]) for key in ("value", "alias") if entry.get(key) is not None},
            _options(entry.get("children")),
        )
        for entry in (entries if isinstance(entries, list) else ())
        if isinstance(entry, Mapping)
    )


@dataclass(frozen=True)
class Variable:
    path: str

    @cached_property
    def steps(self) -> tuple[str, ...]:
        return tuple(EACH if "{" in s else s for s in re.findall(r"[^.\[\]]+", self.path))

    def values(self, data: Data) -> list[Any]:
        """What it leads to: one value or none, or within a `Repeater` one for each entry."""
        found: list[Any] = [data]
        for step in (self.path,) if self.path in data else self.steps:
            found = [inner for outer in found for inner in _enter(outer, step) if inner is not None]
        return found

    def value(self, data: Data) -> Any:
        return next(iter(self.values(data)), None)


def variables_in(text: str) -> list[Variable]:
    return [Variable(path) for path in dict.fromkeys(_VARIABLE.findall(text))]


def render(template: str, data: Data) -> str:
    """The template with its variables filled in."""
    return _VARIABLE.sub(lambda m: "\n".join(map(written, Variable(m[1]).values(data))), template)


def written(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # JSON can carry half an emoji, which no tokenizer or file will take.
    return text.encode(errors="replace").decode()


def select(data: Data, variables: Iterable[Variable]) -> dict[str, Any]:
    """Only what the variables lead to, each where it was. Lists keep their positions."""
    selection: _Selection = {}
    for variable in variables:
        _include(selection, variable.steps)
        if variable.path in data:
            _include(selection, (variable.path,))
    kept: dict[str, Any] = _pruned(data, selection)
    return kept


def with_default(holder: Any, steps: tuple[str, ...], default: object) -> Any:
    """A copy of `holder` in which the steps lead to something, if only to `default`."""
    if not steps:
        return default if holder is None else holder
    if steps[0] == EACH or (steps[0].isdecimal() and not isinstance(holder, Mapping)):
        return [] if holder is None else holder
    if holder is not None and not isinstance(holder, Mapping):
        return holder
    holder = holder or {}
    return {**holder, steps[0]: with_default(holder.get(steps[0]), steps[1:], default)}


def _enter(holder: object, step: str) -> list[Any]:
    if isinstance(holder, Mapping):
        return [holder.get(step)]
    if not isinstance(holder, list):
        return []
    return holder if step == EACH else holder[int(step) :][:1] if step.isdecimal() else []


def _include(selection: _Selection, steps: tuple[str, ...]) -> None:
    if len(steps) == 1:
        selection[steps[0]] = None
    elif (inner := selection.setdefault(steps[0], {})) is not None:
        _include(inner, steps[1:])


def _pruned(value: Any, *selections: _Selection | None) -> Any:
    wanted = [selection for selection in selections if selection is not None]
    if len(wanted) < len(selections) or not isinstance(value, Mapping | list):
        return value

    def under(*steps: str) -> list[_Selection | None]:
        return [selection[step] for selection in wanted for step in steps if step in selection]

    if isinstance(value, Mapping):
        return {key: _pruned(inner, *kept) for key, inner in value.items() if (kept := under(key))}
    entries = [under(EACH, str(position)) for position in range(len(value))]
    while entries and not entries[-1]:
        entries.pop()
    return [_pruned(v, *kept) if kept else None for v, kept in zip(value, entries, strict=False)]
