"""What a campaign will cost, and what it can show for that."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from acal.analysis.plan import alpha_margin, budget_cautions
from acal.analysis.slices import MOST_PARTS
from acal.campaign.campaign import Campaign
from acal.campaign.pilot import extra_cost
from acal.campaign.snapshot import bare_snapshot
from acal.errors import Action, Change, Do, Note
from acal.numbers import count, listing, money
from acal.routing.budget import Costing, costing
from acal.routing.policy import Policy
from acal.routing.snapshot import PoolGoal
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
    margin: str | None
    """What it aims at, in words, where the goal is the pool."""

    def __str__(self) -> str:
        who = f"this team of {self.team:,}" if self.team else f"a team of {TYPICAL_TEAM} or more"
        pilot = f", and the pilot {self.pilot_answers:,}" if self.pilot_answers else ""
        if self.margin:
            return (
                f"With {who}, {self.margin} should take about {self.answers:,} answers. The "
                f"overlap on {count(self.cost.sample_tasks, 'task')}, for agreement, takes "
                f"{self.cost.sample_cost:,} of them{pilot}. The projection follows the answers as "
                "they come, and falls if the team leans one way or a model's labels help."
            )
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
    snapshot = replace(bare_snapshot(imagined), eligible=None)
    cost, goal = costing(snapshot, campaign.policy), snapshot.pool_goal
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
        cautions=cautions if campaign.questions and not goal else [],
        margin=aim(goal, campaign.policy) if goal else None,
    )


def budget_warnings(campaign: Campaign, cost: Costing) -> list[Note]:
    if campaign.policy.goal == "pool":
        return list(_margin_warnings(campaign, cost))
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


def aim(goal: PoolGoal, policy: Policy) -> str:
    return f"a margin of {policy.margin:g} points" + (f" for each {goal.by}" if goal.by else "")


def goal_progress(campaign: Campaign) -> str | None:
    """The margin so far, and what the rest should cost. None unless the goal is the pool."""
    if campaign.policy.goal != "pool":
        return None
    snapshot, policy = bare_snapshot(campaign), campaign.policy
    goal = snapshot.pool_goal
    assert goal is not None
    cost = costing(snapshot, policy)
    start = f"The goal is {aim(goal, policy)}"
    if not goal.unmet:
        return f"{start}, and it is reached."
    so_far = f", and {'the widest' if goal.by else 'it'} is {goal.margin:.1f} so far" * (
        goal.margin < 50
    )
    if not (left := cost.minimum - cost.spent):
        return f"{start}{so_far}."
    rate, currency = campaign.settings.pay_per_answer, campaign.settings.currency
    pay = f", which cost {money(rate * left, currency)}" if rate else ""
    takes = "takes at least" if goal.too_few else "should take about"
    return f"{start}{so_far}. That {takes} {count(left, 'more answer')}{pay}."


def _margin_warnings(campaign: Campaign, cost: Costing) -> Iterator[Note]:
    goal, policy = bare_snapshot(campaign).pool_goal, campaign.policy
    if not goal or not campaign.pool.routable.any():
        return
    wider = Change("Or accept a wider margin", "margin")
    if policy.margin_by and not goal.by:
        yield Note(
            f"No data field {policy.margin_by!r} cuts the tasks into at most {MOST_PARTS} parts, "
            "so the margin is only for the whole pool.",
            Change("Name another", "margin_by"),
        )
    if goal.too_few:
        where = f" whose {goal.by} is {listing(goal.too_few)}" if goal.by else ""
        yield Note(
            f"One answer on every task{where} is too little for a margin of {policy.margin:g} "
            "points. Tasks get further answers, which narrow it less, and may not reach it.",
            Do("Import more tasks", Action.IMPORT_TASKS),
            wider,
        )
    if cost.minimum > cost.budget:
        yield Note(
            f"The budget of {cost.budget:,} is short of the {cost.minimum:,} answers that "
            f"{aim(goal, policy)} should take.",
            Change("Raise the budget", "budget"),
            wider,
        )


def _answered_before(campaign: Campaign) -> int:
    """What the team did before the project was attached, and will not be asked again."""
    rows = campaign.assignments
    rows = rows[rows["state"].isin(DONE) & (rows["since"] < campaign.progress.started_at)]
    return int((campaign.working[rows["annotator"]] & campaign.pool.routable[rows["item"]]).sum())


def _with_newcomers(campaign: Campaign, newcomers: int) -> Campaign:
    joining = [Annotator(id=-n - 1, status=Status.ACTIVE, attributes={}) for n in range(newcomers)]
    return replace(campaign, annotators=[*campaign.annotators, *joining])
