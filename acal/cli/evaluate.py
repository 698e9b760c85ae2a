"""`acal evaluate`."""

from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from acal.cli.judge import JudgesOption
from acal.cli.output import JsonFlag, note, print_json, print_table, say
from acal.cli.source import Source, with_source
from acal.errors import AcalError

if TYPE_CHECKING:
    from acal.analysis.evaluation import Evaluation
    from acal.campaign.learning.versions import Holdout
    from acal.data.annotations import Judges
    from acal.data.distributions import SoftLabelScale

ROWS = 15


class SoftLabelName(StrEnum):
    SHARES = "shares"
    SOFTMAX = "softmax"


class ModelName(StrEnum):
    HYBRID = "hybrid"
    TINYBERT = "tinybert"
    EMBEDDINGS = "embeddings"


PredictionsOption = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="A table with item_id, and a label or a probability column per label."
    ),
]


@with_source
def evaluate(
    source: Source,
    predictions: PredictionsOption = None,
    judges: JudgesOption = None,
    soft_labels: Annotated[
        SoftLabelName,
        typer.Option(help="Vote shares, or the softmax of vote counts as in the paper's tables."),
    ] = SoftLabelName.SHARES,
    model: Annotated[
        ModelName | None, typer.Option(help="Which model to train on FILE; by default hybrid.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Seeds that training and its split.")] = 0,
    as_json: JsonFlag = False,
) -> None:
    """Score a model on F1, JS and the annotator-centric metrics, beside the constant prior.

    With --predictions it scores those. With FILE alone it trains acal's model on 80% of the items
    and scores the rest. With neither it scores the attached project's model on its held-out tasks.
    Each model of --judges is scored beside it, and one that is trained here learns from them.

    Example: acal evaluate export.json --predictions predictions.csv
    """
    from acal import api
    from acal.cli.attached import attached_holdout

    scale: SoftLabelScale = soft_labels.value
    trains = bool(source.files) and not predictions
    if model and not trains:
        raise AcalError("--model picks what to train, so it needs FILE and no --predictions.")
    if not (source.files or predictions) and source != Source(
        files=source.files, question=source.question, project=source.project
    ):
        raise AcalError(
            "The project's model is scored on the project's own labels and texts. Leave out the "
            "options that describe a file, or give FILE."
        )
    if source.files or predictions:
        annotations = source.load()
        if trains:
            note("Note: No --predictions were given, so a model is trained on 80% of the items.")
        kind: api.ModelKind = (model or ModelName.HYBRID).value
        result = api.evaluate(
            annotations,
            predictions,
            judges=judges or None,
            soft_labels=scale,
            model=kind,
            seed=seed,
        )
    else:
        holdout = attached_holdout(source.project, source.question)
        outside = _project_judges(source, judges)
        result = score_holdout(holdout, source.question, scale, outside)
    if as_json:
        print_json(result.to_dict())
    else:
        _print_scores(result)
        _print_judges(result)
        _print_people(result)
    for line in result.notes:
        note(f"Note: {line}")


def _project_judges(source: Source, files: list[Path] | None) -> "Judges | None":
    from acal.campaign.results import campaign_annotations
    from acal.cli.attached import attached_project
    from acal.formats.predictions import judges_for

    campaign = attached_project(source.project).campaign()
    if files:
        return judges_for(campaign_annotations(campaign), files, source.question)
    return campaign.judges.on(campaign.question(source.question))


def score_holdout(
    holdout: "Holdout",
    question: str | None,
    scale: "SoftLabelScale" = "shares",
    judges: "Judges | None" = None,
) -> "Evaluation":
    """The attached project's model, on the tasks that it never saw."""
    from acal.analysis.evaluation import compare_with_prior

    return compare_with_prior(
        holdout.annotations.votes(question),
        holdout.probabilities,
        holdout.prior,
        personal=holdout.personal,
        method=f"Version {holdout.version} of the project's model, scored on its held-out tasks.",
        scale=scale,
        judges=judges,
    )


def _print_scores(result: "Evaluation") -> None:
    from acal.analysis.evaluation import METRICS, PRIOR_SOURCES
    from acal.numbers import count, decimal
    from acal.web.report.wording import TERMS

    scores = result.scores
    say(
        f"{result.question.name}: {count(scores.annotations, 'answer')} to "
        f"{count(scores.items, 'item')} by {count(scores.annotators, 'annotator')}"
    )
    say(result.method)
    say(f"The prior always predicts the label mix of {PRIOR_SOURCES[result.prior_from]}.\n")
    columns = {"Model": scores.to_dict(), "Prior": result.prior.to_dict()}
    if scores.personalised:
        columns["Personalised"] = asdict(scores.personalised)
    print_table(
        ["Metric", *columns, "Better is"],
        (
            [
                TERMS[key].name,
                *(decimal(column[key], 3) if key in column else "" for column in columns.values()),
                "lower" if TERMS[key].lower_is_better else "higher",
            ]
            for key in METRICS
        ),
    )


def _print_judges(result: "Evaluation") -> None:
    from acal.numbers import count, decimal
    from acal.web.report.wording import TERMS

    if not result.judges:
        return
    keys = ("f1", "js", "f1_annotator", "js_annotator", "f1_worst", "js_worst")
    say("\nEach outside model by itself, on those of the same items that it labelled.")
    print_table(
        ["Model", "Items", *(TERMS[key].name for key in keys)],
        (
            [name, count(scores.items), *(decimal(getattr(scores, key), 3) for key in keys)]
            for name, scores in result.judges.items()
        ),
    )


def _print_people(result: "Evaluation") -> None:
    from acal.analysis.tables import records
    from acal.numbers import count, decimal

    people = result.scores.by_annotator
    order = "the worst-off first" if people["ranked"].any() else "the busiest first"
    rest = f"; --json has all {len(people):,}" if len(people) > ROWS else ""
    say(f"\nAnnotators, {order}{rest}.")
    print_table(
        ["Annotator", "Answers", "JS", "F1", "Cross-entropy", ""],
        (
            [
                row["annotator_id"],
                count(row["answers"]),
                *(decimal(row[key], 3) for key in ("js", "f1", "cross_entropy")),
                "worst off" if row["worst_off"] else "" if row["ranked"] else "too few to rank",
            ]
            for row in records(people.head(ROWS))
        ),
    )
