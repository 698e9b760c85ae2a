"""`acal annotators`: the team."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from acal.cli.output import JsonFlag, ProjectOption, note, print_json, print_table, say
from acal.cli.source import attached_project
from acal.errors import AcalError

app = typer.Typer(no_args_is_help=True, help="Manage the team.\n\nExample: acal annotators list")

Emails = Annotated[list[str], typer.Argument(metavar="EMAIL", help="Their email addresses.")]


@app.command()
def add(
    emails: Emails,
    invite: Annotated[
        bool,
        typer.Option("--invite", help="With the gateway off, take people who have no account."),
    ] = False,
    project: ProjectOption = None,
) -> None:
    """Add people, and print the link that each one labels at.

    Example: acal annotators add annotator-1@example.com annotator-2@example.com
    """
    from acal.campaign.links import local_only_note
    from acal.campaign.team.roster import add_annotators, invite_link
    from acal.campaign.team.work import team_workloads
    from acal.cli.status import describe_cost
    from acal.store.annotators import Status, tidy_emails

    attached = attached_project(project)
    add_annotators(attached, emails, invite=invite)
    rows = {person.email: person for person in team_workloads(attached, attached.campaign())}
    added = [rows[email] for email in tidy_emails(emails)]
    for person in added:
        if person.status == Status.INVITED:
            say(f"{person.email}  signs up at {invite_link(attached)}")
        elif person.status == Status.PAUSED:
            say(f"{person.email}  is paused, and stays so until `acal annotators resume`")
        else:
            say(f"{person.email}  {person.link or 'gets an inbox at the next pass of the loop'}")
    deployment = attached.workspace.deployment
    gateway = f"{deployment.gateway_address}/"
    is_personal = any(person.link.startswith(gateway) for person in added if person.link)
    if is_personal and (remark := local_only_note(deployment)):
        note(remark)
    describe_cost(attached)


@app.command("list")
def list_annotators(json: JsonFlag = False, project: ProjectOption = None) -> None:
    """Show everyone, with their link.

    Example: acal annotators list --json
    """
    from acal.campaign.team.work import team_workloads

    attached = attached_project(project)
    people = team_workloads(attached, attached.campaign())
    if json:
        print_json([asdict(person) for person in people])
    elif people:
        rows = ((p.email, p.status, p.answered, p.in_inbox, p.link) for p in people)
        print_table(("Annotator", "Status", "Answered", "In inbox", "Link"), rows)
    else:
        say("Nobody is on the team. Add people with `acal annotators add EMAIL...`.")


@app.command()
def link(
    emails: Annotated[
        list[str] | None, typer.Argument(metavar="EMAIL", help="By default, the whole team.")
    ] = None,
    new: Annotated[
        bool, typer.Option("--new", help="Revoke their links and sessions, and make new links.")
    ] = False,
    project: ProjectOption = None,
) -> None:
    """Print personal links to the gateway, each valid for link_days from now.

    Example: acal annotators link annotator-1@example.com --new
    """
    from acal.campaign.links import issue_links

    for email, address in issue_links(attached_project(project), emails or (), new=new).items():
        say(f"{email}  {address}")


@app.command()
def pause(emails: Emails, project: ProjectOption = None) -> None:
    """Stop giving people work. What is open moves on to others.

    Example: acal annotators pause annotator-1@example.com
    """
    from acal.campaign.team.roster import pause_annotators

    pause_annotators(attached_project(project), emails)
    say("Paused. Their open work moves on at the loop's next pass.")


@app.command()
def resume(emails: Emails, project: ProjectOption = None) -> None:
    """Give paused people work again.

    Example: acal annotators resume annotator-1@example.com
    """
    from acal.campaign.team.roster import resume_annotators

    resume_annotators(attached_project(project), emails)
    say("Resumed. They get work at the loop's next pass.")


@app.command()
def remove(emails: Emails, project: ProjectOption = None) -> None:
    """Take people off the team. Their answers stay, and what is open moves on to others.

    Example: acal annotators remove annotator-1@example.com
    """
    from acal.campaign.team.roster import remove_annotators

    remove_annotators(attached_project(project), emails)
    say("Removed. Their answers stay, and their open work moves on at the loop's next pass.")


@app.command("set")
def change(
    emails: Emails,
    quota: Annotated[
        str | None, typer.Option(metavar="N|off", help="The most answers wanted of each.")
    ] = None,
    daily_cap: Annotated[
        str | None, typer.Option(metavar="N|off", help="The most tasks each sees in 24 hours.")
    ] = None,
    left_out: Annotated[
        bool | None,
        typer.Option(
            "--leave-out/--count",
            help="Keep their answers out of training, figures and exports, or count them again.",
            show_default=False,
        ),
    ] = None,
    project: ProjectOption = None,
) -> None:
    """Set people's limits, and whether their answers count.

    Example: acal annotators set annotator-1@example.com --quota 500 --daily-cap 80
    """
    from acal.campaign.team.roster import leave_out, set_limits

    given = {"quota": quota, "daily_cap": daily_cap}
    limits = {name: value for name, value in given.items() if value is not None}
    if not limits and left_out is None:
        raise AcalError("Nothing to set. Give --quota, --daily-cap, --leave-out or --count.")
    attached = attached_project(project)
    if limits:
        say(set_limits(attached, emails, limits))
    if left_out is not None:
        say(leave_out(attached, emails, left_out))


@app.command()
def info(
    file: Annotated[Path, typer.Argument(help="A table: email, and a column for each attribute.")],
    project: ProjectOption = None,
) -> None:
    """Attach groups, demographics or languages to people.

    Example: acal annotators info team.csv
    """
    from acal.campaign.team.roster import attach_attributes

    say(attach_attributes(attached_project(project), file))


@app.command()
def check(
    question: Annotated[str | None, typer.Option(help="By default, the one that routes.")] = None,
    json: JsonFlag = False,
    project: ProjectOption = None,
) -> None:
    """Look for fixed answers, answers unrelated to the text, and implausible speed.

    Example: acal annotators check --json
    """
    from acal.campaign.team.work import screenings

    attached = attached_project(project)
    campaign = attached.campaign()
    found = screenings(campaign, attached.models, campaign.question(question)).values()
    if json:
        print_json([screening.to_dict() for screening in found])
    elif found:
        rows = (
            (s.annotator_id, s.answers, s.verdict, " ".join(flag.evidence for flag in s.flags))
            for s in found
        )
        print_table(("Annotator", "Answers", "Verdict", "Evidence"), rows)
    else:
        say("There are no answers to check yet.")


@app.command()
def erase(
    email: Annotated[str, typer.Argument(metavar="EMAIL")],
    yes: Annotated[bool, typer.Option("--yes", help="Confirm: this cannot be undone.")] = False,
    project: ProjectOption = None,
) -> None:
    """Erase a person on their request: their answers, their inbox, and what models learned.

    Example: acal annotators erase annotator-1@example.com --yes
    """
    from acal.campaign.erasure import erase_annotator
    from acal.campaign.loop.sync import sync

    if not yes:
        raise AcalError(
            f"This deletes every answer of {email} for good. Repeat it with --yes, or keep their "
            "answers with `acal annotators remove`."
        )
    attached = attached_project(project)
    say(erase_annotator(attached, email))
    try:
        with attached.locked():
            sync(attached)
    except AcalError as error:
        note(error.note.after("Warning: It is not complete yet, and the loop will finish it."))
