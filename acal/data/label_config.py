"""Label Studio's labelling config: what it shows, what it asks, and what a result answers."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from acal.data import fields
from acal.data.controls import CONTROL_TYPES
from acal.data.controls.base import Control, has_options_in_data
from acal.data.fields import OBJECT_TAGS, MediaField, TextField
from acal.data.questions import Question, SpanQuestion
from acal.data.results import Chosen, Result
from acal.data.tags import Data, Tag, Variable, parse_tags, select, with_default
from acal.errors import AcalError, Note

_ENTERPRISE_TAGS = ("chat", "ocrlabels", "reactcode")
_MARKABLE, _MARKING = ("text", "hypertext"), ("labels", "hypertextlabels")
_LISTS = frozenset(tag for tag, kind in CONTROL_TYPES.items() if kind.lists_options)


@dataclass(frozen=True)
class LabelConfig:
    """A config may ask no question, and may show no text."""

    xml: str
    root: Tag = field(compare=False, repr=False)
    controls: tuple[Control, ...]
    """Those that ask the same questions of every task."""
    text_fields: tuple[TextField, ...]
    media_fields: tuple[MediaField, ...]
    span_questions: tuple[SpanQuestion, ...]

    @classmethod
    def parse(cls, xml: str) -> Self:
        root = parse_tags(xml)
        tags = list(root.walk())
        plain = {tag.name for tag in tags if tag.kind in _MARKABLE}
        marking = [t for t in _connected(tags) if t.kind in _MARKING and t.get("toname") in plain]
        texts = fields.text_fields(tags, [tag.get("toname") for tag in marking])
        return cls(
            xml,
            root,
            tuple(control for control in _controls(tags) if control.questions()),
            tuple({text.path: text for text in texts.values()}.values()),
            tuple(dict.fromkeys(fields.media_fields(tags))),
            tuple(_span_question(tag, texts) for tag in marking if not tag.repeated),
        )

    def check(self) -> None:
        """Refuse a config that Label Studio's editor could not serve to annotators."""
        tags = list(self.root.walk())
        controls = [tag for tag in tags if _is_control(tag)]
        if not controls:
            raise AcalError(
                "The labelling config has nothing to answer. Add a control, such as a Choices tag, "
                "in Label Studio's Labeling Interface settings; label_config.xml is an example."
            )
        objects = [tag.name for tag in tags if tag.kind in OBJECT_TAGS]
        names = {tag.name for tag in tags}
        for tag in controls:
            if not tag.name:
                raise tag.refusal("has no name", 'Give it one, as in name="answer".')
            if not names.issuperset(tag.targets) or (not tag.targets and len(objects) != 1):
                fix = f"Set its toName to one of: {', '.join(objects)}."
                lacking = "Add a tag such as Text or Image, and name that in its toName."
                raise tag.refusal("does not say what it is about", fix if objects else lacking)

    @property
    def limits(self) -> tuple[Note, ...]:
        """What acal cannot do with this config, as sentences for the manager."""
        limits = []
        if not self.controls:
            limits.append(
                "The labelling config asks no question that the model can learn, so tasks and "
                "people are not chosen by what is uncertain, and there are no predictions. "
                "Overlap, quotas, expiry, the random sample, pay and exports all work."
            )
        elif not self.text_fields and not self.image_fields:
            limits.append(
                "The model cannot read what these tasks show, so it learns from the answers alone "
                "and predicts nothing for a task that has none."
            )
        tags = list(self.root.walk())
        plain = {tag.name for tag in tags if tag.kind in _MARKABLE}
        limits += [f"{tag} {limit}." for tag in tags for limit in _limits_of(tag, plain)]
        return tuple(Note(limit[0].upper() + limit[1:]) for limit in limits)

    def questions(self, ordinal: Collection[str] = ()) -> tuple[Question, ...]:
        """What the model learns; the single choices named in `ordinal` are scales."""
        return tuple(q for c in self.controls for q in c.questions(c.name in ordinal))

    @cached_property
    def rationales(self) -> tuple[str, ...]:
        """The names of the `TextArea` tags about the whole task."""
        tags = self.root.walk()
        return tuple(t.name for t in tags if t.kind == "textarea" and not t.is_about_regions)

    @cached_property
    def region_controls(self) -> tuple[Control, ...]:
        """Those that ask the same questions of each region or page."""
        controls = []
        for tag in self._asked_of_regions:
            # One that makes no sense is no reason to refuse a config: its answers tell what it is.
            with suppress(AcalError):
                controls.append(CONTROL_TYPES[tag.kind].parse(tag))
        return tuple(control for control in controls if control.questions())

    @cached_property
    def varies_by_task(self) -> bool:
        """Whether a task's data adds questions or options, which `controls_for` then gives."""
        asking = (tag for tag in self.root.walk() if tag.kind in CONTROL_TYPES)
        return any(tag.repeated or has_options_in_data(tag) for tag in asking)

    @cached_property
    def needs_results(self) -> bool:
        """Whether figures need more than `answers` gives: regions, or questions in the data."""
        fetched = any(tag.kind in _LISTS and tag.get("apiurl") for tag in self.root.walk())
        return bool(self.span_questions or self._asked_of_regions) or self.varies_by_task or fetched

    def controls_for(self, data: Data) -> tuple[Control, ...]:
        """The controls as one task showed them."""
        if not self.varies_by_task:
            return self.controls
        return tuple(
            c for c in _controls(list(self.root.for_task(data, _LISTS).walk())) if c.questions()
        )

    def text(self, data: Data) -> tuple[str, ...]:
        """What an annotator reads of a task."""
        return tuple(text_field.read(data) for text_field in self.text_fields)

    def text_field(self, path: str) -> TextField | None:
        return next((text for text in self.text_fields if text.path == path), None)

    @property
    def image_fields(self) -> tuple[MediaField, ...]:
        return tuple(media for media in self.media_fields if media.kind == "image")

    def content(self, data: Data) -> tuple[str, ...]:
        """What a model is given of a task: its texts, then each image field's first link or ""."""
        return (*self.text(data), *(next(iter(f.links(data)), "") for f in self.image_fields))

    @cached_property
    def shown_fields(self) -> frozenset[str]:
        """The keys at the top of a task's data that the config reads."""
        return frozenset(variable.steps[0] for variable, _ in self._blanks)

    def shown_data(self, data: Data) -> dict[str, Any]:
        """All that the config displays of a task and no more, with blanks for what it lacks."""
        return self.completed(select(data, self._variables))

    def completed(self, data: Data) -> dict[str, Any]:
        """The whole of a task's data, with blanks where Label Studio would refuse a gap."""
        filled = dict(data)
        for variable, blank in self._blanks:
            filled = with_default(filled, variable.steps, blank)
        return filled

    def appearance(self, data: Data) -> str:
        """Equal for two tasks that look alike to an annotator, apart from spacing."""
        return json.dumps(_evened(self.shown_data(data)), sort_keys=True)

    def shows_nothing(self, data: Data) -> bool:
        """Whether all the data that the config displays is blank in this task."""
        return bool(self._variables) and _is_blank(select(data, self._variables))

    def answers(self, given: Chosen) -> dict[str, str]:
        """The label for each question, from `chosen_values`. Labels off the scale are passed on."""
        return {
            name: label
            for control in self.controls
            for name, label in control.answers(given.get(control.name)).items()
        }

    def control_of(self, question: Question) -> Control:
        return next(c for c in self.controls for q in c.questions() if q.name == question.name)

    def result(self, answers: Mapping[str, str]) -> Result:
        """The result that gives these answers: the inverse of `answers`."""
        return [
            {"from_name": control.name, "to_name": control.to_name, "type": control.tag}
            | {"value": {control.value_key: stored}}
            for control in self.controls
            if (stored := control.stored(answers)) is not None
        ]

    @cached_property
    def _asked_of_regions(self) -> list[Tag]:
        return [t for t in self.root.walk() if t.kind in CONTROL_TYPES and t.is_about_regions]

    @cached_property
    def _variables(self) -> tuple[Variable, ...]:
        return tuple(dict.fromkeys(v for t in self.root.walk() for v in fields.variables_read(t)))

    @cached_property
    def _blanks(self) -> tuple[tuple[Variable, Any], ...]:
        blanks = (blank for tag in self.root.walk() for blank in fields.blanks(tag))
        return tuple(sorted(blanks, key=lambda blank: -len(blank[0].steps)))


def _connected(tags: Sequence[Tag]) -> Iterator[Tag]:
    """A control without a toName is about the config's object, if there is only one."""
    objects = [tag.name for tag in tags if tag.kind in OBJECT_TAGS]
    default = {"toname": objects[0]} if len(objects) == 1 else {}
    for tag in tags:
        if tag.kind in CONTROL_TYPES or tag.kind in _MARKING:
            yield replace(tag, attributes={**default, **tag.attributes})


def _controls(tags: Sequence[Tag]) -> list[Control]:
    asking = (t for t in _connected(tags) if t.kind in CONTROL_TYPES and not t.is_about_regions)
    controls = [CONTROL_TYPES[tag.kind].parse(tag) for tag in asking if not tag.repeated]
    return sorted(controls, key=lambda control: not control.leads)


def _span_question(tag: Tag, texts: Mapping[str, TextField]) -> SpanQuestion:
    labels = (t.get("alias") or t.get("value") for t in tag.walk() if t.kind == "label")
    text = texts.get(tag.get("toname"))
    return SpanQuestion(tag.name, tuple(dict.fromkeys(labels)), text.path if text else "")


def _evened(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _evened(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_evened, value))
    return " ".join(str(value).split())


def _is_blank(value: Any) -> bool:
    if isinstance(value, Mapping | list):
        return all(map(_is_blank, value.values() if isinstance(value, Mapping) else value))
    return value is None or (isinstance(value, str) and not value.strip())


def _limits_of(tag: Tag, plain_texts: set[str]) -> Iterator[str]:
    marks_text = tag.kind in _MARKING and plain_texts.issuperset(tag.targets)
    if tag.kind in _ENTERPRISE_TAGS:
        yield "is shown only by Label Studio's paid editions"
    elif tag.kind in CONTROL_TYPES and not tag.is_about_regions:
        if tag.repeated:
            yield (
                "is in a Repeater. Each repeat is exported and measured as a question of its own, "
                "but the model does not learn them. Make each repeat a task to change that"
            )
        else:
            yield from CONTROL_TYPES[tag.kind].limits(tag)
    elif tag.kind in CONTROL_TYPES:
        yield (
            "is answered for each region or page. Agreement on it is measured where people marked "
            "exactly the same region, but the model does not learn it"
        )
    elif _is_control(tag) and (tag.is_about_regions or not (marks_text or tag.kind == "textarea")):
        yield "is mirrored and exported untouched, and agreement on it is not measured"


def _is_control(tag: Tag) -> bool:
    return (
        bool(tag.targets or tag.kind in (*CONTROL_TYPES, "labels", "textarea"))
        and tag.kind != "filter"
    )
