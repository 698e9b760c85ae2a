"""The adjudication queue, the manager's decisions, and the IRR log."""

from collections import Counter
from pathlib import Path

from fastapi import APIRouter, Response

from acal.campaign import adjudication, flags
from acal.campaign.tasks import task_details, task_lines
from acal.formats.spreadsheet import write_csv
from acal.store.tasks import Decision
from acal.web.dashboard.request import FromManager

router = APIRouter()
_CARDS_A_PAGE = 10


@router.get("/adjudication")
def queue(request: FromManager) -> Response:
    campaign = request.project.campaign()
    found = adjudication.review(campaign)
    page = request.page_of(found.queue, _CARDS_A_PAGE)
    details = task_details(request.project, campaign, page.rows)
    with request.project.store() as store:
        checks = list(flags.flagged_checks(store, campaign))
    return request.figures_page(
        "adjudication.html",
        campaign,
        page=page,
        cards=[
            (task, found.why_queued(item)) for task, item in zip(details, page.rows, strict=True)
        ],
        flagged_checks=checks,
        to_decide=adjudication.questions_to_decide(campaign),
        settings=campaign.settings,
    )


@router.post("/tasks/decide")
def decide(request: FromManager) -> Response:
    project, name, verdict = request.project, request.field("task"), request.field("verdict")
    seen = request.field("seen") or None
    if verdict == "discard":
        return request.done(adjudication.discard(project, [name], seen))
    decision = {"disagreement": Decision.DISAGREEMENT, "undo": None}.get(verdict, Decision.FINAL)
    chosen = {key: request.field(key).strip() for key in request.form if key.startswith("label:")}
    labels = {key.removeprefix("label:"): label for key, label in chosen.items() if label}
    return request.done(adjudication.decide(project, name, decision, labels, seen))


@router.post("/tasks/keep")
def keep(request: FromManager) -> Response:
    seen = int(text) if (text := request.field("flags")).isdecimal() else None
    return request.done(flags.keep(request.project, request.fields("task"), seen))


@router.post("/tasks/restore")
def restore(request: FromManager) -> Response:
    names = request.fields("task")
    # A deleted task comes back under a new id, so its own page is gone.
    to = "tasks?view=discarded" if any(name.startswith("deleted") for name in names) else ""
    return request.done(adjudication.restore(request.project, names), to)


@router.get("/agreement/log")
def irr_log(request: FromManager) -> Response:
    campaign = request.project.campaign()
    found = adjudication.review(campaign)
    page = request.page_of(found.log)
    lines = task_lines(campaign, request.project.models, None, page.rows)
    return request.figures_page(
        "irr_log.html",
        campaign,
        page=page,
        entries=list(zip(page.rows, lines, strict=True)),
        outcomes=found.outcomes,
        responses=list(found.responses_to(page.rows)),
        tally=Counter(found.outcomes[item] for item in found.log),
        settings=campaign.settings,
    )


@router.get("/agreement/log.csv")
def irr_log_file(request: FromManager) -> Response:
    def write(folder: Path) -> Path:
        path = folder / f"project-{request.project.id}-irr-log.csv"
        key = None if request.asked("identify") else request.project.pseudonym_key
        found = adjudication.review(request.project.campaign())
        write_csv(adjudication.irr_table(found, key), path)
        return path

    return request.download(write)
