"""One task, and what a manager does to it."""

from fastapi import APIRouter, Response

from acal.campaign import adjudication, tasks
from acal.campaign.adjudication import questions_to_decide
from acal.campaign.learning.versions import why_no_predictions
from acal.campaign.tasks import media_of, overlays, task_detail
from acal.store.annotators import Status
from acal.web.dashboard.request import FromManager

router = APIRouter()


@router.get("/tasks/{name}")
def task(request: FromManager, name: str) -> Response:
    project = request.project
    detail, campaign = task_detail(project, name), project.campaign()
    asked = {
        row.annotator for row in detail.assignments if row.state not in ("expired", "withdrawn")
    }
    active = (one.email for one in campaign.annotators if one.status == Status.ACTIVE)
    marked = {a.annotator: a.spans for a in detail.answers if not (a.skipped or a.not_counted)}
    return request.page(
        "task.html",
        task=detail,
        media=media_of(campaign.config, detail.data),
        other_data={k: v for k, v in detail.data.items() if k not in campaign.config.shown_fields},
        overlays=overlays(campaign.config, detail.text, marked),
        questions=campaign.questions,
        to_decide=questions_to_decide(campaign),
        no_predictions=why_no_predictions(campaign, project.models, request.question(campaign)),
        is_readable=bool(campaign.config.text_fields or campaign.config.image_fields),
        free=sorted(set(active) - asked),
        studio_url=project.workspace.public_url,
    )


@router.post("/tasks/prioritise")
def prioritise(request: FromManager) -> Response:
    first = not request.field("undo")
    return request.done(tasks.prioritise(request.project, request.fields("task"), first))


@router.post("/tasks/assign")
def assign(request: FromManager) -> Response:
    return request.done(
        tasks.assign(request.project, request.field("task"), request.fields("email"))
    )


@router.post("/tasks/withdraw")
def withdraw(request: FromManager) -> Response:
    emails = request.fields("email")
    return request.done(tasks.withdraw(request.project, request.field("task"), emails))


@router.post("/tasks/decide")
def decide(request: FromManager) -> Response:
    project, name, verdict = request.project, request.field("task"), request.field("verdict")
    seen = request.field("seen") or None
    if verdict == "disagreement":
        return request.done(adjudication.keep_disagreement(project, name, seen))
    if verdict == "discard":
        return request.done(adjudication.discard(project, [name], seen))
    if verdict == "undo":
        return request.done(adjudication.undo_decision(project, name, seen))
    chosen = {key: request.field(key).strip() for key in request.form if key.startswith("label:")}
    labels = {key.removeprefix("label:"): label for key, label in chosen.items() if label}
    return request.done(adjudication.settle(project, name, labels, seen))


@router.post("/tasks/restore")
def restore(request: FromManager) -> Response:
    names = request.fields("task")
    # A deleted task comes back under a new id, so its own page is gone.
    to = "tasks?view=discarded" if any(name.startswith("deleted") for name in names) else ""
    return request.done(adjudication.restore(request.project, names), to)
