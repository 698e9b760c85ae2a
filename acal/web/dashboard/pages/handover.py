"""Leaving tasks to a judge: a card of the Other models page, and its two actions."""

from typing import NamedTuple

from fastapi import APIRouter, Response

from acal.analysis.handover import ALLOWANCE, Curve
from acal.campaign.campaign import Campaign
from acal.campaign.handover import Proposal, hand_over, handover_problems, proposal, take_back
from acal.errors import Note
from acal.web.dashboard.request import FromManager
from acal.web.report.charts import Series

router = APIRouter()


class Card(NamedTuple):
    proposal: Proposal
    lines: list[Series]
    problems: list[Note]


def handover_card(request: FromManager, campaign: Campaign) -> Card | None:
    found = proposal(campaign, request.project.models)
    problems = [Note(problem.cause) for problem in handover_problems(campaign)]
    if found is None and problems:
        found = Proposal(Note("The project holds no model's labels."))
    return Card(found, _lines(found.curve) if found.curve else [], problems) if found else None


def _lines(curve: Curve) -> list[Series]:
    shares = [100 * point.share for point in curve.points]
    team = [point.gaps[0] for point in curve.points]
    return [
        Series("Measured, for the team", shares, [100 * g.measured for g in team]),
        Series("At worst, for any group", shares, [100 * p.worst.excess for p in curve.points]),
        Series("Allowed", shares, [100 * ALLOWANCE] * len(shares), reference=True),
    ]


@router.post("/judges/hand-over")
def apply(request: FromManager) -> Response:
    return request.done(hand_over(request.project))


@router.post("/judges/take-back")
def end(request: FromManager) -> Response:
    return request.done(take_back(request.project))
