"""Downloads: the answers in each format, and the report."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi import APIRouter, Response

from acal.caching import digest
from acal.campaign.exports import annotations_to_export, export_project
from acal.campaign.pseudonym_key import awaits_choice
from acal.campaign.results import campaign_annotations
from acal.campaign.workspace import AttachedProject
from acal.errors import AcalError, Note
from acal.files import write_text
from acal.formats.export import FORMATS, choose_format
from acal.formats.reader import refine
from acal.web.dashboard.request import FromManager, attachment
from acal.web.report.project import project_report

router = APIRouter()

_FREE_TEXT = {"yes": True, "no": False}


@router.get("/export")
def export_form(request: FromManager) -> Response:
    campaign = request.project.campaign()
    attributes = sorted({name for one in campaign.annotators for name in one.attributes})
    with request.project.store() as store:
        key_was_readable = awaits_choice(store.project)
    return request.figures_page(
        "export.html",
        campaign,
        formats=FORMATS,
        key_was_readable=key_was_readable,
        answers=campaign.rated.sum(),
        groupings=["camp", *attributes],
        has_free_text=bool(campaign.config.rationales),
        has_labels=bool(campaign.questions or campaign.config.span_questions),
    )


@router.post("/export")
def export(request: FromManager) -> Response:
    """A download leaves the page as it is, so any notes come first, until `noted`."""
    project, question = request.project, request.field("question")
    name = choose_format(Path(), request.field("format"))
    annotations = refine(annotations_to_export(project, name), question=question or None)
    with TemporaryDirectory() as folder:
        path = Path(folder) / f"project-{project.id}-{name}{FORMATS[name].suffix}"
        notes = export_project(
            project,
            annotations,
            path,
            name,
            identify=bool(request.field("identify")),
            attributes=bool(request.field("attributes")),
            final_labels=bool(request.field("final_labels")),
            free_text=_FREE_TEXT.get(request.field("free_text")),
            by=request.field("by") or None,
        )
        if notes and "noted" in request.form and request.field("noted") != digest(notes):
            again = Note("To go on, press Download again.")
            return request.warned([*notes, again], noted=digest(notes))
        if path.is_dir():
            path = Path(shutil.make_archive(str(path), "zip", folder, path.name))
        return attachment(path)


@router.post("/report")
def report(request: FromManager) -> Response:
    identify = bool(request.field("identify"))
    return request.download(
        lambda folder: _write_report(request.project, folder, identify=identify)
    )


def _write_report(project: AttachedProject, folder: Path, *, identify: bool) -> Path:
    page, _ = project_report(project, campaign_annotations(project.campaign()), identify=identify)
    path = folder / f"project-{project.id}-report.html"
    write_text(path, page)
    return path


@router.post("/rekey")
def rekey(request: FromManager) -> Response:
    if not request.field("confirmed"):
        raise AcalError("The pseudonyms are as before. To confirm, tick the box.")
    request.project.choose_pseudonym_key(keep=False)
    return request.done("Exports have new pseudonyms from now on.")


@router.post("/keep-key")
def keep_key(request: FromManager) -> Response:
    request.project.choose_pseudonym_key(keep=True)
    return request.done("Exports keep their pseudonyms.")
