import numpy as np
import pandas as pd
import pytest

from acal.data.questions import Question
from acal.errors import AcalError
from acal.formats.predictions import judges_for, read_judges, read_predictions
from acal.formats.reader import read

TONE = Question("tone", ("Kind", "Rude"))
STARS = Question("stars", ("1", "2", "3"), "ordinal")
ITEMS = ["a", "b", "c"]


def labels_of(judges):
    return dict(zip(judges.names, judges.probabilities.round(9).tolist(), strict=True))


def tone(source, items=ITEMS, source_ids=None):
    return read_judges(source, [TONE], items, source_ids)["tone"]


@pytest.mark.parametrize(
    "content",
    [
        "item_id,annotator_id,label\nb,big,rude\na,Big,Kind.\nc,big,N/A\na,small,Rude\nb,small,\n",
        "Item ID;Model;p_Kind;p_Rude\nb;big;0;100%\na;big;1;0\nc;big;;\na;small;0;1\n",
        "item_id,annotator_id,label,Kind,Rude\na,big,,1,0\nb,big,Kind,0,1\na,small,Rude,,\n",
        "id,model,label,probability\na,big,Kind,1\na,big,Rude,0\nb,big,Rude,0.9\na,small,Rude,.6\n",
    ],
)
def test_hard_labels_and_probabilities_read_alike(save, content):
    judges = tone(save(content))
    assert labels_of(judges) == {"big": [[1, 0], [0, 1], [0, 0]], "small": [[0, 1], [0, 0], [0, 0]]}
    assert judges.covered.tolist() == [[True, True, False], [True, False, False]]
    assert judges.notes == ()


def test_a_file_that_names_no_model_is_one_model_called_after_it(save):
    files = [save("item_id,label\na,Kind\n", "big.csv"), save("id,tone\nc,Rude\n", "small.csv")]
    assert tone(files).covered.tolist() == [[True, False, False], [False, False, True]]
    assert tone(files).names == ("big", "small")


def test_a_model_asked_several_times_gives_shares():
    judges = tone(pd.DataFrame({"item_id": "a", "label": ["Kind", "Kind", "Kind", "Rude"]}))
    assert judges.probabilities[0, 0].tolist() == [0.75, 0.25]
    assert "averaged" in judges.notes[0]


def test_each_question_gets_its_own_rows(save):
    path = save("item_id,annotator_id,question,label\na,big,stars,3.0\nb,big,tone,Kind\n")
    found = read_judges(path, [TONE, STARS, Question("unasked", ("x", "y"))], ITEMS)
    assert list(found) == ["tone", "stars"]
    assert found["stars"].probabilities[0, 0].tolist() == [0, 0, 1]
    assert found["tone"].for_items(["new", "b"]).probabilities[0].tolist() == [[0, 0], [1, 0]]


def test_ids_that_match_no_item_are_named(save):
    judges = tone(save("item_id,label\na,Kind\nzz,Rude\n"))
    assert judges.covered.sum() == 1
    assert "match no item are left out ('zz')" in judges.notes[0]


def test_items_are_found_by_task_id_or_by_the_id_they_were_imported_with(save):
    tasks, before = ["1", "2", "3"], {"0": "1", "1": "2", "2": "3"}

    def labelled(content):
        return np.flatnonzero(tone(save(content), tasks, before).covered[0]).tolist()

    assert labelled("item_id,label\n0,Kind\n1,Kind\n") == [0, 1]
    assert labelled("item_id,label\n2,Kind\n3,Kind\n") == [1, 2]
    assert labelled("task_id,label\n1,Kind\n") == [0]
    assert labelled("source_id,label\n1,Kind\n") == [1]
    with pytest.raises(AcalError, match="Rename the column task_id or source_id"):
        labelled("item_id,label\n1,Kind\n")


def test_judges_line_up_with_the_votes(save):
    annotations = read(save("item_id,annotator_id,label\nb,ann,Kind\na,ann,Rude\n", "votes.csv"))
    judges = judges_for(annotations, save("item_id,annotator_id,label\na,big,Rude\n"))
    assert judges.item_ids == annotations.votes().item_ids
    assert judges.probabilities[0, judges.item_ids.index("a")].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("item_id,label\na,Kind\nb,Polite\n", "row 3: 'Polite' is not a label of 'tone'"),
        ("item_id,label\nx,Kind\n", "none of its ids matches an item. It has 'x'"),
        ("item_id,label\na,\nb,\n", "its cells are empty"),
        ("item_id,annotator_id,label\na,,Kind\n", "row 2: the model's name is empty"),
        ("item_id,question,label\na,stars,1\n", "for the question 'stars', and none for 'tone'"),
        ("item_id,annotator_id\na,big\n", "or a column 'label'"),
    ],
)
def test_a_mistake_names_its_cause(save, content, message):
    with pytest.raises(AcalError, match=message):
        tone(save(content))


def test_predictions_may_be_hard_labels(save):
    found = read_predictions(save("item_id,prediction\na,rude\nb,\nc,Kind\n"), TONE)
    assert found.to_dict("index") == {"a": {"Kind": 0, "Rude": 1}, "c": {"Kind": 1, "Rude": 0}}


def test_a_label_may_be_named_like_another_column(save):
    path = save("item_id,question,label,p_label,p_question\na,kind,label,0.75,0.25\n")
    found = read_predictions(path, Question("kind", ("label", "question")))
    assert found.loc["a"].tolist() == [0.75, 0.25]


def table_of(labels):
    return pd.DataFrame({"item_id": [f"i{n}" for n in range(len(labels))], "label": labels})


def test_a_few_labels_off_the_list_are_no_answer():
    labels = table_of(["Kind", "Rude"] * 1000 + ["I cannot say"] * 14 + ["Both"])
    judges = tone(labels, list(labels["item_id"]))
    assert judges.covered[0].tolist() == [True] * 2000 + [False] * 15
    (note,) = judges.notes
    assert "no answer, such as 'I cannot say', 'Both'. Rows like this: 15." in note
    assert len(read_predictions(labels, TONE, notes := [])) == 2000
    assert notes == [note]


@pytest.mark.parametrize("strays", [["Harsh"] * 20, [f"Harsh {n}" for n in range(90)]])
def test_a_misnamed_option_or_a_file_of_other_labels_is_refused(strays):
    labels = table_of(["Kind"] * 80 + strays)
    with pytest.raises(AcalError, match=r"'Harsh.*' is not a label of 'tone' \('Kind', 'Rude'\)"):
        tone(labels, list(labels["item_id"]))
