import pytest

from acal.cli.demo.samples import sample_config
from acal.data.label_config import LabelConfig
from acal.data.questions import Question
from acal.data.results import chosen_values
from acal.errors import AcalError

RICH = LabelConfig.parse(
    """<View><Header value="By $author"/><HyperText name="page" value="$html"/>
    <Paragraphs name="chat" value="$turns" nameKey="who" textKey="said"/>
    <Choices name="safe" toName="page">
      <Choice value="It is" alias="yes"/><Choice value="No"/></Choices>
    <Rating name="stars" toName="page" maxRating="3"/>
    <Choices name="topics" toName="page" choice="multiple"><Choice value="food"/></Choices>
    <View visibleWhen="choice-selected" whenTagName="safe">
      <Choices name="why" toName="page" choice="multiple"><Choice value="rude"/></Choices></View>
    <Choices name="span" toName="page" perRegion="true">
      <Choice value="a"/><Choice value="b"/></Choices>
    </View>"""
)


def test_each_kind_of_control_yields_its_questions():
    assert RICH.questions(ordinal=["safe"]) == (
        Question("safe", ("yes", "No"), "ordinal"),
        Question("stars", ("1", "2", "3"), "ordinal"),
        Question("topics.food", ("no", "yes")),
        Question("why.rude", ("no", "yes")),
    )


def test_a_result_reads_back_as_the_answers_it_was_made_from():
    answers = {"safe": "No", "stars": "2", "topics.food": "yes", "why.rude": "no"}
    assert RICH.answers(chosen_values(RICH.result(answers))) == answers


def test_no_tick_means_no_unless_the_question_may_have_been_hidden():
    assert RICH.answers({"safe": ["yes"]}) == {"safe": "yes", "topics.food": "no"}


def test_text_is_what_an_annotator_reads():
    data = {
        "html": "<p>Not <b>b</b>ad</p><script>x()</script><p>at&nbsp;all</p>",
        "turns": [{"who": "A", "said": "Hi"}, {"said": "Hello"}],
    }
    assert RICH.text(data) == ("Not bad at all", "A: Hi\nHello")
    assert RICH.text({}) == ("", "")
    assert RICH.text({"html": "Cut \ud83d", "turns": ["\ud83d"]}) == ("Cut ?", "?")


def test_shown_data_fills_what_is_missing_and_drops_what_is_not_shown():
    assert RICH.shown_data({"html": "x", "gold": "yes"}) == {"author": "", "html": "x", "turns": []}


def test_the_sample_config_has_a_hotkey_for_each_label():
    assert LabelConfig.parse(sample_config()).questions()[0].labels == (
        "Friendly",
        "Neutral",
        "Pointed",
    )
    assert sample_config().count("hotkey=") == 3


TEXT = '<Text name="t" value="$t"/>'


@pytest.mark.parametrize(
    ("tags", "cause"),
    [
        ("<View>", "not valid XML"),
        ("<View>" * 5000 + "</View>" * 5000, "not valid XML"),
        ('<Rating name="r" maxRating="x"/>', "the Rating tag 'r' has maxRating='x'. Use a number"),
        ('<Number name="n" min="5" max="1"/>', "the Number tag 'n' runs from 5 to 1. Make max"),
        ('<Number name="n" max="ten"/>', "the Number tag 'n' has max='ten'. Use a number"),
        ('<Pairwise name="p" toName="t"/>', "the Pairwise tag 'p' has toName='t'. Name the two"),
        ('<Rating name="r" toName="u"/>', "the Rating tag 'r' does not say .* one of: t."),
        ('<Image name="i" value="$i"/><Rating name="r"/>', "'r' does not say .* one of: t, i."),
        ("", "nothing to answer. Add a control"),
    ],
    ids=lambda text: text[:30],
)
def test_a_config_that_cannot_be_served_is_refused_with_the_tag_and_the_fix(tags, cause):
    with pytest.raises(AcalError, match=cause):
        LabelConfig.parse(f"<View>{TEXT}{tags}</View>").check()


def test_entities_are_not_expanded():
    with pytest.raises(AcalError, match="not valid XML"):
        LabelConfig.parse('<!DOCTYPE a [<!ENTITY b "c">]><View>&b;</View>')


@pytest.mark.parametrize(
    ("tags", "limit"),
    [
        (TEXT + '<TextArea name="a" toName="t"/>', "asks no question that the model can learn"),
        ('<Audio name="t" value="$t"/><Rating name="r"/>', "learns from the answers alone"),
        (TEXT + '<Rating name="r" perRegion="true"/>', "The Rating tag 'r' is answered for"),
        (TEXT + '<Number name="n"/>', "The Number tag 'n' lacks a min or a max"),
        (TEXT + '<Choices name="c" value="$options"/>', "'c' takes options from each task's data"),
    ],
)
def test_what_cannot_be_done_is_said(tags, limit):
    assert limit in " ".join(LabelConfig.parse(f"<View>{tags}</View>").limits)


def test_an_ordinary_config_has_no_limits():
    assert LabelConfig.parse(sample_config()).limits == ()
