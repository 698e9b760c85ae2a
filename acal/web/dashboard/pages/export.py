"""Downloads: the answers in each format, and the report."""

from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi import APIRouter, Response

from acal.campaign import exports
from acal.campaign.manage import rekeying
from acal.campaign.pseudonym_key import awaits_choice
from acal.digests import digest
from acal.errors import AcalError
from acal.formats.export import FORMATS
from acal.web.dashboard.request import FromManager, attachment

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
    options = exports.ExportOptions(
        request.field("format"),
        request.field("question") or None,
        request.field("by") or None,
        identify=bool(request.field("identify")),
        attributes=bool(request.field("attributes")),
        final_labels=bool(request.field("final_labels")),
        free_text=_FREE_TEXT.get(request.field("free_text")),
    )
    with TemporaryDirectory() as folder:
        path, notes = exports.write_export(request.project, Path(folder), options)
        if notes and "noted" in request.form and request.field("noted") != digest(notes):
            return request.warned([*notes, "To go on, press Download again."], noted=digest(notes))
        return attachment(path)


@router.post("/report")
def report(request: FromManager) -> Response:
    identify = bool(request.field("identify"))
    return request.download(
        lambda folder: exports.write_report(request.project, folder, identify=identify)
    )


@router.post("/rekey")
def rekey(request: FromManager) -> Response:
    if not request.field("confirmed"):
        raise AcalError("The pseudonyms are as before. To confirm, tick the box.")
    rekeying.rekey(request.project)
    return request.done("Exports have new pseudonyms from now on.")


@router.post("/keep-key")
def keep_key(request: FromManager) -> Response:
    rekeying.keep_key(request.project)
    return request.done("Exports keep their pseudonyms.")
