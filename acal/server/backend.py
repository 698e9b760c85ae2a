"""Label Studio's ML backend protocol.

The address and token in a request are never used: only the configured ones are.
"""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPBasic, HTTPBasicCredentials
from prometheus_client import Histogram
from pydantic import BaseModel

from acal.campaign import serving
from acal.campaign.campaign import Campaign
from acal.routing.connecting import accepts_password
from acal.server.services import Services

router = APIRouter()

_PREDICT_SECONDS = Histogram("acal_predict_seconds", "How long /predict takes.")


class ProjectRequest(BaseModel, strict=True):
    project: str | int | dict[str, Any] | None = None


class TaskRecord(BaseModel, strict=True):
    id: int | str | None = None
    data: dict[str, Any] | None = None


class PredictRequest(ProjectRequest):
    tasks: list[TaskRecord]


class Event(ProjectRequest):
    action: str = ""


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


Running = Annotated[Services, Depends(_services)]


async def _is_trusted(
    services: Running,
    credentials: Annotated[HTTPBasicCredentials | None, Depends(HTTPBasic(auto_error=False))],
) -> bool:
    given = credentials.password if credentials else None
    return accepts_password(services.workspace.deployment, given)


Trusted = Annotated[bool, Depends(_is_trusted)]


async def require_password(trusted: Trusted) -> None:
    if not trusted:
        message = "Give ACAL_PASSWORD by basic authentication, with any user name."
        raise HTTPException(401, message, {"WWW-Authenticate": 'Basic realm="acal"'})


_PROTECTED = [Depends(require_password)]


@router.get("/health")
async def health() -> dict[str, str]:
    return {"status": "UP"}


@router.post("/setup", dependencies=_PROTECTED)
def setup(request: ProjectRequest, services: Running) -> dict[str, str]:
    return {"model_version": serving.model_version(_campaign(services, request))}


@router.post("/predict", dependencies=_PROTECTED)
async def predict(request: PredictRequest, services: Running) -> dict[str, Any]:
    campaign = await run_in_threadpool(_campaign, services, request)
    version = serving.model_version(campaign)
    if campaign is None or version == serving.UNTRAINED:
        return {"results": [], "model_version": version}
    with _PREDICT_SECONDS.time():
        results = await services.predictor.predict(campaign.id, list(map(dict, request.tasks)))
    return {
        "results": results,
        "model_version": results[0]["model_version"] if results else version,
    }


@router.post("/webhook", openapi_extra={"security": [{}]})
async def webhook(
    event: Event,
    services: Running,
    trusted: Trusted,
    project: Annotated[int | None, Query(ge=0, lt=2**31)] = None,
) -> dict[str, str]:
    """Label Studio's events carry no password, so all that they can do is wake the loop."""
    if event.action == "START_TRAINING":
        await require_password(trusted)
    if event.action in serving.TRAINING_ACTIONS and trusted:
        return await run_in_threadpool(train, event, services)
    services.scheduler.wake(project)
    return {"status": "ok"}


@router.post("/train", dependencies=_PROTECTED)
def train(request: ProjectRequest, services: Running) -> dict[str, str]:
    """What older servers call for "Start training"."""
    if campaign := _campaign(services, request):
        serving.request_training(campaign)
        services.scheduler.wake()
    return {"status": "ok"}


def _campaign(services: Services, request: ProjectRequest) -> Campaign | None:
    return serving.named_campaign(services.workspace, request.project)
