"""`acal set`, `acal pilot`, `acal pause` and `acal resume`."""

from textwrap import shorten
from typing import TYPE_CHECKING, Annotated

import typer

from acal.cli.output import ProjectOption, note, print_table, say
from acal.cli.source import attached_project
from acal.errors import AcalError

if TYPE_CHECKING:
    from acal.campaign.adjustments import PreviewRow


def pause(project: ProjectOption = None) -> None:
    """Stop routing new work. Answers are still collected.

    Example: acal pause
    """
    from acal.campaign.adjustments import pause_routing

    say(pause_routing(attached_project(project)))


def resume(project: ProjectOption = None) -> None:
    """Route again after a pause.

    Example: acal resume
    """
    from acal.campaign.adjustments import resume_routing

    say(resume_routing(attached_project(project)))


def change(
    settings: Annotated[list[str] | None, typer.Argument(metavar="[NAME=VALUE]...")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the next round under them; save nothing.")
    ] = False,
    project: ProjectOption = None,
) -> None:
    """Change the campaign's settings, with no restart. With none named, list them.

    Example: acal set budget=2000 annotator_strategy=panel --dry-run
    """
    from acal.campaign.adjustments import change_settings, try_settings
    from acal.campaign.settings.file import as_typed

    attached = attached_project(project)
    if not settings:
        values = attached.settings.model_dump().items()
        print_table(("Setting", "Value"), ((n, as_typed(n, value)) for n, value in values))
        return
    if bare := [setting for setting in settings if "=" not in setting]:
        raise AcalError(f"{bare[0]!r} has no value. Write NAME=VALUE, such as budget=2000.")
    pairs = (setting.partition("=") for setting in settings)
    changes = {name.strip().replace("-", "_"): value for name, _, value in pairs}
    if not dry_run:
        say(change_settings(attached, changes))
        return
    trial = try_settings(attached, changes)
    if rows := trial.next_round:
        print_round(rows)
    if trial.taken_back:
        taken = ((row.annotator, row.tasks, row.reason) for row in trial.taken_back)
        print_table(("Taken back from", "Tasks", "Why"), taken)
    if trial.starts_pilot:
        say(f"A pilot of {trial.pilot_tasks:,} tasks would start.")
    pilots = f", with {trial.pilot_answers:,} for pilots" if trial.pilot_answers else ""
    most = "about" if trial.is_projected else "up to"
    which = "round after the pilot" if trial.follows_pilot else "next round"
    say(
        f"The {which} would make {len(rows):,} assignments, and the campaign would cost {most} "
        f"{trial.total_answers:,} answers{pilots}. Nothing was saved."
    )
    if trial.free_seats:
        say("People who take a free seat of the join link get their tasks as they join.")
    for warning in trial.warnings:
        note(warning.after("Warning:"))


def print_round(rows: "list[PreviewRow]") -> None:
    cells = ((row.task, row.annotator, shorten(row.text, 40), row.reason) for row in rows)
    print_table(("Task", "Annotator", "Text", "Why"), cells)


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
    from acal.campaign.adjustments import start_pilot
    from acal.campaign.pilot import end_pilot

    if end and tasks:
        raise AcalError("Give either a number of tasks to start a pilot, or --end.")
    attached = attached_project(project)
    say(end_pilot(attached) if end else start_pilot(attached, tasks))
