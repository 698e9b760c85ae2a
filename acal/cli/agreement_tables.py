"""What `acal agreement` prints."""

from collections.abc import Sequence

from acal.analysis.agreement import Agreement
from acal.analysis.coefficients import verdict
from acal.analysis.figure import Figure, as_text, interval
from acal.analysis.pairs import ENOUGH_SHARED
from acal.analysis.project_agreement import NOTHING_TO_MEASURE, ProjectAgreement
from acal.analysis.spans import SpanAgreement
from acal.analysis.tables import heat_rows, records, shortened
from acal.cli.output import print_table, say
from acal.numbers import count, decimal, percent
from acal.web.report.wording import TERMS

ROWS = 10


def print_findings(found: ProjectAgreement) -> None:
    if found.questions:
        _print_figures(found.questions[0])
        _print_versions(found.questions[0], "krippendorff_alpha")
        _print_details(found.questions[0])
        _print_other_questions(found.questions[1:])
    elif not found.spans:
        say(NOTHING_TO_MEASURE)
    for name, levels in found.taxonomies.items():
        _print_depths(name, levels)
    for result in found.questions:
        _print_win_rates(result)
    for spans in found.spans:
        _print_spans(spans)
        _print_versions(spans, "token_alpha")


def _print_figures(result: Agreement) -> None:
    say(
        f"{result.question.name} ({result.question.scale}): "
        f"{count(result.annotations, 'answer')} to {count(result.items, 'item')} "
        f"by {count(result.annotators, 'annotator')}{' in the random sample' if result.all else ''}"
        f"{_under(result)}"
    )
    say("{}. {}\n".format(*verdict(result.krippendorff_alpha)))
    rows = []
    for key, estimate in result.figures.items():
        term = TERMS[key]
        row = [term.name, as_text(estimate.value, term.is_share, 3)]
        row.append(estimate.reason or interval(estimate, term.is_share, 3))
        if result.all:
            row.append(as_text(result.all.figures[key].value, term.is_share, 3))
        rows.append(row)
    print_table(["Figure", "Value", "95% interval", *(["All tasks"] if result.all else [])], rows)


def _under(result: Agreement | SpanAgreement) -> str:
    return f", under version {result.instructions} of the instructions" if result.versions else ""


def _print_versions(result: Agreement | SpanAgreement, key: str) -> None:
    if not result.versions:
        return
    say("\nEach version of the instructions.")
    print_table(
        ["Version", "Answers", "Shared items", "Alpha"],
        (
            [
                str(one.instructions),
                "random sample" if one.all else "all",
                count(one.figures[key].n),
                _with_interval(one.figures[key]),
            ]
            for one in result.versions
        ),
    )
    for version in (one.instructions for one in result.versions):
        if version and version.text:
            say(f"Version {version}: {shortened(' '.join(version.text.split()))}")


def _print_details(result: Agreement) -> None:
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


def _print_other_questions(others: Sequence[Agreement]) -> None:
    if others:
        say("\nOther questions. --question shows one in full.")
        print_table(
            ["Question", "Same answer", "AC1", "Alpha", "95% interval"],
            (
                [
                    other.question.name + _under(other),
                    percent(other.pairwise_agreement.value),
                    decimal(other.gwet_ac1.value, 3),
                    decimal(other.krippendorff_alpha.value, 3),
                    other.krippendorff_alpha.reason or interval(other.krippendorff_alpha, places=3),
                ]
                for other in others
            ),
        )


def _print_depths(name: str, levels: dict[int, Agreement]) -> None:
    say(f"\n{name}: agreement at each depth. Answers match if their paths do, down to that depth.")
    print_table(
        ["Depth", "Labels used", "Same answer", "Alpha"],
        (
            [
                depth,
                count((level.by_label["answers"] > 0).sum()),
                percent(level.pairwise_agreement.value),
                _with_interval(level.krippendorff_alpha),
            ]
            for depth, level in levels.items()
        ),
    )


def _print_win_rates(result: Agreement) -> None:
    for shown in (result, result.all):
        if not shown or not (rates := shown.win_rates):
            continue
        where = "in the random sample" if shown.all else "over all tasks"
        say(f"\n{result.question.name}: win rates {where}. A tie is half a win.")
        print_table(
            ["System", "Items", "Won", "Tied", "Lost", "Win rate"],
            (
                [
                    row.system,
                    *map(count, (row.rate.n, row.wins, row.ties, row.losses)),
                    _with_interval(row.rate, is_share=True),
                ]
                for row in rates.systems
            ),
        )
        say(f"The first answer wins {_with_interval(rates.first_preferred, is_share=True)}.")
        if rates.groups:
            print_table(
                ["By", "Group", "Annotators", "System", "Win rate"],
                (
                    [g.attribute, g.group, g.annotators, row.system, _with_interval(row.rate, True)]
                    for g in rates.groups
                    for row in g.systems
                ),
            )


def _print_spans(result: SpanAgreement) -> None:
    for shown in filter(None, (result, result.all)):
        say(
            f"\n{shown.question.name}: {count(shown.overall.spans, 'span')} on "
            f"{count(shown.items, 'item')} by {count(shown.annotators, 'annotator')}"
            f"{' in the random sample' if shown.all else ''}{_under(result)}"
        )
        print_table(
            ["Label", "Spans", *(TERMS[key].name for key in shown.figures)],
            (
                [
                    row.label or "All labels",
                    count(row.spans),
                    *map(_with_interval, row.figures.values()),
                ]
                for row in (shown.overall, *shown.by_label)
            ),
        )
        for reason in dict.fromkeys(filter(None, (f.reason for f in shown.figures.values()))):
            say(reason)


def _with_interval(estimate: Figure, is_share: bool = False) -> str:
    value = as_text(estimate.value, is_share, 3)
    return f"{value} ({interval(estimate, is_share, 3)})" if estimate.ci else value
