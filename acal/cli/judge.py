"""`acal judge`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from acal.cli.agreement import SampleOption
from acal.cli.output import JsonFlag, print_json, print_notes, print_table, say
from acal.cli.source import Source, attached_project, with_source
from acal.errors import AcalError
from acal.numbers import count, listing

if TYPE_CHECKING:
    from acal.analysis.judges import Basis, JudgeResult, Judging
    from acal.data.annotations import Judges
    from acal.data.questions import Question

JudgesOption = Annotated[
    list[Path] | None,
    typer.Option(
        "--judges",
        metavar="FILE",
        help="Outside models' labels: item_id, the model's name as annotator_id, and a label or "
        "a probability column per label. Repeatable.",
    ),
]


@with_source
def judge(
    source: Source,
    judges: JudgesOption = None,
    epsilon: Annotated[
        float,
        typer.Option(
            metavar="E",
            help="The allowance for a model being cheaper: 0.2 against experts, 0.15 against "
            "trained staff, 0.1 against a crowd.",
        ),
    ] = 0.1,
    sample: SampleOption = None,
    remove: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="Only remove this model's labels from the project."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Test whether a model can replace an annotator, and show whom it speaks for.

    With no FILE it uses the attached project's answers that routing did not choose, and with no
    --judges the models' labels that the project holds.

    Example: acal judge export.json --judges llm-labels.csv
    """
    from acal.analysis.judges import assess_judges
    from acal.formats.predictions import judges_for

    if remove is not None:
        _remove(source, remove)
        return
    if source.files and not judges:
        raise AcalError("There is no model to test. Give its labels with --judges FILE.")
    chosen: Basis | None = sample or (None if source.files else "unrouted")
    annotations = source.load()
    labels = judges_for(annotations, judges) if judges else _held(source, annotations.question())
    result = assess_judges(annotations, labels, epsilon=epsilon, sample=chosen)
    if as_json:
        print_json(result.to_dict())
    else:
        _print_test(result)
        for each in result.judges:
            _print_judge(each)
    print_notes(result.notes)


def _held(source: Source, question: "Question") -> "Judges":
    if labels := source.attached and source.attached.campaign().judges.on(question):
        return labels
    raise AcalError(
        f"The project holds no model's labels for {question.name!r}. Give a table of them with "
        "--judges FILE, or store them as predictions in Label Studio."
    )


def _remove(source: Source, name: str) -> None:
    from acal.campaign.judges import remove_judge

    if source.files:
        raise AcalError("--remove changes the attached project. Leave out FILE.")
    say(remove_judge(attached_project(source.project), name))


def _print_test(result: "Judging") -> None:

    compared = "accuracy" if result.score == "accuracy" else "RMSE"
    say(
        f"{result.question.name}: compared by {compared} on {result.basis}, "
        f"epsilon {result.epsilon:g}"
    )
    say("A model passes if it can replace at least half of the annotators: the winning rate.\n")
    print_table(*result.table().as_text())


def _print_judge(result: "JudgeResult") -> None:
    from acal.analysis.judges import FAILS, SPEAKS_FOR

    say(f"\n{result.name}. {result.verdict}")
    served, failed = result.named(SPEAKS_FOR), result.named(FAILS)
    if served or failed:
        say(
            f"It matches {len(served):,} of {count(len(result.by_annotator), 'annotator')} as well "
            f"as their colleagues do, and fails {listing(failed) or 'nobody'}."
        )
    if (groups := result.group_table()).rows:
        print_table(*groups.as_text())
