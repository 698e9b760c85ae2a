"""Exports and the report, each as one file to download."""

import shutil
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from acal.campaign.campaign import Campaign, parse_config
from acal.campaign.joining import study
from acal.campaign.learning.scores import campaign_estimators
from acal.campaign.learning.versions import model_history
from acal.campaign.plan import campaign_precision
from acal.campaign.results import _tabulated, campaign_annotations
from acal.campaign.workspace import AttachedProject
from acal.data.annotations import Annotations
from acal.data.label_config import LabelConfig
from acal.data.results import Result, about_the_task, chosen_values
from acal.errors import Note
from acal.files import write_text
from acal.formats.export import FORMATS, choose_format, export
from acal.formats.reader import refine
from acal.web.report.document import pseudonymised, render_report


@dataclass(frozen=True)
class ExportOptions:
    format: str
    question: str | None = None
    by: str | None = None
    """For soft labels: "camp", or an attribute."""
    identify: bool = False
    attributes: bool = False
    final_labels: bool = False
    free_text: bool | None = None


def write_export(
    project: AttachedProject, folder: Path, options: ExportOptions
) -> tuple[Path, list[Note]]:
    """The file, and what to know before publishing it. A format that is a folder comes zipped."""
    name = choose_format(folder / "export", options.format)
    path = folder / f"project-{project.id}-{name}{FORMATS[name].suffix or ''}"
    campaign, is_soft = project.campaign(), name == "soft-labels"
    annotations = campaign_annotations(campaign) if is_soft else complete_annotations(project)
    notes = export(
        refine(annotations, question=options.question) if options.question else annotations,
        path,
        name,
        identify=options.identify,
        attributes=options.attributes,
        final_labels=options.final_labels,
        free_text=options.free_text,
        by=options.by,
        pseudonym_key=None if options.identify else project.pseudonym_key,
        estimators=campaign_estimators(campaign, project.models) if is_soft else None,
    )
    if path.is_dir():
        path = Path(shutil.make_archive(str(path), "zip", folder, path.name))
    return path, notes


def write_report(project: AttachedProject, folder: Path, *, identify: bool) -> Path:
    campaign = project.campaign()
    annotations = campaign_annotations(campaign)
    histories = (
        model_history(campaign, project.models, question) for question in campaign.questions
    )
    evaluations = [last for found in histories if found and (last := found[-1].evaluation)]
    if not identify:
        annotations, evaluations = pseudonymised(annotations, evaluations, project.pseudonym_key)
    path = folder / f"project-{project.id}-report.html"
    precision = campaign_precision(campaign, project.models)
    estimators = campaign_estimators(campaign, project.models)
    page = render_report(
        annotations, evaluations, identify=identify, precision=precision, estimators=estimators
    )
    write_text(path, page)
    return path


def complete_annotations(project: AttachedProject) -> Annotations:
    """For exports. It keeps labels that are off the scale, and controls that are no question."""
    campaign = project.campaign()
    with project.store() as store:
        configs = {row.number: parse_config(row.label_config) for row in store.configs.all()}
        results = dict(_sharing_alike(campaign, configs, store.answers.current_results()))
        told = study(store, campaign.settings)
    return replace(_tabulated(campaign, results, configs, complete=True), study=told)


def _sharing_alike(
    campaign: Campaign, configs: Mapping[int, LabelConfig], results: Iterable[tuple[int, Result]]
) -> Iterator[tuple[int, Result]]:
    """Results that hold only the same labels become one object, as a million take gigabytes."""
    answers = campaign.answers
    versions = dict(zip(answers["id"].tolist(), answers["config_version"].tolist(), strict=True))
    asked = {
        number: {c.name for c in config.controls} & {c.name for c in campaign.config.controls}
        for number, config in configs.items()
    }
    first: dict[tuple[int, int, str], Result] = {}
    for answer, result in results:
        if answer not in versions:
            continue
        key = versions[answer], len(result), repr(list(about_the_task(result)))
        if key not in first and len(chosen_values(result).keys() & asked[key[0]]) == len(result):
            first[key] = result
        yield answer, first.get(key, result)
