"""`acal annotators`: the roster."""

from dataclasses import asdict
from typing import Annotated

import typer

from acal.cli.attached import attached_campaign
from acal.cli.output import JsonFlag, ProjectOption, print_json, print_table, say

app = typer.Typer(no_args_is_help=True, help="Manage the team.\n\nExample: acal annotators list")

Emails = Annotated[list[str], typer.Argument(metavar="EMAIL...", help="As in Label Studio.")]


@app.command()
def add(
    emails: Emails,
    invite: Annotated[
        bool, typer.Option("--invite", help="Take people who have no account yet.")
    ] = False,
    project: ProjectOption = None,
) -> None:
    """Add people, and print the link that each one labels at.

    Example: acal annotators add annotator-1@example.com annotator-2@example.com
    """
    from acal.campaign.status import campaign_status
    from acal.cli.status import describe_cost
    from acal.management.roster import add_people, invite_link, tidy_emails

    campaign = attached_campaign(project)
    add_people(campaign, emails, invite=invite)
    status = campaign_status(campaign)
    links = {person.email: person.link for person in status.annotators}
    for email in tidy_emails(emails):
        say(f"{email}  {links[email] or f'signs up at {invite_link(campaign)}'}")
    describe_cost(campaign, status)


@app.command("list")
def list_people(json: JsonFlag = False, project: ProjectOption = None) -> None:
    """Show everyone, with their link.

    Example: acal annotators list --json
    """
    from acal.campaign.status import campaign_status

    people = campaign_status(attached_campaign(project)).annotators
    if json:
        print_json([asdict(person) for person in people])
    elif people:
        rows = ((p.email, p.status, p.answered, p.in_inbox, p.link) for p in people)
        print_table(("Annotator", "Status", "Answered", "In inbox", "Link"), rows)
    else:
        say("Nobody is on the team. Add people with `acal annotators add EMAIL...`.")


@app.command()
def pause(emails: Emails, project: ProjectOption = None) -> None:
    """Stop giving people work. What is open moves on to others.

    Example: acal annotators pause annotator-1@example.com
    """
    from acal.management.roster import pause_people

    pause_people(attached_campaign(project), emails)
    say("Paused. Their open work moves on at the loop's next pass.")


@app.command()
def resume(emails: Emails, project: ProjectOption = None) -> None:
    """Give paused people work again.

    Example: acal annotators resume annotator-1@example.com
    """
    from acal.management.roster import resume_people

    resume_people(attached_campaign(project), emails)
    say("Resumed. They get work at the loop's next pass.")


@app.command()
def remove(emails: Emails, project: ProjectOption = None) -> None:
    """Take people off the team. Their answers stay, and what is open moves on to others.

    Example: acal annotators remove annotator-1@example.com
    """
    from acal.management.roster import remove_people

    remove_people(attached_campaign(project), emails)
    say("Removed. Their answers stay, and their open work moves on at the loop's next pass.")
