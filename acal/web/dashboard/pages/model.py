"""The model's versions against the prior, training now, and its download."""

import shutil
from pathlib import Path

from fastapi import APIRouter, Response

from acal.analysis.evaluation import ENOUGH_ANSWERS
from acal.campaign.jobs import own_workspace
from acal.campaign.learning.training import request_training, training_set
from acal.campaign.learning.versions import (
    VersionScores,
    count_outdated,
    export_latest,
    model_history,
    why_no_predictions,
)
from acal.web.dashboard.request import FromManager
from acal.web.report.charts import Series

router = APIRouter()

_CHARTED = ("js", "f1", "js_annotator", "f1_annotator")


@router.get("/model")
def model(request: FromManager) -> Response:
    campaign, models = request.project.campaign(), request.project.models
    if (question := request.question(campaign)) is None:
        return request.page("no_question.html")
    versions = model_history(campaign, models, question)
    judged = [version for version in versions if version.held_out >= ENOUGH_ANSWERS]
    return request.figures_page(
        "model.html",
        campaign,
        no_predictions=why_no_predictions(campaign, models, question),
        versions=versions,
        outdated=count_outdated(models, question),
        charts={key: _series(judged, key) for key in _CHARTED} if len(judged) > 1 else {},
        test_tasks=int((campaign.test_set & campaign.pool.in_use).sum()),
    )


@router.post("/train")
def train(request: FromManager) -> Response:
    training_set(request.project.campaign()).require_answers()
    request_training(request.project)
    return request.done("Training will start in a moment. Routing goes on meanwhile.")


@router.get("/model/download")
def download(request: FromManager) -> Response:
    predictor, project_id = request.services.predictor, request.project.id
    return request.download(lambda folder: predictor.call(_write_archive, project_id, folder))


def _write_archive(project_id: int, folder: Path) -> Path:
    """Runs in the model's process, so that the server's never loads torch."""
    project, path = own_workspace().project(project_id), folder / f"project-{project_id}-model"
    export_latest(project.campaign(), project.models, path)
    return Path(shutil.make_archive(str(path), "zip", folder, path.name))


def _series(versions: list[VersionScores], key: str) -> list[Series]:
    answers = [version.answers for version in versions]
    scored = [version.evaluation for version in versions if version.evaluation]
    return [
        Series("Model", answers, [getattr(found.scores, key) for found in scored]),
        Series("Prior", answers, [getattr(found.prior, key) for found in scored], reference=True),
    ]
