"""The `acal` command."""

import sys
from importlib import import_module
from importlib.util import find_spec

import typer

from acal.cli.output import note
from acal.errors import AcalError

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)


@app.callback()
def _root() -> None:
    """Annotator-centric active learning for Label Studio."""


for _name in ("export", "agreement", "evaluate", "report", "simulate"):
    if find_spec(f"acal.cli.{_name}"):
        app.command(_name)(getattr(import_module(f"acal.cli.{_name}"), _name))


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="acal")
    except AcalError as error:
        note(f"Error: {error}")
        sys.exit(2)
