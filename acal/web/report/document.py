"""The report: one self-contained HTML page on agreement, and on a model if there is one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from acal.analysis.estimates import Estimator
from acal.analysis.evaluation import Evaluation
from acal.analysis.precision import TeamPrecision
from acal.analysis.project_agreement import measure_project
from acal.analysis.samples import Sample
from acal.data.annotations import Annotations
from acal.data.privacy import smallest_group
from acal.formats.pseudonyms import pseudonymise, pseudonyms
from acal.web.report.environment import environment
from acal.web.report.parts import Report, render_sections


def render_report(
    annotations: Annotations,
    evaluations: Sequence[Evaluation] = (),
    *,
    title: str = "",
    sample: Sample | None = None,
    identify: bool = False,
    precision: TeamPrecision | None = None,
    estimators: Mapping[str, Estimator] | None = None,
) -> str:
    """The page. It names annotators as its arguments do: pseudonymise them unless `identify`."""
    report = Report(
        annotations,
        measure_project(annotations, sample=sample),
        {evaluation.question.name: evaluation for evaluation in evaluations},
        smallest_group(identify),
        precision,
        estimators or {},
    )
    answers, page = annotations.answers(), environment().get_template("report.html")
    return page.render(
        title=title or annotations.title or "Annotator agreement",
        read_as=annotations.read_as,
        sections=render_sections(report),
        questions=len(annotations.questions),
        answers=len(annotations.table if annotations.questions else answers),
        items=answers["item_id"].nunique(),
        annotators=answers["annotator_id"].nunique(),
        routing=annotations.routing,
        written=datetime.now(UTC).astimezone(),
        identify=identify,
        smallest_group=report.smallest_group,
    )


def pseudonymised(
    annotations: Annotations, evaluations: Sequence[Evaluation], key: str
) -> tuple[Annotations, list[Evaluation]]:
    """What `render_report` takes, with nobody named."""
    renamed = []
    for evaluation in evaluations:
        people = evaluation.scores.by_annotator
        names = list(pseudonyms(people["annotator_id"], key).values())
        scores = replace(evaluation.scores, by_annotator=people.assign(annotator_id=names))
        renamed.append(replace(evaluation, scores=scores))
    hidden = pseudonymise(annotations, key)
    # Left in the roster's order, people could be told by their place in a table.
    return replace(hidden, annotators=hidden.annotators.sort_index()), renamed
