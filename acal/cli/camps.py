"""`acal camps`."""

import textwrap
from typing import TYPE_CHECKING

from acal.cli.output import JsonFlag, print_json, print_notes, print_table, say
from acal.cli.source import Source, with_source
from acal.numbers import count, decimal

if TYPE_CHECKING:
    from acal.analysis.camps import Camps

NAMES, ITEMS, TEXT_WIDTH = 20, 5, 200


@with_source
def camps(source: Source, as_json: JsonFlag = False) -> None:
    """Show whether the team holds distinct points of view, who holds which, and on what.

    Example: acal camps export.json --annotator-info people.csv
    """
    from acal import api

    result = api.camps(source.load())
    if as_json:
        print_json(result.to_dict())
    else:
        say(f"{result.question.name}: {result.verdict}")
        _print_camps(result)
        _print_attributes(result)
        _print_items(result)
    print_notes(result.notes)


def _some(names: "list[str] | tuple[str, ...]") -> str:
    rest = f" and {len(names) - NAMES:,} more (see --json)" if len(names) > NAMES else ""
    return ", ".join(names[:NAMES]) + rest


def _print_camps(result: "Camps") -> None:
    for camp in result.camps:
        name = camp.name if len(result.camps) > 1 else "The team"
        size = count(len(camp.annotators), "annotator")
        say(f"\n{name}: {size}, who agree with alpha {decimal(camp.alpha.value)}. {camp.habit}")
        say(f"  {_some(camp.annotators)}")
    if result.is_mapped:
        for reason in dict.fromkeys(result.unplaced.values()):
            names = [name for name, why in result.unplaced.items() if why == reason]
            say(f"\nNot placed. {reason}\n  {_some(names)}")


def _print_attributes(result: "Camps") -> None:
    for found in result.attributes:
        lines_up = "lines up with the camps" if found.lines_up else "shows no clear link to them"
        say(f"\n{found.attribute} {lines_up} (Cramér's V {found.cramers_v:.2f}).")
        if found.lines_up:
            print_table(*found.table().as_text())


def _print_items(result: "Camps") -> None:
    if result.splitting_items:
        say("\nThe items that split the camps most:")
    for item in result.splitting_items[:ITEMS]:
        say(f"\n{item.item_id}  {textwrap.shorten(' | '.join(item.text.values()), TEXT_WIDTH)}")
        for camp, counts in item.counts.items():
            given = zip(result.question.labels, counts, strict=True)
            answers = ", ".join(f"{label} \N{MULTIPLICATION SIGN}{n}" for label, n in given if n)
            say(f"  {camp}: {answers or 'no answers'}")
