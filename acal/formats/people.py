"""What is known about annotators."""

import re
from dataclasses import replace

import pandas as pd

from acal.data.annotations import Annotations
from acal.errors import AcalError, Note
from acal.formats.cells import convert, listing, tidy
from acal.formats.columns import ANNOTATOR, key, keys
from acal.formats.containers.file import open_file
from acal.formats.containers.json_text import parse_json
from acal.formats.containers.opening import Input, is_binary, is_json, open_table
from acal.formats.containers.table import Table, first_row
from acal.formats.labels import attribute_values
from acal.formats.layouts.identifiers import read_ids

_EMAIL = keys("email email_address mail annotator_email")
_OTHER_IDS = _EMAIL | keys("id name")
_LAST_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+")|,(?=\s*[}\]])')
_WITHHELD = frozenset({"DATA_EXPIRED", "CONSENT_REVOKED", "nan"})
"""Prolific's marks, and pandas', for an attribute that is not known."""


def read_annotator_info(source: Input, encoding: str | None = None) -> pd.DataFrame:
    """A table of attributes as strings, with missing values for blanks.

    It is indexed by email, in lower case, if everyone has one; otherwise by annotator id.
    """
    table = _open(source, encoding)
    if table.frame.empty:
        raise AcalError(f"{table.name} lists no annotators. Give it a header and a row for each.")
    emails = (n for n in table.columns if key(n) in _EMAIL and (table.tidy(n) != "").all())
    usual = (
        name
        for tier in (*ANNOTATOR.tiers, _OTHER_IDS)
        for name in table.columns
        if key(name) in tier
    )
    column = next(emails, None) or next(usual, table.columns[0])
    if "@" in column or not table.has_header:
        raise AcalError(f"{table.name} has no header. Add a first row such as: email,team")
    ids = convert(read_ids(table, column), lambda name: name.lower() if "@" in name else name)
    cells = {name: attribute_values(table.frame[name]) for name in table.columns if name != column}
    info = pd.DataFrame(cells, index=ids.index)
    if (nameless := (ids == "") & info.notna().any(axis="columns")).any():
        raise table.error(
            first_row(nameless), f"{column!r} is empty. Fill it in, or remove the row."
        )
    kept = ~pd.concat([ids, info], axis="columns").duplicated() & (ids != "")
    if (again := ids[kept].duplicated()).any():
        row = first_row(again)
        raise table.error(row, f"{ids[row]} is listed again, with other values. Keep one row.")
    return info[kept].set_axis(pd.Index(ids[kept], dtype=str, name="annotator_id"))


def _open(source: Input, encoding: str | None) -> Table:
    if isinstance(source, pd.DataFrame):
        return open_table(source)
    file = open_file(source, encoding)
    if is_binary(file) or not is_json(file):
        return open_table(source, _OTHER_IDS, encoding)
    with file.text() as stream:
        # LeWiDi's annotator files have a comma after each last attribute.
        table = parse_json(file.name, _LAST_COMMA.sub(r"\1", stream.read())).table
    return replace(table, frame=table.frame.map(lambda v: "" if tidy(v) in _WITHHELD else tidy(v)))


def with_annotator_info(
    annotations: Annotations, source: Input, encoding: str | None = None
) -> Annotations:
    """Add attributes, matched on whichever id or email column fits the most annotators."""
    info = read_annotator_info(source, encoding)
    people = annotations.annotators.index
    options = {"": info.index.tolist()} | {
        name: info[name].fillna("").tolist()
        for name in info.columns
        if name in ANNOTATOR or key(name) in _OTHER_IDS
    }
    matches = [_rows(people.tolist(), ids) for ids in options.values()]
    rows = min(matches, key=lambda found: found.count(-1))
    unknown = rows.count(-1)
    if unknown == len(people) > 0:
        raise AcalError(
            "The table of attributes matches no annotator: its ids are like "
            f"{listing(info.index[:3])}, theirs like {listing(people[:3])}. Add a column "
            "annotator_id that holds theirs."
        )
    known = info.drop(columns=list(options)[1:]).reset_index(drop=True).reindex(rows)
    old = annotations.annotators.drop(columns=known.columns, errors="ignore")
    lacking = Note(f"The table of attributes lacks {unknown:,} of the {len(people):,} annotators.")
    return replace(
        annotations,
        annotators=old.join(known.set_axis(people)),
        notes=(*annotations.notes, lacking) if unknown else annotations.notes,
    )


def _rows(people: list[str], ids: list[str]) -> list[int]:
    rows = {name.casefold(): row for row, name in enumerate(ids)}
    exact = {name: row for row, name in enumerate(ids)}
    return [exact.get(name, rows.get(name.casefold(), -1)) for name in people]
