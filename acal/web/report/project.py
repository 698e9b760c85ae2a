"""A project's report, for the command and the dashboard alike. It adds what the model knows."""

from collections.abc import Sequence

from acal.analysis.evaluation import Evaluation
from acal.analysis.samples import Sample
from acal.analysis.slices import slicing_names, spelled
from acal.campaign.exports import with_study
from acal.campaign.learning.scores import campaign_estimators
from acal.campaign.learning.versions import score_model
from acal.campaign.plan import campaign_precision
from acal.campaign.workspace import AttachedProject
from acal.data.annotations import Annotations
from acal.errors import AcalError, Note
from acal.formats.pseudonyms import pseudonymise
from acal.web.report.document import render_report


def project_report(
    project: AttachedProject,
    annotations: Annotations,
    evaluations: Sequence[Evaluation] = (),
    *,
    identify: bool,
    title: str = "",
    sample: Sample | None = None,
    by: Sequence[str] = (),
) -> tuple[str, list[Note]]:
    """The page, and what it leaves out. Without `evaluations`, it scores the project's model."""
    key = None if identify else project.pseudonym_key
    campaign, models = project.campaign(), project.models
    scored, notes, precision = list(evaluations), [], None
    for name in () if evaluations else (question.name for question in annotations.questions):
        try:
            scored.append(score_model(campaign, models, name))
        except AcalError as error:
            notes.append(error.note.after(f"The report leaves out the model's scores on {name!r}."))
    is_of_pool, column = campaign.settings.goal == "pool", campaign.settings.margin_by
    if is_of_pool and column and annotations.questions:
        shown = pseudonymise(annotations, key) if key else annotations
        by = [*filter(None, [spelled(column, slicing_names(shown))]), *by]
    if not is_of_pool and annotations.questions and annotations.question() in campaign.questions:
        precision = campaign_precision(campaign, models, annotations.question().name)
    page = render_report(
        with_study(project, annotations),
        scored,
        pseudonym_key=key,
        title=title,
        sample=sample,
        by=by,
        judges=campaign.judges_by_question(),
        with_precision=not is_of_pool,
        precision=precision,
        estimators=campaign_estimators(campaign, models),
    )
    return page, notes
