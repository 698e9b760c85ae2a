"""`acal status`."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from acal.cli.attached import attached_campaign
from acal.cli.output import JsonFlag, ProjectOption, note, print_json, print_table, say

if TYPE_CHECKING:
    from acal.campaign.campaign import Campaign
    from acal.campaign.status import CampaignStatus

_TYPICAL_TEAM = 5


def status(json: JsonFlag = False, project: ProjectOption = None) -> None:
    """Show the campaign's progress, and what needs attention.

    Example: acal status --json
    """
    from acal.campaign.status import campaign_status

    found = campaign_status(attached_campaign(project))
    if json:
        print_json(asdict(found))
        return
    tasks, budget, model = found.tasks, found.budget, found.model
    say(f'Project {found.project}, "{found.title}": {found.state}. {found.reason or ""}'.strip())
    say(
        f"Tasks    {tasks.labelled:,} of {tasks.total:,} labelled, by {found.annotations:,} answers"
    )
    say(f"Budget   {budget.spent:,} of {budget.total:,} spent, {budget.open:,} assigned")
    say(f"Round    {found.round}")
    if found.expected_finish:
        finish = f"{found.expected_finish.astimezone():%a %d %b %H:%M}"
        say(f"Pace     {found.answers_per_day:,.0f} answers a day, to finish about {finish}")
    trained = f"{model.version}, from {model.trained_on:,} answers. " if model.trained_on else ""
    say(f"Model    {trained}{model.note}")
    if found.last_pass:
        waiting = f"; {found.unmirrored:,} answers to mirror" if found.unmirrored else ""
        say(f"Loop     last pass at {found.last_pass.astimezone():%F %T}{waiting}")
    if found.annotators:
        say()
        print_table(
            ("Annotator", "Status", "Answered", "Skipped", "In inbox", "Planned"),
            (
                (p.email, p.status, p.answered, p.skipped, p.in_inbox, p.planned)
                for p in found.annotators
            ),
        )
    if found.attention:
        say("\nNeeds attention:")
        for line in found.attention:
            say(f"- {line}")


def describe_cost(campaign: "Campaign", found: "CampaignStatus") -> None:
    """What the campaign will cost; for a team of typical size while there is none."""
    from acal.campaign.status import cost_with_newcomers

    team = sum(person.status == "active" for person in found.annotators)
    cost = cost_with_newcomers(campaign, 0 if team else _TYPICAL_TEAM)
    who = f"this team of {team}" if team else f"a team of {_TYPICAL_TEAM} or more"
    say(
        f"With {who}, the campaign will cost up to {cost.budget:,} answers. Every task's minimum "
        f"and the random sample of {cost.sample_tasks:,} tasks take {cost.minimum:,} of them."
    )
    if cost.minimum > cost.budget and campaign.settings.min_annotations:
        note("Warning: The budget cannot cover that. Raise budget, or lower min_annotations.")
