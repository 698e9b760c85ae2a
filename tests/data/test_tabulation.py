import json

import pandas as pd

from acal.data.questions import SpanQuestion
from tests.data.results import Submission, config, options, part, span, tabulated

TASKS = {"1": {"text": "Ada met 😀 Bo", "id": 7}, "2": {"text": "Nobody", "id": 8}}


def rows(annotations):
    return annotations.table[["item_id", "question", "label"]].to_numpy().tolist()


def by_ann(*results):
    return [Submission(str(n), "ann", result) for n, result in enumerate(results, 1)]


def test_an_option_that_a_task_did_not_offer_is_not_declined():
    parsed = config('<Choices name="c" choice="multiple" value="$o"/>')
    data = {"1": {"o": [{"value": "a"}, {"value": "b"}]}, "2": {"o": [{"value": "b"}]}}
    found = tabulated(parsed, by_ann([part("c", choices=["a"])], []), data)
    assert rows(found) == [["1", "c.a", "yes"], ["1", "c.b", "no"], ["2", "c.b", "no"]]


def test_options_that_belong_to_one_task_each_go_by_their_places():
    parsed = config('<Choices name="c" value="$o"/>')
    data = {str(n): {"o": [{"value": f"a{n}"}, {"value": f"b{n}"}]} for n in range(1, 61)}
    found = tabulated(parsed, by_ann(*([part("c", choices=[f"b{n}"])] for n in data)), data)
    assert found.question().labels == ("option 1", "option 2")
    assert set(found.table["label"]) == {"option 2"}
    assert "b60" in found.table["other"].iloc[-1]
    assert "by its place" in found.notes[0]


def test_a_choice_between_two_texts_goes_by_their_variables():
    parsed = config(f'<Choices name="c">{options("$answer_a", "$answer_b")}</Choices>')
    data = {"1": {"answer_a": "Yes, $5", "answer_b": "No"}}
    found = tabulated(parsed, by_ann([part("c", choices=["Yes, $5"])]), data)
    assert rows(found) == [["1", "c", "answer_a"]]


def test_each_repeat_is_a_question_of_the_tasks_that_have_it():
    choices = f'<Choices name="c{{{{idx}}}}" choice="multiple">{options("ok")}</Choices>'
    parsed = config(f'<Repeater on="$parts">{choices}</Repeater>')
    assert parsed.questions() == ()
    data = {"1": {"parts": [1, 2]}, "2": {"parts": [1]}}
    found = tabulated(parsed, by_ann([part("c1", choices=["ok"])], []), data)
    assert rows(found) == [["1", "c0.ok", "no"], ["2", "c0.ok", "no"], ["1", "c1.ok", "yes"]]


def test_an_answer_is_read_under_the_config_of_its_time_and_a_correction_is_kept():
    old = config('<Rating name="r"/>')
    new = config(f'<Choices name="c" choice="multiple">{options("x")}</Choices>')
    results = [part("r", rating=2)], [part("c", choices=["x"])]
    submissions = [submission._replace(config=old) for submission in by_ann(*results)]
    assert rows(tabulated(new, submissions, TASKS)) == [["2", "c.x", "yes"], ["1", "r", "2"]]
    assert rows(tabulated(new, submissions, TASKS, complete=False)) == [["2", "c.x", "yes"]]


def test_without_a_config_the_controls_are_inferred():
    result = [
        part("n", number=73),
        part("p", selected="left"),
        part("x", taxonomy=[["A", "b"]]),
        part("why", text=["Clear", "and short"]),
        span(0, 3, "PER", text="Ada"),
    ]
    other = [part("n", number=2), part("x", taxonomy=[["B"]])]
    found = tabulated(None, by_ann(result, other), TASKS)
    assert [question.name for question in found.questions] == ["n", "p", "x.level1", "x.level2"]
    assert found.votes("n").number.tolist() == [73, 2]
    assert found.table["rationale"].iloc[0] == "Clear\nand short"
    assert found.span_questions == (SpanQuestion("ner", ("PER",), "text"),)


def test_spans_boxes_and_empty_answers_are_all_kept():
    parsed = config('<Labels name="ner" toName="t"><Label value="PER"/></Labels>')
    box = part("box", x=1, y=2, rectanglelabels=["Cat"])
    details = pd.DataFrame({"lead_time": [3.0, 4.0]})
    found = tabulated(parsed, by_ann([span(10, 12, "PER"), box], []), TASKS, details)
    assert found.table.empty
    assert found.spans.to_numpy().tolist() == [["1", "ann", "ner", "PER", 10, 12, "Bo"]]
    assert found.answers()["lead_time"].tolist() == [3, 4]
    assert json.loads(found.unlabelled["other"].iloc[0])[1] == box


def test_items_hold_the_text_as_read_and_the_data_as_given():
    parsed = config('<Image name="i" value="$m.url"/>', '<HyperText name="t" value="$text"/>')
    found = tabulated(parsed, [], {"1": {"text": "<b>Hi</b>", "id": 7, "m": {"url": "1.png"}}})
    assert found.items.loc["1"].to_dict() == {
        "text": "Hi",
        "data.text": "<b>Hi</b>",
        "id": 7,
        "m": {"url": "1.png"},
        "m.url": "1.png",
    }
    assert found.media_columns == {"m.url": "image"}
