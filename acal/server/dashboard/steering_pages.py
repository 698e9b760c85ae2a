"""Pausing, settings with their preview, and downloads."""

from collections import Counter, defaultdict
from itertools import chain, zip_longest

from fastapi import APIRouter, Response

from acal.campaign.collected import current
from acal.formats.exporting import FORMATS
from acal.management import downloads, steering
from acal.routing.planning import PreviewRow
from acal.server.dashboard.settings_form import TITLES, form_fields, read_changes
from acal.server.dashboard.visit import Manager
from acal.settings.file import as_typed

router = APIRouter()


@router.post("/pause")
def pause(visit: Manager) -> Response:
    return visit.done(steering.pause_routing(visit.campaign))


@router.post("/resume")
def resume(visit: Manager) -> Response:
    return visit.done(steering.resume_routing(visit.campaign))


@router.get("/settings")
def settings(visit: Manager) -> Response:
    return visit.page("settings.html", groups=form_fields(visit.campaign), trial=None, changes={})


@router.post("/settings")
def preview(visit: Manager) -> Response:
    changes = read_changes(visit.campaign, visit.form)
    trial = steering.try_settings(visit.campaign, changes)
    return visit.page(
        "settings.html",
        groups=form_fields(visit.campaign),
        trial=trial,
        changes=changes,
        differences=[
            (TITLES[name], *(as_typed(name, value) or "none" for value in values))
            for name, values in trial.changed.items()
        ],
        next_round=_in_turns(trial.next_round),
        shares=Counter(row.annotator for row in trial.next_round).most_common(),
    )


@router.post("/settings/apply")
def apply(visit: Manager) -> Response:
    changes = read_changes(visit.campaign, visit.form)
    if not changes:
        return visit.done("Those settings are in force already.")
    return visit.done(steering.change_settings(visit.campaign, changes))


@router.get("/export")
def export_form(visit: Manager) -> Response:
    return visit.page("export.html", formats=FORMATS, answers=current(visit.campaign).rated.sum())


@router.post("/export")
def export(visit: Manager) -> Response:
    flags = {name: bool(visit.field(name)) for name in ("identify", "attributes", "final_labels")}
    campaign, name = visit.campaign, visit.field("format")
    return visit.download(lambda folder: downloads.write_export(campaign, folder, name, **flags))


@router.post("/report")
def report(visit: Manager) -> Response:
    identify = bool(visit.field("identify"))
    return visit.download(
        lambda folder: downloads.write_report(visit.campaign, folder, identify=identify)
    )


def _in_turns(rows: list[PreviewRow]) -> list[PreviewRow]:
    """Each person's first task, then each one's second, so that a few rows show the whole team."""
    by_person = defaultdict(list)
    for row in rows:
        by_person[row.annotator].append(row)
    return list(filter(None, chain.from_iterable(zip_longest(*by_person.values()))))
