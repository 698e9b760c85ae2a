import pytest

from acal.demo.sample import sample_config
from acal.errors import AcalError
from acal.label_config import LabelConfig, chosen_values
from acal.questions import Question

RICH = LabelConfig.parse(
    """<View><Header value="By $author"/><HyperText name="page" value="$html"/>
    <Paragraphs name="chat" value="$turns" nameKey="who" textKey="said"/>
    <Choices name="safe" toName="page"><Choice value="It is" alias="yes"/><Choice value="No"/></Choices>
    <Rating name="stars" toName="page" maxRating="3"/>
    <Choices name="topics" toName="page" choice="multiple"><Choice value="food"/></Choices>
    <View visibleWhen="choice-selected" whenTagName="safe">
      <Choices name="why" toName="page" choice="multiple"><Choice value="rude"/></Choices></View>
    <Choices name="span" toName="page" perRegion="true"><Choice value="a"/><Choice value="b"/></Choices>
    </View>"""  # noqa: E501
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


@pytest.mark.parametrize(
    ("xml", "cause"),
    [
        ("<View>", "not valid XML"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><View>&b;</View>', "not valid XML"),
        ('<View><Text name="t" value="$t"/><TextArea name="a" toName="t"/></View>', "no Choices"),
        ('<View><Image name="i" value="$i"/><Rating name="r" toName="i"/></View>', "no Text"),
        ('<View><Text name="t" value="$t"/><Rating name="r" maxRating="x"/></View>', "maxRating"),
    ],
)
def test_an_unusable_config_is_refused(xml, cause):
    with pytest.raises(AcalError, match=cause):
        LabelConfig.parse(xml)
