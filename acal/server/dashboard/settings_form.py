"""The settings that the dashboard offers. None of them names code or a file to load."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import get_args

from acal.campaign.campaign import Campaign
from acal.errors import AcalError
from acal.model.spec import Kind
from acal.settings.fields import CampaignSettings
from acal.settings.file import as_typed
from acal.strategies.registry import names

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
    "People and Label Studio": {
        "eligibility_field": "Eligibility field",
        "balance_by": "Balance by",
        "suggest_labels": "Suggest labels",
        "share_predictions": "Share predictions",
    },
}
_MEANINGS = {
    "sample_strategy": "Entropy, margin and least-confident pick what the model is unsure of; "
    "information picks where one more answer tells most.",
    "annotator_strategy": "Semantic diversity varies what each person reads; the others, but for "
    "random, seek out views that are missing.",
    "question": "The strategies look at this one. The model learns all of them.",
    "model": "Hybrid joins a fine-tuned network with sentence embeddings; embeddings is quickest.",
}
TITLES = {name: title for group in _GROUPS.values() for name, title in group.items()}


@dataclass(frozen=True)
class Field:
    name: str
    title: str
    meaning: str
    value: str
    choices: dict[str, str]
    """What each value reads as. Empty for a value that is typed."""
    overridden_by: str | None


def form_fields(campaign: Campaign) -> dict[str, list[Field]]:
    settings, file = campaign.settings, campaign.workspace.settings_file
    with campaign.ledger() as ledger:
        questions = [question.name for question in campaign.config(ledger).questions()]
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


def read_changes(campaign: Campaign, form: Mapping[str, object]) -> dict[str, str]:
    """The values that the manager altered. `was:NAME` holds what their page showed."""
    changes = {}
    for field in (field for group in form_fields(campaign).values() for field in group):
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
