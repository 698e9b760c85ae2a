"""Whether outside models can stand in for the annotators, and adding their labels."""

from fastapi import APIRouter, Response

from acal.analysis.judges import DEFAULT_EPSILON, Judging, assess_judges
from acal.caching import cached_for_latest
from acal.campaign.ask import ask_status
from acal.campaign.campaign import Campaign
from acal.campaign.judges import import_judges, imported_judges, remove_judge
from acal.campaign.results import campaign_annotations
from acal.data.questions import Question, as_number
from acal.errors import AcalError, Note
from acal.web.dashboard.pages.handover import handover_card
from acal.web.dashboard.request import FromManager

router = APIRouter()

_ALLOWANCES = {0.1: "a crowd", 0.15: "trained staff", 0.2: "experts"}


@router.get("/judges")
def judges(request: FromManager) -> Response:
    campaign = request.project.campaign()
    if (question := request.question(campaign)) is None:
        return request.page("no_question.html")
    asked = as_number(request.asked("epsilon"))
    return request.figures_page(
        "judges.html",
        campaign,
        judging=_assess(campaign, question, asked if asked in _ALLOWANCES else DEFAULT_EPSILON),
        allowances=_ALLOWANCES,
        handover=handover_card(request, campaign),
        asking=ask_status(request.project),
        imported=imported_judges(request.project),
    )


@router.post("/judges/import")
def upload(request: FromManager) -> Response:
    sent = request.upload("file")
    with sent.reading() as path:
        notes = import_judges(request.project, [path])
    told = Note(" ".join(note.cause for note in notes), *(f for note in notes for f in note.fixes))
    return request.done(sent.without_folder(told))


@router.post("/judges/remove")
def remove(request: FromManager) -> Response:
    if not request.field("confirmed"):
        raise AcalError("The labels are kept. To remove them, tick the box.")
    return request.done(remove_judge(request.project, request.field("model")))


@cached_for_latest
def _assess(campaign: Campaign, question: Question, epsilon: float) -> Judging | None:
    if (labels := campaign.judges.on(question)) is None:
        return None
    return assess_judges(campaign_annotations(campaign), labels, epsilon=epsilon, sample="unrouted")
