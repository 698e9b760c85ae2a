"""A table that no tool claims is read by the one layout that accounts for it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest

from acal.errors import AcalError, Note, Use
from acal.formats.cells import listing
from acal.formats.columns import ANNOTATOR, ITEM, LABEL, QUESTION, lookup
from acal.formats.containers.table import Table
from acal.formats.layout import DoubtError, Layout, Proposal
from acal.formats.layouts import long, survey, wide
from acal.formats.layouts.extract import Extract
from acal.formats.layouts.profile import Profile
from acal.formats.layouts.span_rows import with_results, without_spans


def read_table(table: Table, stated: Layout) -> Extract:
    if "column1" in stated.names() and not lookup(table.columns, "column1"):
        table = table.without_header()
    if not table.has_header:
        table.notes.append(
            Note(f"{table.name} has no header, so its columns are {listing(table.columns)}.")
        )
    table = with_results(table)
    profile = Profile(table)
    layout = _layout(profile, spelt(table, stated))
    if layout.rows == "answers":
        return long.read_long(profile, layout)
    if layout.rows == "items":
        return wide.read_wide(_votes(profile), layout)
    return survey.read_survey(table, layout, survey.headings_of(table))


def spelt(table: Table, stated: Layout) -> Layout:
    """With each column as the table spells it. A name that it lacks is refused."""
    name, columns, asked = table.name, table.columns, stated.question_column
    if len(stated.annotators) > 1:
        if stated.rows in ("answers", "annotators"):
            raise AcalError(
                f"{name} is read with a row per {stated.rows[:-1]}, "
                "so one column has the annotators.",
                Use("Name only that", annotator_column=...),
            )
    elif stated.rows != "items":
        stated = replace(
            stated, annotators=tuple(ANNOTATOR.named(name, columns, n) for n in stated.annotators)
        )
        if stated.rows != "annotators":
            stated = replace(
                stated,
                labels=tuple(dict.fromkeys(LABEL.named(name, columns, n) for n in stated.labels)),
            )
    return replace(
        stated,
        items=tuple(ITEM.named(name, columns, n) for n in stated.items),
        question_column=asked and QUESTION.named(name, columns, asked),
    )


def _layout(profile: Profile, stated: Layout) -> Layout:
    table, people, labels = profile.table, len(stated.annotators), len(stated.labels)
    may_be = {
        "answers": people < 2,
        "items": people > 1 or not (people or stated.per_file),
        "annotators": people < 2 and labels != 1 and not (stated.items or stated.per_file),
    }
    may_be = {rows: rows == stated.rows for rows in may_be} if stated.rows else may_be
    found = long.proposals(profile, stated) if may_be["answers"] else []
    if found and _rules_out_others(profile, found[0].layout, stated):
        may_be |= {"items": False, "annotators": False}
    if may_be["items"]:
        found += wide.proposals(_votes(profile), stated)
    if may_be["annotators"]:
        rows = survey.proposals(profile, stated, survey.headings_of(table))
        # A column of annotators with someone else in each row speaks for this.
        is_named = rows and any(name in ANNOTATOR for name in rows[0].layout.annotators)
        found = [*rows, *(one for one in found if not one.doubt)] if is_named else [*found, *rows]
    if all(one.doubt for one in found) and may_be["answers"]:
        doubt = found[0].doubt if found else "its columns' names do not say what they hold"
        found += [Proposal(layout, doubt) for layout in long.further(profile, stated)]
    return the_one(table, found, stated)


def _votes(profile: Profile) -> Profile:
    table = without_spans(profile.table)
    return profile if table is profile.table else Profile(table)


def _rules_out_others(profile: Profile, layout: Layout, stated: Layout) -> bool:
    """Rows in which named people meet on an item are answers, whatever else the table holds."""
    if not layout.annotators or not (layout.annotators[0] in ANNOTATOR or stated.annotators):
        return False
    if layout.annotators == ("annotator_id",):
        return True
    return (
        profile.repeats(layout.annotators) > 0 and profile.repeats(layout.items or layout.texts) > 0
    )


def the_one(table: Table, proposals: Sequence[Proposal], stated: Layout) -> Layout:
    """The only layout that is in no doubt. Otherwise the user has to choose."""
    sure = [layout for layout, doubt in proposals if not doubt]
    if len(sure) == 1 or (stated.rows == "items" and len(proposals) == 1):
        return (sure or [proposals[0].layout])[0]
    doubts = (doubt for _, doubt in proposals if not sure)
    doubt = next(
        doubts,
        "it fits more than one layout" if sure else "no layout gives several people's answers",
    )
    # Few are offered, so the best of each kind comes before the second of any.
    kinds: dict[object, list[Layout]] = {}
    for layout, _ in sorted(
        proposals, key=lambda one: (bool(one.doubt), not one.layout.annotators)
    ):
        kinds.setdefault((layout.rows, bool(layout.annotators)), []).append(layout)
    layouts = list(filter(None, chain(*zip_longest(*kinds.values()))))
    if not table.has_header:
        doubt = f"it has no header, and {doubt}"
    elif all(name.isdecimal() for name in table.columns):
        places = tuple(table.without_header().columns)
        layouts.insert(1, replace(stated, rows="items", annotators=places))
    raise DoubtError(table, doubt, layouts)
