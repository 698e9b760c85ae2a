"""`acal status` and `acal doctor`."""

from dataclasses import asdict
from typing import TYPE_CHECKING

import typer

from acal.cli.fixes import worded
from acal.cli.output import JsonFlag, ProjectOption, note, print_json, print_table, say
from acal.cli.source import attached_project

if TYPE_CHECKING:
    from acal.campaign.workspace import AttachedProject


def status(json: JsonFlag = False, project: ProjectOption = None) -> None:
    """Show the campaign's progress, and what needs attention.

    Example: acal status --json
    """
    from acal.campaign.forecast import goal_progress
    from acal.campaign.pilot import is_at_pilot, pilot_progress
    from acal.campaign.status import campaign_status, recent_pace

    attached = attached_project(project)
    found = campaign_status(attached, with_precision=True)
    if json:
        print_json(asdict(found))
        return
    tasks, budget, model = found.tasks, found.budget, found.model
    reason = worded(found.reason or "")
    say(f'Project {found.project}, "{found.title}": {found.state}. {reason}'.strip())
    say(
        f"Tasks    {tasks.labelled:,} of {tasks.total:,} labelled, by {found.annotations:,} answers"
    )
    say(f"Budget   {budget.spent:,} of {budget.total:,} spent, {budget.open:,} assigned")
    if goal := goal_progress(attached.campaign()):
        say(f"Goal     {goal}")
    say(f"Round    {found.round}")
    if is_at_pilot(attached.campaign()):
        say(f"Pilot    {pilot_progress(attached.campaign())}")
    if pace := recent_pace(attached.campaign()):
        end = found.expected_finish
        finish = f", to finish about {end.astimezone():%a %d %b %H:%M}" if end else ""
        say(f"Pace     {pace}{finish}")
    trained = f"{model.version}, from {model.trained_on:,} answers. " if model.trained_on else ""
    say(f"Model    {trained}{worded(model.note)}")
    if precision := found.precision:
        if saving := f"{precision.worth} {precision.gain}".strip():
            say(f"Saving   {saving}")
        say(f"Picture  {precision.picture}")
    if found.last_pass:
        waiting = f"; {found.unmirrored:,} answers to mirror" if found.unmirrored else ""
        say(f"Loop     last pass at {found.last_pass.astimezone():%F %T}{waiting}")
    for line in found.notes:
        say(f"Note     {worded(line)}")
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
            say(line.after("-"))


def describe_cost(attached: "AttachedProject") -> None:
    """What the campaign will cost; for a team of typical size while there is none."""
    from acal.campaign.forecast import cost_forecast

    forecast = cost_forecast(attached.campaign())
    for line in (str(forecast), *forecast.cautions):
        say(line)
    for warning in forecast.warnings:
        note(warning.after("Warning:"))


def doctor(json: JsonFlag = False) -> None:
    """Check every connection, in both directions, and every setting. Exits 1 if one fails.

    Example: acal doctor
    """
    from acal.campaign.diagnosis import diagnose
    from acal.campaign.workspace import Workspace

    checks = []
    for check in diagnose(Workspace()):
        checks.append(check)
        if not json:
            say(check.detail.after(f"{'ok  ' if check.ok else 'FAIL'}  {check.name}."))
    healthy = all(check.ok for check in checks)
    if json:
        print_json({"ok": healthy, "checks": [asdict(check) for check in checks]})
    raise typer.Exit(0 if healthy else 1)
