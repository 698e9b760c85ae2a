"""`acal agreement`."""

from dataclasses import replace
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from acal.cli.output import JsonFlag, note
from acal.cli.source import Source, with_source
from acal.errors import AcalError

if TYPE_CHECKING:
    from acal.data.annotations import Annotations


class SampleName(StrEnum):
    RANDOM = "random"
    ALL = "all"


SampleOption = Annotated[
    SampleName | None,
    typer.Option(help="Which answers count. By default the random sample, if there is one."),
]
SystemsOption = Annotated[
    str | None,
    typer.Option(
        metavar="A,B",
        help="For win rates: the two data columns that name the compared systems, if they are "
        "not called model_a and model_b or the like.",
    ),
]


def with_systems(annotations: "Annotations", systems: str | None) -> "Annotations":
    if systems is None:
        return annotations
    first, _, second = map(str.strip, systems.partition(","))
    if not first or not second or first == second:
        raise AcalError("--systems needs two columns, as in --systems model_a,model_b.")
    return replace(annotations, systems=(first, second))


@with_source
def agreement(
    source: Source,
    sample: SampleOption = None,
    pair: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="A B", help="Only these two annotators, on the items they share."),
    ] = None,
    require: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FIGURE=LEAST",
            help="Exit with status 1 if a figure is lower or undefined: alpha, kappa, cohen, "
            "fleiss, ac1, percent, pairwise, or a JSON key. Repeatable.",
        ),
    ] = None,
    systems: SystemsOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Measure how far annotators agree: alpha, kappa and AC1, with confidence intervals.

    Example: acal agreement export.json --require alpha=0.67
    """
    from acal.analysis.project_agreement import Requirement, measure_project
    from acal.cli.agreement_tables import print_findings

    requirements = [Requirement.parse(text) for text in require or ()]
    annotations = with_systems(source.load(), systems)
    found = measure_project(annotations, sample=sample.value if sample else None, pair=pair)
    first, spans = next(iter(found.questions), None), next(iter(found.spans), None)
    shortfalls = [text for rule in requirements if (text := rule.shortfall(first, spans))]
    if as_json:
        _print_compact_json(found.to_dict() | {"read_as": annotations.read_as})
    else:
        print_findings(found)
    for line in found.notes:
        if line not in annotations.notes:
            note(f"Note: {line}")
    if systems and not any(measured.win_rates for measured in found.questions):
        note("Note: There are no win rates: no question has options such as A, B and Tie.")
    if requirements and first and found.questions[1:]:
        note(f"Note: --require checks only {first.question.name!r}. --question picks another.")
    for line in shortfalls:
        note(f"Requirement not met: {line}")
    if shortfalls:
        raise typer.Exit(1)


def _print_compact_json(figures: dict[str, object]) -> None:
    """A line for each key: indenting the large tables would double time and memory."""
    from pydantic_core import to_json

    for at, (key, value) in enumerate(figures.items()):
        print(
            ",\n" if at else "{\n",
            to_json(key).decode() + ":",
            to_json(value, ensure_ascii=True, inf_nan_mode="null").decode(),
            end="",
        )
    print("\n}")
