"""Texts to import, annotators' attributes and predictions."""

import pandas as pd
import pytest

from acal.data.questions import Question
from acal.errors import AcalError
from acal.formats.people import read_annotator_info
from acal.formats.predictions import read_predictions
from acal.formats.reader import read
from acal.formats.texts import read_texts
from tests.formats.samples import LONG, MFTC, STUDIO_CSV, STUDIO_JSON, noted

TURNS = [{"author": "A", "text": "Hi"}]
STUDIO_TASKS = [{"item_id": str(task["id"])} | task["data"] for task in STUDIO_JSON]
IMAGE = {"item_id": "1", "text": ""}
QUESTION = Question("label", ("1", "2"))


@pytest.mark.parametrize(
    ("name", "content", "tasks"),
    [
        ("a.txt", 'One, two\n\n"Three\nOne, two\n', [{"text": "One, two"}, {"text": '"Three'}]),
        ("a.txt", "[deleted]\n{oh}\n", [{"text": "[deleted]"}, {"text": "{oh}"}]),
        ("a.csv", "text\nOne, two\nThree\n", [{"text": "One, two"}, {"text": "Three"}]),
        ("a.csv", "words\nHi\n", [{"words": "Hi"}]),
        ("a.txt", "id\ttext\n007\tHi\n8\t\n", [{"item_id": "007", "text": "Hi"}]),
        ("a.csv", ",text\n0,Hi\n1,Hi\n", [{"text": "Hi"}]),
        ("a.csv", "text,user,category\nHi,u,c\n", [{"text": "Hi", "user": "u", "category": "c"}]),
        ("a.csv", "doc_id,text\n1,A\n1,B\n", [{"doc_id": "1", "text": text} for text in "AB"]),
        ("a.csv", "text,worker,label\nHi,a,x\nHi,b,y\n", [{"text": "Hi"}]),
        ("a.csv", "id,text,rater1,rater2\n1,Hi,x,y\n", [{"item_id": "1", "text": "Hi"}]),
        ("a.csv", "text,topic\nHi,x\nHi,y\n", [{"text": "Hi", "topic": t} for t in "xy"]),
        (
            "a.csv",
            "id,text,image\n1,,a.png\n1,,b.png\n",
            [IMAGE | {"image": f"{n}.png"} for n in "ab"],
        ),
        ("a.csv", "image,kind\na.png,x\n,y\n", [{"image": "a.png", "kind": "x"}]),
        ("a.csv", "image\na.png\n", [{"image": "a.png"}]),
        ("a.json", ["Hi"], [{"text": "Hi"}]),
        ("a.json", [{"data": {"dialogue": TURNS, "n": 3}}], [{"dialogue": TURNS, "n": 3}]),
        ("a.json", [{"id": 9, "data": {"id": "x", "text": 5}}], [{"item_id": "x", "text": "5"}]),
        ("a.json", STUDIO_JSON, STUDIO_TASKS),
        ("a.csv", STUDIO_CSV, STUDIO_TASKS),
        (
            "a.json",
            MFTC,
            [{"item_id": "0123", "text": "Look after each other", "corpus": "Sample"}],
        ),
    ],
)
def test_texts_to_import(save, name, content, tasks):
    assert read_texts(save(content, name)).to_dict("records") == tasks


def test_text_columns_are_detected_or_given(save):
    path = save("id,site,story\n1,web,It was a dark and stormy night\n")
    assert read_texts(path).attrs["text_columns"] == ("story",)
    assert read_texts(path, ["Site", "story"]).attrs["text_columns"] == ("site", "story")
    assert read_texts(save(LONG))["item_id"].tolist() == ["007", "7", "8"]
    with pytest.raises(AcalError, match="text_columns="):
        read_texts(save("id,a,b\n1,x,y\n"))


def test_annotator_info_is_indexed_by_email(save):
    content = "Email;Gender;Age\nA@example.com;female;30.0\nb@example.com;Female ;\n"
    info = read_annotator_info(save(content))
    assert info.fillna("?").to_dict("index") == {
        "a@example.com": {"Gender": "Female", "Age": "30"},
        "b@example.com": {"Gender": "Female", "Age": "?"},
    }


def test_lewidis_annotator_files(save):
    info = save(
        '{"a1": {"Age": "22", "Motto": "so,}",},\n" a2": {"Age": "DATA_EXPIRED",}}', "a.json"
    )
    annotations = read(save(LONG), annotator_info=info)
    assert annotations.annotators.fillna("?").to_numpy().tolist() == [["22", "so,}"], ["?", "?"]]


def test_annotator_info_matches_on_whichever_ids_fit(save):
    info = save("id,email,team\nA1,a@example.com,north\nz,z@example.com,south\n", "info.csv")
    annotations = read(save(LONG), annotator_info=info)
    assert annotations.annotators.fillna("?").to_dict() == {"team": {"a1": "north", "a2": "?"}}
    assert noted(annotations, "lacks 1 of the 2")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("annotator,team\nzz,north\n", "matches no annotator"),
        ("annotator,team\na1,north\na1,south\n", "row 3: a1 is listed again"),
        ("a@example.com,north\nb@example.com,south\n", "has no header"),
    ],
)
def test_bad_annotator_info_is_refused(save, content, message):
    with pytest.raises(AcalError, match=message):
        read(save(LONG), annotator_info=save(content, "info.csv"))


def test_predictions_follow_the_question(save):
    expected = {"007": {"1": 0.25, "2": 0.75}}
    for source in (
        save('Item ID;2.0;1.0\n007;"0,75";25%\n', "typed.csv"),
        save("item_id,p_1,p_2\n007,0.249,0.747\n007,0.249,0.747\n"),
        pd.DataFrame({2: [0.75], 1: [0.25]}, index=["007"]),
    ):
        found = read_predictions(source, QUESTION)
        assert (found.round(9).to_dict("index"), list(found)) == (expected, ["1", "2"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("item_id,1\nx,1\n", "no column for '2'"),
        ("1,2\n0.5,0.5\n", "needs a column item_id"),
        ("item_id,1,2\nx,-1.5,2.5\n", "row 2: '-1.5' under '1' is not a probability"),
        ("item_id,1,2\nx,,1\n", "row 2: '' under '1'"),
        ("item_id,1,2\nx,0.5,0.2\n", "row 2: the probabilities add up to 0.7"),
        ("item_id,1,2\nx,0,1\nx,1,0\n", "row 3: item x has a second"),
    ],
)
def test_bad_predictions_are_refused(save, content, message):
    with pytest.raises(AcalError, match=message):
        read_predictions(save(content), QUESTION)
