"""Every kind of question is asked, and whatever comes back is read or counted."""

import json
from pathlib import Path

import pandas as pd
import pytest

from acal.data.label_config import LabelConfig
from acal.formats.predictions import read_judges
from tests.mock_llm import completion, error, graded

EVERY_KIND = """<View><Header value="About $topic"/>
<Text name="a" value="$chosen"/><HyperText name="b" value="$rejected"/>
<View style="display: none"><Text name="unseen" value="$author"/></View>
<Header value="Which reply is kinder?"/><Pairwise name="kinder" toName="a,b"/>
<Choices name="tone" toName="a">
<Choice value="Warm" alias="w" hint="Kind"/><Choice value="Cold"/></Choices>
<Choices name="faults" toName="a" choice="multiple">
<Choice value="Long"/><Choice value="Vague"/></Choices>
<Rating name="stars" toName="a" maxRating="10"/><Number name="heat" toName="a" min="0" max="100"/>
<Taxonomy name="theme" toName="a" leafsOnly="true">
<Choice value="Food"><Choice value="Fruit"/><Choice value="Bread"/></Choice>
<Choice value="Travel"><Choice value="Rail"/></Choice></Taxonomy></View>"""


def shares():
    row = pd.read_csv("labels.csv").iloc[0]
    return [round(share, 3) for share in row.filter(regex="^p_")]


def test_every_kind_of_question_takes_one_request_and_reads_back(ask, model):
    Path("config.xml").write_text(EVERY_KIND)
    task = {"chosen": "Thanks.", "rejected": "<b>No.</b>", "topic": "trains", "author": "Writer 7"}
    tasks = [task | {"id": 1}, task | {"id": 2, "rejected": "<img src='a.png'>"}]
    Path("tasks.jsonl").write_text("\n".join(map(json.dumps, tasks)))
    figures = ask.figures("--label-config", "config.xml", labels=None)
    assert (figures["labelled"], figures["not_sent"], len(model.requests)) == (1, 1, 1)
    prompt = figures["prompt"]
    assert model.texts == ["About trains\nThanks.\nNo."]
    assert "Which reply is kinder?" in prompt
    assert "left is [text 2], and right is [text 3]" in prompt
    assert "- Warm: Kind" in prompt
    assert [word for word in ("chosen", "rejected", "Writer") if word in prompt] == []
    questions = LabelConfig.parse(EVERY_KIND).questions()
    read = read_judges("labels.csv", questions, ["1", "2"])
    for question in questions:
        expected = [0.25, *[0] * (len(question.labels) - 2), 0.75]
        assert read[question.name].probabilities[0].tolist() == [expected, [0] * len(expected)]


def test_options_whose_words_are_in_the_task_are_sent(ask, model):
    Path("config.xml").write_text(
        """<View><Text name="text" value="$text"/><Choices name="best" toName="text">
        <Choice value="$one" alias="first"/><Choice value="second" html="$two"/></Choices></View>"""
    )
    Path("tasks.jsonl").write_text(json.dumps({"text": "Hi?", "one": "Hey.", "two": "<b>Go.</b>"}))
    prompt = ask.figures("--label-config", "config.xml", labels=None)["prompt"]
    assert "- A: [text 2]\n- B: second\nThe option second shows: [text 3]" in prompt
    assert model.texts == ["Hi?\nHey.\nGo."]


@pytest.mark.parametrize(
    "labels",
    [
        ["Very good", "Very bad", "Very odd"],
        ["好", "不好", "不知道"],
        ["B", "Both", "A"],
        ["Good", "Good, mostly"],
        [f"Topic {n}" for n in range(120)],
        [str(n) for n in range(1, 11)],
    ],
)
def test_labels_of_any_spelling_or_number_get_a_distribution(ask, labels):
    ask.tasks(1)
    assert ask.figures(labels=",".join(f'"{label}"' for label in labels))["graded"] == 1
    assert shares() == [0.25, *[0] * (len(labels) - 2), 0.75]


@pytest.mark.parametrize(
    ("content", "tokens", "expected"),
    [
        ("Pointed", None, [0, 0, 1]),
        ('The answer is "Pointed".', None, [0, 0, 1]),
        ("**neutral.**\n\nMy answer is based on its plainness.", None, [0, 1, 0]),
        ('```json\n{"answer": "Friendly"}\n```', None, [1, 0, 0]),
        ('<think>The answer: Neutral?</think>{"answer":"Pointed"}', None, [0, 0, 1]),
        (
            "Pointed",
            [{"Point": 0.5, "Ne": 0.2, " neutral": 0.1, "The": 0.2}, "ed"],
            [0, 3 / 8, 5 / 8],
        ),
        (
            '{"answer": "Neutral"}',
            ["```json\n", '{"answer":', {' "N': 0.6, ' "F': 0.4}, {"eutral": 0.5, "o": 0.5}, '"}'],
            [0.4, 0.6, 0],
        ),
        ("Pointed", [{"Pointed": 0.01, "The": 0.6, "I": 0.2}], [0.25, 0.25, 0.5]),
        ("Pointed", ["Something", {" else": 0.5, "Neutral": 0.5}], [0, 0, 1]),
    ],
)
def test_a_label_is_found_however_it_is_dressed(ask, model, content, tokens, expected):
    ask.tasks(1)
    model.respond = lambda _: completion(content, tokens)
    ask.figures()
    assert shares() == pytest.approx(expected, abs=0.001)


def test_codes_that_come_a_digit_at_a_time_are_followed(ask, model):
    ask.tasks(1)
    tokens = ['{"answer": "', {"1": 0.9, "3": 0.1}, {"2": 2 / 3, "0": 1 / 3}, '"}']
    model.respond = lambda _: completion('{"answer": "12"}', tokens)
    ask.figures(labels=",".join(f"Topic {n}" for n in range(30)))
    assert shares() == [0.3, 0, 0.6, *[0] * 17, *[0.01] * 10]


def test_what_is_no_answer_is_counted_and_not_asked_again(ask, model):
    bad = {
        "refusal": completion(None, refusal="I cannot help with that."),
        "filtered": error(400, "It triggered the content management policy."),
        "blocked": (200, {"choices": [{"finish_reason": "content_filter: OTHER"}]}, {}),
        "cut": completion('{"answer": "Pointed', finish="length"),
        "stray": completion("Sarcastic"),
        "both": completion("Friendly or Pointed"),
        "empty": completion(""),
        "long": error(400, "This model's maximum context length is 2048 tokens."),
    }
    model.respond = lambda request: bad.get(request.text) or graded(request)
    ask.tasks([*bad, *(f"Message {n}" for n in range(20))])
    for _ in range(2):
        outcome = ask("--yes", "--trial", 9)
        assert (outcome.status, len(model.requests)) == (0, 28)
        assert "8 tasks got no answer: 3 " in outcome.err
        assert all(one in outcome.err for one in ("3 off the list", "3 refused", "1 cut off"))
    assert pd.read_csv("labels.csv")["label"].isna().tolist() == [True] * 8 + [False] * 20


def test_a_trial_with_no_label_spends_no_more(ask, model):
    model.respond = lambda _: completion("Happy to help!")
    outcome = ask("--yes")
    assert (outcome.status, len(model.requests)) == (2, 5)
    assert "No answer (off the list): Happy to help!" in outcome.out
