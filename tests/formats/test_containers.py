"""A file as people save it gives the same result as a clean one."""

import gzip
import io
import json

import openpyxl
import pandas as pd
import pytest

from acal.errors import AcalError
from acal.formats.reader import read
from acal.formats.spreadsheet import write_csv
from tests.formats.samples import LONG, LONG_VOTES, labels_table, noted, votes

FRAME = pd.read_csv(io.StringIO(LONG), dtype=str, keep_default_na=False)
HEADER, BODY = LONG.split("\n", 1)


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


SAVED = {
    "semicolons": FRAME.to_csv(sep=";", index=False),
    "tabs": FRAME.to_csv(sep="\t", index=False),
    "sep line": "sep=|\n" + FRAME.to_csv(sep="|", index=False),
    "bom": LONG.encode("utf-8-sig"),
    "utf-16": LONG.encode("utf-16"),
    "utf-16 without a mark": LONG.encode("utf-16-be"),
    "windows-1252": LONG.encode("cp1252"),
    "crlf": LONG.replace("\n", "\r\n"),
    "cr": LONG.replace("\n", "\r"),
    "title": "Ratings, March\nAnnotator,a1\n\n" + LONG,
    "padded title": "Ratings,,,\n,,,\n" + LONG,
    "two-row header": "Who,,What,\n" + LONG,
    "empty rows": LONG.replace("\n7,a1", "\n\n,,,\n  \n---,---,---,---\n7,a1") + "\n\n",
    "joined files": LONG.replace("8,a2", HEADER + "\n8,a2"),
    "stray spaces": LONG.replace("7,a2,No,", " 7 ,a2\u00a0, No\u200b ,"),
    "padded quotes": LONG.replace(",a", ", a").replace(',"', ', "').replace('"\n', '" \n'),
    "header words": "Item ID, ANNOTATOR-ID ,Label,Text\n" + BODY,
    "letter case": LONG.replace("8,a2,No", "8,A2,NO."),
    "trailing separator": LONG.replace("\n", ",\n"),
    "totals": LONG + "Total,,5,\n",
    "saved index": FRAME.to_csv(),
    "gzip": gzip.compress(LONG.encode()),
    "json lines": FRAME.to_json(orient="records", lines=True),
    "json": FRAME.to_json(orient="records"),
    "wrapped json": json.dumps({"annotations": FRAME.to_dict("records")}),
    "parquet": FRAME.to_parquet(),
    "xlsx": workbook(About=[["Read me"]], Data=[["Title"], [], [*FRAME], *FRAME.values.tolist()]),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same(save, name):
    annotations = read(save(SAVED[name], "no-suffix"))
    assert votes(annotations) == LONG_VOTES
    assert annotations.texts() == [("Café, at last",), ("Far too slow",), ("Fine by me",)]


def test_tab_separated_text_may_open_with_a_bare_quote(save):
    content = 'item\tworker\tlabel\ttext\n1\ta\tx\t"Stop" she said\n2\ta\ty\t"Never closed\n'
    assert read(save(content)).texts() == [('"Stop" she said',), ('"Never closed',)]


def test_numbers_in_a_workbook_are_read_as_typed(save):
    rows = [["id", "rater 1", "rater 2"], [1, 4.0, 4], [2, -1, None]]
    annotations = read(save(workbook(Ratings=rows, Notes=[["x"]])))
    assert votes(annotations) == [
        ("1", "rater 1", "4"),
        ("1", "rater 2", "4"),
        ("2", "rater 1", "-1"),
    ]
    assert noted(annotations, "read the sheet 'Ratings', and not 'Notes'")


def test_half_an_emoji_does_not_stop_the_reading(save):
    record = {"item_id": 1, "worker": "a", "label": "x", "text": "cut \ud83d"}
    assert read(save([record])).texts() == [("cut \ufffd",)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows of data"),
        (LONG + '9,a1,No,"never closed\n10,a1,No,x\n', "row 7: a quoted cell is not closed"),
        ("Title\n\n" + LONG + "9,a1,No,one, two\n", "row 9: there are 5 cells"),
        ('[{"item_id": 1},', "not valid JSON.*line 1"),
        ('[{"item_id": 1}, 5]', "row 2: expected an object"),
        ("[" * 70 + "]" * 70, "limit of 64 levels"),
        ("[" * 100_000, "limit of 64 levels"),
        (b"PAR1 cut short", "not a readable Parquet"),
        (b"PK\x03\x04 cut short", "not a readable xlsx"),
        (b"\xd0\xcf\x11\xe0", r"old \(.xls\)"),
        (b"\x1f\x8b cut short", "Cannot read"),
        (bytes(range(256)), "not a kind of file"),
        (labels_table(*range(1001)), "1,001 different labels; the limit is 1,000"),
        ("item_id" + ",x" * 20_000 + "\n1\n", "limit of 20,000 columns"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_damaged_and_oversized_files_are_refused(save, content, message):
    with pytest.raises(AcalError, match=message):
        read(save(content))


@pytest.mark.parametrize(
    ("encoding", "good", "text"),
    [
        ("windows-1251", "хорошо", "Автобус снова опоздал на полчаса"),
        ("shift_jis", "良い", "バスはまた三十分も遅れました"),
        ("windows-1252", "très bien", "Le trajet s\u2019est déroulé à merveille"),
    ],
)
def test_other_encodings_are_read_and_named(save, encoding, good, text):
    path = save(f"{HEADER}\n1,a,{good},{text}\n1,b,{good},{text}\n".encode(encoding))
    for annotations in (read(path), read(path, encoding=encoding)):
        assert (annotations.question().labels, annotations.texts()) == ((good,), [(text,)])
        assert noted(annotations, "data.csv is read as ")
    with pytest.raises(AcalError, match=r"is not text in utf-8.*encoding="):
        read(path, encoding="utf-8")


def test_a_given_encoding_wins(save):
    path = save(labels_table("é").encode("cp1252"))
    assert read(path, encoding="cp1251").question().labels == ("й",)
    assert not read(save(LONG.encode("utf-16"))).notes[0].startswith(str(path))


def test_a_file_for_programs_has_no_apostrophes(tmp_path):
    frame = pd.DataFrame({"label": ["=x", "a;=b"]})
    write_csv(frame, path := tmp_path / "out.csv")
    assert path.read_text() == '"label"\n"\'=x"\n"a;=b"\n'
    write_csv(frame, path, protected=False)
    assert pd.read_csv(path)["label"].tolist() == ["=x", "a;=b"]


def test_what_is_not_a_file_is_refused(tmp_path):
    for source, message in [(tmp_path / "gone", "No such file"), (tmp_path, "is a folder")]:
        with pytest.raises(AcalError, match=message):
            read(source)
