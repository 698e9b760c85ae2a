"""`acal report`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from acal.cli.agreement import SampleOption, SystemsOption, with_systems
from acal.cli.evaluate import PredictionsOption
from acal.cli.output import print_notes, say
from acal.cli.source import Source, with_source
from acal.errors import AcalError
from acal.files import write_text

if TYPE_CHECKING:
    from acal.analysis.estimates import Estimator
    from acal.analysis.evaluation import Evaluation
    from acal.analysis.precision import TeamPrecision
    from acal.campaign.workspace import AttachedProject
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
    from acal import api
    from acal.formats.pseudonyms import default_key
    from acal.web.report.document import pseudonymised, render_report

    check_page(source, output, predictions)
    annotations, project = with_systems(source.load(), systems), source.attached
    if predictions:
        evaluations = [api.evaluate(annotations, predictions)]
    else:
        evaluations = list(_score_model(project, annotations)) if project else []
    if not identify:
        key = project.pseudonym_key if project else default_key()
        annotations, evaluations = pseudonymised(annotations, evaluations, key)
    page = render_report(
        annotations,
        evaluations,
        title=title,
        sample=sample,
        identify=identify,
        precision=_precision(project, annotations) if project else None,
        estimators=_estimators(project) if project else None,
    )
    write_text(output, page)
    say(f"Wrote {output}.")


def check_page(source: Source, output: Path, *other_inputs: Path | None) -> None:
    source.check_output(output, *other_inputs)
    if output.suffix.lower() not in (".html", ".htm"):
        raise AcalError(f"This writes a web page, so end its name in .html, not {output.name!r}.")


def _score_model(project: "AttachedProject", annotations: "Annotations") -> Iterator["Evaluation"]:
    from acal.campaign.learning.versions import score_model

    for name in (question.name for question in annotations.questions):
        try:
            yield score_model(project.campaign(), project.models, name)
        except AcalError as error:
            left_out = f"The report leaves out the model's scores on {name!r}."
            print_notes([error.note.after(left_out)])


def _precision(project: "AttachedProject", annotations: "Annotations") -> "TeamPrecision | None":
    from acal.campaign.plan import campaign_precision

    campaign = project.campaign()
    if not annotations.questions or annotations.question() not in campaign.questions:
        return None
    return campaign_precision(campaign, project.models, annotations.question().name)


def _estimators(project: "AttachedProject") -> dict[str, "Estimator"]:
    from acal.campaign.learning.scores import campaign_estimators

    return campaign_estimators(project.campaign(), project.models)
