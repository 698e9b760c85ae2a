"""Starting the next campaign from a new file, after a look at how it reads."""

from dataclasses import replace
from urllib.parse import urlencode

from fastapi import APIRouter, Response

from acal.campaign.imports import place_columns
from acal.campaign.repeat import latest_campaign, next_title, repeat_campaign, returning_team
from acal.web.dashboard.fixes import as_text
from acal.web.dashboard.picker import look_at, picked
from acal.web.dashboard.request import FromManager

router = APIRouter()


@router.get("/repeat")
def repeat_form(request: FromManager) -> Response:
    project, file, look = request.project, request.session.upload, None
    campaign = project.campaign()
    if file and file.id == request.asked("upload"):
        layout = picked(request.http.query_params.getlist("column"))
        with file.reading() as path:
            placement = place_columns(path, campaign.config, layout, project)
        look = look_at(file, placement, campaign.config, campaign.settings)
    return request.page(
        "repeat.html",
        file=file,
        look=look,
        team=returning_team(project),
        next_title=request.asked("title") or next_title(campaign.progress.title),
    )


@router.post("/repeat/upload")
def upload(request: FromManager) -> Response:
    file = request.hold_task_file()
    return request.go(f"repeat?upload={file.id}")


@router.post("/repeat")
def repeat(request: FromManager) -> Response:
    file, chosen = request.session.held_upload(request.field("upload_id")), request.fields("column")
    earlier, title = request.project, request.field("title")
    if not request.field("make"):
        query = {"upload": file.id, "column": chosen, "title": title}
        return request.go(f"repeat?{urlencode(query, doseq=True)}")
    with file.reading() as path:
        placement = place_columns(path, latest_campaign(earlier).config, picked(chosen), earlier)
        made = repeat_campaign(earlier, placement, title)
    told = list(map(as_text, made.told))
    own = made.project.id
    told.append(
        f"Later, `acal prevalence --project {own} --against {earlier.id}` compares the two."
    )
    return replace(request, project=made.project).done(" ".join(told), "start/cost")
