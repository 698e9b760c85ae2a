"""A labelling config as a tree of tags, and what the editor makes of that tree for one task."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from xml.etree.ElementTree import Element, ParseError, tostring

from defusedxml import DefusedXmlException, ElementTree

from acal.data.variables import Data, render, variables_in, written
from acal.errors import AcalError

SOURCE = "$source"
"""On a `Choice` that was filled in from task data: the variable that it came from."""

_MEND = "Mend it in Label Studio's Labeling Interface settings, or in its file."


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

    def for_task(self, data: Data) -> Tag:
        """With each `Repeater` written out, and options that come from the data filled in."""
        children, attributes = self.children, dict(self.attributes)
        if self.kind == "repeater":
            flag, count = self.get("indexflag", "{{idx}}"), len(_listed(self.get("on"), data))
            children = tuple(c._numbered(flag, n) for n in range(count) for c in children)
        children = tuple(child.for_task(data) for child in children)
        if variables := variables_in(value := self.get("value")):
            if self.kind in ("choices", "taxonomy"):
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
