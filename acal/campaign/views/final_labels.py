"""What a manager is asked for a final label, and how what they give is read."""

from collections.abc import Mapping

from acal.campaign.campaign import Campaign
from acal.campaign.views.model_state import NO_QUESTION
from acal.campaign.views.search import known_label
from acal.data.controls.base import Control
from acal.data.controls.number import Number
from acal.data.controls.taxonomy import Taxonomy
from acal.data.label_config import chosen_values
from acal.data.questions import Question, as_number
from acal.digests import digest
from acal.errors import AcalError


def questions_to_decide(campaign: Campaign) -> list[Question]:
    """A taxonomy is asked once: a path at its deepest level settles the levels above."""
    taxonomies = (control for control in campaign.config.controls if isinstance(control, Taxonomy))
    above = {question.name for control in taxonomies for question in control.questions()[:-1]}
    return [question for question in campaign.questions if question.name not in above]


def read_final_labels(campaign: Campaign, given: Mapping[str, str]) -> dict[str, str]:
    """As an annotator's answer would read: numbers exact, and every level of a taxonomy."""
    config = campaign.config
    if not campaign.questions:
        raise AcalError(f"{NO_QUESTION} So a task can be kept or discarded, but gets no label.")
    if not given:
        raise AcalError("No final label was chosen. Choose one.")
    controls = {q.name: control for control in config.controls for q in control.questions()}
    final: dict[str, str] = {}
    for name, text in given.items():
        question = campaign.question(name)
        control = controls[question.name]
        label = {question.name: _label(control, question, text)}
        if isinstance(control, Number | Taxonomy):
            label = control.answers(chosen_values(config.result(label))[control.name])
        final |= label
    return final


def decision_stamp(decision: str | None, final_labels: Mapping[str, str] | None) -> str:
    """Stands for a decision in a form, so that one made since the page was shown is noticed."""
    return digest(decision, sorted((final_labels or {}).items()))


def _label(control: Control, question: Question, text: str) -> str:
    if not (isinstance(control, Number) and question.bins) or text in question.labels:
        return known_label(question, text)
    number = as_number(text)
    if number is None:
        raise AcalError(f"{text!r} is not a number. Give {question.name!r} one, such as 7.")
    if control.low is not None and number < control.low:
        raise AcalError(f"{text} is below the scale. Give {control.low:g} or more.")
    if control.high is not None and number > control.high:
        raise AcalError(f"{text} is above the scale. Give {control.high:g} or less.")
    return text
