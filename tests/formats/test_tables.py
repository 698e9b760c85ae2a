"""Long and wide tables."""

import pandas as pd
import pytest

from acal.errors import AcalError
from acal.formats.reader import read
from tests.formats.samples import LONG, answers, noted, votes

PLAIN = "item_id,annotator_id,label"


@pytest.mark.parametrize(
    "header", ["task,worker,label", "comment_id,rater_id,rating", "id,coder,anything"]
)
def test_usual_column_names(save, header):
    assert votes(read(save(f"{header}\n1,a,x\n1,b,y\n"))) == [("1", "a", "x"), ("1", "b", "y")]


def test_unusual_columns_can_be_named(save):
    path = save("thing,who,what,words\n1,a,x,Hi\n1,b,y,Hi\n")
    annotations = read(
        path, item_column="thing", annotator_column="Who", label_column="what", text_columns="words"
    )
    assert (votes(annotations), annotations.texts()) == (
        [("1", "a", "x"), ("1", "b", "y")],
        [("Hi",)],
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("item_id,who,label\n1,a,x\n1,b,y\n2,a,x\n2,b,x\n", "annotator_column='who'"),
        ("item_id,who,q1,q2\n1,a,0,1\n1,b,1,0\n2,a,0,0\n2,b,1,1\n", "annotator_column="),
        ("thing,worker,label\n1,a,x\n", "item_column="),
        ("item_id,worker,q1,q2\n1,a,x,x\n1,b,y,y\n", "label_column="),
        (f"{PLAIN},label\n1,a,x,y\n", "could hold the labels"),
        (
            "item_id,rater_id,worker_id,label\n1,a,c,x\n1,b,d,x\n2,a,d,y\n2,b,c,y\n",
            "(?s)annotator_column='rater_id'.*annotator_column='worker_id'",
        ),
        ("item_id,rater1,rater1\n1,x,y\n", "two columns are named 'rater1'"),
        (f"{PLAIN}\n1,a,x\n2,,y\n", "row 3: there is a label but no annotator"),
        (f"{PLAIN}\n,a,x\n", "row 2: there is a label but no item id"),
        (f"{PLAIN}\n1,2.91829E+14,x\n", "row 2: .* rounded by a spreadsheet"),
        (f"{PLAIN},text\n1,a,x,One\n1,b,x,Two\n", "row 3: item 1 has another 'text'"),
        (f"{PLAIN}\n1,a,\n", "holds no answers"),
    ],
)
def test_what_is_ambiguous_is_refused(save, content, message):
    with pytest.raises(AcalError, match=message):
        read(save(content))


def test_blanks_and_skips_are_missing_data(save):
    annotations = read(save(f"{PLAIN},skipped\n1,a,x,\n1,b,,\n2,a,Skip,\n2,b,x,true\n3,,,\n"))
    assert votes(annotations) == [("1", "a", "x")]
    assert list(annotations.items.index) == ["1", "2", "3"]
    assert list(annotations.annotators.index) == ["a"]


@pytest.mark.parametrize(
    ("late", "early"),
    [
        ("2025-03-14T10:00:00Z", "2025-03-14T11:00:00+02:00"),
        ("14/03/2025 09:00", "04/03/2025 10:00"),
        ("1741946400", "1741946399"),
    ],
)
def test_a_repeated_pair_counts_once_the_latest(save, late, early):
    annotations = read(save(f"{PLAIN},timestamp\n1,a,new,{late}\n1,a,old,{early}\n"))
    assert votes(annotations) == [("1", "a", "new")]
    assert noted(annotations, "1 left out, 1 of them with another label")


def test_without_usable_times_the_last_row_is_the_latest(save):
    annotations = read(save(f"{PLAIN},date\n1,a,old,01/02/2025\n1,a,new,02/01/2025\n1,a,,\n"))
    assert votes(annotations) == [("1", "a", "new")]
    assert noted(annotations, "day first or month first")


def test_ids_that_differ_in_case_stay_apart_if_they_meet_on_an_item(save):
    assert votes(read(save(f"{PLAIN}\n1,aB,x\n1,Ab,y\n"))) == [("1", "Ab", "y"), ("1", "aB", "x")]


def test_further_columns_are_questions_only_on_request(save):
    path = save(f"{PLAIN},sexist,topic\n1,a,-3,1,food\n1,b,1,0,food\n")
    annotations = read(path)
    assert [question.name for question in annotations.questions] == ["label"]
    assert noted(annotations, "Not read as questions: 'sexist'.")
    assert answers(read(path, question="sexist")) == [
        ("1", "a", "sexist", "1"),
        ("1", "b", "sexist", "0"),
    ]
    with pytest.raises(AcalError, match=r"'label', 'sexist'.*question="):
        read(path, question="racist")


def test_a_question_column_names_questions_unless_it_is_the_text(save):
    named = read(save(f"{PLAIN},question\n1,a,x,tone\n1,a,y,topic\n"))
    assert answers(named) == [("1", "a", "tone", "x"), ("1", "a", "topic", "y")]
    asked = read(save(f"{PLAIN},question\n1,a,x,Is it far away?\n2,a,y,Who was there first?\n"))
    assert (len(asked.questions), asked.text_columns) == (1, ("question",))


def test_an_annotators_comment_is_not_the_text(save):
    assert read(save(f"{PLAIN},comment\n1,a,x,Not sure\n1,b,x,Easy\n")).text_columns == ()


def test_a_row_number_named_id_is_not_the_item(save):
    annotations = read(save("id,text,worker,label\n1,Hi,a,x\n2,Hi,b,y\n3,Bye,a,x\n4,Bye,b,x\n"))
    assert annotations.votes().item_counts().tolist() == [[1, 1], [2, 0]]


def test_texts_come_from_a_second_table(save):
    items = save("id;text;context;response\n7;Hi. Go;Hi.;Go\n9;A. B;A.;B\n", "items.csv")
    annotations = read(save(f"{PLAIN}\n7,a,x\n8,a,y\n"), items=items)
    assert dict(zip(annotations.items.index, annotations.texts(), strict=True)) == {
        "7": ("Hi.", "Go"),
        "9": ("A.", "B"),
        "8": ("", ""),
    }
    assert noted(annotations, "lacks 1 of the items: '8'")
    with pytest.raises(AcalError, match="has none of the annotated items"):
        read(save(f"{PLAIN}\n07,a,x\n"), items=items)


def test_files_that_reuse_ids_for_other_texts_are_refused(save):
    with pytest.raises(AcalError, match="ids of an earlier file for other texts"):
        read([save(LONG), save(f"{PLAIN},text\n7,a3,No,Another text\n", "other.csv")])


@pytest.mark.parametrize(
    "content",
    [
        "id,text,first,second,topic,majority\n1,Hi,x,y,food,x\n2,Bye,y,,cars,y\n",
        "Tweet ID,user,first,second\n1,u1,x,y\n2,u2,y,\n",
        ",first,second\n1,x,y\n2,y,\n",
        "first,second\nx,y\ny,\n",
        "id,annotator_1,label_1,annotator_2,label_2\n1,second,y,first,x\n2,first,y,,\n",
    ],
)
def test_wide_tables(save, content):
    assert votes(read(save(content))) == [
        ("1", "first", "x"),
        ("1", "second", "y"),
        ("2", "first", "y"),
    ]


def test_a_harsh_rater_in_a_wide_table_is_kept(save):
    annotations = read(save("id,a,b,harsh,year\n1,3,3,2,2020\n2,5,5,2,2021\n"))
    assert list(annotations.annotators.index) == ["a", "b", "harsh"]
    assert noted(annotations, "and not 'year'")


@pytest.mark.parametrize(
    "content",
    ["a,b\n1,1\n2,2\n3,2\n", "patient,a,b\n1,1,1\n2,2,2\n3,3,2\n", "a,b\nx,y\nx,x\nx,z\n"],
)
def test_the_annotators_of_small_wide_tables(save, content):
    assert read(save(content)).votes().annotator_ids == ("a", "b")


def test_the_annotators_of_a_wide_table_can_be_named(save):
    annotations = read(save("id,a,b,c\n1,x,y,z\n"), annotator_column=["a", "c"])
    assert votes(annotations) == [("1", "a", "x"), ("1", "c", "z")]


def test_data_frames_keep_ids_and_declared_order():
    level = pd.Categorical(["high", None], categories=["low", "mid", "high"], ordered=True)
    frame = pd.DataFrame({"task": [1.0, 2.0], "worker": [10**17 + 1, 5], "label": level})
    before = frame.copy()
    annotations = read(frame.set_index("task"))
    assert votes(annotations) == [("1", "100000000000000001", "high")]
    assert annotations.question().labels == ("low", "mid", "high")
    assert votes(read(frame)) == votes(annotations)
    pd.testing.assert_frame_equal(frame, before)
    wide = pd.DataFrame({"a": [1, 2], "b": [1.0, None]}, index=["x", "y"])
    assert votes(read(wide)) == [("x", "a", "1"), ("x", "b", "1"), ("y", "a", "2")]


def test_lists_of_labels_are_a_multiple_choice(save):
    rows = [
        {"item": 1, "worker": "a", "labels": ["x", "y"]},
        {"item": 1, "worker": "b", "labels": ["x"]},
    ]
    assert votes(read(save(rows), question="y")) == [("1", "a", "yes"), ("1", "b", "no")]


@pytest.mark.parametrize("columns", [["label", "tone"], ["tone", "label"]])
def test_a_column_called_label_is_a_question_of_its_own_in_any_order(save, columns):
    table = read(save(f"{PLAIN},tone\n1,a,x,warm\n1,b,y,cold\n"), label_column=columns).table
    by_question = table.groupby("question")["label"].agg(list).to_dict()
    assert by_question == {"label": ["x", "y"], "tone": ["warm", "cold"]}
