"""`acal pilot`."""

from typing import Annotated

import typer

from acal.cli.attached import attached_project
from acal.cli.output import ProjectOption, say
from acal.errors import AcalError


def pilot(
    tasks: Annotated[
        str | None, typer.Argument(metavar="[TASKS]", help="By default 30, or as the last pilot.")
    ] = None,
    end: Annotated[bool, typer.Option("--end", help="End the pilot, and route as usual.")] = False,
    project: ProjectOption = None,
) -> None:
    """Have everyone label the same few tasks, and then pause. It can be run at any time.

    Example: acal pilot 30
    """
    from acal.campaign.pilot import end_pilot
    from acal.campaign.settings_changes import start_pilot

    if end and tasks:
        raise AcalError("Give either a number of tasks to start a pilot, or --end.")
    attached = attached_project(project)
    say(end_pilot(attached) if end else start_pilot(attached, tasks))
