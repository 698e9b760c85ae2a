"""The figures on agreement."""

from dataclasses import replace

from fastapi import APIRouter, Response

from acal.analysis.agreement import Agreement
from acal.analysis.pairs import compare_pairs, pair_heat_map, shared_by
from acal.analysis.project_agreement import ProjectAgreement, measure_project
from acal.analysis.slices import slicing_names
from acal.caching import cached_for_latest
from acal.campaign.pilot import is_at_pilot, pilot_annotations, pilot_items
from acal.campaign.results import campaign_annotations
from acal.data.annotations import Annotations
from acal.data.questions import Question, level_of
from acal.errors import AcalError
from acal.web.dashboard.request import FromManager, ManagerRequest

router = APIRouter()
_PAIRS_A_PAGE = 8
_names = cached_for_latest(slicing_names)


@router.get("/agreement")
def agreement(request: FromManager) -> Response:
    campaign = request.project.campaign()
    question, config = request.question(campaign), campaign.config
    if question is None and not (config.span_questions or config.region_controls):
        return request.page("no_question.html")
    had_pilot = bool(pilot_items(campaign).any())
    chosen = {"pilot": True, "campaign": False}.get(request.asked("of"), is_at_pilot(campaign))
    of_pilot = had_pilot and chosen
    annotations = pilot_annotations(campaign) if of_pilot else campaign_annotations(campaign)
    by, refusal = request.asked("by"), None
    try:
        found = _measure(annotations, question, by)
    except AcalError as error:
        # Such as an attribute with too many values. The rest of the page still holds.
        found, refusal = _measure(annotations, question, ""), error.note
    measured = next(
        (m for m in found.questions if question and m.question.name == question.name), None
    )
    return request.figures_page(
        "agreement.html",
        campaign,
        had_pilot=had_pilot,
        of_pilot=of_pilot,
        found=found,
        agreement=measured,
        by=by,
        names=_names(annotations),
        refusal=refusal,
        **(_pairs(request, annotations, measured) if measured else {}),
    )


@cached_for_latest
def _measure(annotations: Annotations, question: Question | None, by: str) -> ProjectAgreement:
    """On the question, the other levels of its taxonomy, regions and spans."""

    def control(asked: Question) -> str:
        return level[0] if (level := level_of(asked.name)) else asked.name

    shown = [q for q in annotations.questions if question and control(q) == control(question)]
    # The top of the page already says who is left out.
    return measure_project(replace(annotations, questions=tuple(shown), left_out=()), by=by or ())


def _pairs(
    request: ManagerRequest, annotations: Annotations, measured: Agreement
) -> dict[str, object]:
    pairs, votes = measured.everything.pairs, measured.everything.votes
    people = sorted(annotations.annotators.index)
    pair = request.asked("first"), request.asked("second")
    if not (set(pair) <= set(people)) and len(pairs):
        pair = pairs["first"].iloc[0], pairs["second"].iloc[0]
    heat_map = compared = None
    if set(pair) <= set(people) and pair[0] != pair[1]:
        heat_map = pair_heat_map(votes, *pair)
        compared = compare_pairs(shared_by(votes, pair)).table
    return {
        "people": people,
        "pair": pair,
        "heat_map": heat_map,
        "compared": compared,
        "pairs": request.page_of(measured.everything.solid_pairs, _PAIRS_A_PAGE),
    }
