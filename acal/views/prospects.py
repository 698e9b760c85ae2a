"""What a campaign's answers have shown so far, and what more of them would."""

from dataclasses import replace

import numpy as np

from acal.analysis.plan import Brief
from acal.analysis.precision import Precision
from acal.campaign.campaign import Campaign
from acal.errors import AcalError
from acal.store.annotators import Status
from acal.workspace.models import Models


def campaign_precision(
    campaign: Campaign, models: Models, question: str | None = None
) -> Precision | None:
    """As of the latest model version. None while it is too early, or for a further question."""
    version = models.versions.latest()
    if version is None or not campaign.questions:
        return None
    name = campaign.question(question).name
    try:
        return Precision(**models.versions.facts(version)["precision"][name])
    except (AcalError, KeyError):
        return None


def campaign_brief(campaign: Campaign, given: Brief) -> Brief:
    """The brief, with the campaign's team and pay where it names none."""
    settings, counted = campaign.settings, campaign.with_status(Status.ACTIVE, Status.PAUSED)
    counted &= np.array([not annotator.left_out for annotator in campaign.annotators], dtype=bool)
    counted[campaign.column("annotator")[campaign.rated]] = True
    if given.pay_per_hour is None and given.pay_per_answer is None:
        given = replace(
            given, pay_per_hour=settings.pay_per_hour, pay_per_answer=settings.pay_per_answer
        )
    return replace(given, team=given.team or max(int(counted.sum()), 2), currency=settings.currency)
