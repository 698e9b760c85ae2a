"""The figures on agreement, and the log of the random sample."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from fastapi import APIRouter, Response

from acal.analysis.agreement import Agreement
from acal.analysis.pairs import compare_pairs, pair_heat_map, shared_by
from acal.analysis.project_agreement import ProjectAgreement, measure_project
from acal.caching import cached_for_latest
from acal.campaign.adjudication import irr_table, review
from acal.campaign.pilot import is_at_pilot, pilot_annotations, pilot_items
from acal.campaign.results import campaign_annotations
from acal.campaign.tasks import task_lines
from acal.data.annotations import Annotations
from acal.data.questions import Question, level_of
from acal.formats.spreadsheet import write_csv
from acal.web.dashboard.request import FromManager, ManagerRequest

router = APIRouter()

_PAIRS_A_PAGE = 8


@router.get("/agreement")
def agreement(request: FromManager) -> Response:
    campaign = request.project.campaign()
    question = request.question(campaign)
    if question is None and not campaign.config.span_questions:
        return request.no_question("Agreement", campaign)
    had_pilot = bool(pilot_items(campaign).any())
    chosen = {"pilot": True, "campaign": False}.get(request.asked("of"), is_at_pilot(campaign))
    of_pilot = had_pilot and chosen
    annotations = pilot_annotations(campaign) if of_pilot else campaign_annotations(campaign)
    findings = _findings(annotations, question)
    measured = next(
        (m for m in findings.questions if question and m.question.name == question.name), None
    )
    return request.figures_page(
        "agreement.html",
        campaign,
        had_pilot=had_pilot,
        of_pilot=of_pilot,
        findings=findings,
        agreement=measured,
        **(_pairs(request, annotations, measured) if measured else {}),
    )


@router.get("/agreement/log")
def irr_log(request: FromManager) -> Response:
    campaign = request.project.campaign()
    found = review(campaign)
    page = request.page_of(found.log)
    lines = task_lines(campaign, request.project.models, None, page.rows)
    return request.figures_page(
        "irr_log.html",
        campaign,
        page=page,
        entries=[
            (line, found.outcomes[item], found.responses_to(item))
            for line, item in zip(lines, page.rows, strict=True)
        ],
        tally=Counter(found.outcomes[item] for item in found.log),
        settings=campaign.settings,
    )


@router.get("/agreement/log.csv")
def irr_log_file(request: FromManager) -> Response:
    def write(folder: Path) -> Path:
        path = folder / f"project-{request.project.id}-irr-log.csv"
        key = None if request.asked("identify") else request.project.pseudonym_key
        write_csv(irr_table(review(request.project.campaign()), key), path)
        return path

    return request.download(write)


@cached_for_latest
def _findings(annotations: Annotations, question: Question | None) -> ProjectAgreement:
    """On the question, the other levels of its taxonomy, and spans."""

    def control(asked: Question) -> str:
        return level[0] if (level := level_of(asked.name)) else asked.name

    shown = [q for q in annotations.questions if question and control(q) == control(question)]
    # The top of the page already says who is left out.
    return measure_project(replace(annotations, questions=tuple(shown), left_out=()))


def _pairs(
    request: ManagerRequest, annotations: Annotations, measured: Agreement
) -> dict[str, object]:
    pairs, people = (measured.all or measured).pairs, sorted(annotations.annotators.index)
    votes, pair = (
        (measured.all or measured).votes,
        (request.asked("first"), request.asked("second")),
    )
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
        "pairs": request.page_of(pairs, _PAIRS_A_PAGE),
    }
