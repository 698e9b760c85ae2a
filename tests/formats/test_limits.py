"""Small files that would cost far more than their size."""

import gzip
import io
import zipfile

import openpyxl
import pandas as pd
import pytest

from acal.errors import AcalError
from acal.formats import limits
from acal.formats.reader import read
from tests.formats.samples import LONG, votes

HEADER = "item_id,annotator_id,label\n"
LONG_CELL = "x" * (limits.MAX_CELL_LENGTH + 1)


def zipped(content):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", content)
    return packed.getvalue()


PAST_A_LIMIT = {
    "gzip": (lambda: gzip.compress(b"," * 2**20) * 3000, "more than the limit of"),
    "xlsx": (lambda: zipped(b" " * 2**26), "more than the limit of 32 MiB"),
    "rows": (lambda: HEADER + "\n" * limits.MAX_ROWS, "limit of 10,000,000 rows"),
    "lists": (lambda: "[" + "[]," * limits.MAX_ROWS, "limit of 10,000,000 rows"),
    "columns": (lambda: HEADER + "," * limits.MAX_COLUMNS, "limit of 20,000 columns"),
    "cells": (lambda: "item_id" + ",x" * 10_000 + "\n1" * 10_000, "100,000,000 cells"),
    "csv cell": (lambda: f"{HEADER}1,a,{LONG_CELL}\n", "10,000,000 characters"),
    "json cell": (lambda: [{"text": LONG_CELL}], "10,000,000 characters"),
    "parquet cell": (lambda: pd.DataFrame({"text": [LONG_CELL]}).to_parquet(), "characters"),
    "nesting": (lambda: "[" * 100_000, "limit of 64 levels"),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_file_past_a_limit_is_refused(save, name):
    make, message = PAST_A_LIMIT[name]
    with pytest.raises(AcalError, match=message):
        read(save(make()))


def test_the_size_of_a_plain_file_is_limited(save, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 1000)
    with pytest.raises(AcalError, match="more than the limit"):
        read(save(LONG * 20))


def test_stray_formatting_does_not_stretch_a_sheet(tmp_path):
    book = openpyxl.Workbook()
    for row in (("id", "rater1", "rater2"), (1, "x", "y")):
        book.active.append(row)
    for far in ("XFD5", "A1048576"):
        book.active[far].font = openpyxl.styles.Font(bold=True)
    book.save(path := tmp_path / "stray.xlsx")
    assert votes(read(path)) == [("1", "rater1", "x"), ("1", "rater2", "y")]
