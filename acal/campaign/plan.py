"""A campaign's precision so far, and how its settings stand to a plan."""

from dataclasses import replace

import numpy as np

from acal.analysis.plan import Brief, OverlapPlan
from acal.analysis.precision import TeamPrecision
from acal.campaign.campaign import Campaign
from acal.campaign.models import Models
from acal.campaign.settings.file import as_typed
from acal.campaign.snapshot import bare_snapshot
from acal.errors import AcalError
from acal.numbers import count
from acal.routing.budget import costing
from acal.store.annotators import Status


def campaign_precision(
    campaign: Campaign, models: Models, question: str | None = None
) -> TeamPrecision | None:
    """As of the latest model version. None while it is too early, or for a further question."""
    version = models.versions.latest()
    if version is None or not campaign.questions:
        return None
    name = campaign.question(question).name
    try:
        return TeamPrecision(**models.versions.facts(version)["precision"][name])
    except (AcalError, KeyError):
        return None


def campaign_brief(campaign: Campaign, given: Brief) -> Brief:
    """The brief, with the campaign's team and pay where it names none."""
    settings, counted = campaign.settings, campaign.with_status(Status.ACTIVE, Status.PAUSED)
    counted &= np.array([not annotator.left_out for annotator in campaign.annotators], dtype=bool)
    counted[campaign.column("annotator")[campaign.rated]] = True
    if given.pay_per_hour is None:
        given = replace(given, pay_per_hour=settings.pay_per_hour)
    if given.pay_per_answer is None:
        given = replace(given, pay_per_answer=settings.pay_per_answer)
    return replace(given, team=given.team or max(int(counted.sum()), 2), currency=settings.currency)


def follows(campaign: Campaign, plan: OverlapPlan) -> bool:
    """Whether the settings are those that the plan advises."""
    advised = plan.settings.items()
    return all(as_typed(name, getattr(campaign.settings, name)) == str(v) for name, v in advised)


def advice_in_practice(campaign: Campaign, plan: OverlapPlan) -> str:
    """How the campaign stands to the plan's advice, and what following it takes."""
    if plan.recommended is None:
        return ""
    if campaign.policy.goal == "pool":
        return "This plan is for each task's split, and has no effect while the goal is the pool."
    each, settings = plan.recommended.answers_per_item, campaign.settings
    trial = replace(campaign, settings=settings.model_copy(update=plan.settings | {"budget": None}))
    cost = costing(bare_snapshot(trial), trial.policy)
    more = count(max(cost.minimum - cost.spent, 0), "more answer")
    more += ", the random sample included" if cost.sample_cost else ""
    if follows(campaign, plan):
        said = f"The settings give every task {count(each, 'answer')}, which takes about {more}."
    else:
        budget = costing(bare_snapshot(campaign), campaign.policy).budget
        said = (
            f"The settings give a task at most {count(settings.max_annotations, 'answer')}, "
            f"within a budget of {budget:,}. Giving every task {each} takes about {more}."
        )
    team = int(campaign.working.sum()) + campaign.progress.expected_annotators
    if team < each:
        said += f" With {count(team, 'annotator')} at work, the rest wait until more join."
    return said
