"""Annotators' attributes and predictions."""

import pandas as pd
import pytest

from acal.data.questions import Question
from acal.errors import AcalError
from acal.formats.people import read_annotator_info
from acal.formats.predictions import read_predictions
from acal.formats.reader import read
from tests.formats.samples import LONG, noted

QUESTION = Question("label", ("1", "2"))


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
