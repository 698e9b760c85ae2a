"""`acal evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from acal.cli.judge import JudgesOption
from acal.cli.output import JsonFlag, note, print_json, print_notes, print_table, say
from acal.cli.source import Source, with_source
from acal.data.questions import SoftLabels
from acal.errors import AcalError
from acal.model.spec import Kind
from acal.numbers import count, decimal

if TYPE_CHECKING:
    from acal.analysis.evaluation import Evaluation
    from acal.campaign.workspace import AttachedProject
    from acal.data.annotations import Judges

ROWS = 15
MAIN_METRICS = ("f1", "js", "f1_annotator", "js_annotator", "f1_worst", "js_worst")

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
        SoftLabels,
        typer.Option(help="Vote shares, or the softmax of vote counts as in the paper's tables."),
    ] = "shares",
    model: Annotated[
        Kind | None, typer.Option(help="Which model to train on FILE; by default hybrid.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Seeds that training and its split.")] = 0,
    as_json: JsonFlag = False,
) -> None:
    """Score a model on F1, JS and the annotator-centric metrics, beside the constant prior.

    With --predictions it scores those. With FILE alone it trains acal's model on 80% of the items
    and scores the rest, beside a simple rival. With neither it scores the attached project's model
    on its held-out tasks. Each model of --judges is scored beside it, and one that is trained here
    learns from them.

    Example: acal evaluate export.json --predictions predictions.csv
    """
    from acal import api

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
    if not predictions and (project := source.attached):
        result = _score_project(project, source.question, soft_labels, judges)
    else:
        annotations = source.load()
        if trains:
            note("Note: No --predictions were given, so a model is trained on 80% of the items.")
        result = api.evaluate(
            annotations,
            predictions,
            judges=judges or None,
            soft_labels=soft_labels,
            model=model or "hybrid",
            seed=seed,
        )
    if as_json:
        print_json(result.to_dict())
    else:
        _print_scores(result)
    print_notes(result.notes)


def _score_project(
    project: "AttachedProject", name: str | None, scale: SoftLabels, files: list[Path] | None
) -> "Evaluation":
    """Beside the outside models in `files`, or else those that the project holds."""
    from acal.campaign.learning.versions import score_model
    from acal.campaign.results import campaign_annotations
    from acal.formats.predictions import judges_for

    campaign = project.campaign()
    judges: Judges | None
    if files:
        judges = judges_for(campaign_annotations(campaign), files, name)
    else:
        judges = campaign.judges.on(campaign.question(name))
    return score_model(campaign, project.models, name, scale, judges)


def _print_scores(result: "Evaluation") -> None:
    from acal.analysis.evaluation import METRICS, PRIOR_SOURCES
    from acal.analysis.tables import Column

    scores = result.scores
    say(
        f"{result.question.name}: {count(scores.annotations, 'answer')} to "
        f"{count(scores.items, 'item')} by {count(scores.annotators, 'annotator')}"
    )
    say(result.method)
    say(f"The prior always predicts the label mix of {PRIOR_SOURCES[result.prior_from]}.")
    if result.rival:
        say("The rival is a logistic regression on character n-grams, trained on the same items.")
    say("")
    way = Column[str]("Better is", lambda k: "lower" if METRICS[k].lower_is_better else "higher")
    print_table(*result.metric_table().beside(way).as_text())
    if result.judges:
        say("\nEach outside model by itself, on those of the same items that it labelled.")
        print_table(
            ["Model", "Items", *(METRICS[key].name for key in MAIN_METRICS)],
            (
                [name, count(own.items), *(decimal(getattr(own, key), 3) for key in MAIN_METRICS)]
                for name, own in result.judges.items()
            ),
        )
    order = "the worst-off first" if scores.by_annotator["ranked"].any() else "the busiest first"
    rest = f"; --json has all {scores.annotators:,}" if scores.annotators > ROWS else ""
    say(f"\nAnnotators, {order}{rest}.")
    print_table(*scores.annotator_table(ROWS).as_text())
