import json

import pytest

from acal.errors import AcalError
from acal.formats.reader import read
from tests.formats.samples import TEAM, TEAM_ROWS, by_text, sheet, votes

TOWN = {"startOffset": 0, "endOffset": 3, "label": "TOWN"}


def batch(answers, *cells):
    rows = (("H", who, "Ely is far", *own) for who, own in zip("abc", cells, strict=False))
    return sheet(("HITId", "WorkerId", "Input.line", *answers), *rows)


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        ("Answer.taskAnswers", lambda spans: [{"places": {"entities": spans}}]),
        ("Answer.places.entities", lambda spans: spans),
    ],
)
def test_entities_are_spans(save, column, cell):
    found = read(save(batch([column], [json.dumps(cell([TOWN]))], [json.dumps(cell([]))])))
    assert not found.questions
    assert found.spans[["annotator_id", "label", "end"]].to_numpy().tolist() == [["a", "TOWN", 3]]
    assert found.span_questions[0].text_column == "Input.line"
    assert list(found.annotators.index) == ["a", "b"]


def test_boxes_are_refused(save):
    boxes = json.dumps([{"label": "bus", "left": 1, "top": 2}])
    with pytest.raises(AcalError, match=r"not read: 'Answer\.result\.boundingBoxes'"):
        read(save(batch(["Answer.result.boundingBoxes"], [boxes])))


def test_no_tick_answers_checkboxes_but_not_radio_buttons(save):
    columns = ["topic.time", "topic.cost", "late.1", "tone.rude", "tone.polite"]
    cells = ["true", "true", "true", "true", "false"], ["false"] * 5
    found = read(save(batch([f"Answer.{name}" for name in columns], *cells)))
    for question in ("Answer.topic.time", "Answer.late.1"):
        assert votes(found, question) == [("H", "a", "yes"), ("H", "b", "no")]
    assert votes(found, "Answer.tone") == [("H", "a", "rude")]


@pytest.mark.parametrize("column", ["WorkerId", "annotator"])
def test_without_hit_ids_the_inputs_are_the_item(save, column):
    rows = ((who, text, label) for _, text, who, label in TEAM_ROWS)
    assert by_text(read(save(sheet((column, "Input.text", "Answer.tone"), *rows)))) == TEAM


@pytest.mark.parametrize("batches", [1, 2])
def test_without_worker_ids_each_of_an_items_rows_is_another_answer(save, batches):
    rows, size = [(text, label) for _, text, _, label in TEAM_ROWS], len(TEAM_ROWS) // batches
    files = [
        save(sheet(("Input.text", "Answer.tone"), *rows[n : n + size]), f"{n}.csv")
        for n in range(0, len(rows), size)
    ]
    assert list(by_text(read(files)).values()) == list(TEAM.values())
