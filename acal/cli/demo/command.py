"""`acal demo`."""

import signal
import time
from collections.abc import Callable
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from acal.cli.output import note
from acal.cli.source import Source
from acal.data.questions import Scale
from acal.errors import AcalError

_PANEL = "Replaying a data set"


class DemoSample(StrEnum):
    SYSTEMS = "systems"
    TONE = "tone"
    PREFERENCE = "preference"
    IMAGES = "images"


def demo(
    sample: Annotated[
        DemoSample | None,
        typer.Option(
            help="The tone of two systems' messages, judged by two camps (the default) or by five "
            "who differ by degree; the better of two answers; or ratings of images."
        ),
    ] = None,
    replay: Annotated[
        bool | None,
        typer.Option(help="Have the annotators answer by themselves, leaving one seat for you."),
    ] = None,
    exit_when_finished: Annotated[
        bool, typer.Option("--exit-when-finished", help="Stop once the export is written.")
    ] = False,
    folder: Annotated[
        Path | None, typer.Option("--dir", help="A new folder to run in; else one under .demo.")
    ] = None,
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="For acal.")] = None,
    studio_port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="For Label Studio.")
    ] = None,
    data: Annotated[
        Path | None, typer.Option(help="Annotations to replay.", rich_help_panel=_PANEL)
    ] = None,
    items: Annotated[Path | None, typer.Option(help="Their texts.", rich_help_panel=_PANEL)] = None,
    text_columns: Annotated[
        list[str] | None,
        typer.Option("--text-column", help="A column to show. Repeatable.", rich_help_panel=_PANEL),
    ] = None,
    question: Annotated[
        str | None, typer.Option(help="The question to replay.", rich_help_panel=_PANEL)
    ] = None,
    labels: Annotated[
        str | None, typer.Option(help="Its scale, in order: A,B,C.", rich_help_panel=_PANEL)
    ] = None,
    scale: Annotated[
        Scale | None, typer.Option(help="Its kind of scale.", rich_help_panel=_PANEL)
    ] = None,
    limit: Annotated[
        int, typer.Option(min=1, help="The most tasks to take.", rich_help_panel=_PANEL)
    ] = 300,
) -> None:
    """Start a local Label Studio and acal on a sample project, whose labels are simulated.

    Example: acal demo --replay
    """
    from acal.cli.demo import samples
    from acal.cli.demo.campaign import started_demo

    if data and sample:
        raise AcalError("Give either --sample, or --data to replay a data set.")
    if data is not None:
        source = Source([data], items, question, labels, scale, text_columns)
        script = samples.script_of(source.load(), data.name, limit)
    elif any((items, text_columns, question, labels, scale)):
        raise AcalError("These options describe a data set to replay. Name it with --data FILE.")
    else:
        scripts: dict[DemoSample, Callable[[], samples.Script]] = {
            DemoSample.SYSTEMS: samples.systems_script,
            DemoSample.TONE: samples.sample_script,
            DemoSample.PREFERENCE: samples.preference_script,
            DemoSample.IMAGES: samples.image_script,
        }
        script = scripts[sample or DemoSample.SYSTEMS]()
    folder = (folder or Path(".demo", time.strftime("%Y-%m-%d-%H%M%S"))).absolute()
    for stop in {"SIGINT", "SIGTERM", "SIGHUP"} & set(signal.Signals.__members__):
        signal.signal(signal.Signals[stop], signal.default_int_handler)
    with suppress(KeyboardInterrupt), started_demo(script, folder, studio_port, port) as started:
        replay = data is not None if replay is None else replay
        started.welcome(replay)
        started.run(replay, stay=not exit_when_finished)
    note(f"Stopped. What the demo made is in {folder}.")
