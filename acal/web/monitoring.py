"""`/ready` and Prometheus's `/metrics`."""

from collections.abc import Callable, Iterator

from fastapi import APIRouter, Depends, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from acal.campaign.status import CampaignStatus, campaign_status, loop_problem
from acal.campaign.workspace import Workspace
from acal.errors import AcalError
from acal.web.backend import Running, require_password

router = APIRouter()

_GAUGES: dict[str, tuple[str, Callable[[CampaignStatus], float]]] = {
    "tasks": ("Tasks in use.", lambda s: s.tasks.total),
    "tasks_labelled": ("Tasks with an answer.", lambda s: s.tasks.labelled),
    "answers": ("Answers collected.", lambda s: s.annotations),
    "answers_unmirrored": ("Answers not yet in the main project.", lambda s: s.unmirrored),
    "budget": ("Answers that the campaign may pay for.", lambda s: s.budget.total),
    "budget_spent": ("Answers paid for.", lambda s: s.budget.spent),
    "assignments_open": ("Assignments not yet answered.", lambda s: s.budget.open),
    "round": ("Rounds planned.", lambda s: s.round),
    "model_version": ("The model's number, or 0.", lambda s: int((s.model.version or "v0")[1:])),
    "loop_failing": ("1 if the last pass failed.", lambda s: s.last_error is not None),
    "last_pass_timestamp_seconds": (
        "When a pass of the loop last succeeded.",
        lambda s: s.last_pass.timestamp() if s.last_pass else 0,
    ),
    "attention": ("Things that need the manager's attention.", lambda s: len(s.attention)),
}


class _Campaigns(Collector):
    """Read from the store at each scrape, so it is right whichever worker did the work."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def collect(self) -> Iterator[GaugeMetricFamily]:
        statuses = [campaign_status(project) for project in self._workspace.projects()]
        for name, (meaning, value) in _GAUGES.items():
            gauge = GaugeMetricFamily(f"acal_{name}", meaning, labels=["project"])
            for status in statuses:
                gauge.add_metric([str(status.project)], float(value(status)))
            yield gauge


@router.get("/metrics", dependencies=[Depends(require_password)], response_class=Response)
def metrics(services: Running) -> Response:
    projects = CollectorRegistry()
    projects.register(_Campaigns(services.workspace))
    content = generate_latest(projects) + generate_latest(REGISTRY)
    return Response(content, media_type=CONTENT_TYPE_LATEST)


@router.get("/ready")
def ready(services: Running) -> JSONResponse:
    """Open to anyone, so it says which part fails but not why; `acal doctor` does."""
    parts = {"database": True, "jobs": services.scheduler.problem is None, "loop": True}
    try:
        for project in services.workspace.projects():
            with project.store() as store:
                parts["loop"] &= (
                    loop_problem(store.project, services.workspace.deployment.poll_seconds) is None
                )
    except AcalError:
        parts["database"] = parts["loop"] = False
    return JSONResponse(parts, 200 if all(parts.values()) else 503)
