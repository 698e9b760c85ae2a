"""`acal history`."""

from dataclasses import replace
from typing import Annotated

import typer

from acal.cli.output import say
from acal.cli.source import Source, attached_project, with_source
from acal.errors import AcalError


@with_source
def history(
    source: Source,
    earlier: Annotated[
        int | None, typer.Option("--from", metavar="PROJECT", help="An earlier project.")
    ] = None,
    forget: Annotated[bool, typer.Option("--forget", help="Drop all that is remembered.")] = False,
) -> None:
    """Start from the team's earlier answers to the same question, in a project or in a file.

    Example: acal history --from 12 --project 15
    """
    from acal.campaign.history import forget_history, remember, remember_project

    if bool(source.files) + (earlier is not None) + forget != 1:
        raise AcalError("Give exactly one of: a file of earlier answers, --from PROJECT, --forget.")
    project = attached_project(source.project)
    if forget:
        say(forget_history(project))
    elif earlier is not None:
        say(remember_project(project, attached_project(earlier)))
    else:
        annotations = replace(source, project=None).load()
        say(remember(project, annotations, ", ".join(path.name for path in source.files or ())))
