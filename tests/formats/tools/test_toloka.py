import pandas as pd
import pytest

from acal.errors import AcalError
from acal.formats.reader import read
from tests.formats.samples import TEAM, TEAM_ROWS, TEXTS, by_text, noted, votes


def row(task, text, who, label, status="APPROVED", **more):
    own = {"task_id": task, "assignment_id": f"page-{who}", "worker_id": who, "status": status}
    given = {"INPUT:text": text, "OUTPUT:tone": label, "GOLDEN:tone": "", "HINT:text": ""}
    return given | {f"ASSIGNMENT:{name}": value for name, value in own.items()} | more


def tsv(rows, *without):
    return pd.DataFrame(rows).drop(columns=list(without)).to_csv(sep="\t", index=False)


ROWS = [row(*given) for given in TEAM_ROWS]


@pytest.mark.parametrize("without", [(), ("ASSIGNMENT:task_id",)])
def test_only_finished_work_on_real_tasks_counts(save, without):
    void = [
        row(0, TEXTS[0], "dee", "rude", "REJECTED"),
        row(0, TEXTS[0], "eve", "rude", "SUBMITTED", **{"ACCEPT:verdict": "-"}),
        row(1, TEXTS[1], "dee", "", "EXPIRED"),
        row(9, "Thank you so much", "ana", "polite", **{"GOLDEN:tone": "polite"}),
    ]
    found = read(save(tsv(ROWS + void, *without)))
    assert by_text(found) == TEAM
    assert "3 annotators, 4 items, 12 answers" in found.read_as
    for words in ("2 rejected answers", "1 unfinished answer", "1 control answer"):
        assert words in found.read_as


def test_an_exam_has_only_control_tasks(save):
    assert by_text(read(save(tsv([r | {"GOLDEN:tone": "rude"} for r in ROWS])))) == TEAM


def test_without_task_ids_all_the_inputs_make_the_item(save):
    rows = [r | {"INPUT:query": query} for query in ("bus", "tram") for r in ROWS]
    assert "8 items, 24 answers" in read(save(tsv(rows, "ASSIGNMENT:task_id"))).read_as


def test_outlines_are_no_labels(save):
    rows = [r | {"OUTPUT:area": '[{"shape": "rectangle", "left": 0.1}]'} for r in ROWS]
    found = read(save(tsv(rows)))
    assert by_text(found) == TEAM
    assert noted(found, "not read: 'OUTPUT:area'")
    with pytest.raises(AcalError, match="not read: 'OUTPUT:area'"):
        read(save(tsv(rows, "OUTPUT:tone")))


def test_an_unknown_status_is_refused(save):
    with pytest.raises(AcalError, match="row 14: 'DISPUTED'"):
        read(save(tsv([*ROWS, row(0, TEXTS[0], "dee", "rude", "DISPUTED")])))


def test_the_user_may_name_the_columns(save):
    path = save(tsv([r | {"INPUT:id": f"n{r['ASSIGNMENT:task_id']}"} for r in ROWS]))
    found = read(path, item_column="INPUT:id", annotator_column="ASSIGNMENT:assignment_id")
    assert votes(found)[0] == ("n0", "page-ana", "rude")


def assignment(who, labels, status="ACCEPTED"):
    tasks = [{"id": f"t{n}", "input_values": {"text": text}} for n, text in enumerate(TEXTS)]
    tasks += [
        {"id": "c", "input_values": {"text": "Hi"}, "known_solutions": [{"output_values": {}}]}
    ]
    page = {"id": who, "task_suite_id": "s", "user_id": who, "status": status, "tasks": tasks}
    return page | {"solutions": [{"output_values": {"tone": label}} for label in labels]}


def test_assignments_from_the_api(save):
    pages = [assignment(who, [*labels, "rude"]) for who, labels in TEAM.items()]
    pages += [assignment("dee", ["rude"] * 5, "REJECTED"), assignment("eve", [], "SKIPPED")]
    for content in (pages, {"items": pages, "has_more": False}):
        found = read(save(content))
        assert by_text(found) == TEAM
        assert "4 items, 12 answers" in found.read_as
    with pytest.raises(AcalError, match="1 solutions for 5 tasks"):
        read(save([assignment("ana", ["rude"])]))


@pytest.mark.parametrize("retype", [str.upper, str.lower, lambda name: name.replace(":", ".")])
def test_rejected_work_stays_out_under_a_retyped_header(save, retype):
    rows = [*ROWS, row(0, TEXTS[0], "dee", "rude", "REJECTED")]
    assert by_text(read(save(pd.DataFrame(rows).rename(columns=retype).to_csv()))) == TEAM
