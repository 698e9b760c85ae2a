"""The population that a team is weighted to: each group's share, by attribute."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

import pandas as pd

from acal.analysis.prevalence.population import Margin
from acal.data.questions import as_number
from acal.errors import AcalError
from acal.formats.cells import tidy
from acal.formats.columns import key, keys, lookup
from acal.formats.containers.file import open_file
from acal.formats.containers.opening import Input, is_binary, is_json, open_table
from acal.formats.containers.table import Table

Population = Input | Mapping[str, Mapping[str, float | str]]

_ATTRIBUTE = keys("attribute variable margin")
_SHARE = keys("share proportion percent percentage pct fraction target weight")
_COUNT = keys("count n people population total")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:[,.'\s]\d{3})+")
_ROUNDING = 0.02
_FORM = "Give it the columns attribute, value and share, with rows such as: gender,woman,51%"


def read_population(source: Population) -> list[Margin]:
    """From the columns `attribute`, `value` and `share`; or one for each attribute, and `share`."""
    table = _open(source)
    columns = [name for name in table.columns if key(name) in _SHARE | _COUNT]
    amount = min(columns, key=lambda name: key(name) not in _SHARE, default=None)
    rest = [name for name in table.columns if name not in columns]
    if amount is None or not rest or table.frame.empty:
        raise AcalError(f"{table.name} states no shares of a population. {_FORM}")
    found: dict[tuple[str, ...], dict[tuple[str, ...], float]] = {}
    for row, attributes, value in _groups(table, rest):
        text = tidy(table.frame.at[row, amount])
        is_grouped = key(amount) in _COUNT and _THOUSANDS.fullmatch(text)
        digits = re.sub(r"\D", "", text) if is_grouped else text.rstrip("% ").replace(",", ".")
        number = as_number(digits)
        if number is None or number < 0:
            raise table.error(row, f"{text!r} is not a share. Write it as 0.7 or 70%.")
        shares = found.setdefault(attributes, {})
        if not all((attributes, *attributes, *value)):
            raise table.error(row, "it names no group. Fill it in, or remove the row.")
        if ", ".join(value).casefold() in (", ".join(one).casefold() for one in shares):
            raise table.error(row, f"{', '.join(value)!r} is listed again. Keep one row.")
        shares[value] = number / 100 if text.endswith("%") else number
    return [_whole(table, Margin(*one), key(amount) in _COUNT) for one in found.items()]


def _open(source: Population) -> Table:
    if not isinstance(source, Mapping | pd.DataFrame):
        file = open_file(source)
        if not is_binary(file) and is_json(file):
            with file.text() as stream, suppress(ValueError):
                source = nested if isinstance(nested := json.load(stream), dict) else source
    if not isinstance(source, Mapping):
        return open_table(source, _ATTRIBUTE | _SHARE | _COUNT)
    if not all(isinstance(shares, Mapping) for shares in source.values()):
        raise AcalError(
            "A population gives shares by attribute and value, as in "
            '{"gender": {"woman": 0.51, "man": 0.49}}.'
        )
    rows = [(name, *pair) for name, shares in source.items() for pair in shares.items()]
    table = open_table(pd.DataFrame(rows, columns=["attribute", "value", "share"]))
    table.name = "The population"
    return table


def _groups(
    table: Table, columns: list[str]
) -> Iterator[tuple[int, tuple[str, ...], tuple[str, ...]]]:
    """Each row's attributes and their values. With a column for each, a blank is not meant."""
    cells = pd.DataFrame({name: table.tidy(name) for name in columns})
    named = next((name for name in columns if key(name) in _ATTRIBUTE), None)
    if named and len(columns) < 2:
        raise AcalError(f"{table.name} has no column of values. {_FORM}")
    for row, own in zip(cells.index, cells.to_dict("records"), strict=True):
        if named:
            attribute = own.pop(named)
            yield row, (attribute,), (own[lookup(columns, "value") or next(iter(own))],)
        else:
            filled = {str(name): value for name, value in own.items() if value}
            yield row, tuple(filled), tuple(filled.values())


def _whole(table: Table, margin: Margin, is_counted: bool) -> Margin:
    total = sum(margin.shares.values())
    if not (total and (is_counted or min(abs(total - 1), abs(total / 100 - 1)) <= _ROUNDING)):
        raise AcalError(
            f"{table.name}: the shares of {margin.name} add up to {total:g}, and not to 1 or 100. "
            "Correct them, or call their column count if they are numbers of people."
        )
    return margin._replace(shares={value: one / total for value, one in margin.shares.items()})
