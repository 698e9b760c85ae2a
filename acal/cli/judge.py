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
    from acal.campaign.handover import Proposal
    from acal.campaign.workspace import AttachedProject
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
    hand_over: Annotated[
        bool,
        typer.Option(
            "--hand-over", help="Leave to the model the tasks that it can be trusted with."
        ),
    ] = False,
    take_back: Annotated[
        bool, typer.Option("--take-back", help="Give those tasks to people again.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Test whether a model can replace an annotator, and which tasks still need people.

    With no FILE it uses the attached project's answers that routing did not choose, and with no
    --judges the models' labels that the project holds.

    Example: acal judge export.json --judges llm-labels.csv
    """
    from acal.analysis.judges import assess_judges
    from acal.formats.predictions import judges_for

    if remove is not None or hand_over or take_back:
        if source.files or judges or (remove is not None) + hand_over + take_back > 1:
            raise AcalError(
                "--remove, --hand-over and --take-back each change the attached project. Give "
                "one of them, with no FILE and no --judges."
            )
        done = _change(attached_project(source.project), remove, hand_over)
        if as_json:
            print_json({"done": done})
        else:
            say(done)
        return
    if source.files and not judges:
        raise AcalError("There is no model to test. Give its labels with --judges FILE.")
    chosen: Basis | None = sample or (None if source.files else "unrouted")
    annotations = source.load()
    labels = judges_for(annotations, judges) if judges else _held(source, annotations.question())
    result = assess_judges(annotations, labels, epsilon=epsilon, sample=chosen)
    found = None if judges or not source.attached else _proposal(source.attached)
    if as_json:
        print_json(result.to_dict() | ({"handover": found.to_dict()} if found else {}))
    else:
        _print_test(result)
        for each in result.judges:
            _print_judge(each)
        if found:
            say("\nWhich tasks still need people?")
            say(found.sentence)
            if found.can_apply:
                say("Apply that with `acal judge --hand-over`.")
    print_notes([*result.notes, *(found.notes if found else ())])


def _held(source: Source, question: "Question") -> "Judges":
    if labels := source.attached and source.attached.campaign().judges.on(question):
        return labels
    raise AcalError(
        f"The project holds no model's labels for {question.name!r}. Give a table of them with "
        "--judges FILE, or store them as predictions in Label Studio."
    )


def _proposal(project: "AttachedProject") -> "Proposal | None":
    from acal.campaign.handover import proposal

    return proposal(project.campaign(), project.models)


def _change(project: "AttachedProject", remove: str | None, hands_over: bool) -> str:
    from acal.campaign.handover import hand_over, take_back
    from acal.campaign.judges import remove_judge

    if remove is not None:
        return remove_judge(project, remove)
    return hand_over(project) if hands_over else take_back(project)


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
