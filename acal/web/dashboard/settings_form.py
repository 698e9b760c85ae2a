"""The form of settings, which has those that are declared as `Shown`."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, get_args, get_origin

import pandas as pd

from acal.caching import cached_for_latest
from acal.campaign.campaign import current_config
from acal.campaign.pool import Pool
from acal.campaign.pool_sample import margin_columns
from acal.campaign.settings.fields import CampaignSettings
from acal.campaign.settings.file import as_typed
from acal.campaign.settings.validation import SettingError, SettingName
from acal.campaign.workspace import AttachedProject
from acal.errors import AcalError, Note
from acal.routing.policy import Shown, Topic
from acal.routing.strategies.base import names

_SHOWN = {
    name: shown
    for name, declared in CampaignSettings.model_fields.items()
    for shown in declared.metadata
    if isinstance(shown, Shown)
}
TITLES = {name: shown.title for name, shown in _SHOWN.items()}
_WORDS = {
    "goal": {"tasks": "Tasks: the split on each", "pool": "Pool: prevalence to a margin"},
    "margin_by": {"": "none: the whole pool"},
    "question": {"": "the first"},
}
"""For the options that do not read as their value."""


@dataclass(frozen=True)
class FormField:
    name: str
    title: str
    meaning: str
    value: str
    choices: dict[str, str]
    """What each value reads as. Empty for a value that is typed."""
    overridden_by: str | None


def form_fields(project: AttachedProject) -> dict[str, list[FormField]]:
    settings, file = project.settings, project.workspace.settings_file
    with project.store() as store:
        questions = [question.name for question in current_config(store).questions()]
    options = {
        "sample_strategy": names("sample"),
        "annotator_strategy": names("annotator"),
        "question": ("", *questions),
    }
    # This form must open under settings that the campaign refuses, to mend them.
    with suppress(AcalError):
        if columns := _margin_columns(project.campaign().pool):
            options["margin_by"] = ("", *columns)
    form: dict[str, list[FormField]] = {topic: [] for topic in get_args(Topic)}
    for name, shown in _SHOWN.items():
        declared = CampaignSettings.model_fields[name]
        kind, text = declared.annotation, as_typed(name, getattr(settings, name))
        choices = {"true": "Yes", "false": "No"} if kind is bool else {}
        if listed := (get_args(kind) if get_origin(kind) is Literal else options.get(name)):
            choices = {one: _WORDS.get(name, {}).get(one, one) for one in (*listed, text)}
        meaning = shown.explanation or declared.description or ""
        field = FormField(name, shown.title, meaning, text, choices, file.overriding_variable(name))
        form[shown.topic].append(field)
    return form


@cached_for_latest
def _margin_columns(pool: Pool) -> list[str]:
    data = pd.DataFrame(pool.tasks["data"][pool.in_use].tolist(), dtype=object)
    return margin_columns(data, ())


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


def titled(error: AcalError) -> Note:
    """Its note, with each setting that the form has called by its title."""
    if not isinstance(error, SettingError):
        return error.note
    words = (
        f"“{TITLES[part]}”" if isinstance(part, SettingName) and part in TITLES else part
        for part in error.parts
    )
    return Note("".join(words))
