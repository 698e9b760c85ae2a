"""Adding tasks from a file, after a look at how it reads."""

from urllib.parse import urlencode

from fastapi import APIRouter, Response

from acal.campaign.imports import Data, import_tasks, read_tasks
from acal.errors import AcalError, Note
from acal.formats.texts import look_at
from acal.web.dashboard.request import FromManager

router = APIRouter()

_EXAMPLES = 3


@router.get("/import")
def import_form(request: FromManager) -> Response:
    file, config = request.session.upload, request.project.campaign().config
    if file is None or file.id != request.asked("upload"):
        return request.page("import.html", file=None, fields=sorted(config.shown_fields))
    chosen = request.http.query_params.getlist("column")
    rows: list[Data] = []
    notes: list[Note] = []
    problem = None
    try:
        with file.reading() as path:
            rows, notes = read_tasks(path, config, [name for name in chosen if name])
    except AcalError as error:
        problem = error.note
    return request.page(
        "import.html",
        file=file,
        fields=[text.path for text in config.text_fields] + [m.path for m in config.media_fields],
        columns=[column.name for column in look_at(file.path).columns],
        chosen=chosen,
        tasks=len(rows),
        examples=[
            [*config.text(row), *(", ".join(field.links(row)) for field in config.media_fields)]
            for row in rows[:_EXAMPLES]
        ],
        notes=list(map(file.without_folder, notes)),
        problem=problem,
    )


@router.post("/import/upload")
def upload(request: FromManager) -> Response:
    file = request.hold_task_file()
    return request.go(f"import?upload={file.id}")


@router.post("/import")
def import_file(request: FromManager) -> Response:
    file, chosen = request.session.held_upload(request.field("upload_id")), request.fields("column")
    if not request.field("import"):
        return request.go(f"import?{urlencode({'upload': file.id, 'column': chosen}, doseq=True)}")
    with file.reading() as path:
        rows, _ = read_tasks(path, request.project.campaign().config, list(filter(None, chosen)))
    return request.done(str(import_tasks(request.project, rows)), "tasks?view=all")
