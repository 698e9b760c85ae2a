"""What a campaign will cost, and what it can show for that."""

from dataclasses import dataclass, replace

from acal.analysis.plan import alpha_margin, budget_cautions
from acal.campaign.campaign import Campaign
from acal.campaign.pilot import extra_cost
from acal.campaign.snapshot import bare_snapshot
from acal.errors import Change, Note
from acal.numbers import count
from acal.routing.budget import Costing, costing
from acal.store.annotators import Annotator, Status
from acal.store.assignments import DONE

TYPICAL_TEAM = 5


@dataclass(frozen=True)
class Forecast:
    team: int
    """0 while nobody is on it, and the figures are those of a typical team."""
    tasks: int
    cost: Costing
    pilot_answers: int
    answers: int
    """The most that it can cost, the pilot included."""
    pay: float | None
    alpha_margin: float | None
    """How far agreement on the random sample may be off, on a typical question."""
    warnings: list[Note]
    cautions: list[Note]
    """What the campaign is too small to show."""

    def __str__(self) -> str:
        who = f"this team of {self.team:,}" if self.team else f"a team of {TYPICAL_TEAM} or more"
        pilot = f", and the pilot {self.pilot_answers:,}" if self.pilot_answers else ""
        return (
            f"With {who}, the campaign will cost up to {self.answers:,} answers. Every task's "
            f"minimum and the random sample of {count(self.cost.sample_tasks, 'task')} take "
            f"{self.cost.minimum:,} of them{pilot}."
        )


def cost_forecast(campaign: Campaign) -> Forecast:
    """Invited people count as if they had signed up."""
    settings, tasks = campaign.settings, int(campaign.pool.routable.sum())
    working, invited = int(campaign.working.sum()), int(campaign.with_status(Status.INVITED).sum())
    team = working + invited + campaign.progress.expected_annotators
    imagined = _with_newcomers(campaign, invited if team else TYPICAL_TEAM)
    cost = costing(replace(bare_snapshot(imagined), eligible=None), campaign.policy)
    pilot_answers, rate = extra_cost(imagined), settings.pay_per_answer
    answers = cost.budget + pilot_answers
    if team:
        answers = min(answers, cost.spent + team * tasks - _answered_before(campaign))
    overlap = min(settings.irr_annotators, team or TYPICAL_TEAM)
    margin = alpha_margin(cost.sample_tasks, overlap)
    cautions = budget_cautions(
        tasks=tasks,
        answers=cost.budget,
        team=team,
        sample_tasks=cost.sample_tasks,
        sample_overlap=overlap,
    )
    return Forecast(
        team,
        tasks,
        cost,
        pilot_answers,
        answers,
        pay=None if rate is None else rate * answers,
        alpha_margin=margin if campaign.questions and margin < 0.5 else None,
        warnings=budget_warnings(campaign, cost),
        cautions=cautions if campaign.questions else [],
    )


def budget_warnings(campaign: Campaign, cost: Costing) -> list[Note]:
    if cost.minimum <= cost.budget or not campaign.policy.min_annotations:
        return []
    return [
        Note(
            f"The budget of {cost.budget:,} cannot cover every task's minimum and the random "
            f"sample, which need {cost.minimum:,}.",
            Change("Raise the budget", "budget"),
            Change("Or lower the fewest answers a task", "min_annotations"),
        )
    ]


def _answered_before(campaign: Campaign) -> int:
    """What the team did before the project was attached, and will not be asked again."""
    rows = campaign.assignments
    rows = rows[rows["state"].isin(DONE) & (rows["since"] < campaign.progress.started_at)]
    return int((campaign.working[rows["annotator"]] & campaign.pool.routable[rows["item"]]).sum())


def _with_newcomers(campaign: Campaign, newcomers: int) -> Campaign:
    joining = [Annotator(id=-n - 1, status=Status.ACTIVE, attributes={}) for n in range(newcomers)]
    return replace(campaign, annotators=[*campaign.annotators, *joining])
