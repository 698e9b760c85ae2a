import csv
import json
import math
from dataclasses import replace

import pandas as pd
import pytest

from acal.data.annotations import Annotations
from acal.data.questions import Question
from acal.errors import AcalError
from acal.formats.export import FORMATS, export
from acal.formats.pseudonyms import default_key, pseudonymise, pseudonyms
from acal.formats.reader import read, refine
from acal.formats.spreadsheet import protect
from tests.formats.samples import LONG, answers

FIRST, SECOND = "annotator-1@example.com", "annotator-2@example.com"
INDIVIDUAL = [name for name in FORMATS if name not in ("soft-labels", "crowd-kit")]


@pytest.fixture(scope="module")
def campaign():
    table = pd.DataFrame(
        {
            "item_id": ["1", "1", "2", "2", "1"],
            "annotator_id": [FIRST, SECOND, FIRST, SECOND, FIRST],
            "question": ["abuse"] * 4 + ["tone"],
            "label": ["-3", "1", "1", "1", "@odd"],
            "source_id": ["007", "007", "", "", "007"],
            "created_at": pd.Timestamp("2025-03-01T10:00:00.25Z").as_unit("us"),
            "lead_time": [1.5, 2, None, 3, 1.5],
            "round": pd.array([1, 1, None, 2, 1], dtype="Int64"),
            "strategy": "entropy",
            "random": [True, True, False, False, True],
            "other": ["", f'["Ask {FIRST}"]', "", "", ""],
        }
    )
    people = {"age": ["30", None], "Full name": ["First", "Second"], "contact": [FIRST, SECOND]}
    return Annotations(
        table,
        (Question("abuse", ("-3", "-1", "1"), "ordinal"), Question("tone", ("plain", "@odd"))),
        pd.DataFrame(
            {"title": ["=1+1", "Hi", "x"], "body": ["'-a\r\nb", "", "y"]}, index=list("123")
        ),
        pd.DataFrame(people, index=[FIRST, SECOND]),
        ("title", "body"),
        title='Abuse: a "study"',
        instructions="Rate it | be *fair*. Ask manager@example.com.",
        routing=f"At random, except for {SECOND}.",
        final_labels=pd.DataFrame({"item_id": ["1"], "question": ["abuse"], "label": ["-3"]}),
    )


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("name", INDIVIDUAL)
def test_individual_labels_read_back(campaign, tmp_path, name):
    export(campaign, out := tmp_path / "out", name, identify=True, final_labels=True)
    back = read(out)
    assert answers(back) == answers(campaign)
    assert (back.text_columns, sorted(back.texts())) == (("title", "body"), campaign.texts()[:2])
    assert back.final_labels.to_numpy().tolist() == [["1", "abuse", "-3"]]
    if name in ("parquet", "huggingface", "lewidi"):
        assert back.questions == campaign.questions
        export(one := refine(campaign, question="tone"), out := tmp_path / "one", name)
        assert read(out).questions == one.questions


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".parquet"])
def test_long_formats_keep_how_each_answer_was_routed(campaign, tmp_path, suffix):
    export(campaign, out := tmp_path / f"out{suffix}", identify=True, attributes=True)
    back = read(out)
    pd.testing.assert_frame_equal(back.table, campaign.table)
    assert back.annotators["age"].fillna("?").tolist() == ["30", "?"]


def test_the_default_is_the_plain_table(save, tmp_path):
    export(read(save(LONG)), out := tmp_path / "out", identify=True)
    assert out.read_text(encoding="utf-8") == LONG


@pytest.mark.parametrize("name", FORMATS)
def test_nobody_is_named_by_default(campaign, tmp_path, name):
    out = tmp_path / "out"
    export(refine(campaign, question="abuse"), out, name, attributes=FORMATS[name].holds_attributes)
    for path in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
        content = path.read_bytes()
        if content.startswith(b"PAR1"):
            content += pd.read_parquet(path).to_csv().encode()
        assert b"example.com" not in content
        assert b"Second" not in content
        assert b"final_label" not in content


def test_attributes_leave_only_on_request(campaign, tmp_path):
    for attributes in (False, True):
        export(campaign, out := tmp_path / "out.csv", attributes=attributes)
        assert ("annotator.age" in rows(out)[0]) == attributes
    with pytest.raises(AcalError, match="no place for annotators' attributes"):
        export(campaign, out, "wide", attributes=True)


def test_pseudonyms_depend_only_on_the_person_and_the_key(campaign):
    name = pseudonyms([FIRST], "key")[FIRST]
    assert name == "annotator-1fb162f2aa"
    assert pseudonyms(["newcomer", FIRST], "key")[FIRST] == name != pseudonyms([FIRST], "k")[FIRST]
    once = pseudonymise(campaign, "key")
    assert answers(pseudonymise(once, "another key")) == answers(once)


def test_without_a_key_one_is_made_and_kept_private(tmp_path, monkeypatch):
    monkeypatch.delenv("ACAL_PSEUDONYM_KEY")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    key = default_key()
    (kept,) = (tmp_path / "acal").iterdir()
    assert (default_key(), kept.stat().st_mode & 0o077) == (key, 0)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(kept))
    with pytest.raises(AcalError, match="Set ACAL_PSEUDONYM_KEY"):
        default_key()


def test_formulas_stay_text_and_numbers_stay_numbers(campaign, tmp_path):
    export(campaign, out := tmp_path / "out.csv")
    first, *_, last = rows(out)
    assert (first["text.title"], first["label"], last["label"]) == ("'=1+1", "-3", "'@odd")
    cells = ["-1+2", " +A1", "\tx", "-2.5", "a=b"]
    assert list(map(protect, cells)) == ["'-1+2", "' +A1", "'\tx", "-2.5", "a=b"]


def test_soft_labels(campaign, tmp_path):
    export(campaign, out := tmp_path / "out.csv", "soft-labels")
    split, agreed, _ = rows(out)
    assert [split[f"count_{label}"] for label in ("-3", "-1", "1")] == ["1", "0", "1"]
    assert split["source_id"] == "007"
    assert (split["share_1"], split["estimate_1"], split["annotations"]) == ("0.5", "0.5", "2")
    assert (float(split["entropy"]), agreed["entropy"]) == (pytest.approx(math.log(2)), "0")
    with pytest.raises(AcalError, match="holds soft labels"):
        read(out)


def test_crowd_kit_takes_one_question(campaign, tmp_path):
    with pytest.raises(AcalError, match=r"'abuse', 'tone'.*question="):
        export(campaign, tmp_path / "out.csv", "crowd-kit")
    assert not list(tmp_path.iterdir())
    export(
        refine(campaign, question="tone"), out := tmp_path / "out.csv", "crowd-kit", identify=True
    )
    assert rows(out) == [{"task": "1", "worker": FIRST, "label": "@odd", "source_id": "007"}]


def test_lewidi_has_the_shared_tasks_keys(campaign, tmp_path):
    export(campaign, out := tmp_path / "out.json", identify=True)
    entry = json.loads(out.read_text())["1"]
    assert entry["annotations"] == {FIRST: "-3", SECOND: "1"}
    assert entry["soft_label"] == {"-3": 0.5, "-1": 0, "1": 0.5}
    out.write_text(out.read_text().replace('"version": 1', '"version": 2'))
    with pytest.raises(AcalError, match="newer acal"):
        read(out)


def test_splits_are_by_text_and_stable_as_data_grows(tmp_path):
    def splits(size):
        made = [(n, who, "x", f"Text {n // 2}") for n in range(size) for who in "ab"]
        frame = pd.DataFrame(made, columns=["item_id", "worker", "label", "text"])
        export(read(frame), out := tmp_path / str(size), "huggingface")
        files = out.glob("data/*.parquet")
        return {(text, path.stem) for path in files for text in pd.read_parquet(path)["text"]}

    small, large = splits(100), splits(400)
    assert small < large
    assert len(large) == 200
    assert 140 < sum(split == "train" for _, split in large) < 180


def test_the_data_card(campaign, tmp_path):
    given = replace(campaign, items=campaign.items.assign(split=["train", "dev", ""]))
    export(given, out := tmp_path / "out", "huggingface")
    card = (out / "README.md").read_text(encoding="utf-8")
    for part in (
        'pretty_name: "Abuse: a \\"study\\""',
        "4 annotations of 2 items by 2 annotators, on 2 questions, in 5 rows",
        "| validation | 1 | 2 |",
        "| abuse | ordinal | -3: 1; -1: 0; 1: 3 |",
        "| abuse | random sample | 1 | 0.000",
        "| abuse | all | 2 | 0.000",
        r"Rate it \| be \*fair\*. Ask \[email removed\].",
        "We collected 4 annotations of 2 items from 2 annotators, on 2 questions.",
    ):
        assert part in card
    with pytest.raises(AcalError, match="already exists"):
        export(campaign, out, "huggingface")


@pytest.mark.parametrize("name", [name for name in FORMATS if name != "huggingface"])
def test_a_project_without_answers_exports_an_empty_file(campaign, tmp_path, name):
    one = refine(campaign, question="abuse")
    export(replace(one, table=one.table.iloc[:0]), out := tmp_path / "out", name)
    lines = pd.read_parquet(out) if name == "parquet" else out.read_text().splitlines()[1:]
    assert len(lines) == 0


def test_with_a_judge_unanswered_items_have_estimates_and_say_so(acal, tmp_path, monkeypatch):
    def task(number):
        value = {"choices": [("yes", "no")[number % 2]]}
        result = [{"from_name": "q", "to_name": "text", "type": "choices", "value": value}]
        answers = [{"completed_by": user, "result": result} for user in (1, 2, 3) if number <= 40]
        return {"id": number, "data": {"text": f"text {number}"}, "annotations": answers}

    monkeypatch.chdir(tmp_path)
    (tmp_path / "export.json").write_text(json.dumps(list(map(task, range(1, 61)))))
    labels = {"item_id": range(1, 51), "label": ["no", "yes"] * 25}
    pd.DataFrame(labels).to_csv("llm.csv", index=False)
    command = "export", "export.json", "--format", "soft-labels", "-o", "soft.csv"
    assert "20 items rest on no person's answer" in acal(*command, "--judges", "llm.csv").err
    table = pd.read_csv("soft.csv")
    bases = ["answers"] * 40 + ["model only"] * 10 + ["other tasks only"] * 10
    assert list(table["rests_on"]) == bases
    assert list(table["estimate_yes"][40:50].round(1)) == [0, 1] * 5
    acal(*command)
    assert len(pd.read_csv("soft.csv")) == 40
