"""`acal report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from acal.cli.agreement import SampleOption, SystemsOption, with_systems
from acal.cli.evaluate import PredictionsOption, score_holdout
from acal.cli.output import note, say
from acal.cli.source import Source, with_source
from acal.errors import AcalError
from acal.files import write_text

if TYPE_CHECKING:
    from acal.analysis.evaluation import Evaluation
    from acal.analysis.precision import TeamPrecision
    from acal.analysis.samples import Sample
    from acal.data.annotations import Annotations


@with_source
def report(
    source: Source,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="OUT.html", help="The page to write.")
    ],
    predictions: PredictionsOption = None,
    sample: SampleOption = None,
    title: Annotated[str, typer.Option(help="The heading. By default the project's title.")] = "",
    identify: Annotated[
        bool, typer.Option("--identify", help="Name annotators, in place of pseudonyms.")
    ] = False,
    systems: SystemsOption = None,
) -> None:
    """Write one offline HTML page on agreement, and on the model if there is one.

    Example: acal report export.json -o report.html
    """
    from acal.cli.attached import attached_estimators, attached_pseudonym_key
    from acal.formats.pseudonyms import default_key
    from acal.web.report.document import pseudonymised, render_report

    inputs = (*(source.files or ()), source.items, source.annotator_info, predictions)
    if output.exists() and any(path and path.exists() and path.samefile(output) for path in inputs):
        raise AcalError(f"{output} is an input, and would be lost. Give -o another name.")
    if output.suffix.lower() not in (".html", ".htm"):
        raise AcalError(f"The report is a web page, so end its name in .html, not {output.name!r}.")
    annotations = with_systems(source.load(), systems)
    evaluations = _evaluations(source, annotations, predictions)
    if not identify:
        key = default_key() if source.files else attached_pseudonym_key(source.project)
        annotations, evaluations = pseudonymised(annotations, evaluations, key)
    chosen: Sample | None = sample.value if sample else None
    precision = None if source.files else _precision(source, annotations)
    page = render_report(
        annotations,
        evaluations,
        title=title,
        sample=chosen,
        identify=identify,
        precision=precision,
        estimators=None if source.files else attached_estimators(source.project),
    )
    write_text(output, page)
    say(f"Wrote {output}.")


def _precision(source: Source, annotations: "Annotations") -> "TeamPrecision | None":
    from acal.campaign.plan import campaign_precision
    from acal.cli.attached import attached_project

    project = attached_project(source.project)
    campaign = project.campaign()
    if not annotations.questions or annotations.question() not in campaign.questions:
        return None
    return campaign_precision(campaign, project.models, annotations.question().name)


def _evaluations(
    source: Source, annotations: "Annotations", predictions: Path | None
) -> list["Evaluation"]:
    from acal.api import evaluate

    if predictions:
        return [evaluate(annotations, predictions)]
    if source.files:
        return []

    from acal.campaign.learning.versions import holdout
    from acal.cli.attached import attached_project

    project, evaluations = attached_project(source.project), []
    for question in annotations.questions:
        try:
            held_out = holdout(project.campaign(), project.models, question.name)
            evaluations.append(score_holdout(held_out, question.name))
        except AcalError as error:
            note(f"Note: The report leaves out the model's scores on {question.name!r}. {error}")
    return evaluations
