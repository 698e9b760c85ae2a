"""`acal prevalence`."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from acal.cli.judge import JudgesOption
from acal.cli.output import (
    JsonFlag,
    print_json,
    print_notes,
    print_table,
    print_wide_table,
    room_for_bars,
    say,
)
from acal.cli.source import Source, with_source
from acal.errors import AcalError

if TYPE_CHECKING:
    from acal.analysis.prevalence.result import Prevalence
    from acal.data.annotations import Annotations, Judges

BAR_WIDTH, BARS, DIFFERENCES = 40, 20, 20


@with_source
def prevalence(
    source: Source,
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Compare parts: a column of the items, an attribute of the annotators, camp, "
            "round or instructions. Repeatable.",
        ),
    ] = None,
    population: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Weight the team to these shares: a table of attribute, value and share.",
        ),
    ] = None,
    judges: JudgesOption = None,
    cluster: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="What several items share, such as a dialogue."),
    ] = None,
    against: Annotated[
        str | None,
        typer.Option(metavar="FILE|ID", help="An earlier file or project to compare with."),
    ] = None,
    identify: Annotated[
        bool, typer.Option("--identify", help="Show groups of one or two people too.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Estimate how much of the pool the team would give each label, overall and by part.

    --items names the whole pool, if these are a sample. Two teams' files are compared.

    Example: acal prevalence export.json --by system
    """
    from acal.analysis.prevalence.measure import measure_prevalence
    from acal.analysis.prevalence.two_campaigns import Compared
    from acal.formats.population import read_population

    margins = read_population(population) if population else ()
    if source.items:
        source = replace(source, pool=source.items, items=None, text_columns=None)
    source, earlier = _campaigns(source, against)
    was = _load(earlier, judges, is_earlier=True) if earlier else None
    annotations, labels = _load(source, judges)
    found: list[Prevalence] = []
    for name in [one.name for one in annotations.questions] or [annotations.question().name]:
        compared = None
        if earlier and was:
            if found and name not in (one.name for one in was[0].questions):
                continue
            compared = Compared(was[0], was[1].get(name), _names(earlier, source))
        found.append(
            measure_prevalence(
                annotations,
                name,
                by=by or _margin_by(annotations),
                population=margins,
                judges=labels.get(name),
                cluster=cluster,
                identify=identify,
                against=compared,
            )
        )
    if as_json:
        first, *others = (one.to_dict() for one in found)
        print_json(first | {"other_questions": others, "read_as": annotations.read_as})
    else:
        for one in found:
            _print(one, named=len(found) > 1)
        say("\nRanges are 95% intervals, for items like these judged by this team.")
    print_notes(dict.fromkeys(n for one in found for n in one.notes if n not in annotations.notes))


def _campaigns(source: Source, against: str | None) -> tuple[Source, Source | None]:
    """The campaign, and an earlier one to compare it with."""
    if against is None:
        if len(files := source.files or []) != 2 or not source.has_a_team_in_each_file():
            return source, None
        return replace(source, files=files[1:]), replace(source, files=files[:1])
    if against.isdecimal() and not Path(against).exists():
        return source, source.of_project(int(against))
    return source, replace(
        source, files=[Path(against)], project=None, pool=source.pool if source.files else None
    )


def _names(*sources: Source) -> tuple[str, str]:
    def name(one: Source, in_full: bool) -> str:
        if one.attached:
            return one.attached.campaign().progress.title + f" ({one.attached.id})" * in_full
        return ", ".join(str(file) if in_full else file.name for file in one.files or ())

    alike = name(sources[0], False) == name(sources[1], False)
    return name(sources[0], alike), name(sources[1], alike)


def _load(
    source: Source, files: list[Path] | None, *, is_earlier: bool = False
) -> "tuple[Annotations, dict[str, Judges]]":
    """With the judges of each question: those of the files, or else the project's."""
    from acal.formats.predictions import judges_by_question

    annotations = source.load()
    judges = source.attached.campaign().judges_by_question() if source.attached else {}
    if files and annotations.questions:
        # The files need label only the later campaign's items.
        with suppress(*[AcalError] * is_earlier):
            judges |= judges_by_question(annotations, files, annotations.questions)
    if not is_earlier:
        print_notes(dict.fromkeys(note for own in judges.values() for note in own.notes))
    return annotations, judges


def _margin_by(annotations: "Annotations") -> list[str]:
    """The parts that a campaign for the pool was run for."""
    from acal.analysis.prevalence.design import stratified_by

    return [name] if (name := stratified_by(annotations)) else []


def _print(found: "Prevalence", named: bool) -> None:
    say(f"\n{found.question.name}: {found.sentence}" if named else found.sentence)
    if not found.overall.answers:
        return
    if found.team_change:
        say(f"{found.team_sentence}\n\nBoth together:")
    header, rows = found.label_table().as_text()
    shown = found.commonest(BARS)
    listed = [row for row in rows if row[0] in shown]
    width = room_for_bars(header, listed, BAR_WIDTH)
    say()
    print_table(
        [header[0], f"0%{'100%':>{width - 2}}", *header[1:]],
        ([row[0], _bar(found, row[0], width), *row[1:]] for row in listed),
    )
    if len(rows) > BARS:
        say(f"These are the {BARS} commonest of {len(rows):,} labels; --json has them all.")
    say(f"\n{found.basis}")
    for name in (name for name, parts in found.by.items() if parts):
        say(f"\nBy {name}: the share of the team.")
        print_wide_table(*found.part_table(name).as_text())
        say(f"\nBy {name}: the items with a majority.")
        print_wide_table(*found.part_table(name, majority=True).as_text())
        header, rows = found.difference_table(name).as_text()
        if rows:
            more = f" --json has all {len(rows):,}." * (len(rows) > DIFFERENCES)
            say(f"\nDifferences in the share of the team, allowing for their number.{more}")
            print_wide_table(header, rows[:DIFFERENCES])


def _bar(found: "Prevalence", label: str, width: int) -> str:
    """Solid as far as the interval's lower end, and shaded to its upper."""
    low, high = (round(end * width) for end in found.overall.shares[label].ci or (0, 0))
    return "\N{FULL BLOCK}" * low + "\N{LIGHT SHADE}" * max(high - low, 1)
