"""Practice, as a newcomer and a manager meet it."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from acal.errors import AcalError
from tests.campaign.study import CODE, PLATFORM, RETURN, Stranger, Study, _submission
from tests.campaign.test_register import ALONE, Past, colleague, link_of
from tests.web.dashboard.client import Dashboard

TABLE = """text,tone,explanation
First,a,It is plainly <a>.
Second,a | B,People hear it both ways.
Third,b,It is plainly b.
"""
FITS, MISSES = "That fits the instructions", "That does not fit the instructions"
NOT_PASSED = "You did not pass the practice"
ANN = "ann@example.com"


def use_practice(study, table=TABLE, pass_mark=0):
    (study.home / "practice.csv").write_text(table)
    study.run("set", f"practice_pass={pass_mark}")
    return study.run("practice", "practice.csv")


def practise(person, *labels):
    """From the page before a task. Returns each task, with the heading of its explanation."""
    seen = []
    for label in labels:
        assert person.press("/practice") == "labelling"
        seen.append((person.answer(label), person.visit()))
    return seen


def newcomer(study, name):
    stranger = study.stranger(name)
    assert stranger.visit() == "First, some practice"
    return stranger


def status(study):
    return json.loads(study.run("status", "--json"))


def test_a_newcomer_practises_first_is_paid_for_it_and_is_in_no_figure(study):
    assert "3 practice tasks. Nobody can fail." in use_practice(study)
    ann = newcomer(study, "ann")
    assert ann.next_task() == "/practice"
    assert practise(ann, "b") == [("First", MISSES)]
    assert "The instructions call for <b>a</b>" in ann.page
    assert "plainly &lt;a&gt;" in ann.request("GET", "/practice").text
    assert practise(ann, "b") == [("Second", FITS)]
    assert "People differ here, and each of these is fine: <b>a, b</b>" in ann.page
    assert practise(ann, None) == [("Third", "You skipped this one")]
    assert ann.press("/practice") == "labelling"
    while ann.answer():
        study.route()

    assert (ann.visit(), CODE in ann.page, "2.50 GBP" in ann.page) == ("You are done", True, True)
    assert study.payout()[0] == {"ann": 1.5}
    assert status(study)["annotations"] == status(study)["budget"]["spent"] == 3
    assert study.joined()["ann"]["checks_failed"] == 0
    for form in ("csv", "jsonl"):
        study.run("export", "-o", f"all.{form}")
        assert not re.search("First|Second|plainly", (study.home / f"all.{form}").read_text())
    shown = json.loads(study.run("practice", "--json"))
    assert [(task["accepted"], task["tried"]) for task in shown["tasks"]] == [
        (0, 1),
        (1, 1),
        (0, 1),
    ]
    assert [(one["right"], one["stage"]) for one in shown["annotators"]] == [(1, "passed")]
    with study.project.store() as store:
        assert not store.copies.foreign()


def test_reading_an_explanation_is_paid_by_the_hour_up_to_the_usual_cap(study):
    use_practice(study)
    study.run("set", "pay_per_answer=0", "pay_per_hour=60")
    ann = newcomer(study, "ann")
    for minutes in (2, 25):
        practise(ann, "a")
        study.wait(minutes=minutes)
    ann.press("/practice")
    assert study.joined()["ann"]["earned"] == pytest.approx(12.1, abs=0.1)


def test_the_retry_is_of_the_misses_alone(study):
    assert "must get 3 right, with one retry" in use_practice(study, pass_mark=80)
    ann = newcomer(study, "ann")
    practise(ann, "b", "a", "b")
    assert "You have 2 of 3 right, and the study needs 3. You can try 1 task" in ann.page
    assert practise(ann, "a") == [("First", FITS)]
    assert ann.press("/practice") == "labelling"
    assert ann.answer().startswith("Text")


def test_an_answer_cannot_be_changed_once_its_explanation_could_be_seen(study):
    use_practice(study, "text,tone,explanation\nFirst,a,Plainly.\n", 100)
    ann = newcomer(study, "ann")
    practise(ann, "b")
    ann.correct("a")
    assert ann.visit() == MISSES


@pytest.mark.parametrize("code", ["SCREENED", None])
def test_a_stranger_who_fails_twice_is_screened_out_paid_and_frees_the_seat(study, code):
    study.open(**PLATFORM, seats=1, screen_out_code=code)
    use_practice(study, pass_mark=100)
    ann = newcomer(study, "ann")
    practise(ann, "b", "a", "b", "b")
    assert ann.press("/practice") == NOT_PASSED
    assert (code or RETURN) in ann.page
    assert ann.next_task() == "/"
    study.route()

    joined = study.joined()["ann"]
    assert (joined["state"], joined["reason"]) == ("screened_out", "failed_practice")
    assert (ann.saw_code, study.approvals(), study.payout()[0]) == (False, set(), {"ann": 2})
    assert "failed practice" in Dashboard(study.project).words("annotators")
    assert (status(study)["attention"], status(study)["budget"]["open"]) == ([], 0)
    again = Stranger(study, "ann")
    assert (again.join(), (code or RETURN) in again.page) == (NOT_PASSED, True)
    newcomer(study, "bob")

    assert (ann.visit("/withdraw", {}), "2.00 GBP" in ann.page) == ("You have withdrawn", True)
    study.route()
    assert Stranger(study, "ann").join() == "You have withdrawn"


def test_a_colleague_who_fails_waits_for_the_manager_who_can_let_them_in(study):
    use_practice(study, pass_mark=50)
    ann = colleague(study, ANN, 0)
    ann.visit()
    practise(ann, *[None] * 6)
    assert (ann.press("/practice"), RETURN in ann.page) == (NOT_PASSED, False)
    assert [note for note in status(study)["attention"] if ANN in note and "practice" in note]
    study.run("annotators", "resume", ANN)
    study.route()
    assert ann.answer().startswith("Text")
    study.route()
    study.run("annotators", "pause", ANN)
    assert ann.visit() == "Your work is paused"


def test_no_real_task_can_be_reached_before_the_practice_is_over(study):
    use_practice(study)
    ann = newcomer(study, "ann")
    ann.press("/practice")
    practice = ann.next_task()
    real = min(task.id for task in study.studio.tasks.of(practice["project"]))
    assert real != practice["id"]
    assert ann.request("GET", f"/api/tasks/{real}").status_code == 403
    sent = ann.request("POST", f"/api/tasks/{real}/annotations", json=_submission("a"))
    assert sent.status_code == 403


def test_two_tabs_bring_one_task_and_skip_no_explanation(study):
    use_practice(study)
    ann = newcomer(study, "ann")
    with ThreadPoolExecutor() as tabs:
        list(tabs.map(ann.press, ["/practice"] * 2))
    assert (ann.answer(), ann.visit()) == ("First", FITS)
    stale = ann.page
    practise(ann, "a")
    ann.page = stale
    assert (ann.press("/practice"), "both ways" in ann.page) == (FITS, True)
    with study.project.store() as store:
        assert len(store.checks.copies(practice=True)) == 2


def test_nobody_practises_without_work_or_after_they_have_answered(study):
    veteran = study.stranger("veteran", 1)
    use_practice(study)
    assert veteran.answer().startswith("Text")
    study.run("pause")
    ann = study.stranger("ann")
    assert ann.visit() == ann.visit("/practice", {}) == "Your work is paused"
    study.run("resume")
    study.route()
    assert ann.visit() == "First, some practice"


def test_changing_the_practice_meanwhile_keeps_what_was_done_and_its_pay(study):
    use_practice(study)
    ann = newcomer(study, "ann")
    practise(ann, "a")
    ann.press("/practice")
    use_practice(study, "text,tone,explanation\nFirst,a,Plainly.\nFourth,a,Plainly.\n")
    assert ann.visit() == "Your practice"
    assert practise(ann, "a") == [("Fourth", FITS)]
    study.run("practice", "--off")
    assert ann.answer().startswith("Text")
    study.route()
    assert study.joined()["ann"]["earned"] == 1.5


def test_a_task_that_is_added_later_leaves_those_at_work_done(study):
    use_practice(study)
    ann = newcomer(study, "ann")
    practise(ann, "a", "a", "b")
    ann.press("/practice")
    ann.answer()
    study.route()
    use_practice(study, f"{TABLE}Fourth,a,Plainly.\n")
    assert "3 of 3 done" in Dashboard(study.project).words("practice")
    assert ann.answer().startswith("Text")


def test_practice_and_attention_checks_do_not_count_for_each_other(study):
    (study.home / "checks.csv").write_text("text,tone,explanation\nCheck 1,b,So.\nCheck 2,b,So.\n")
    assert "acal practice FILE" in study.run("checks", "checks.csv")
    use_practice(study)
    ann = newcomer(study, "ann")
    assert [text for text, _ in practise(ann, "b", "a", "a")] == ["First", "Second", "Third"]
    ann.press("/practice")
    while ann.answer("b"):
        study.route()
    joined = study.joined()["ann"]
    assert (ann.visit(), joined["checks_passed"], joined["checks_failed"]) == ("You are done", 2, 0)


def test_a_task_of_a_pilot_accepts_what_was_given_and_is_never_labelled_after_practice(tmp_path):
    with Study(tmp_path, tasks=4) as study:
        study.run("pilot", 2)
        people = [colleague(study, email, 0) for email in (ANN, "bob@example.com")]
        texts = [
            [one.answer(label) for _ in range(2)] for one, label in zip(people, "ab", strict=True)
        ]
        study.route()
        first, second = re.findall(
            r'aria-label="Task (\d+)"', Dashboard(study.project).page("practice")
        )
        dashboard = Dashboard(study.project)
        assert dashboard.page("practice").count('" checked>') == 4
        assert (
            "would accept no answer"
            in dashboard.post("practice/pick", task=first, explanation="So.").text
        )
        study.run("practice", "--task", first, "--explanation", "Both.")
        dashboard.post("practice/pick", task=second, explanation="Only b.", **{"accept:tone": "b"})
        shown = json.loads(study.run("practice", "--json"))["tasks"]
        assert [task["acceptable"]["tone"] for task in shown] == [["a", "b"], ["b"]]
        assert 'aria-label="Task' not in dashboard.page("practice")

        study.run("resume")
        study.run("set", "min_annotations=3")
        cat = colleague(study, "cat@example.com", 0)
        study.route()
        cat.visit()
        assert {text for text, _ in practise(cat, "a", "a")} == set(texts[0])
        cat.press("/practice")
        study.run("practice", "--off")
        labelled = []
        for _ in range(4):
            study.route()
            labelled.append(cat.answer())
        assert set(filter(None, labelled)) == {f"Text {n}" for n in range(4)} - set(texts[0])


def test_an_uploaded_task_that_is_in_the_pool_is_kept_from_newcomers_even_in_a_pilot(tmp_path):
    with Study(tmp_path, tasks=2) as study:
        assert "same tasks of the pool" in use_practice(
            study, "text,tone,explanation\nText 1,a,So."
        )
        study.run("pilot", 2)
        ann = colleague(study, ANN, 0)
        ann.visit()
        practise(ann, "a")
        ann.press("/practice")
        assert [ann.answer(), ann.answer()] == ["Text 0", None]


def test_a_repeat_keeps_the_practice_and_spares_those_who_answered_before(study):
    colleague(study, ANN, 2)
    use_practice(study)
    (study.home / "next.csv").write_text("text\n" + "\n".join(f"Next {n}" for n in range(9)))
    study.studio.tasks.create_once = lambda to, tasks, after=None: study.studio.tasks.create(
        to, tasks
    )
    told = study.run("init", "--repeat", study.project.id, "--tasks", "next.csv")
    there = "--project", re.search(r"project (\d+), with", told)[1]
    study.run("annotators", "add", "bob@example.com", *there)
    study.run("resume", *there)
    study.run("route", *there)
    seen = [
        Stranger(study, "").visit(link_of(study, who, *there)) for who in (ANN, "bob@example.com")
    ]
    assert seen == ["labelling", "First, some practice"]


@pytest.mark.parametrize("way", ALONE)
def test_a_restore_forgets_neither_progress_nor_a_failure(tmp_path, way):
    (tmp_path / "home").mkdir()
    with Study(tmp_path / "home") as study:
        study.open(**PLATFORM)
        past = Past(study, tmp_path)
        use_practice(study, pass_mark=100)
        ann, bob = newcomer(study, "ann"), newcomer(study, "bob")
        practise(ann, "a")
        practise(bob, *[None] * 6)
        bob.press("/practice")
        study.route()
        way(past)
        study.route()
        assert (ann.visit(), bob.visit()) == (FITS, NOT_PASSED)
        assert practise(ann, "a") == [("Second", FITS)]


def test_a_practice_task_that_label_studio_has_lost_is_given_again(study):
    use_practice(study)
    ann = newcomer(study, "ann")
    ann.press("/practice")
    del study.studio.tasks.rows[ann.next_task()["id"]]
    assert (ann.next_task(), ann.visit()) == ("/", "First, some practice")
    assert practise(ann, "a") == [("First", FITS)]


@pytest.mark.parametrize("cell", ['"a, b"', "b;a", "A or B", '"a\nb"'])
def test_several_answers_can_be_written_in_the_usual_ways(study, cell):
    use_practice(study, f"Text,Tone,Explanation\nFirst,{cell},So.\n")
    (task,) = json.loads(study.run("practice", "--json"))["tasks"]
    assert task["acceptable"] == {"tone": ["a", "b"]}


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("text,tone\nFirst,a\n", "a column named explanation"),
        ("text,tone,explanation\nFirst,a,So.\nSecond,a,\n", "3.*explanation is empty"),
        ("text,tone,explanation\nFirst,a|c,So.\n", "Use one of: a, b. Put a"),
        ("text,tone,explanation\nFirst,a,So.\nFirst,b,Or so.\n", "Two rows show the same"),
    ],
)
def test_a_bad_table_is_refused_and_the_earlier_tasks_stay(study, table, cause):
    use_practice(study)
    with pytest.raises(AcalError, match=cause):
        use_practice(study, table)
    assert "3 practice tasks" in study.run("practice")
