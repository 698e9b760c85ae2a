import json

import pandas as pd
import pytest

from acal.errors import AcalError
from acal.formats.reader import read
from tests.formats.samples import TEAM, TEAM_ROWS, TEXTS, by_text, noted, votes


def task(value, name="T0", wording="How does it sound?"):
    return {"task": name, "task_label": wording, "value": value}


def row(who, subject, *tasks, workflow=7, version="3.1", day=1):
    return {
        "user_name": who,
        "user_id": "" if who.startswith("not-logged-in") else len(who),
        "user_ip": "0a1b",
        "workflow_id": workflow,
        "workflow_version": version,
        "created_at": f"2025-03-{day:02} 10:00:00 UTC",
        "metadata": '{"session": "s"}',
        "annotations": json.dumps(tasks),
        "subject_data": json.dumps({subject: {"retired": None, "text": TEXTS[subject]}}),
        "subject_ids": subject,
    }


def export(*rows):
    return pd.DataFrame(rows).rename_axis("classification_id").to_csv()


def answers(found):
    return found.table.groupby("question")["label"].agg(list).to_dict()


def test_each_row_is_one_volunteers_answer(save):
    found = read(save(export(*(row(who, n, task(x)) for n, _, who, x in TEAM_ROWS))), question="T0")
    assert by_text(found) == TEAM
    assert list(found.items.columns) == ["subject.text"]
    assert noted(found, "T0: How does it sound?")


def test_every_kind_of_task(save):
    def tasks(ticks, bird, town, level):
        combo = [
            task(ticks, "T1"),
            {"task": "T2", "value": [{"select_label": "Town", "label": town}]},
        ]
        return (
            {"task": "T9", "task_label": None, "value": combo},
            {"task": "T3", "value": [{"choice": bird, "answers": {"HOWMANY": "2"}, "filters": {}}]},
            {"task": "T4", "value": level},
            task([{"x": 1, "y": 2, "tool": 0}] * level, "T5"),
        )

    rows = row("a", 0, *tasks(["late"], "WREN", "Ely", 0)), row("b", 0, *tasks([], "OWL", "Rye", 1))
    found = read(save(export(*rows)))
    assert answers(found) == {
        "T1.late": ["yes", "no"],
        "T2": ["Ely", "Rye"],
        "T3": ["WREN", "OWL"],
        "T4": ["0", "1"],
    }
    assert noted(found, "not read: 'T5'")
    with pytest.raises(AcalError, match="not read: 'T0'"):
        read(save(export(row("a", 0, task([{"x": 1}])))))


def test_the_latest_classification_replaces_the_whole_of_an_earlier_one(save):
    rows = row("a", 0, task("no"), day=9), row("a", 0, task("yes"), task("two", "T1"), day=2)
    found = read(save(export(*rows)))
    assert answers(found) == {"T0": ["no"]}
    assert "1 repeated classification" in found.read_as


def test_workflows_are_not_pooled_in_one_file_or_across_two(save):
    rows = row("a", 0, task("yes")), row("a", 0, task("no"), workflow=8)
    assert answers(read(save(export(*rows)))) == {"7.T0": ["yes"], "8.T0": ["no"]}
    files = [save(export(one), f"{n}.csv") for n, one in enumerate(rows)]
    assert answers(read(files)) == {"7.T0 v3.1": ["yes"], "8.T0 v3.1": ["no"]}


def test_a_reworded_task_is_another_question(save):
    kept, reworded = task("yes", "T1"), task("no", wording="Is it dark?")
    rows = row("a", 0, task("yes"), kept), row("b", 0, reworded, kept, version="3.10")
    found = read(save(export(*rows)))
    assert answers(found) == {"T0 v3.1": ["yes"], "T0 v3.10": ["no"], "T1": ["yes", "yes"]}
    assert found.rows("T1")["instructions_version"].tolist() == ["3.1", "3.10"]


def test_guests_count_once_although_each_export_hashes_them_anew(save):
    def exported(salt):
        guests = (row(f"not-logged-in-{salt}{n}", 0, task("yes")) for n in range(2))
        return save(export(row("a", 0, task("no")), *guests), f"{salt}.csv")

    assert len(votes(read(exported("aa")))) == 3
    assert len(votes(read([exported("aa"), exported("bb")]))) == 3


def test_a_cut_cell_is_refused_with_its_row(save):
    with pytest.raises(AcalError, match="row 2: annotations should be a list"):
        read(save(export(row("a", 0) | {"annotations": '[{"task": "T0", "val'})))


def test_the_header_may_be_retyped(save):
    header, rest = export(row("a", 0, task("yes"))).split("\n", 1)
    assert votes(read(save(f"{header.upper()}\n{rest}"))) == [("0", "a", "yes")]
