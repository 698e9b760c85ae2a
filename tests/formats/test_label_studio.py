import json

import pandas as pd
import pytest

from acal.data.questions import Question
from acal.errors import AcalError
from acal.formats.cells import as_text
from acal.formats.reader import read
from tests.formats.samples import (
    STUDIO_CSV,
    STUDIO_JSON,
    STUDIO_MIN,
    annotation,
    answers,
    choice,
    noted,
    task,
    votes,
)

FLAT = "id,annotator,annotation_id,text"


@pytest.mark.parametrize(
    "content", [STUDIO_JSON, STUDIO_MIN, STUDIO_CSV], ids=["json", "min", "csv"]
)
def test_all_exports_agree(save, content):
    annotations = read(save(content))
    assert set(annotations.questions) == {
        Question("tone", ("polite", "rude")),
        Question("stars", tuple("12345"), "ordinal"),
        Question("topics.cost", ("no", "yes")),
        Question("topics.time", ("no", "yes")),
    }
    assert votes(annotations, "stars") == [("11", "3", "2"), ("11", "4", "4"), ("12", "3", "5")]
    assert votes(annotations, "topics.cost") == [
        ("11", "3", "yes"),
        ("11", "4", "no"),
        ("12", "3", "no"),
    ]
    assert annotations.texts()[2] == ("Nobody saw this one",)


def test_overlapping_exports_count_each_answer_once_and_edits_win(save):
    edited = [task(11, "The bus was late again", annotation(1, 3, choice("polite"), day=2))]
    annotations = read([save(edited, "new"), save(STUDIO_JSON, "old"), save(STUDIO_CSV)])
    assert [label for *_, label in votes(annotations, "tone")] == ["polite"] * 3


def test_skips_are_missing_and_authors_may_be_objects(save):
    author = {"id": 3, "email": "annotator-1@example.com"}
    skipped = annotation(2, 4, choice("rude"), was_cancelled=True)
    annotations = read(save([task(1, "Hi", annotation(1, author, choice("polite")), skipped)]))
    assert votes(annotations) == [("1", "annotator-1@example.com", "polite")]


def test_marks_left_by_a_campaign(save):
    mark = {"random": True, "round": 3, "strategy": "entropy", "answered_at": "2025-02-01T08:00Z"}
    remark = {"from_name": "why", "type": "textarea", "value": {"text": ["Curt"]}}
    export = [
        task(
            1,
            "Hi",
            annotation(1, 3, choice("rude", **mark), remark),
            annotation(2, 4, choice("polite"), ground_truth=True),
            annotation(3, 9, choice("rude", final=True)),
        ),
        task(2, "Bye", annotation(4, 3, choice("rude")), meta={"acal": {"discarded": True}}),
    ]
    flat = f"{FLAT},tone,updated_at\n" + "".join(
        f"{row},rude,2025-03-01T10:00:00Z\n" for row in ("1,3,1,Hi", "1,9,3,Hi", "2,3,4,Bye")
    )
    annotations = read([save(export, "full"), save(flat)])
    assert votes(annotations) == [("1", "3", "rude"), ("1", "4", "polite")]
    routed, other = (row for _, row in annotations.table.iterrows())
    assert (routed["random"], routed["round"], routed["strategy"]) == (True, 3, "entropy")
    assert routed["created_at"] == pd.Timestamp("2025-02-01T08:00Z")
    assert json.loads(routed["other"]) == [remark]
    assert not other["random"]
    assert annotations.final_labels.to_numpy().tolist() == [["1", "tone", "rude"]]
    assert list(annotations.items.index) == ["1"]
    assert noted(annotations, "Discarded tasks are left out: '2'")


def test_the_config_declares_what_an_export_cannot(save):
    config = save(
        '<View><HyperText name="text" value="$text"/><Choices name="tone" toName="text" '
        'choice="multiple"><Choice value="rude"/><Choice value="odd"/></Choices></View>',
        "config.xml",
    )
    export = save([task(1, "<b>Hi</b>", annotation(1, 3, choice("rude")))])
    annotations = read(export, label_config=config)
    assert answers(annotations) == [("1", "3", "tone.odd", "no"), ("1", "3", "tone.rude", "yes")]
    assert annotations.texts() == [("Hi",)]


def test_an_id_in_the_tasks_data_is_kept(save):
    full = [task(1, "Hi", annotation(1, 3, choice("rude"))) | {"data": {"item_id": "007"}}]
    for content in (full, f"{FLAT},tone,item_id\n1,3,1,Hi,rude,007\n"):
        assert read(save(content)).table["source_id"].tolist() == ["007"]
        assert votes(read(save(content), item_column="item_id")) == [("007", "3", "rude")]


def test_a_dialogue_is_read_turn_by_turn(save):
    turns = [{"author": "A", "text": "Hi"}, {"author": "B", "text": "Go"}]
    assert read(save([task(1, turns, annotation(1, 3, choice("rude")))])).texts() == [
        ("A: Hi\nB: Go",)
    ]


def test_flat_columns_that_could_be_data_or_answers(save):
    path = save(f"{FLAT},site,tone\n1,3,1,Hi,web,rude\n2,3,2,Bye,app,polite\n")
    with pytest.raises(AcalError, match=r"'site', 'tone'.*label_column="):
        read(path)
    assert read(path, label_column="tone").question().name == "tone"
    unlabelled_row_tells = save(path.read_text() + "3,,,Oh,web,\n")
    assert [question.name for question in read(unlabelled_row_tells).questions] == ["tone"]


def test_an_annotation_without_an_author_is_refused(save):
    with pytest.raises(AcalError, match="task 1: an annotation has no completed_by"):
        read(save([task(1, "Hi", annotation(1, None, choice("rude")))]))


def part(name, kind, **value):
    return {"from_name": name, "to_name": "text", "type": kind, "value": value}


SPAN = {"start": 0, "end": 3, "text": "The", "labels": ["DET"]}
BOX = {"x": 1, "y": 2, "width": 3, "height": 4, "rectanglelabels": ["bus"]}


def every_kind(number, side, leaf, why):
    return [
        part("score", "number", number=number),
        part("better", "pairwise", selected=side),
        part("topic", "taxonomy", taxonomy=[["travel", leaf]]),
        part("words", "labels", **SPAN),
        part("why", "textarea", text=[why]),
    ]


RESULTS = [
    every_kind(73, "left", "bus", "It was so very late"),
    every_kind(12.5, "right", "rail", "No reason that I can give"),
]
EVERY_KIND = [task(5, "The bus", *(annotation(n, n, *r) for n, r in enumerate(RESULTS, 1)))]
EVERY_KIND[0]["data"] |= {"audio": "/data/upload/1/a.wav", "shop": {"town": "Ely"}}
EVERY_KIND_MIN = [
    EVERY_KIND[0]["data"]
    | {"id": 5, "annotator": n, "annotation_id": n}
    | {p["from_name"]: [p["value"]] for p in result[:4]}
    | {"why": result[4]["value"]["text"][0]}
    for n, result in enumerate(RESULTS, 1)
]
EVERY_KIND_CSV = pd.DataFrame(EVERY_KIND_MIN).map(as_text).to_csv(index=False)
CONFIG = """<View><Text name="text" value="$text"/><Audio name="audio" value="$audio"/>
<Number name="score" toName="text" slider="true"/><Pairwise name="better" toName="text,audio"/>
<Taxonomy name="topic" toName="text"><Choice value="travel"><Choice value="bus"/>
<Choice value="rail"/></Choice><Choice value="food"/></Taxonomy>
<Labels name="words" toName="text"><Label value="DET"/></Labels>
<TextArea name="why" toName="text"/></View>"""


@pytest.mark.parametrize("has_config", [False, True])
@pytest.mark.parametrize(
    "content", [EVERY_KIND, EVERY_KIND_MIN, EVERY_KIND_CSV], ids=["json", "min", "csv"]
)
def test_every_kind_of_control(save, content, has_config):
    config = save(CONFIG, "config.xml") if has_config else None
    annotations = read(save(content), label_config=config)
    assert annotations.votes("score").number.tolist() == [73, 12.5]
    assert annotations.question("score").scale == "interval"
    assert votes(annotations, "better") == [("5", "1", "left"), ("5", "2", "right")]
    assert votes(annotations, "topic.level2")[1] == ("5", "2", "travel > rail")
    assert annotations.spans[["annotator_id", "label", "span_text"]].to_numpy().tolist() == [
        ["1", "DET", "The"],
        ["2", "DET", "The"],
    ]
    assert annotations.rows("score")["rationale"].tolist()[0] == "It was so very late"
    assert annotations.items.loc["5", "shop"] == '{"town": "Ely"}'
    assert (annotations.text_columns, annotations.media_columns) == (("text",), {"audio": "audio"})


def test_one_question_can_be_picked_among_spans(save):
    assert read(save(EVERY_KIND), question="score").spans is None
    spans = read(save(EVERY_KIND), question="words")
    assert (spans.questions, len(spans.spans), len(spans.unlabelled)) == ((), 2, 2)


def test_boxes_are_answers_too(save):
    export = [task(1, "", annotation(1, 3, part("box", "rectanglelabels", **BOX)))]
    flat = [{"id": 1, "annotator": 3, "annotation_id": 1, "image": "a.png", "box": [BOX]}]
    for content in (export, flat):
        annotations = read(save(content))
        assert json.loads(annotations.unlabelled["other"][0])[0]["value"] == BOX
        assert "1 annotator, 1 item, 1 answer" in annotations.read_as


def test_a_flat_columns_name_does_not_make_it_an_answer(save):
    rows = f"{FLAT},label,tone\n1,3,1,Hi,gold,rude\n2,3,2,Bye,gold,rude\n"
    with pytest.raises(AcalError, match=r"'label', 'tone'.*label_column=.*label_config="):
        read(save(rows))
    annotations = read(save(rows + "1,4,3,Hi,gold,polite\n"))
    assert [question.name for question in annotations.questions] == ["tone"]
    assert noted(annotations, "Not read as questions: 'label'")


def test_flat_data_is_no_answer_where_people_only_typed(save):
    rows = "1,3,1,Hi,web,One way to put this\n1,4,2,Hi,web,Another way to put it\n"
    with pytest.raises(AcalError, match="'site', 'summary'"):
        read(save(f"{FLAT},site,summary\n{rows}"))


def test_one_persons_flat_export_with_ids_of_its_own(save):
    rows = "1,3,1,Hi,a7,rude\n2,3,2,Oh,b2,rude\n3,3,3,Bye,c9,polite\n"
    assert read(save(f"{FLAT},uid,tone\n{rows}")).question().name == "tone"
