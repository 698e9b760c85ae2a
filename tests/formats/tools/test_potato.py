import json

import pandas as pd
import pytest

from acal.errors import AcalError
from acal.formats.reader import read
from tests.formats.samples import TEAM, TEAM_ROWS, TEXTS, by_text, lines, noted, sheet, votes

TICKS = {
    "true": lambda label: "true",
    "its name": lambda label: label,
    "its full name": lambda label: f"tone:::{label}",
    "its key": {"rude": "1", "polite": "2"}.get,
}


def instance(item, labels, spans=(), text="Ely is far"):
    given = {"label_annotations": labels, "span_annotations": list(spans)}
    return {"id": item, "displayed_text": text, "behavioral_data": {}} | given


def merged(who, item, labels, spans=()):
    record = instance(item, labels, spans)
    return {"user_id": who, "instance_id": record.pop("id")} | record


def own(who, tick=TICKS["true"]):
    given = enumerate(zip(TEXTS, TEAM[who], strict=True))
    return lines(instance(n, {"tone": {x: tick(x)}}, text=text) for n, (text, x) in given)


def state(who, labels, spans=None, **more):
    pairs = {
        item: [[{"schema": s, "name": name}, value] for s, name, value in given]
        for item, given in labels.items()
    }
    saved = {"instance_id_to_label_to_value": pairs, "instance_id_to_span_to_value": spans or {}}
    return {"user_id": who, "current_instance_index": 0} | saved | more


@pytest.fixture
def folders(tmp_path, save):
    def write(contents, name="annotated_instances.jsonl"):
        for who in contents:
            (tmp_path / who).mkdir()
        return [save(content, f"{who}/{name}") for who, content in contents.items()]

    return write


@pytest.mark.parametrize("tick", TICKS)
def test_each_folder_is_a_person(folders, tick):
    files = folders({who: own(who, TICKS[tick]) for who in TEAM})
    assert by_text(read(files)) == TEAM
    assert by_text(read(files[1])) == {"ben": TEAM["ben"]}


def test_files_that_were_renamed_into_one_folder_are_still_a_person_each(save):
    assert by_text(read([save(own(who), f"{who}.jsonl") for who in TEAM])) == TEAM


@pytest.mark.parametrize("tick", TICKS)
def test_the_merged_table_has_a_column_for_each_option(save, tick):
    rows = (
        (who, n, text, *(TICKS[tick](x) if x == label else "" for x in ("rude", "polite")), "")
        for n, text, who, label in TEAM_ROWS
    )
    header = (
        "user",
        "instance_id",
        "displayed_text",
        "tone:::rude",
        "tone:::polite",
        "I agree:::Yes",
    )
    pages = [("ana", page, "Hello", "", "", "true") for page in ("consent.html", "q_testing_Yes")]
    annotations = read(save(sheet(header, *rows, *pages)))
    assert by_text(annotations) == TEAM
    assert [question.name for question in annotations.questions] == ["tone"]
    assert "2 survey page or test answers" in annotations.read_as


def test_every_kind_of_input_of_version_1(save):
    span = {"start": 0, "end": 3, "span": "Ely", "annotation": "TOWN"}
    first = {
        "topics": {"time": "1", "cost": "2", "free_response": "Mostly the wait"},
        "clear": {"scale_10": "0"},
        "slider": {"warmth": "1"},
        "count": {"text_box": "7"},
        "size": {"select-one": "big"},
        "grid": {"fluent": "1", "true": "2"},
    }
    second = {
        "topics": {"time": "1"},
        "clear": {"bad_text": "0"},
        "slider": {"warmth": "3"},
        "why": {"text_box": "Curt"},
        "grid": {"fluent": "2", "true": "2"},
    }
    records = [merged("a", "i", first, [span]), merged("b", "i", second)]
    rows = [
        {"user": r["user_id"], "instance_id": "i", "displayed_text": r["displayed_text"]}
        | {f"{s}:::{o}": v for s, given in r["label_annotations"].items() for o, v in given.items()}
        | {"span_annotation:::TOWN": r["span_annotations"]}
        for r in records
    ]
    for content in (lines(records), pd.DataFrame(rows).to_csv(index=False)):
        found = read(save(content))
        given = found.table.groupby("question")["label"].agg(list).to_dict()
        assert given == {
            "topics.time": ["yes", "yes"],
            "topics.cost": ["yes", "no"],
            "clear": ["10"],
            "warmth": ["1", "3"],
            "count": ["7"],
            "size": ["big"],
            "grid.fluent": ["1", "2"],
            "grid.true": ["2", "2"],
        }
        assert set(found.table["rationale"]) == {"Mostly the wait", "Curt"}
        assert found.spans[["annotator_id", "label", "end"]].to_numpy().tolist() == [
            ["a", "TOWN", 3]
        ]
        assert found.span_questions[0].text_column == "displayed_text"


def test_version_2_keeps_a_state_for_each_person(folders):
    span = {"schema": "places", "name": "TOWN", "title": "Town", "start": 0, "end": 3}
    states = {
        "a": state("a", {"i": [("tone", "rude", "rude"), ("warmth", "slider", "1")]}),
        "b": state("b", {"i": [("tone", "polite", "on")]}, {"i": [[span, "TOWN"]]}),
        "idle": state("idle", {}),
        "bot": state("bot", {"i": [("tone", "rude", "rude")]}, origin={"kind": "llm"}),
    }
    found = read(folders(states, "user_state.json"))
    assert votes(found, "tone") == [("i", "a", "rude"), ("i", "b", "polite")]
    assert votes(found, "warmth") == [("i", "a", "1")]
    assert found.spans[["annotator_id", "question", "label"]].to_numpy().tolist() == [
        ["b", "places", "TOWN"]
    ]
    assert "1 machine answer" in found.read_as


def test_the_exports_of_version_2(save):
    span = {"schema": "places", "name": "TOWN", "start": 0, "end": 3, "text": "Ely"}
    given = {"a": ("No.", "2", [span]), "b": ("Yes", "5", [])}
    records = [
        {"instance_id": "i", "user_id": who, "spans": {"places": spans}, "links": {}}
        | {"labels": {"fair": {fair: fair}, "clear": {point: point}}}
        for who, (fair, point, spans) in given.items()
    ]
    table = sheet(
        ("instance_id", "user_id", "fair.No.", "clear.2", "places._spans", "fair.Yes", "clear.5"),
        ("i", "a", "No.", "2", json.dumps([span]), "", ""),
        ("i", "b", "", "", "", "Yes", "5"),
    )
    for content in (lines(records), table):
        found = read(save(content))
        assert votes(found, "fair") == [("i", "a", "No."), ("i", "b", "Yes")]
        assert votes(found, "clear") == [("i", "a", "2"), ("i", "b", "5")]
        assert found.spans["label"].tolist() == ["TOWN"]


def test_a_choice_that_potato_resolved_counts_once(save):
    header = ("instance_id", "user_id", "clear.2", "clear.5", "clear")
    found = read(save(sheet(header, ("i", "a", 2, 5, 2), ("i", "b", "", 5, ""))))
    assert votes(found) == [("i", "a", "2"), ("i", "b", "5")]


def test_a_drawing_is_no_label(save):
    labels = {"tone": {"rude": "true"}, "boxes": {"_data": json.dumps([{"x": 1, "y": 2}])}}
    found = read(save(lines([merged("a", "i", labels)])))
    assert [question.name for question in found.questions] == ["tone"]
    assert noted(found, "not read: 'boxes._data'")


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        ({"tone": "rude"}, "row 1: the answers are not as Potato"),
        ({"grid": {"fluent": "1", "brief": "2"}}, "ratings or the keys"),
    ],
)
def test_what_cannot_be_told_is_refused(save, labels, words):
    with pytest.raises(AcalError, match=words):
        read(save(lines([merged("a", "i", labels)])))


def test_a_table_with_potatos_ids_is_not_claimed(save):
    table = sheet(("instance_id", "user_id", "label"), (1, "a", "x"), (1, "b", "y"))
    assert "Potato" not in read(save(table)).read_as


def test_the_header_may_be_retyped(save):
    table = sheet(("User", "Instance Id", "tone:::rude"), ("a", 1, "true"))
    assert votes(read(save(table))) == [("1", "a", "rude")]
