"""Exports and the report, each as one file to download."""

import shutil
from pathlib import Path

from acal.campaign.campaign import Campaign
from acal.campaign.collected import current
from acal.campaign.history import model_history
from acal.campaign.holdout import estimates
from acal.campaign.results import project_annotations
from acal.files import write_text
from acal.formats.exporting import FORMATS, choose_format, export
from acal.report.document import pseudonymised, render_report


def write_export(
    campaign: Campaign,
    folder: Path,
    format: str,
    *,
    identify: bool,
    attributes: bool,
    final_labels: bool,
) -> Path:
    """A format that is a folder comes zipped."""
    name = choose_format(folder / "export", format)
    path = folder / f"project-{campaign.id}-{name}{FORMATS[name].suffix or ''}"
    export(
        project_annotations(campaign, complete=name != "soft-labels"),
        path,
        name,
        identify=identify,
        attributes=attributes,
        final_labels=final_labels,
        pseudonym_key=campaign.pseudonym_key,
        estimates=estimates(campaign) if name == "soft-labels" else None,
    )
    return Path(shutil.make_archive(str(path), "zip", folder, path.name)) if path.is_dir() else path


def write_report(campaign: Campaign, folder: Path, *, identify: bool) -> Path:
    annotations, collected = project_annotations(campaign), current(campaign)
    histories = (model_history(campaign, collected, question) for question in collected.questions)
    evaluations = [last for found in histories if found and (last := found[-1].evaluation)]
    if not identify:
        annotations, evaluations = pseudonymised(annotations, evaluations, campaign.pseudonym_key)
    path = folder / f"project-{campaign.id}-report.html"
    write_text(path, render_report(annotations, evaluations, identify=identify))
    return path
