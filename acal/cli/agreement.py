"""`acal agreement`."""

import json
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from acal.cli.output import JsonFlag, note, print_table, say
from acal.cli.source import Source, with_source

if TYPE_CHECKING:
    from acal.metrics.agreement import Agreement, Sample

ROWS = 10


class SampleName(StrEnum):
    RANDOM = "random"
    ALL = "all"


SampleOption = Annotated[
    SampleName | None,
    typer.Option(help="Which answers count. By default the random sample, if there is one."),
]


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
    as_json: JsonFlag = False,
) -> None:
    """Measure how far annotators agree: alpha, kappa and AC1, with confidence intervals.

    Example: acal agreement export.json --require alpha=0.67
    """
    from acal.metrics.agreement import measure_agreement
    from acal.metrics.requirements import Requirement

    requirements = [Requirement.parse(text) for text in require or ()]
    annotations = source.load()
    chosen: Sample | None = sample.value if sample else None
    result, *others = (
        measure_agreement(annotations, question.name, sample=chosen, pair=pair)
        for question in annotations.questions
    )
    shortfalls = [text for rule in requirements if (text := rule.shortfall(result))]
    if as_json:
        _print_compact_json(
            result.to_dict() | {"other_questions": [other.summary() for other in others]}
        )
    else:
        _print_figures(result)
        _print_details(result)
        _print_other_questions(others)
    for line in result.notes:
        note(f"Note: {line}")
    if requirements and others:
        note(f"Note: --require checks only {result.question.name!r}. --question picks another.")
    for line in shortfalls:
        note(f"Requirement not met: {line}")
    if shortfalls:
        raise typer.Exit(1)


def _print_compact_json(figures: dict[str, object]) -> None:
    """A line for each key: indenting the large tables would double time and memory."""
    for at, (key, value) in enumerate(figures.items()):
        print(
            ",\n" if at else "{\n",
            json.dumps(key) + ":",
            json.dumps(value, allow_nan=False),
            end="",
        )
    print("\n}")


def _print_figures(result: "Agreement") -> None:
    from acal.report.numbers import count, figure, interval
    from acal.report.wording import TERMS, verdict

    say(
        f"{result.question.name} ({result.question.scale}): "
        f"{count(result.annotations, 'answer')} to {count(result.items, 'item')} "
        f"by {count(result.annotators, 'annotator')}{' in the random sample' if result.all else ''}"
    )
    say("{}. {}\n".format(*verdict(result.krippendorff_alpha)))
    rows = []
    for key, estimate in result.figures.items():
        term = TERMS[key]
        row = [term.name, figure(estimate.value, term.is_share, 3)]
        row.append(estimate.reason or interval(estimate, term.is_share, 3))
        if result.all:
            row.append(figure(result.all.figures[key].value, term.is_share, 3))
        rows.append(row)
    print_table(["Figure", "Value", "95% interval", *(["All tasks"] if result.all else [])], rows)


def _print_details(result: "Agreement") -> None:
    from acal.metrics.breakdown import records
    from acal.metrics.pairs import ENOUGH_SHARED
    from acal.report.numbers import count, decimal, interval, percent
    from acal.report.selections import heat_rows

    say("\nLabels. Matched is how often a second person chose the same label.")
    print_table(
        ["Label", "Share", "Matched", "Alpha"],
        (
            [
                row["label"],
                percent(row["prevalence"]),
                percent(row["agreement"]),
                decimal(row["alpha"]),
            ]
            for row in records(result.by_label)
        ),
    )
    if not result.pair_count:
        return
    first, second = result.pair or ("one person", "another")
    say(f"\nHow often {first} chose the row's label and {second} the column's.")
    heat = heat_rows(result.heat_map, result.question.labels)
    print_table(
        ["", *(row.label for row in heat)],
        ([row.label, *(count(n) for n, _ in row.cells)] for row in heat),
    )
    if result.pair_count > 1:
        shown = records(result.pairs.head(ROWS))
        part = (
            f"The {ROWS} of {result.pair_count:,} pairs who share the most items; --json has more."
        )
        say(f"\n{part if result.pair_count > ROWS else 'Pairs.'}")
        print_table(
            ["Pair", "Shared", "Same answer", "Kappa", ""],
            (
                [
                    f"{row['first']}, {row['second']}",
                    count(row["shared"]),
                    percent(row["percent_agreement"]),
                    decimal(row["cohen_kappa"]),
                    row["reason"] or (f"under {ENOUGH_SHARED} items" if row["few_shared"] else ""),
                ]
                for row in shown
            ),
        )
    if result.groups:
        say("\nGroups of annotators.")
        print_table(
            ["Attribute", "Agreement", "Items", "Same answer", "Alpha", "95% interval"],
            (
                [
                    group.attribute,
                    f"within {group.first}"
                    if group.first == group.second
                    else f"{group.first} with {group.second}",
                    count(group.alpha.n),
                    percent(group.pairwise_agreement.value),
                    decimal(group.alpha.value),
                    group.alpha.reason or interval(group.alpha),
                ]
                for group in result.groups
            ),
        )


def _print_other_questions(others: list["Agreement"]) -> None:
    from acal.report.numbers import decimal, interval, percent

    if others:
        say("\nOther questions. --question shows one in full.")
        print_table(
            ["Question", "Same answer", "AC1", "Alpha", "95% interval"],
            (
                [
                    other.question.name,
                    percent(other.pairwise_agreement.value),
                    decimal(other.gwet_ac1.value, 3),
                    decimal(other.krippendorff_alpha.value, 3),
                    other.krippendorff_alpha.reason or interval(other.krippendorff_alpha, places=3),
                ]
                for other in others
            ),
        )
