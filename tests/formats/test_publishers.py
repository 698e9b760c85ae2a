"""Made-up files in the layouts of published data sets."""

import pandas as pd
import pytest

from acal.data.questions import Question
from acal.errors import AcalError
from acal.formats.reader import read
from tests.formats.samples import LEWIDI_2023, LEWIDI_2025, MFTC, votes


def test_lewidi_2023_splits_restart_their_keys(save):
    train = {"1": LEWIDI_2023["1"] | {"split": "train", "text": '{"user": "Hi"}'}}
    annotations = read([save(LEWIDI_2023, "dev"), save(train, "train")])
    assert list(annotations.items.index) == ["dev-1", "train-1"]
    assert annotations.question().labels == ("-1", "0", "1")
    assert annotations.texts()[0] == ("Hello there", "Go away")
    assert votes(read(save(LEWIDI_2023), question="explicit"))[0] == ("dev-1", "Ann1", "1")


def test_lewidi_2023_lists_must_be_parallel(save):
    with pytest.raises(AcalError, match="item 1: there are 2 annotations for 3 annotators"):
        read(save({"1": LEWIDI_2023["1"] | {"annotations": "1,0"}}))


def test_lewidi_2025_declares_its_scale(save):
    annotations = read(save(LEWIDI_2025))
    assert votes(annotations) == [("train-40", "Ann1", "2"), ("train-40", "Ann2", "3")]
    assert annotations.question() == Question("label", tuple("1234"), "ordinal")
    assert annotations.text_columns == ("context", "response")


def test_dices(save):
    annotations = read(
        save(
            "id,rater_id,rater_gender,item_id,context,response,Q2_harmful,Q_overall,answer_time_ms\n"
            "1,296708842940366,Woman,5,Hi,Go away,No,Yes,900\n"
            "2,296708842940367,Man,5,Hi,Go away,Yes,Unsure,800\n"
        )
    )
    assert votes(annotations) == [
        ("5", "296708842940366", "Yes"),
        ("5", "296708842940367", "Unsure"),
    ]
    assert annotations.texts() == [("Hi", "Go away")]
    assert annotations.annotators["rater_gender"].tolist() == ["Woman", "Man"]


def test_measuring_hate_speech(save):
    scales = {name: [0.0, 3.0] for name in ("sentiment", "respect", "dehumanize", "genocide")}
    frame = pd.DataFrame({"comment_id": 4, "annotator_id": [8, 9], "text": "Hi", **scales})
    annotations = read(save(frame.to_parquet()))
    assert annotations.questions == tuple(
        Question(name, tuple("01234"), "ordinal") for name in ("respect", "dehumanize", "genocide")
    )
    assert votes(annotations, "genocide") == [("4", "8", "0"), ("4", "9", "3")]


def test_mftc_has_a_question_for_each_element(save):
    assert len(read(save(MFTC)).questions) == 11
    harm = read(save(MFTC), question="harm")
    assert votes(harm) == [("0123", "annotator00", "yes"), ("0123", "annotator01", "no")]
    assert harm.texts() == [("Look after each other",)]
