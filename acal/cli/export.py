"""`acal export`"""

from pathlib import Path
from typing import Annotated

import typer

from acal.cli.output import note, say
from acal.cli.source import Source, with_source
from acal.formats.exporters import NAMES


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
        bool, typer.Option("--attributes", help="Add annotators' attributes.")
    ] = False,
    final_labels: Annotated[
        bool, typer.Option("--final-labels", help="Add the labels that a manager settled on.")
    ] = False,
) -> None:
    """Write every individual annotation, ready to analyse or publish.

    Example: acal export project.json -o dataset --format huggingface
    """
    from acal.formats import exporting

    name = exporting.choose_format(out, format)
    source.check_output(out)
    annotations = source.load(complete=name != "soft-labels")
    key, estimates = None, None
    if not source.files:
        from acal.cli.attached import attached_estimates, attached_pseudonym_key

        key = attached_pseudonym_key(source.project)
        estimates = attached_estimates(source.project) if name == "soft-labels" else None
    exporting.export(
        annotations,
        out,
        name,
        identify=identify,
        attributes=attributes,
        final_labels=final_labels,
        pseudonym_key=key,
        estimates=estimates,
    )
    if attributes and annotations.annotators.columns.empty:
        note("Note: No attributes are known. Give them with --annotator-info.")
    if final_labels and (annotations.final_labels is None or annotations.final_labels.empty):
        note("Note: There are no final labels.")
    table = annotations.table
    say(
        f"Wrote {out} ({name}): {len(table):,} annotations of {table['item_id'].nunique():,} items "
        f"by {table['annotator_id'].nunique():,} annotators."
    )
