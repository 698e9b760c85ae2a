"""The settings and the pilot. A change is previewed at an address of its own, and then applied."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import chain, zip_longest
from urllib.parse import urlencode

from fastapi import APIRouter, Response

from acal.caching import digest
from acal.campaign import adjustments
from acal.campaign.adjustments import PreviewRow
from acal.campaign.pilot import end_pilot, pilot_progress, short_pilot
from acal.campaign.settings.file import as_typed
from acal.errors import AcalError
from acal.web.dashboard.request import FromManager, ManagerRequest
from acal.web.dashboard.settings_form import TITLES, form_fields, read_changes, titled

router = APIRouter()


@router.get("/settings")
def settings(request: FromManager) -> Response:
    groups, query = form_fields(request.project), request.http.query_params
    changes, preview, problem = {}, None, None
    try:
        changes = read_changes(request.project, query)
        preview = _preview(request, changes) if request.asked("preview") else None
    except AcalError as error:
        problem = titled(error)
    return request.page(
        "settings.html",
        400 if problem else 200,
        groups=groups,
        typed=query,
        preview=preview,
        previewed=digest(changes),
        problem=problem,
    )


@router.post("/settings")
def preview(request: FromManager) -> Response:
    return request.go(_preview_address(read_changes(request.project, request.form)))


@router.post("/settings/apply")
def apply(request: FromManager) -> Response:
    changes = read_changes(request.project, request.form)
    if not changes:
        return request.done("Those settings are in force already.", "settings")
    if request.field("previewed") not in ("", digest(changes)):
        told = "Nothing is saved yet. You edited the form, so here is the preview again."
        return request.go(_preview_address(changes), told)
    return request.done(adjustments.change_settings(request.project, changes), "settings")


@router.get("/pilot")
def pilot_page(request: FromManager) -> Response:
    campaign, size = request.project.campaign(), request.asked("tasks")
    preview = problem = None
    try:
        preview = _preview(request, {"pilot_tasks": size}) if size else None
    except AcalError as error:
        problem = titled(error)
    return request.page(
        "pilot.html",
        400 if problem else 200,
        pilot=pilot_progress(campaign),
        free_seats=campaign.progress.expected_annotators,
        fewest_people=campaign.policy.irr_annotators,
        # The message of the action that has just led here says the same.
        short=None if request.session.message else short_pilot(campaign),
        size=size or campaign.settings.pilot_tasks or adjustments.USUAL_PILOT_TASKS,
        preview=preview,
        problem=problem,
    )


@router.post("/pilot/start")
def pilot_start(request: FromManager) -> Response:
    return request.done(adjustments.start_pilot(request.project, request.field("tasks")), "pilot")


@router.post("/pilot/end")
def pilot_end(request: FromManager) -> Response:
    return request.done(end_pilot(request.project))


def _preview_address(changes: Mapping[str, str]) -> str:
    return f"settings?{urlencode({'preview': 1, **changes})}"


def _preview(request: ManagerRequest, changes: Mapping[str, str]) -> dict[str, object]:
    trial = adjustments.try_settings(request.project, changes)
    return {
        "trial": trial,
        "differences": [
            (TITLES[name], *(as_typed(name, value) or "none" for value in values))
            for name, values in trial.changed.items()
        ],
        "next_round": _in_turns(trial.next_round),
        "shares": Counter(row.annotator for row in trial.next_round).most_common(),
    }


def _in_turns(rows: list[PreviewRow]) -> list[PreviewRow]:
    """Each person's first task, then each one's second, so that a few rows show the whole team."""
    by_person = defaultdict(list)
    for row in rows:
        by_person[row.annotator].append(row)
    return list(filter(None, chain.from_iterable(zip_longest(*by_person.values()))))
