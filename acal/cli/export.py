"""`acal export`"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from acal.cli.agreement import SystemsOption, with_systems
from acal.cli.output import note, print_notes, say
from acal.cli.source import Source, with_source
from acal.errors import Note
from acal.formats.exporters import NAMES

if TYPE_CHECKING:
    from acal.data.annotations import Annotations, Judges


@with_source
def export(
    source: Source,
    out: Annotated[
        Path, typer.Option("--out", "--output", "-o", help="The file or folder to write.")
    ],
    format: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="NAME",
            help=f"One of {', '.join(NAMES)}. By default the suffix decides, or else csv.",
        ),
    ] = None,
    identify: Annotated[
        bool, typer.Option("--identify", help="Write annotators' ids or emails, not pseudonyms.")
    ] = False,
    attributes: Annotated[
        bool, typer.Option("--attributes", help="Add annotators' attributes, less any rare mix.")
    ] = False,
    final_labels: Annotated[
        bool, typer.Option("--final-labels", help="Add the labels that a manager settled on.")
    ] = False,
    free_text: Annotated[
        bool | None,
        typer.Option(
            "--free-text/--no-free-text",
            help="Keep what annotators typed. Beside labels under pseudonyms, it is left out.",
        ),
    ] = None,
    by: Annotated[
        str | None,
        typer.Option(metavar="camp|ATTRIBUTE", help="For soft labels: split the votes by group."),
    ] = None,
    judges: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="Outside models' labels. They inform estimates, and are never votes. Repeatable.",
        ),
    ] = None,
    language: Annotated[
        str, typer.Option(metavar="CODE", help="For lewidi: the language of the texts, as in en.")
    ] = "",
    systems: SystemsOption = None,
) -> None:
    """Write every individual annotation, ready to analyse or publish.

    Example: acal export project.json -o dataset --format huggingface
    """
    from acal.formats.dataset import totals
    from acal.formats.export import choose_format, export

    name = choose_format(out, format)
    source.check_output(out, *judges or ())
    write: Callable[..., list[Note]] = export
    if source.attached:
        from acal.campaign.exports import annotations_to_export, export_project

        annotations = source.load(partial(annotations_to_export, format=name))
        write = partial(export_project, source.attached)
    else:
        annotations = source.load()
    annotations = with_systems(annotations, systems)
    notes = write(
        annotations,
        out,
        name,
        identify=identify,
        attributes=attributes,
        final_labels=final_labels,
        free_text=free_text,
        by=by,
        judges=_read_judges(annotations, judges) if judges else None,
        language=language,
    )
    print_notes(notes)
    if attributes and annotations.annotators.columns.empty:
        note("Note: No attributes are known. Give them with --annotator-info.")
    if final_labels and (annotations.final_labels is None or annotations.final_labels.empty):
        note("Note: There are no final labels.")
    say(f"Wrote {out} ({name}): {totals(annotations)}.")


def _read_judges(annotations: "Annotations", paths: list[Path]) -> dict[str, "Judges"]:
    from acal.formats.predictions import judges_by_question

    annotations.question()  # Annotations that answer none are refused.
    found = judges_by_question(annotations, paths, annotations.questions)
    print_notes(dict.fromkeys(line for judged in found.values() for line in judged.notes))
    return found
