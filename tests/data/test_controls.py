import pytest

from acal.data.questions import Question, number_question
from acal.data.results import chosen_values
from tests.data.results import config, options, part

TREE = options("Other", Animal=options("Cat", "Other"), Plant=options("Other"))


def read(parsed, *parts):
    return parsed.answers(chosen_values(parts))


def test_a_leaf_under_two_parents_is_two_labels_and_any_other_keeps_its_name():
    parsed = config(f'<Choices name="c" allowNested="true">{TREE}</Choices>')
    labels = "Animal", "Cat", "Animal > Other", "Plant", "Plant > Other", "Other"
    assert parsed.questions() == (Question("c", labels),)
    assert read(parsed, part("c", choices=[["Plant", "Other"]])) == {"c": "Plant > Other"}
    assert read(parsed, part("c", choices=[["Animal", "Cat"]])) == {"c": "Cat"}
    assert parsed.result({"c": "Cat"}) == [part("c", choices=[["Animal", "Cat"]])]


def test_inner_options_that_the_editor_hides_get_no_answer():
    parsed = config(f'<Choices name="c" choice="multiple">{TREE}</Choices>')
    assert list(read(parsed)) == ["c.Animal", "c.Plant", "c.Other"]


def test_a_taxonomy_asks_a_question_at_each_level():
    parsed = config(f'<Taxonomy name="x" leafsOnly="true">{TREE}</Taxonomy>')
    assert parsed.questions() == (
        Question("x.level1", ("Animal", "Plant", "Other")),
        Question("x.level2", ("Animal > Cat", "Animal > Other", "Plant > Other", "Other")),
    )
    assert read(parsed, part("x", taxonomy=[["Other"]])) == dict.fromkeys(
        ("x.level1", "x.level2"), "Other"
    )
    both = part("x", taxonomy=[["Animal", "Cat"], ["Animal", "Other"]])
    assert read(parsed, both) == {"x.level1": "Animal", "x.level2": "Animal > Cat + Animal > Other"}
    assert parsed.result(read(parsed, both)) == [both]


def test_a_pairwise_is_left_or_right():
    parsed = config('<Text name="u" value="$u"/><Pairwise name="p" toName="t,u"/>')
    assert parsed.questions() == (Question("p", ("left", "right")),)
    assert read(parsed, part("p", selected="right")) == {"p": "right"}


def test_a_slider_is_binned_and_its_answers_stay_exact():
    parsed = config('<Number name="n" slider="true"/>')
    (question,) = parsed.questions()
    assert (question.scale, question.labels[0], question.labels[-1]) == (
        "interval",
        "0 to 9",
        "90 to 100",
    )
    assert [read(parsed, part("n", number=n))["n"] for n in (0, 73.0, 1 / 3)] == [
        "0",
        "73",
        "0.3333333333333333",
    ]
    assert [question.position(label) for label in ("9", "10", "100", "250", "x")] == [
        0,
        1,
        9,
        9,
        -1,
    ]
    assert parsed.result({"n": "70 to 79"}) == [part("n", number=75)]


@pytest.mark.parametrize(
    ("low", "high", "step", "first", "count"),
    [
        (1, 5, None, "1", 5),
        (0, 1, 0.1, "0", 11),
        (0, 1, None, "0 to 0.1", 10),
        (-50, 50, 5, "-50 to -45", 10),
        (0, 11, 1, "0", 10),
        (0, 1, 5, "0", 2),
        (-1e308, 1e308, 1e-320, "-1000000000000000 to -800000000000000", 10),
        (0, None, None, "under 1", 10),
        (None, 10, 1, "under -990", 10),
    ],
)
def test_each_bin_holds_the_number_that_stands_for_it(low, high, step, first, count):
    question = number_question("n", low, high, step)
    assert (question.labels[0], len(set(question.labels))) == (first, count)
    assert [question.position(str(n)) for n in question.bins.centres] == list(range(count))


def test_answers_about_a_region_or_a_page_are_not_about_the_task():
    parts = [
        part("a", choices=["x"], x=1, y=2),
        part("b", rating=3, start=0, end=4),
        part("c", number=1) | {"item_index": 0},
    ]
    assert chosen_values(parts) == {}


def test_a_number_above_the_choices_does_not_take_over_routing():
    parsed = config(f'<Number name="n"/><Choices name="c">{options("a", "b")}</Choices>')
    assert [question.name for question in parsed.questions()] == ["c", "n"]
