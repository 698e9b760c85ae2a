"""Adding tasks from a file, after a look at how it reads."""

from urllib.parse import urlencode

from fastapi import APIRouter, Response

from acal.campaign.imports import import_tasks, place_columns, read_tasks
from acal.campaign.pool_sample import USEFUL_TASKS, SampleNote
from acal.web.dashboard.picker import look_at, picked
from acal.web.dashboard.request import FromManager

router = APIRouter()


@router.get("/import")
def import_form(request: FromManager) -> Response:
    file, config = request.session.upload, request.project.campaign().config
    if file is None or file.id != request.asked("upload"):
        return request.page("import.html", file=None, fields=sorted(config.shown_fields))
    layout = picked(request.http.query_params.getlist("column"))
    with file.reading() as path:
        placement = place_columns(path, config, layout, request.project)
    settings = request.project.settings
    look = look_at(file, placement, config, settings)
    could_sample = settings.goal != "pool" and look.tasks > USEFUL_TASKS
    return request.page("import.html", file=file, look=look, could_sample=could_sample)


@router.post("/import/upload")
def upload(request: FromManager) -> Response:
    file = request.hold_task_file()
    return request.go(f"import?upload={file.id}")


@router.post("/import")
def import_file(request: FromManager) -> Response:
    file, chosen = request.session.held_upload(request.field("upload_id")), request.fields("column")
    if not request.field("import"):
        return request.go(f"import?{urlencode({'upload': file.id, 'column': chosen}, doseq=True)}")
    project, config = request.project, request.project.campaign().config
    with file.reading() as path:
        placement = place_columns(path, config, picked(chosen), project)
        rows, notes = read_tasks(placement, config, project.settings)
    drawn = (file.without_folder(note) for note in notes if isinstance(note, SampleNote))
    told = " ".join((str(import_tasks(project, rows, placement)), *drawn))
    return request.done(told, "tasks?view=all")
