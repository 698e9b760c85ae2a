"""Qualtrics's export. Under its header come the questions' wording and their import ids."""

import re
from dataclasses import replace

import pandas as pd

from acal.formats.cells import mapping, structure, tidy
from acal.formats.columns import ANNOTATOR, key, keys
from acal.formats.containers.table import Table
from acal.formats.layout import DoubtError, Layout
from acal.formats.layouts import long, survey
from acal.formats.layouts.extract import Extract, Tool
from acal.formats.layouts.profile import Profile
from acal.formats.layouts.survey import Heading
from acal.formats.layouts.tables import read_table, spelt, the_one

_OWN = keys(
    "StartDate EndDate Status IPAddress Progress Duration_in_seconds Finished RecordedDate "
    "ResponseId ResponseSet RecipientLastName RecipientFirstName RecipientEmail ExternalReference "
    "ExternalDataReference LocationLatitude LocationLongitude DistributionChannel UserLanguage"
)
_NOT_REAL = "survey preview|survey test|.*spam|offline preview|1|2|8|9|12|17"
"""Its response types, in words and as codes."""
_NO_ANSWER = re.compile(
    r"_(TEXT|DO)(_|$)|(First|Last)[ _]Click|Page[ _]Submit|Click[ _]Count", re.I
)
_IMPORT_ID = '{"ImportId"', "{'ImportId'"
_TICKS = re.compile(r"\d+(,\d+)+")
"""The codes of a multiple choice. Its numbers have a point, so this is never a fraction."""
_OWN_NAME = re.compile(r"\byour (\w+ )?(name|initials|id)\b", re.IGNORECASE)
_LOOP = re.compile(r"(\d+)_(.+)")


def _fits(table: Table, layout: Layout) -> bool:
    """People delete its own columns before they share it, the response's id among them."""
    own = set(map(key, table.columns)) & _OWN
    has_ids = any(_import_ids(row) for _, row in table.frame.head(2).iterrows())
    return len(table.frame) > 0 and (has_ids or len(own) > (2 if "responseid" in own else 4))


def _import_ids(row: pd.Series) -> dict[str, str]:
    cells = {str(name): cell for name, cell in row.items() if tidy(cell).startswith(_IMPORT_ID)}
    return {name: tidy(mapping(structure(cell)).get("ImportId")) for name, cell in cells.items()}


def _is_wording(row: pd.Series) -> bool:
    return any(key(tidy(cell)) == key(str(name)) in _OWN for name, cell in row.items())


def _read(table: Table, layout: Layout) -> Extract:
    column = {key(name): name for name in table.columns}
    top = [row for _, row in table.frame.head(2).iterrows()]
    wording: dict[str, str] = {}
    if _is_wording(top[0]) or any(map(_import_ids, top[1:])):
        wording = {str(name): tidy(cell) for name, cell in top.pop(0).items()}
    ids = _import_ids(top[0]) if top else {}
    table = replace(table, frame=table.frame.iloc[bool(wording) + bool(ids) :])
    if "status" in column:
        trials = table.tidy(column["status"]).str.fullmatch(_NOT_REAL, case=False)
        table = table.without(trials, "preview or spam response")
    fields = {}
    for name in table.columns:
        about = ids.get(name, "QID")
        if key(name) not in _OWN and "QID" in about and not _NO_ANSWER.search(f"{about} {name}"):
            is_typed = about.endswith("_TEXT")
            fields[name] = _field(name, wording.get(name, name + " (typed)" * is_typed))
    # -99 stands for a question that was seen and not answered.
    table.frame = table.frame.mask(table.frame.isin(["-99", -99]), "")
    several = [name for name in fields if any(map(_TICKS.fullmatch, table.tidy(name).unique()))]
    codes = {name: table.tidy(name).str.split(",") for name in several}
    # One of the codes is enough to show which columns share their choices.
    profile = Profile(
        replace(table, frame=table.frame.assign(**{n: c.str[0] for n, c in codes.items()}))
    )
    table.frame = table.frame.assign(**codes)
    if layout.rows == "answers" or (layout.items and layout.labels):
        return read_table(table, layout)
    # Someone who typed their name or id may have sent several responses.
    typed = [name for name, words in wording.items() if _OWN_NAME.search(words)]
    named = (n for n in (*ANNOTATOR.ranked(table.columns), *typed) if (table.tidy(n) != "").all())
    annotator = next(named, column.get("responseid"))
    stated = replace(layout, annotators=layout.annotators or tuple(filter(None, [annotator])))
    stated = spelt(table, replace(stated, rows="annotators"))
    found = survey.proposals(profile, stated, fields)
    if found and not layout.rows and survey.answers_again(profile, found[0].layout):
        each = replace(stated, rows=None, labels=found[0].layout.labels)
        doubt = f"the same {annotator!r} is in many responses, so each could be about another item"
        raise DoubtError(table, doubt, [*long.further(profile, each), found[0].layout])
    return survey.read_survey(table, the_one(table, found, stated), fields)


def _field(name: str, wording: str) -> Heading:
    if loop := _LOOP.fullmatch(name):
        return Heading(loop[2], loop[1], wording)
    # A matrix words its columns "question - row".
    title, dash, row = wording.rpartition(" - ")
    return Heading(title, row) if dash and re.search(r"_\d+$", name) else Heading(wording)


TOOL = Tool("a Qualtrics export", Table, _fits, _read)
