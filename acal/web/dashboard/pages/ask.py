"""Setting a language model up, trying it on a few tasks, and starting or stopping it."""

from collections.abc import Callable
from urllib.parse import urlencode

from fastapi import APIRouter, Response

from acal.campaign import ask
from acal.llm.setup import Setup
from acal.web.dashboard.request import FromManager

router = APIRouter()


@router.get("/judges/ask")
def set_up(request: FromManager) -> Response:
    """It sends nothing: a trial that it shows is one that was paid for before."""
    project = request.project
    typed = _typed(request.asked) if request.asked("llm") else ask.last_setup(project)
    run = ask.ProjectRun(project, Setup.read(typed)) if typed else None
    return request.page(
        "ask.html",
        typed=run.setup.model_dump() if run else {},
        prompt=ask.example_prompt(project),
        stamp=run and run.stamp,
        trial=run and run.trial(),
        asking=ask.ask_status(project),
        has_key=bool(project.workspace.deployment.llm_key),
    )


@router.post("/judges/ask/try")
def try_out(request: FromManager) -> Response:
    setup = Setup.read(_typed(request.field))
    ask.ProjectRun(request.project, setup).try_out()
    return request.go(f"judges/ask?{urlencode(setup.model_dump(exclude_none=True))}#trial")


@router.post("/judges/ask/start")
def start(request: FromManager) -> Response:
    run = ask.ProjectRun(request.project, Setup.read(_typed(request.field)))
    return request.done(ask.start_asking(request.project, run, request.field("stamp")), "judges")


@router.post("/judges/ask/stop")
def stop(request: FromManager) -> Response:
    return request.done(ask.stop_asking(request.project))


@router.post("/judges/ask/resume")
def resume(request: FromManager) -> Response:
    return request.done(ask.resume_asking(request.project))


def _typed(value_of: Callable[[str], str]) -> dict[str, str | None]:
    return {name: value_of(name).strip() or None for name in Setup.model_fields}
