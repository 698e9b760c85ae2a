"""`acal practice`."""

from dataclasses import asdict
from pathlib import Path
from textwrap import shorten
from typing import Annotated

import typer

from acal.cli.output import JsonFlag, ProjectOption, print_json, print_table, say
from acal.cli.source import attached_project
from acal.cli.tasks import question_and_label
from acal.errors import AcalError


def practice(
    file: Annotated[
        Path | None,
        typer.Argument(help="A table: each task's text, acceptable answers and explanation."),
    ] = None,
    task: Annotated[str | None, typer.Option(help="Add this task, such as a pilot's.")] = None,
    explanation: Annotated[str, typer.Option(help="What newcomers read after it.")] = "",
    accept: Annotated[
        list[str] | None,
        typer.Option(help="LABEL or QUESTION=LABEL. Repeatable. By default, all that were given."),
    ] = None,
    off: Annotated[bool, typer.Option("--off", help="Remove them all.")] = False,
    json: JsonFlag = False,
    project: ProjectOption = None,
) -> None:
    """Set the practice tasks that newcomers do first, or show them with everyone's results.

    Example: acal practice practice.csv
    """
    from acal.campaign import practice

    if bool(file) + bool(task) + off > 1 or ((explanation or accept) and not task):
        raise AcalError("Give a file, or --task with its --explanation, or --off.")
    attached, told = attached_project(project), None
    if file:
        told = practice.set_practice(attached, file)
    elif task:
        accepted: dict[str, list[str]] = {}
        for text in accept or ():
            question, label = question_and_label(attached.campaign().question(), text)
            accepted.setdefault(question, []).append(label)
        told = practice.pick_practice(attached, task, explanation, accepted)
    elif off:
        told = practice.remove_practice(attached)
    status = practice.practice_status(attached)
    if json:
        print_json(asdict(status))
        return
    say(told or status.summary)
    if status.tasks:
        rows = (
            (
                shorten(one.text, 60),
                "; ".join(map(" or ".join, one.acceptable.values())),
                f"{one.accepted} of {one.tried}",
            )
            for one in status.tasks
        )
        print_table(("Text", "Acceptable", "Right at the first try"), rows)
    if status.annotators:
        print_table(*status.table.as_text())
