"""Questions to whoever is at the terminal. They go to stderr, so that stdout stays the result."""

import sys

import typer

from acal.cli.output import note
from acal.errors import AcalError


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def confirm(question: str) -> bool:
    typer.echo(f"{question} [y/N] ", nl=False, err=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def ask_number(question: str, choices: int) -> int:
    """The number of one of the choices, which count from 1, or 0 for none."""
    numbers = [str(number) for number in range(choices + 1)]
    while True:
        typer.echo(f"{question} Its number, or 0 for none: ", nl=False, err=True)
        if not (line := sys.stdin.readline()):
            note("")
            raise AcalError("No answer was given, so nothing was done.")
        if line.strip() in numbers:
            return int(line)
        note(f"Give a number from 0 to {choices}.")
