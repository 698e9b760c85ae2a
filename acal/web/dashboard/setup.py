"""From nothing to an attached project: connecting to Label Studio, and picking or making one."""

from html import escape

from fastapi import APIRouter, Response

from acal.campaign import attachment, setup
from acal.campaign.attachment import set_up_project
from acal.campaign.campaign import parse_config
from acal.campaign.imports import read_tasks
from acal.campaign.setup import is_connected, save_access
from acal.errors import AcalError
from acal.formats.texts import look_at
from acal.numbers import count
from acal.web.dashboard.request import FromSession, SessionRequest
from acal.web.dashboard.uploads import Upload

router = APIRouter()


@router.get("/")
def home(request: FromSession) -> Response:
    workspace = request.services.workspace
    if len(attached := workspace.projects()) == 1:
        return request.go(f"{attached[0].id}/")
    return projects(request) if workspace.all_projects() else request.go("setup")


@router.get("/projects")
def projects(request: FromSession) -> Response:
    workspace = request.services.workspace
    rows = workspace.database.projects() if workspace.all_projects() else []
    return request.page("projects.html", projects=sorted(rows, key=lambda r: bool(r.detached_at)))


@router.get("/setup/connect")
def connection(request: FromSession) -> Response:
    workspace = request.services.workspace
    return request.page(
        "setup/connect.html",
        url=workspace.deployment.label_studio_url or "http://localhost:8080",
        is_connected=is_connected(workspace),
        is_first=not workspace.projects(),
    )


@router.post("/setup/connect")
def connect(request: FromSession) -> Response:
    workspace = request.services.workspace
    save_access(workspace, request.field("url"), request.field("token"))
    return request.done(
        "Connected to Label Studio.", "projects" if workspace.projects() else "setup"
    )


@router.get("/setup")
def choose_project(request: FromSession) -> Response:
    workspace = request.services.workspace
    if not is_connected(workspace):
        return request.go("setup/connect")
    try:
        found = setup.attachable_projects(workspace)
        counts = workspace.studio.projects.counts([project.id for project in found])
    except AcalError as error:
        return request.page("setup/project.html", found=[], counts={}, problem=error.advice)
    return request.page("setup/project.html", found=found, counts=counts, problem=None)


@router.post("/setup/attach")
def attach(request: FromSession) -> Response:
    chosen = request.field("project")
    if not (chosen.isascii() and chosen.isdecimal() and len(chosen) < 10):
        raise AcalError("No project was chosen. Choose one.")
    project, inboxes = attachment.attach(request.services.workspace, int(chosen), paused=True)
    if inboxes:
        told = "This project had a campaign before. It is rebuilt from Label Studio, and goes on."
        return request.done(told, f"{project.id}/")
    return request.done("The project is attached.", f"{project.id}/start")


@router.post("/setup/upload")
def upload(request: FromSession) -> Response:
    file = request.hold_task_file()
    return request.go(f"setup/file?upload={file.id}")


@router.get("/setup/file")
def describe_project(request: FromSession) -> Response:
    file = request.session.held_upload(request.asked("upload"))
    return request.page("setup/file.html", file=file, found=look_at(file.path))


@router.post("/setup/create")
def create(request: FromSession) -> Response:
    """All is checked first, so that a mistake leaves no half-made project behind."""
    workspace, file = (
        request.services.workspace,
        request.session.held_upload(request.field("upload_id")),
    )
    config, columns = _config_and_columns(request, file)
    with file.reading() as path:
        rows, notes = read_tasks(path, parse_config(config), columns)
    instructions = escape(request.field("instructions").strip()).replace("\n", "<br>")
    project, imported = set_up_project(
        workspace, request.field("title"), config, rows, instructions, paused=True
    )
    if request.field("kind") == "scale" and not request.field("config").strip():
        workspace.settings_file.change(project.id, {"ordinal": setup.QUESTION})
    tasks = count(len(project.campaign().pool), "task")
    made = "Made the project" if imported.added else "This project was made already"
    told = [f"{made}, with {tasks}.", *map(file.without_folder, notes)]
    return request.done(" ".join(told), f"{project.id}/start")


def _config_and_columns(request: SessionRequest, file: Upload) -> tuple[str, list[str]]:
    """The labelling config, and the columns for its fields: texts first, and then media."""
    columns = look_at(file.path).columns
    chosen = [column for number, column in enumerate(columns) if request.field(f"column:{number}")]
    if own := request.field("config").strip():
        has_all = parse_config(own).shown_fields <= {column.name for column in columns}
        ordered = [] if has_all else sorted(chosen, key=lambda column: column.kind != "text")
        return own, [column.name for column in ordered]
    question = setup.SimpleQuestion(
        request.field("wording"),
        request.field("labels").splitlines(),
        multiple=request.field("kind") == "multiple",
        rationale=bool(request.field("rationale")),
    )
    chosen.sort(key=lambda column: column.kind != "text")
    config = setup.simple_config({column.name: column.kind for column in chosen}, question)
    return config, [column.name for column in chosen]
