"""From nothing to a started campaign: connecting, picking or making a project, people and cost."""

from contextlib import suppress
from html import escape
from urllib.parse import urlencode

from fastapi import APIRouter, Response

from acal.caching import digest
from acal.campaign import attachment, setup
from acal.campaign.adjustments import change_settings
from acal.campaign.attachment import set_up_project
from acal.campaign.campaign import parse_config
from acal.campaign.forecast import cost_forecast
from acal.campaign.history import remembered_sources
from acal.campaign.imports import fields_of, open_tasks, place_columns, read_tasks
from acal.campaign.pool_sample import USEFUL_TASKS, margin_columns, weight
from acal.campaign.settings.fields import GOAL_SETTINGS
from acal.campaign.settings.file import as_typed
from acal.campaign.status import campaign_status, data_problems, is_unstarted
from acal.campaign.tasks import task_details
from acal.campaign.team.roster import free_accounts, other_teams, team_of
from acal.data.label_config import LabelConfig
from acal.errors import AcalError
from acal.formats.columns import lookup
from acal.formats.placement import Placement
from acal.formats.tasks import TaskFile
from acal.numbers import count
from acal.web.dashboard.fixes import as_text
from acal.web.dashboard.picker import look_at, picked
from acal.web.dashboard.request import FromManager, FromSession, SessionRequest
from acal.web.dashboard.settings_form import form_fields, read_changes, titled

projectless, router = APIRouter(), APIRouter()
_NOT_MADE = "Not made yet. Check which column goes to each field of your config."
_CHOICES = ("budget", "pilot_tasks", "pay_per_answer", "currency")


@projectless.get("/")
def home(request: FromSession) -> Response:
    workspace = request.services.workspace
    if len(attached := workspace.projects()) == 1:
        return request.go(f"{attached[0].id}/")
    return projects(request) if workspace.all_projects() else request.go("setup")


@projectless.get("/projects")
def projects(request: FromSession) -> Response:
    workspace = request.services.workspace
    rows = workspace.database.projects() if workspace.all_projects() else []
    return request.page("projects.html", projects=sorted(rows, key=lambda r: bool(r.detached_at)))


@projectless.get("/setup/connect")
def connection(request: FromSession) -> Response:
    workspace = request.services.workspace
    return request.page(
        "setup/connect.html",
        url=workspace.deployment.label_studio_url or setup.USUAL_STUDIO_URL,
        is_connected=setup.is_connected(workspace),
        is_first=not workspace.projects(),
    )


@projectless.post("/setup/connect")
def connect(request: FromSession) -> Response:
    workspace = request.services.workspace
    setup.save_access(workspace, request.field("url"), request.field("token"))
    return request.done(
        "Connected to Label Studio.", "projects" if workspace.projects() else "setup"
    )


@projectless.get("/setup")
def choose_project(request: FromSession) -> Response:
    workspace = request.services.workspace
    if not setup.is_connected(workspace):
        return request.go("setup/connect")
    try:
        found = setup.attachable_projects(workspace)
        counts = workspace.studio.projects.counts([project.id for project in found])
    except AcalError as error:
        return request.page("setup/project.html", found=[], counts={}, problem=error.note)
    return request.page("setup/project.html", found=found, counts=counts, problem=None)


@projectless.post("/setup/attach")
def attach(request: FromSession) -> Response:
    chosen = request.field("project")
    if not (chosen.isascii() and chosen.isdecimal() and len(chosen) < 10):
        raise AcalError("No project was chosen. Choose one.")
    project, inboxes = attachment.attach(request.services.workspace, int(chosen), paused=True)
    if inboxes:
        told = "This project had a campaign before. It is rebuilt from Label Studio, and goes on."
        return request.done(told, f"{project.id}/")
    return request.done("The project is attached.", f"{project.id}/start")


@projectless.post("/setup/upload")
def upload(request: FromSession) -> Response:
    file = request.hold_task_file()
    return request.go(f"setup/file?upload={file.id}")


@projectless.get("/setup/file")
def describe_project(request: FromSession) -> Response:
    file = request.session.held_upload(request.asked("upload"))
    draft, look = request.session.draft, None
    with file.reading() as path:
        found = open_tasks(path)
        # A config that was refused is mended beside the list of columns.
        with suppress(AcalError):
            if draft.get("config", "").strip():
                config = parse_config(draft["config"])
                layout = picked([draft.get(f"field:{f.name}", "") for f in fields_of(config)])
                look = look_at(file, place_columns(path, config, layout), config)
    columns, ticked = _listed(found), found.likely_shown
    # The goal decides how much of a large file is imported. Otherwise it can wait for the cost.
    is_large = len(found.table.frame) > USEFUL_TASKS
    return request.page(
        "setup/file.html",
        file=file,
        found=found,
        columns=columns,
        ticked=ticked,
        look=look,
        defaults=request.services.workspace.settings_file.campaign(None) if is_large else None,
        groupings=margin_columns(found.table.frame, [found.id_column or ""]) if is_large else [],
    )


@projectless.post("/setup/create")
def create(request: FromSession) -> Response:
    """All is checked first, so that a mistake leaves no half-made project behind."""
    workspace = request.services.workspace
    file = request.session.held_upload(request.field("upload_id"))
    with file.reading() as path:
        found = open_tasks(path)
        if config := request.field("config").strip():
            chosen, is_settled = _columns_for(request, parse_config(config), found)
        else:
            ticked = _ticked(request, found)
            config, is_settled = setup.simple_config(ticked, _question(request)), True
            chosen = [f"{f}={c}" for c, f in setup.field_names(list(ticked)).items()]
        placement = place_columns(path, parse_config(config), picked(chosen))
        if placement.undecided or not is_settled:
            picks = {f"field:{one.partition('=')[0]}": one for one in chosen}
            return request.warned([_NOT_MADE], **picks)
        goal = _goal(request, placement)
        settings = workspace.settings_file.campaign(None, goal)
        rows, notes = read_tasks(placement, parse_config(config), settings)
    instructions = escape(request.field("instructions").strip()).replace("\n", "<br>")
    title = request.field("title")
    project, imported = set_up_project(
        workspace, title, config, rows, instructions, paused=True, placement=placement
    )
    if request.field("kind") == "scale" and not request.field("config").strip():
        workspace.settings_file.change(project.id, {"ordinal": setup.QUESTION})
    if goal:
        change_settings(project, goal)
    tasks = count(len(project.campaign().pool), "task")
    made = "Made the project" if imported.added else "This project was made already"
    told = [f"{made}, with {tasks}.", *(as_text(file.without_folder(note)) for note in notes)]
    return request.done(" ".join(told), f"{project.id}/start")


def _goal(request: SessionRequest, placement: Placement) -> dict[str, str]:
    """The settings that were chosen for a large file, where they are not the usual ones."""
    usual = request.services.workspace.settings_file.campaign(None)
    given = {name: request.field(name).strip() for name in GOAL_SETTINGS if name in request.form}
    # A column that annotators see is kept under its field's name.
    for field, columns in placement.columns.items():
        if columns == (request.field("margin_by"),):
            given["margin_by"] = field
    changes = {n: value for n, value in given.items() if value != as_typed(n, getattr(usual, n))}
    if changes.keys() - {"goal"} and given.get("goal") == "tasks":
        raise AcalError("A margin is for prevalence. Choose that, or leave the margin as it was.")
    return changes


def _listed(found: TaskFile) -> dict[str, str]:
    """The kind of each column, with the ids last."""
    return dict(sorted(found.kinds.items(), key=lambda column: column[1] == "id"))


def _ticked(request: SessionRequest, found: TaskFile) -> dict[str, str]:
    """The columns to show, with the kind of each: texts first, and then media."""
    ticked = {
        column: request.field(f"kind:{number}") or kind
        for number, (column, kind) in enumerate(_listed(found).items())
        if request.field(f"column:{number}")
    }
    return dict(sorted(ticked.items(), key=lambda column: column[1] in setup.MEDIA_TAGS))


def _question(request: SessionRequest) -> setup.SimpleQuestion:
    return setup.SimpleQuestion(
        request.field("wording"),
        request.field("labels").splitlines(),
        multiple=request.field("kind") == "multiple",
        rationale=bool(request.field("rationale")),
    )


def _columns_for(
    request: SessionRequest, config: LabelConfig, found: TaskFile
) -> tuple[list[str], bool]:
    """The choices for the manager's own config, and whether they need no further look.

    They need none if they were made in the picker, or if the ticked columns are just its fields.
    """
    fields = [field.name for field in fields_of(config)]
    if any(name.startswith("field:") for name in request.form):
        chosen = [request.field(f"field:{field}") for field in fields]
        return chosen, all(chosen) and not request.field("look")
    ticked = list(_ticked(request, found))
    named = {field: column for field in fields if (column := lookup(ticked, field))}
    is_settled = len(named) == len(fields) == len(ticked)
    if ticked and set(ticked) != set(found.likely_shown):
        # The manager has chosen, so a column that only has a field's name stays hidden.
        unticked = {field: "" for field in fields if lookup(found.kinds, field)}
        named = {fields[0]: ticked[0]} if len(fields) == len(ticked) == 1 else unticked | named
    return [f"{field}={column}" for field, column in named.items()], is_settled


# Once it is attached


@router.get("/start")
def understood(request: FromManager) -> Response:
    project, campaign = request.project, request.project.campaign()
    first = task_details(project, campaign, campaign.pool.routable.nonzero()[0][:1])
    return request.page(
        "setup/check.html",
        status=campaign_status(project),
        config=campaign.config,
        questions=campaign.questions,
        example=next(iter(first), None),
        problems=list(data_problems(campaign)),
    )


@router.get("/start/people")
def people(request: FromManager) -> Response:
    project, accounts, problem = request.project, [], None
    try:
        accounts = free_accounts(project)
    except AcalError as error:
        problem = error.note
    return request.page(
        "setup/people.html",
        team=team_of(project),
        earlier=other_teams(project),
        remembered=remembered_sources(project),
        accounts=accounts,
        seats=project.campaign().progress.expected_annotators,
        problem=problem,
        asks_for_gateway=not project.workspace.deployment.gateway_is_set_up,
    )


@router.post("/start/gateway")
def choose_gateway(request: FromManager) -> Response:
    place, typed = request.field("reach"), request.field("gateway_url")
    return request.done(setup.save_gateway(request.services.workspace, place, typed))


@router.get("/start/cost")
def cost(request: FromManager) -> Response:
    project, query, problem = request.project, request.http.query_params, None
    changes, settings = read_changes(project, query), project.settings
    try:
        settings = project.workspace.settings_file.campaign(project.id, changes)
    except AcalError as error:
        problem = titled(error)
    if not is_unstarted(campaign := project.campaign(settings)):
        return request.go("settings")
    fields = [field for group in form_fields(project).values() for field in group]
    weights = list(map(weight, campaign.pool.tasks["data"][campaign.pool.in_use]))
    return request.page(
        "setup/cost.html",
        forecast=cost_forecast(campaign),
        currency=settings.currency,
        drawn_from=round(sum(weights)) if max(weights, default=1) > 1 else None,
        goal_fields=[field for field in fields if field.name in GOAL_SETTINGS],
        fields=[field for field in fields if field.name in _CHOICES],
        typed=query,
        previewed=digest(changes),
        problem=problem,
    )


@router.post("/start")
def start(request: FromManager) -> Response:
    changes = read_changes(request.project, request.form)
    if not request.field("start"):
        return request.go(f"start/cost?{urlencode(changes)}")
    if request.field("previewed") != digest(changes):
        told = "Not started yet. You edited the form, so here is the cost again."
        return request.go(f"start/cost?{urlencode(changes)}", told)
    told = setup.start(request.project, changes)
    if request.project.campaign().progress.expected_annotators:
        return request.done(f"{told} Share the join link.", "joining")
    return request.done(f"{told} Send each annotator their link.", "annotators")
