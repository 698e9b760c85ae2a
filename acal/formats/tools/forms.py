"""Google Forms and Microsoft Forms, and any other table with a row per annotator."""

import re

import pandas as pd

from acal.formats.cells import tidy
from acal.formats.columns import ANNOTATOR, ITEM, LABEL, TEXT, is_person, key, keys, mean_words
from acal.formats.containers.table import Table
from acal.formats.layout import Layout
from acal.formats.layouts.extract import Extract, Tool
from acal.formats.layouts.survey import Field, read_survey
from acal.formats.tools.qualtrics import is_qualtrics

_TIMES = keys(
    "timestamp zeitstempel horodateur marca_temporal carimbo_de_data/hora tijdstempel "
    "informazioni_cronologiche sygnatura_czasowa отметка_времени タイムスタンプ 时间戳记 "
    "타임스탬프 start_time completion_time last_modified_time"
)
_MICROSOFT = keys("id start_time completion_time")
_NAMES = keys("name your_name what_is_your_name e-mail-adresse adresse_e-mail")
_SURELY_ANNOTATORS = frozenset().union(*ANNOTATOR.tiers[:4])
_GRID = re.compile(r"(.*?)\s*\[(.+)\]", re.DOTALL)


def _fits(table: Table, layout: Layout) -> bool:
    names = set(map(key, table.columns))
    if layout.items or len(layout.annotators) > 1 or len(layout.labels) == 1 or layout.texts:
        return False
    if len(names) < 3 or "responseid" in names or table.frame.empty or is_qualtrics(table):
        return False
    first, *rest = table.columns
    is_listed = _lists_people(table)
    columns = rest if is_listed else table.columns
    columns = [name for name in columns if key(name) != "id" or not names >= _MICROSOFT]
    if any(n in ITEM or n in TEXT or (n in LABEL and key(n) != "score") for n in columns):
        return False
    if sum(is_person(name) and name not in ANNOTATOR for name in rest) > 1:
        return False
    # A few short names over the columns could as well be those of annotators.
    are_items = len(rest) >= 8 or mean_words(pd.Series(rest)) >= 2.5 or len(layout.labels) > 1
    person = _annotator(table, layout)
    if names & _TIMES:
        return 2 * table.tidy(person).nunique() > len(table.frame) if person else are_items
    is_sure = len(rest) > 3 and (layout.annotators or key(first) in _SURELY_ANNOTATORS)
    if not person or (person != first and key(person) not in _SURELY_ANNOTATORS):
        return False
    return table.tidy(person).is_unique and bool(is_listed or are_items or is_sure)


def _lists_people(table: Table) -> bool:
    """Whether the first column reads coder_1, coder_2, as in a textbook's reliability matrix."""
    cells = table.frame.iloc[:100, 0].tolist()
    return all(is_person(cell) and "." not in cell for cell in map(tidy, cells))


def _annotator(table: Table, layout: Layout) -> str | None:
    if layout.annotators:
        return ANNOTATOR.named(table.name, table.columns, layout.annotators[0])
    if _lists_people(table):
        return table.columns[0]
    usual = (n for tier in (*ANNOTATOR.tiers, _NAMES) for n in table.columns if key(n) in tier)
    return next((n for n in usual if not table.tidy(n).isin(["", "anonymous"]).any()), None)


def _read(table: Table, layout: Layout) -> Extract:
    fields = {}
    for name in table.columns:
        if key(name) not in _TIMES | _NAMES | {"id"} and name not in ANNOTATOR:
            grid = _GRID.fullmatch(name.rstrip("'`"))
            fields[name] = Field(grid[1], grid[2]) if grid else Field(name)
    return read_survey(table, layout, _annotator(table, layout), fields)


TOOL = Tool("a survey with a row per annotator", Table, _fits, _read)
