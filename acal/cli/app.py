"""The `acal` command."""

import sys
from typing import Annotated, Any

import typer

from acal.cli import annotators, init, joining, models, running, settings, status, tasks, upkeep
from acal.cli.agreement import agreement
from acal.cli.ask import ask
from acal.cli.camps import camps
from acal.cli.demo.command import demo
from acal.cli.evaluate import evaluate
from acal.cli.export import export
from acal.cli.history import history
from acal.cli.judge import judge
from acal.cli.output import note, say
from acal.cli.plan import plan
from acal.cli.practice import practice
from acal.cli.prevalence import prevalence
from acal.cli.report import report
from acal.cli.settings import pilot
from acal.cli.simulate import simulate
from acal.cli.status import doctor
from acal.errors import AcalError

app = typer.Typer(no_args_is_help=True)

_SET_UP, _RUN, _MANAGE, _RESULTS = "Set up", "Run", "Manage", "Results"

app.command(rich_help_panel=_SET_UP)(demo)
app.command(rich_help_panel=_SET_UP)(init.init)
app.command("import", rich_help_panel=_SET_UP)(init.import_texts)
app.command(rich_help_panel=_SET_UP)(plan)
app.command(rich_help_panel=_SET_UP)(history)
app.command(rich_help_panel=_SET_UP)(doctor)
app.command(rich_help_panel=_SET_UP)(upkeep.backup)
app.command(rich_help_panel=_SET_UP)(upkeep.restore)
app.command(rich_help_panel=_SET_UP)(upkeep.rekey)
app.command(rich_help_panel=_SET_UP)(upkeep.detach)
app.command(rich_help_panel=_RUN)(running.up)
app.command(rich_help_panel=_RUN)(running.worker)
app.command(rich_help_panel=_RUN)(running.route)
app.command(rich_help_panel=_RUN)(models.train)
app.command(rich_help_panel=_RUN)(ask)
app.command(rich_help_panel=_MANAGE)(status.status)
app.add_typer(tasks.app, name="tasks", rich_help_panel=_MANAGE)
app.command(rich_help_panel=_MANAGE)(settings.pause)
app.command(rich_help_panel=_MANAGE)(settings.resume)
app.command("set", rich_help_panel=_MANAGE)(settings.change)
app.command(rich_help_panel=_MANAGE)(joining.pay)
app.command(rich_help_panel=_MANAGE)(pilot)
app.add_typer(annotators.app, name="annotators", rich_help_panel=_MANAGE)
app.add_typer(joining.app, name="join", rich_help_panel=_MANAGE)
app.command(rich_help_panel=_MANAGE)(joining.checks)
app.command(rich_help_panel=_MANAGE)(practice)
app.command(rich_help_panel=_RESULTS)(prevalence)
app.command(rich_help_panel=_RESULTS)(export)
app.command(rich_help_panel=_RESULTS)(models.export_model)
app.command(rich_help_panel=_RESULTS)(models.predict)
app.command(rich_help_panel=_RESULTS)(agreement)
app.command(rich_help_panel=_RESULTS)(camps)
app.command(rich_help_panel=_RESULTS)(evaluate)
app.command(rich_help_panel=_RESULTS)(judge)
app.command(rich_help_panel=_RESULTS)(report)
app.command(rich_help_panel=_RESULTS)(simulate)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"acal {version('acal')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Choose who labels what in Label Studio, and see how the team splits.

    To begin, start the dashboard and open the address that it prints.

    Example: acal up
    """


def _hide_types_of_flags(command: Any) -> None:
    """Typer's help shows <bool> after each, as if it took a value."""
    for option in command.get_params(typer.Context(command)):
        if getattr(option, "is_flag", False):
            option.metavar = ""
    for inner in getattr(command, "commands", {}).values():
        _hide_types_of_flags(inner)


def main(arguments: list[str] | None = None) -> None:
    _hide_types_of_flags(command := typer.main.get_command(app))
    try:
        command.main(arguments, prog_name="acal")
    except AcalError as error:
        note(error.note.after("Error:"))
        sys.exit(2)
