"""The settings that the dashboard offers. None of them names code or a file to load."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import get_args

from acal.campaign.campaign import current_config
from acal.campaign.settings.fields import CampaignSettings
from acal.campaign.settings.file import as_typed
from acal.campaign.workspace import AttachedProject
from acal.errors import AcalError
from acal.model.spec import Kind
from acal.routing.strategies.base import names

_GROUPS = {
    "Strategies": {
        "sample_strategy": "Which tasks come next",
        "annotator_strategy": "Who labels each",
        "question": "Question that routes",
        "model": "Model",
    },
    "Budget": {
        "budget": "Budget",
        "min_annotations": "Fewest answers a task",
        "max_annotations": "Most answers a task",
        "stop_width": "Stop early at",
    },
    "Workload": {
        "inbox_depth": "Inbox depth",
        "expiry_hours": "Expiry, in hours",
        "max_load": "Largest load",
        "daily_cap": "Daily cap",
    },
    "Agreement": {
        "irr_percent": "Random sample, in percent",
        "irr_annotators": "Answers for a sampled task",
        "pilot_tasks": "Pilot tasks",
        "adjudicate_disagreements": "Adjudicate disagreements",
    },
    "Pay": {
        "pay_per_answer": "Pay for an answer",
        "pay_per_hour": "Pay for an hour",
        "currency": "Currency",
    },
    "People and Label Studio": {
        "eligibility_field": "Eligibility field",
        "balance_by": "Balance by",
        "check_every": "Tasks for each attention check",
        "check_failures": "Failed checks that stop someone",
        "image_hosts": "Hosts of images and sounds",
        "suggest_labels": "Suggest labels",
        "share_predictions": "Share predictions",
    },
}
_MEANINGS = {
    "sample_strategy": "Precision asks where an answer most sharpens the picture of the team. "
    "Entropy, margin and least-confident pick what the model is unsure of.",
    "annotator_strategy": "Perspective asks the person whose answer tells most. Semantic diversity "
    "varies what each reads; the others, but for random, seek out views that are missing.",
    "question": "The strategies look at this one. The model learns all of them.",
    "model": "Hybrid joins a fine-tuned network with sentence embeddings; embeddings is quickest.",
}
TITLES = {name: title for group in _GROUPS.values() for name, title in group.items()}
_SETTING_NAME = re.compile(r"(?<=setting )\w+|\b[a-z]+_[a-z_]+\b")


@dataclass(frozen=True)
class Field:
    name: str
    title: str
    meaning: str
    value: str
    choices: dict[str, str]
    """What each value reads as. Empty for a value that is typed."""
    overridden_by: str | None


def form_fields(project: AttachedProject) -> dict[str, list[Field]]:
    settings, file = project.settings, project.workspace.settings_file
    with project.store() as store:
        questions = [question.name for question in current_config(store).questions()]
    options = {
        "sample_strategy": names("sample"),
        "annotator_strategy": names("annotator"),
        "question": ("", *questions),
        "model": get_args(Kind),
    }

    def field(name: str) -> Field:
        value = getattr(settings, name)
        text = as_typed(name, value)
        choices = {"true": "Yes", "false": "No"} if isinstance(value, bool) else {}
        if name in options:
            choices = {option: option or "the first" for option in (*options[name], text)}
        meaning = _MEANINGS.get(name) or CampaignSettings.model_fields[name].description or ""
        return Field(name, TITLES[name], meaning, text, choices, file.overriding_variable(name))

    return {title: list(map(field, group)) for title, group in _GROUPS.items()}


def read_changes(project: AttachedProject, form: Mapping[str, object]) -> dict[str, str]:
    """The values that the manager altered. `was:NAME` holds what their page showed."""
    changes = {}
    for field in (field for group in form_fields(project).values() for field in group):
        given = str(form.get(field.name, field.value)).strip()
        # Otherwise a page left open would undo what someone else has changed since.
        if given in (field.value, form.get(f"was:{field.name}")):
            continue
        if field.choices and given not in field.choices:
            raise AcalError(
                f"{field.title}: {given!r} is not one of {', '.join(field.choices.values())}."
            )
        changes[field.name] = given
    return changes


def in_form_words(message: str) -> str:
    """With each setting called by its title in the form."""
    return _SETTING_NAME.sub(lambda n: f"“{TITLES[n[0]]}”" if n[0] in TITLES else n[0], message)
