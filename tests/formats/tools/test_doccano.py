import pytest

from acal.errors import AcalError
from acal.formats.reader import read
from tests.formats.samples import lines, sheet, votes


def test_a_csv_with_metadata(save):
    header = ("id", "text", "user", "score", "label", "Comments")
    files = [
        save(sheet(header, (1, "Hi", "u1", 4, first, note), (2, "Bye", "u2", 2, "late", "")), name)
        for first, note, name in (("late#rude", "Unsure", "a.csv"), ("rude", "", "b.csv"))
    ]
    found = read(files)
    assert [question.name for question in found.questions] == ["label.late", "label.rude"]
    assert votes(found, "label.late")[:2] == [("1", "a", "yes"), ("1", "b", "no")]
    assert found.items["score"].tolist() == ["4", "2"]


def test_a_label_may_end_in_a_hash(save):
    content = sheet(("id", "text", "label", "Comments"), (1, "Hi", "C#", ""), (2, "Bye", "C", ""))
    found = read(save(content, "a.csv"), annotator_per_file=True)
    assert votes(found) == [("1", "a", "C#"), ("2", "a", "C")]


def test_exports_from_before_comments(save):
    files = [save(lines([{"id": 1, "data": "Hi", "label": [x]}]), f"{x}.jsonl") for x in "ab"]
    assert votes(read(files)) == [("1", "a", "a"), ("1", "b", "b")]
    span = {"id": 5, "start_offset": 0, "end_offset": 3, "label": "TOWN"}
    record = {"id": 1, "text": "Ely is far", "entities": [span], "relations": []}
    assert read(save([record]), annotator_per_file=True).spans["label"].tolist() == ["TOWN"]


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ({"bbox": [{"x": 1, "y": 2, "label": "bus"}]}, "boxes or outlines"),
        ({"label": [{"name": "bus"}]}, "row 1: an answer is neither"),
    ],
)
def test_objects_are_refused(save, answer, words):
    with pytest.raises(AcalError, match=words):
        read(save([{"id": 1, "filename": "a.png", **answer, "Comments": []}]))


@pytest.mark.parametrize(
    "content",
    [
        sheet(
            ("id", "text", "annotator", "label", "Comments"),
            (1, "Hi", "a", "x", ""),
            (1, "Hi", "b", "y", ""),
        ),
        [{"id": 1, "text": "Hi", "annotators": ["a", "b"], "label": ["x", "y"]}],
    ],
)
def test_a_table_that_names_its_people_is_not_claimed(save, content):
    assert votes(read(save(content))) == [("1", "a", "x"), ("1", "b", "y")]


def test_copies_of_a_sheet_with_a_name_in_each_row_are_not_claimed(save):
    header = ("id", "text", "annotator", "label", "Comments")
    files = [save(sheet(header, (1, "Hi", who, "x", "")), f"{n}.csv") for n, who in enumerate("ab")]
    assert votes(read(files)) == [("1", "a", "x"), ("1", "b", "x")]
