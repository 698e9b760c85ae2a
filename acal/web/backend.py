"""Label Studio's ML backend protocol.

The address and token in a request are never used: only the configured ones are.
"""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from fastapi.security import HTTPBasic, HTTPBasicCredentials
from prometheus_client import Histogram
from pydantic import BaseModel

from acal.campaign.learning import predictions
from acal.campaign.learning.training import request_training
from acal.campaign.workspace import AttachedProject
from acal.web.guards import (
    MOST_OPEN_MEGABYTES,
    client_address,
    lower_limit,
    password_wanted,
    require_modest_json,
)
from acal.web.services import Services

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


_BASIC = HTTPBasic(auto_error=False)


async def _is_trusted(
    request: Request, credentials: Annotated[HTTPBasicCredentials | None, Depends(_BASIC)]
) -> bool:
    """Worked out once for a request, so that a wrong password counts as one guess."""
    if not hasattr(request.state, "trusted"):
        services, given = await _services(request), credentials.password if credentials else None
        request.state.trusted = services.password.accepts(
            services.workspace.deployment, client_address(request), given
        )
    return bool(request.state.trusted)


Trusted = Annotated[bool, Depends(_is_trusted)]


async def require_password(trusted: Trusted) -> None:
    if not trusted:
        raise password_wanted()


class _GuardedRoute(APIRoute):
    """FastAPI parses a body before it runs a route's dependencies, so the checks come here."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            trusted = await _is_trusted(request, await _BASIC(request))
            if any(needed.dependency is require_password for needed in self.dependencies):
                await require_password(trusted)
            elif not trusted:
                lower_limit(request.scope, MOST_OPEN_MEGABYTES)
            await run_in_threadpool(require_modest_json, await request.body())
            return await handle(request)

        return guarded if self.body_field else handle


router = APIRouter(route_class=_GuardedRoute)

_PROTECTED = [Depends(require_password)]


@router.get("/health")
async def health() -> dict[str, str]:
    return {"status": "UP"}


@router.post("/setup", dependencies=_PROTECTED)
def setup(request: ProjectRequest, services: Running) -> dict[str, str]:
    return {"model_version": services.predictor.version(_project(services, request))}


@router.post("/predict", dependencies=_PROTECTED)
async def predict(request: PredictRequest, services: Running) -> dict[str, Any]:
    project = await run_in_threadpool(_project, services, request)
    version = await run_in_threadpool(services.predictor.version, project)
    if project is None or version == predictions.UNTRAINED:
        return {"results": [], "model_version": version}
    with _PREDICT_SECONDS.time():
        results = await services.predictor.predict(project, list(map(dict, request.tasks)))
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
    if event.action in predictions.TRAINING_ACTIONS and trusted:
        return await run_in_threadpool(train, event, services)
    services.scheduler.wake(project)
    return {"status": "ok"}


@router.post("/train", dependencies=_PROTECTED)
def train(request: ProjectRequest, services: Running) -> dict[str, str]:
    """What older servers call for "Start training"."""
    if project := _project(services, request):
        request_training(project)
        services.scheduler.wake()
    return {"status": "ok"}


def _project(services: Services, request: ProjectRequest) -> AttachedProject | None:
    return predictions.named_project(services.workspace, request.project)
