import pytest

from tests.data.results import config

TURNS = [{"text": "Hi", "author": "A", "model": "m1"}, {"text": "Yes", "author": "B"}]
REPEATED = '<Repeater on="$turns"><Text name="t{{idx}}" value="$turns[{{idx}}].text"/></Repeater>'
DATA = {"a": {"b": "shown", "gold": 1}, "q": "Why?", "turns": TURNS, "link": "/data/x", "n": 0}


@pytest.mark.parametrize(
    ("tags", "text", "copied"),
    [
        ('<Text name="t" value="$a.b"/>', ("shown",), {"a": {"b": "shown"}}),
        ('<Text name="t" value="Q: $q A: $n."/>', ("Q: Why? A: 0.",), {"q": "Why?", "n": 0}),
        ('<Text name="t" value="$turns[1].text"/>', ("Yes",), {"turns": [None, {"text": "Yes"}]}),
        ('<Text name="t">$q</Text><Style>a[b$c]</Style>', ("Why?",), {"q": "Why?"}),
        ('<Text name="t" value="$link" valueType="url"/>', (), {"link": "/data/x"}),
        ('<Text name="t" value="$link" resolver="csv|column=1"/>', (), {"link": "/data/x"}),
        ('<HyperText name="t"><b>$q</b> $n</HyperText>', ("Why? 0",), {"q": "Why?", "n": 0}),
        ('<Table name="t" value="$a"/>', ("b: shown\ngold: 1",), {"a": DATA["a"]}),
        ('<Header value="$q"/><Image name="i" valueList="$x"/>', ("Why?",), {"q": "Why?", "x": []}),
        ('<Text name="t" value="$no.such"/>', ("",), {"no": {"such": ""}}),
        (REPEATED, ("Hi\nYes",), {"turns": [{"text": "Hi"}, {"text": "Yes"}]}),
        (
            '<Paragraphs name="t" value="$turns"/>',
            ("A: Hi\nB: Yes",),
            {"turns": [{"text": "Hi", "author": "A"}, TURNS[1]]},
        ),
        (
            '<TimeSeries name="t" timeColumn="n"><Channel column="q"/></TimeSeries>',
            (),
            {"q": "Why?", "n": 0},
        ),
    ],
)
def test_the_text_is_what_is_shown_and_a_copy_holds_no_more(tags, text, copied):
    parsed = config("", tags)
    assert parsed.text(DATA) == text
    assert parsed.shown_data(DATA) == copied
    assert parsed.text(copied) == text


def test_fixed_words_count_only_where_offsets_need_them():
    shown = '<Text name="t" value="Post: $q"/>'
    assert config("", shown).text(DATA) == ("Why?",)
    assert config('<Labels name="l" toName="t"/>', shown).text(DATA) == ("Post: Why?",)


def test_media_come_by_kind_with_their_links():
    tags = '<Image name="i" valueList="$pages"/><Audio name="s" value="$a.b"/><Pdf value="$pdf"/>'
    parsed, data = config(tags), DATA | {"text": "Look", "pages": ["1.png", "2.png"]}
    assert [(media.kind, media.links(data)) for media in parsed.media_fields] == [
        ("image", ["1.png", "2.png"]),
        ("audio", ["shown"]),
        ("other", []),
    ]
    assert parsed.content(data) == ("Look", "1.png")


def test_tasks_are_alike_only_if_all_that_they_show_is():
    parsed = config('<Header value="$who"/><Image name="i" value="$image"/>')
    task = {"text": "So  true", "who": "Ann", "image": "1.png"}
    assert parsed.appearance(task) == parsed.appearance(task | {"text": "So true ", "gold": 1})
    assert parsed.appearance(task) != parsed.appearance(task | {"who": "Bo"})
    assert parsed.appearance(task) != parsed.appearance(task | {"image": "2.png"})
    assert parsed.shows_nothing({"text": " ", "gold": "x"})
    assert not parsed.shows_nothing({"image": "1.png"})


def test_completing_a_task_keeps_what_is_not_shown():
    assert config("", '<Text name="t" value="$a.c"/>').completed(DATA) == DATA | {
        "a": {"b": "shown", "gold": 1, "c": ""}
    }


def test_a_text_of_several_fields_does_not_displace_one_of_them():
    parsed = config("", '<Text name="q" value="$q ($n)"/><Text name="plain" value="$q"/>')
    assert parsed.text(DATA) == ("Why? (0)", "Why?")
