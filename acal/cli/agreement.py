"""`acal agreement`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from acal.cli.output import JsonFlag, note, print_compact_json, print_notes, print_table, say
from acal.cli.source import Source, with_source
from acal.errors import AcalError
from acal.numbers import count, decimal, percent

if TYPE_CHECKING:
    from acal.analysis.agreement import Agreement
    from acal.analysis.project_agreement import ProjectAgreement
    from acal.analysis.samples import Measurement
    from acal.analysis.spans import SpanAgreement
    from acal.analysis.tables import ResultTable
    from acal.data.annotations import Annotations

PAIRS = 10

SampleOption = Annotated[
    Literal["random", "all"] | None,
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
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Also measure each part: a column of the items, an attribute of the annotators, "
            "camp, round or instructions. Repeatable.",
        ),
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

    requirements = [Requirement.parse(text) for text in require or ()]
    annotations = with_systems(source.load(), systems)
    found = measure_project(annotations, sample=sample, pair=pair, by=by or ())
    shortfalls = [text for rule in requirements if (text := rule.shortfall(found))]
    if as_json:
        print_compact_json(found.to_dict() | {"read_as": annotations.read_as})
    else:
        _print_project(found)
    print_notes(line for line in found.notes if line not in annotations.notes)
    if systems and not any(measured.win_rates for measured in found.questions):
        note("Note: There are no win rates: no question has options such as A, B and Tie.")
    if by and found.spans:
        note("Note: --by does not divide spans, which are measured whole.")
    if requirements and len(found.questions) > 1:
        name = found.questions[0].question.name
        note(f"Note: --require checks only {name!r}. --question picks another.")
    for line in shortfalls:
        note(f"Requirement not met: {line}")
    if shortfalls:
        raise typer.Exit(1)


def _print_project(found: "ProjectAgreement") -> None:
    from acal.analysis.project_agreement import NOTHING_TO_MEASURE

    if found.questions:
        _print_question(found.questions[0])
    elif not found.spans:
        say(NOTHING_TO_MEASURE)
    if len(found.questions) > 1:
        say("\nEvery question. --question shows one in full.")
        print_table(*found.question_table().as_text())
    for result in found.questions[1:]:
        _print_parts(result, {name: result.part_table(name) for name in result.by})
    for name in found.taxonomies:
        say(f"\n{name}: agreement at each depth. Answers match if their paths do, down to it.")
        print_table(*found.depth_table(name).as_text())
    for result in found.questions:
        for shown in result.samples():
            _print_win_rates(shown)
    for spans in found.spans:
        _print_spans(spans)


def _print_question(result: "Agreement") -> None:
    from acal.analysis.coefficients import verdict

    say(
        f"{result.question.name} ({result.question.scale}): "
        f"{count(result.annotations, 'answer')} to {_scope(result)}{_under(result)}"
    )
    say("{}. {}\n".format(*verdict(result.alpha)))
    _print_figures(result)
    _print_versions(result)
    _print_parts(result, result.part_tables())
    say("\nLabels. Matched is how often a second person chose the same label.")
    print_table(*result.label_table().as_text())
    if result.pair_count:
        _print_pairs(result)
        _print_groups(result)


def _print_figures(result: "Agreement") -> None:
    from acal.analysis.coefficients import COEFFICIENTS
    from acal.analysis.tables import with_interval

    table = result.coefficient_table()
    print_table(*replace(table, rows=table.rows[:1]).as_text())
    lines: dict[tuple[bool, bool], list[str]] = {}
    for key in table.rows[1:]:
        term, figure = COEFFICIENTS[key], result.figures[key]
        reason = f" ({figure.reason})" if figure.reason not in (None, result.alpha.reason) else ""
        words = f"{term.name} {with_interval(figure, term.is_share)}{reason}"
        lines.setdefault((term.needs_order, term.is_share), []).append(words)
    say()
    for line in lines.values():
        say(f"{'; '.join(line)}.")


def _print_parts(result: "Agreement", tables: "dict[str, ResultTable[Agreement]]") -> None:
    for name, table in tables.items():
        say(f"\n{result.question.name} by {name}.")
        print_table(*table.as_text())


def _scope(result: "Measurement") -> str:
    sampled = " in the random sample" if result.all else ""
    return f"{count(result.items, 'item')} by {count(result.annotators, 'annotator')}{sampled}"


def _under(result: "Measurement") -> str:
    return f", under version {result.instructions} of the instructions" if result.versions else ""


def _print_versions(result: "Measurement") -> None:
    from acal.analysis.tables import shortened

    if result.versions:
        say("\nEach version of the instructions.")
        print_table(*result.version_table().as_text())
    for version in (one.instructions for one in result.versions):
        if version and version.text:
            say(f"Version {version}: {shortened(' '.join(version.text.split()))}")


def _print_pairs(result: "Agreement") -> None:
    from acal.analysis.pairs import pair_table
    from acal.analysis.samples import ENOUGH_SHARED
    from acal.analysis.tables import heat_rows

    first, second = result.pair or ("one person", "another")
    say(f"\nHow often {first} chose the row's label and {second} the column's.")
    heat = heat_rows(result.heat_map, result.question.labels)
    print_table(
        ["", *(row.label for row in heat)],
        ([row.label, *(count(n) for n, _ in row.cells)] for row in heat),
    )
    solid, thin = result.solid_pairs, result.thin_pair_count
    if result.pair_count > 1 and len(solid):
        part = f"The {PAIRS} of {result.pair_count:,} pairs who share the most items"
        say(f"\n{part}; --json has more." if len(solid) > PAIRS else "\nPairs.")
        print_table(*pair_table(solid.head(PAIRS)).as_text())
    if result.pair_count > 1 and thin:
        say(f"\nNot listed: {count(thin, 'pair')} with fewer than {ENOUGH_SHARED} shared items.")


def _print_groups(result: "Agreement") -> None:
    from acal.analysis.figure import interval

    if not result.groups:
        return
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


def _print_win_rates(result: "Agreement") -> None:
    from acal.analysis.tables import with_interval

    if not (rates := result.win_rates):
        return
    where = "in the random sample" if result.all else "over all tasks"
    say(f"\n{result.question.name}: win rates {where}. A tie is half a win.")
    print_table(*rates.table().as_text())
    say(f"The first answer wins {with_interval(rates.first_preferred, is_share=True)}.")
    if rates.groups:
        print_table(
            ["By", "Group", "Annotators", "System", "Win rate"],
            (
                [g.attribute, g.group, g.annotators, row.system, with_interval(row.rate, True)]
                for g in rates.groups
                for row in g.systems
            ),
        )


def _print_spans(result: "SpanAgreement") -> None:
    for shown in result.samples():
        spans = count(shown.overall.spans, "span")
        say(f"\n{shown.question.name}: {spans} on {_scope(shown)}{_under(result)}")
        print_table(*shown.label_table().as_text())
    _print_versions(result)
