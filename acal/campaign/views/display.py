"""A task as its annotators saw it: its media, and the spans that they marked."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from acal.data.label_config import LabelConfig
from acal.data.results import Span
from acal.data.tags import Data
from acal.web.report.overlay import Overlay, overlay


class Media(NamedTuple):
    field: str
    kind: str
    link: str


def media_of(config: LabelConfig, data: Data) -> list[Media]:
    fields = config.media_fields
    return [Media(field.path, field.kind, link) for field in fields for link in field.links(data)]


def overlays(
    config: LabelConfig, texts: Mapping[str, str], marked: Mapping[str, Sequence[Span]]
) -> dict[str, Overlay]:
    """By span question. `marked` has the spans of everyone who answered, by email."""
    return {
        question.name: overlay(
            texts[question.text_column],
            {
                email: [(s.start, s.end, s.label) for s in spans if s.control == question.name]
                for email, spans in marked.items()
            },
            question.labels,
        )
        for question in config.span_questions
        if marked and question.text_column in texts
    }
