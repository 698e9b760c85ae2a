"""`acal doctor` and `acal detach`."""

from dataclasses import asdict
from typing import Annotated

import typer

from acal.cli.attached import attached_campaign
from acal.cli.output import JsonFlag, ProjectOption, print_json, say


def doctor(json: JsonFlag = False) -> None:
    """Check every connection, in both directions, and every setting. Exits 1 if one fails.

    Example: acal doctor
    """
    from acal.campaign.workspace import Workspace
    from acal.management.diagnosis import diagnose

    checks = []
    for check in diagnose(Workspace()):
        checks.append(check)
        if not json:
            say(f"{'ok  ' if check.ok else 'FAIL'}  {check.name}. {check.detail}")
    healthy = all(check.ok for check in checks)
    if json:
        print_json({"ok": healthy, "checks": [asdict(check) for check in checks]})
    raise typer.Exit(0 if healthy else 1)


def detach(
    discard_drafts: Annotated[
        bool, typer.Option("--discard-drafts", help="Go on although inboxes hold drafts.")
    ] = False,
    project: ProjectOption = None,
) -> None:
    """Remove the inboxes, webhooks and backend, once every answer is in the main project.

    Example: acal detach --project 12
    """
    from acal.management import detaching

    campaign = attached_campaign(project)
    record = detaching.detach(campaign, discard_drafts=discard_drafts)
    say(f"Project {campaign.id} is detached, and keeps its answers. A full record is in {record}.")
