"""From a file to tasks' data: which column goes to which field, and which rows are new."""

import json
from types import SimpleNamespace

import pytest

from acal.campaign.imports import add_tasks, place_columns, read_tasks, remember
from acal.data.label_config import LabelConfig
from acal.errors import AcalError
from acal.formats.layout import Layout
from tests.formats.samples import LONG, MFTC, STUDIO_CSV, STUDIO_JSON

TURNS = [{"author": "A", "text": "Hi"}]
STUDIO_TASKS = [{"item_id": str(task["id"])} | task["data"] for task in STUDIO_JSON]
PNG = "https://example.com/a.png"


def config_of(*texts, **tags):
    tags = dict.fromkeys(texts, "Text") | tags
    shown = "".join(f'<{tag} name="{name}" value="${name}"/>' for name, tag in tags.items())
    return LabelConfig.parse(f'<View>{shown}<Rating name="r" toName="{next(iter(tags))}"/></View>')


TEXT, IMAGE, THREE = config_of("text"), config_of(image="Image"), config_of("scene", "ask", "reply")


@pytest.fixture
def place(tmp_path):
    def placed(content, config=TEXT, *chosen, name="a.csv", project=None):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return place_columns(tmp_path / name, config, Layout(texts=chosen), project)

    return placed


@pytest.fixture
def tasks(place):
    def read(content, config=TEXT, *chosen, **more):
        return read_tasks(place(content, config, *chosen, **more), config)

    return read


@pytest.mark.parametrize(
    ("name", "content", "rows"),
    [
        ("a.txt", 'One, two\n\n"Three\nOne, two\n', [{"text": "One, two"}, {"text": '"Three'}]),
        ("a.txt", "[deleted]\n{oh}\n", [{"text": "[deleted]"}, {"text": "{oh}"}]),
        ("a.txt", f"{PNG}\n", [{"text": PNG}]),
        ("a.csv", "text\nOne, two\nThree\n", [{"text": "One, two"}, {"text": "Three"}]),
        ("a.csv", "words\nHi\n", [{"text": "Hi"}]),
        ("a.csv", "id,likes,story\n1,4,Hi\n", [{"item_id": "1", "likes": "4", "text": "Hi"}]),
        ("a.txt", "id\ttext\n007\tHi\n8\t\n", [{"item_id": "007", "text": "Hi"}]),
        ("a.csv", ",text\n0,Hi\n1,Hi\n", [{"text": "Hi"}]),
        ("a.csv", ",text\n52,Hi\n", [{"Unnamed: 0": "52", "text": "Hi"}]),
        ("a.csv", "doc_id,text\n1,A\n1,B\n", [{"doc_id": "1", "text": text} for text in "AB"]),
        ("a.csv", "text,topic\nHi,x\nHi,y\n", [{"text": "Hi", "topic": t} for t in "xy"]),
        ("a.csv", "text,user\nHi,x\nHi,y\n", [{"text": "Hi", "user": user} for user in "xy"]),
        ("a.csv", "text,judge,score\nHi,gpt,5\n", [{"text": "Hi", "judge": "gpt", "score": "5"}]),
        ("a.csv", "text,rater1,rater2\nHi,x,y\n", [{"text": "Hi", "rater1": "x", "rater2": "y"}]),
        (
            "a.csv",
            "id,text,label,annotator\n1,Hi,x,ana\n",
            [{"item_id": "1", "text": "Hi", "label": "x", "annotator": "ana"}],
        ),
        ("a.json", ["Hi"], [{"text": "Hi"}]),
        ("a.json", [{"data": {"text": TURNS, "n": 3}}], [{"text": TURNS, "n": 3}]),
        ("a.json", [{"id": 9, "data": {"id": "x", "text": 5}}], [{"item_id": "x", "text": "5"}]),
        (
            "a.json",
            [{"id": 1, "text": "Hi", "label": ["x"]}],
            [{"item_id": "1", "text": "Hi", "label": ["x"]}],
        ),
        ("a.json", STUDIO_JSON, STUDIO_TASKS),
        ("a.csv", STUDIO_CSV, STUDIO_TASKS),
        (
            "a.json",
            MFTC,
            [{"item_id": "0123", "text": "Look after each other", "corpus": "Sample"}],
        ),
    ],
)
def test_a_task_keeps_all_its_columns(tasks, name, content, rows):
    assert tasks(content, name=name).rows == rows


def test_what_people_typed_into_a_survey_can_be_labelled(tasks):
    rows = [f"2026/01/0{n} 10:00:00,Remark {n},yes,no" for n in (1, 2, 3)]
    content = "\n".join(["Timestamp,Anything else?,Is it clear?,Is it long?", *rows])
    found = tasks(content, TEXT, "Anything else?").rows
    assert [row["text"] for row in found] == ["Remark 1", "Remark 2", "Remark 3"]


@pytest.mark.parametrize(
    ("content", "rows", "left"),
    [
        ("text,worker,label\nHi,ana,x\nHi,ben,y\n", [{"text": "Hi"}], "'worker', 'label'"),
        ("id,text,rater\n1,Hi,ana\n2,Hi,ben\n", [{"text": "Hi"}], "'id', 'rater'"),
        (
            "id,text,topic,user,label\n1,Hi,t,ana,x\n1,Hi,t,ben,y\n2,Hi,u,ana,x\n",
            [{"item_id": n, "text": "Hi", "topic": topic} for n, topic in ("1t", "2u")],
            "'user', 'label'",
        ),
        ("text,ana@example.com,ben@example.com\nHi,x,y\n", [{"text": "Hi"}], "'ana@example.com'"),
        (
            "HITId,WorkerId,Input.text,Answer.tone\nh1,ana,Hi,x\n",
            [{"item_id": "h1", "text": "Hi"}],
            "answers and annotators are not imported",
        ),
    ],
)
def test_answers_give_a_task_for_each_item_and_no_names(tasks, content, rows, left):
    found = tasks(content)
    assert found.rows == rows
    assert any(left in note for note in found.notes)


def test_lines_that_all_have_tabs_are_a_table(place):
    assert place("Nachricht\tVermerk\nDanke\tgeheim\n", name="a.txt").undecided


def test_ids_stay_as_they_are_written(tasks):
    assert [row["item_id"] for row in tasks(LONG).rows] == ["007", "7", "8"]


def test_rows_that_are_left_out_are_counted(tasks):
    blank, repeated = tasks("text,n\nHi,1\n,2\nHi,1\n ,3\n").notes
    assert "nothing to show are left out: 2, the first being row 3" in blank
    assert "repeat an earlier row are left out: 1, the first being row 4" in repeated


@pytest.mark.parametrize(
    ("content", "config", "chosen", "row"),
    [
        ("Reply,ASK,scene\nr,a,s\n", THREE, (), {"scene": "s", "ask": "a", "reply": "r"}),
        *(
            ("ask,scene,answer\na,s,r\n", THREE, chosen, {"scene": "s", "ask": "a", "reply": "r"})
            for chosen in (["reply=answer"], ["answer"], ["ask", "scene", "answer"])
        ),
        ("x,y,z\na,s,r\n", THREE, "yxz", {"scene": "s", "ask": "a", "reply": "r"}),
        (
            "ask,scene,reply\na,s,r\n",
            THREE,
            ["reply="],
            {"scene": "s", "ask": "a", "reply": "", "data.reply": "r"},
        ),
        ("text,body\nsecret,Hi\n", TEXT, ["body"], {"text": "Hi", "data.text": "secret"}),
        ("a,b\nHi,you\n", TEXT, "ab", {"text": "Hi\n\nyou", "a": "Hi", "b": "you"}),
        ("a=b,c\nHi,you\n", TEXT, ["a=b"], {"text": "Hi", "c": "you"}),
        ("item,kind\napple,fruit\n", TEXT, ["item"], {"text": "apple", "kind": "fruit"}),
        (f"url,title\n{PNG},A red box\n", IMAGE, (), {"image": PNG, "title": "A red box"}),
        ("url,n\nhttp://example.com/7,1\n", IMAGE, (), {"image": "http://example.com/7", "n": "1"}),
        (f"a,b\n{PNG},Hi\n", config_of("text", image="Image"), (), {"image": PNG, "text": "Hi"}),
        (f"a,b\n{PNG},Hi\n", config_of("text", image="Image"), "ab", {"image": PNG, "text": "Hi"}),
        ("story\nHi\n", config_of("text", title="Header"), (), {"text": "Hi", "title": ""}),
    ],
)
def test_columns_go_to_fields_by_name_kind_or_choice(tasks, content, config, chosen, row):
    assert tasks(content, config, *chosen).rows == [row]


@pytest.mark.parametrize(
    ("content", "config", "field"),
    [
        ("id,a,b\n1,Hi,A long note that reads very much like prose\n", TEXT, "text"),
        ("text,text\nHi,secret\n", TEXT, "text"),
        ("id,label\n1,rude\n", TEXT, "text"),
        (f"id,url\n1,{PNG}\n", TEXT, "text"),
        ("ask,scene,gold\na,s,r\n", THREE, "reply"),
        (f"a,b\n{PNG},{PNG}\n", IMAGE, "image"),
        ("id,title\n1,A red box\n", IMAGE, "image"),
        ("yes,red\nno,red\nyes,blue\nno,blue\n", config_of("column_1"), "column_1"),
    ],
)
def test_anything_else_is_asked_and_each_offer_works(tasks, content, config, field):
    with pytest.raises(AcalError, match=f"goes to the field '{field}'") as refusal:
        tasks(content, config)
    for fix in refusal.value.note.fixes:
        assert tasks(content, config, *fix.options["text_columns"]).rows[0][field]


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        (["answer=x"], "no field 'answer'"),
        (["reply=w"], "no column 'w'"),
        (["x"], "Cannot tell to which of the fields"),
        (["scene=", "ask=", "reply="], "nothing to show in any row"),
    ],
)
def test_a_choice_that_does_not_fit_is_refused(tasks, chosen, message):
    with pytest.raises(AcalError, match=message):
        tasks("x,y,z\na,s,r\n", THREE, *chosen)


def test_a_project_remembers_its_choices(fresh, place):
    def shown(content, *chosen, **more):
        placement = place(content, TEXT, *chosen, project=fresh, **more)
        remember(fresh, placement) if not placement.undecided else None
        return placement.columns.get("text")

    assert shown("body,text\nHi,secret\n", "body") == ("body",)
    assert shown("A line\n", name="a.txt") == ("text",)
    assert shown("message\nHi\n") == ("message",)
    assert shown("text,Body\nsecret,Hi\n") == ("Body",)
    assert shown("message,body\nHi,Ho\n") is None
    assert shown("message,body\nHi,Ho\n", "message", "body") == ("message", "body")
    assert shown("body,notes,message\nHi,secret,Ho\n") == ("message", "body")


def test_a_column_that_tasks_hide_is_not_shown_unasked(fresh, place):
    with fresh.store() as store:
        task = store.tasks.all()[0]
        task.data = task.data | {"notes": "secret", "data.text": "secret"}
    for content in ("id,Notes\n1,secret\n", "id,text\n1,secret\n"):
        assert place(content, project=fresh).undecided
    assert not place("id,message\n1,Hi\n", project=fresh).undecided
    assert not place("Hi\n", project=fresh, name="a.txt").undecided


EMAIL, CHAT = ({"text": "Hi", "channel": channel} for channel in ("email", "chat"))


@pytest.mark.parametrize(
    ("present", "rows", "new"),
    [
        ([], [EMAIL, CHAT], [EMAIL, CHAT]),
        ([CHAT], [EMAIL, CHAT], [EMAIL]),
        ([{"text": "Hi "}], [EMAIL, CHAT], [CHAT]),
        ([EMAIL, CHAT], [{"text": "Hi"}], []),
        ([EMAIL | {"item_id": 1}], [CHAT | {"item_id": "1"}], []),
        ([EMAIL | {"item_id": "1"}], [EMAIL | {"item_id": "2"}], [EMAIL | {"item_id": "2"}]),
    ],
)
def test_each_row_is_added_once(present, rows, new):
    held = list(present)

    def create_once(project, part, after):
        held.extend(task["data"] for task in part)
        return [len(held)]

    studio = SimpleNamespace(tasks=SimpleNamespace(create_once=create_once))
    added = [add_tasks(studio, 1, TEXT, dict(enumerate(held)), rows).added for _ in range(2)]
    assert (held, added) == (present + new, [len(new), 0])
