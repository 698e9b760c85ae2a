"""`acal report`."""

from pathlib import Path
from typing import Annotated

import typer

from acal.cli.agreement import SampleOption, SystemsOption, with_systems
from acal.cli.evaluate import PredictionsOption
from acal.cli.output import print_notes, say
from acal.cli.source import Source, with_source
from acal.errors import AcalError
from acal.files import write_text


@with_source
def report(
    source: Source,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="OUT.html", help="The page to write.")
    ],
    predictions: PredictionsOption = None,
    sample: SampleOption = None,
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Also give the prevalence in each part: a column of the items, an attribute of "
            "the annotators, camp, round or instructions. Repeatable.",
        ),
    ] = None,
    title: Annotated[str, typer.Option(help="The heading. By default the project's title.")] = "",
    identify: Annotated[
        bool, typer.Option("--identify", help="Name annotators, in place of pseudonyms.")
    ] = False,
    systems: SystemsOption = None,
) -> None:
    """Write one offline HTML page on prevalence, agreement and any model, with its methods.

    Example: acal report export.json -o report.html
    """
    from acal import api
    from acal.formats.pseudonyms import default_key
    from acal.web.report.document import render_report

    check_page(source, output, predictions)
    annotations = with_systems(source.load(), systems)
    scored = [api.evaluate(annotations, predictions)] if predictions else []
    by = by or []
    if source.attached:
        from acal.web.report.project import project_report

        page, notes = project_report(
            source.attached,
            annotations,
            scored,
            identify=identify,
            title=title,
            sample=sample,
            by=by,
        )
        print_notes(notes)
    else:
        key = None if identify else default_key()
        page = render_report(
            annotations, scored, pseudonym_key=key, title=title, sample=sample, by=by
        )
    write_text(output, page)
    say(f"Wrote {output}.")


def check_page(source: Source, output: Path, *other_inputs: Path | None) -> None:
    source.check_output(output, *other_inputs)
    if output.suffix.lower() not in (".html", ".htm"):
        raise AcalError(f"This writes a web page, so end its name in .html, not {output.name!r}.")
