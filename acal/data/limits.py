"""What cannot be done with a labelling config, in words for the manager."""

from collections.abc import Iterator, Sequence

from acal.data.controls import CONTROL_TYPES
from acal.data.controls.base import Control
from acal.data.fields import OBJECT_TAGS, MediaField, TextField
from acal.data.tags import Tag
from acal.errors import AcalError

_TYPES = {control.tag: control for control in CONTROL_TYPES}
_ENTERPRISE_TAGS = ("chat", "ocrlabels", "reactcode")


def check_servable(root: Tag) -> None:
    tags = list(root.walk())
    controls = [tag for tag in tags if _is_control(tag)]
    if not controls:
        raise AcalError(
            "The labelling config has nothing to answer. Add a control, such as a Choices tag, in "
            "Label Studio's Labeling Interface settings; label_config.xml is an example."
        )
    objects = [tag.name for tag in tags if tag.kind in OBJECT_TAGS]
    names = {tag.name for tag in tags}
    for tag in controls:
        if not tag.name:
            raise tag.refusal("has no name", 'Give it one, as in name="answer".')
        if not names.issuperset(tag.targets) or (not tag.targets and len(objects) != 1):
            fix = f"Set its toName to one of: {', '.join(objects)}."
            raise tag.refusal(
                "does not say what it is about",
                fix if objects else "Add a tag such as Text or Image, and name that in its toName.",
            )


def limits(
    root: Tag, controls: Sequence[Control], texts: Sequence[TextField], media: Sequence[MediaField]
) -> Iterator[str]:
    tags = list(root.walk())
    if not controls:
        yield (
            "The labelling config asks no question that the model can learn, so tasks and people "
            "are not chosen by what is uncertain, and there are no predictions. Overlap, quotas, "
            "expiry, the random sample, pay and exports all work."
        )
    elif not texts and not any(field.kind == "image" for field in media):
        yield (
            "The model cannot read what these tasks show, so it learns from the answers alone and "
            "predicts nothing for a task that has none."
        )
    plain = {tag.name for tag in tags if tag.kind == "text"}
    for tag in tags:
        for limit in _limits_of(tag, plain):
            sentence = f"{tag} {limit}."
            yield sentence[0].upper() + sentence[1:]


def _limits_of(tag: Tag, plain_texts: set[str]) -> Iterator[str]:
    marks_text = tag.kind == "labels" and plain_texts.issuperset(tag.targets)
    if tag.kind in _ENTERPRISE_TAGS:
        yield "is shown only by Label Studio's paid editions"
    elif tag.kind in _TYPES and not tag.is_about_regions:
        if tag.repeated:
            yield (
                "is in a Repeater. Each repeat is exported and measured as a question of its own, "
                "but the model does not learn them. Make each repeat a task to change that"
            )
        else:
            yield from _TYPES[tag.kind].limits(tag)
    elif _is_control(tag) and (tag.is_about_regions or not (marks_text or tag.kind == "textarea")):
        yield "is mirrored and exported untouched, and agreement on it is not measured"


def _is_control(tag: Tag) -> bool:
    return bool(tag.targets or tag.kind in (*_TYPES, "labels", "textarea")) and tag.kind != "filter"
