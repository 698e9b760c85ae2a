"""Leaving tasks to a judge: a card of the Other models page, and its two actions."""

from fastapi import APIRouter

from acal.campaign.campaign import Campaign
from acal.web.dashboard.request import FromManager

router = APIRouter()


def handover_card(request: FromManager, campaign: Campaign) -> None:
    return None
