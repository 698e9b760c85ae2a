"""A project's answers as they are exported, by the command and by the dashboard alike."""

import json
import re
from array import array
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from acal.campaign.campaign import parse_config
from acal.campaign.joining import study
from acal.campaign.learning.scores import campaign_estimators
from acal.campaign.results import campaign_annotations, from_results
from acal.campaign.workspace import AttachedProject
from acal.data.annotations import Annotations
from acal.data.label_config import LabelConfig
from acal.data.results import Result, about_the_task, chosen_values
from acal.errors import Note
from acal.formats.export import FORMATS, export
from acal.store.store import Store

_PART_ID = re.compile(r'"id": "[\w-]*"')
"""Label Studio draws one for each part of each result."""
_MOST_REMEMBERED = 50_000


def annotations_to_export(project: AttachedProject, format: str) -> Annotations:
    """As much as the format of this name can hold."""
    if FORMATS[format].aggregates:
        return campaign_annotations(project.campaign())
    annotations = complete_annotations(project)
    return with_study(project, annotations) if FORMATS[format].has_card else annotations


def with_study(project: AttachedProject, annotations: Annotations) -> Annotations:
    """With how the annotators were found and paid, for the methods paragraph."""
    with project.store() as store:
        return replace(annotations, study=study(store, project.settings))


def export_project(
    project: AttachedProject,
    annotations: Annotations,
    path: Path,
    format: str,
    *,
    identify: bool = False,
    **options: Any,
) -> list[Note]:
    """`export` under the project's own pseudonyms, and with its model's estimates."""
    key = None if identify else project.pseudonym_key
    if FORMATS[format].aggregates:
        campaign = project.campaign()
        judged = {*campaign.judges_by_question(), *(options.get("judges") or ())}
        options["estimators"] = campaign_estimators(campaign, project.models, judged)
    if FORMATS[format].has_card:
        options["judges"] = options.get("judges") or project.campaign().judges_by_question()
    return export(annotations, path, format, identify=identify, pseudonym_key=key, **options)


def complete_annotations(project: AttachedProject) -> Annotations:
    """Unlike figures, it keeps labels that are off the scale, and controls that are no question."""
    campaign = project.campaign()
    with project.store() as store:
        configs = {row.number: parse_config(row.label_config) for row in store.configs.all()}
        ids, results = _stored_results(store, campaign.config, configs)
    return from_results(campaign, ids, results, configs, complete=True)


def _stored_results(
    store: Store, config: LabelConfig, configs: Mapping[int, LabelConfig]
) -> tuple[Sequence[int], list[Result]]:
    """The id and result of each answer that counts.

    Results that hold only the same labels become one object, as a million take gigabytes. Most
    differ in nothing but their parts' ids, and those are not even parsed.
    """
    names = {control.name for control in config.controls}
    asked = {number: names & {c.name for c in old.controls} for number, old in configs.items()}
    by_text: dict[tuple[int, str], Result] = {}
    by_labels: dict[tuple[int, str], Result] = {}
    ids, results = array("q"), []
    for answer, version, text in chain.from_iterable(store.answers.result_texts()):
        spelling = version, _PART_ID.sub("", text)
        if (result := by_text.get(spelling)) is None:
            result = json.loads(text)
            if len(chosen_values(result).keys() & asked.get(version, ())) == len(result):
                result = by_labels.setdefault((version, repr([*about_the_task(result)])), result)
                if len(by_text) < _MOST_REMEMBERED:
                    by_text[spelling] = result
        ids.append(answer)
        results.append(result)
    return ids, results
