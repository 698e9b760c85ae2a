"""These marks stand in users' projects, so every later release must write and read the same."""

from datetime import UTC, datetime

from acal.campaign import marks
from acal.labelstudio import kept_texts
from acal.labelstudio.tasks import StudioTask
from acal.store.annotators import Annotator
from acal.store.projects import Project
from acal.store.tasks import Task

KEY = "addb67aa-9e2b-5ad3-a4d3-63b27c49d0ba"


def test_the_idempotency_key_depends_on_project_task_and_author_alone():
    project, task, author = Project(uid="3.17"), Task(key="5.2026"), Annotator(user_id=2)
    assert marks.unique_id(project, task, author) == KEY
    others = [
        (Project(uid="4.17"), task, author),
        (project, Task(key="5.2027"), author),
        (project, task, Annotator(user_id=3)),
        (project, task, None),
    ]
    assert len({KEY, *(marks.unique_id(*other) for other in others)}) == 5


def test_a_task_is_named_by_its_id_and_its_time():
    created = datetime(2026, 1, 2, 3, 4, 5, 6, UTC)
    task = StudioTask(5, created, {}, {}, [], False, created)
    assert marks.task_key(task) == "5.20260102030405000006"


def test_an_inbox_mark_reads_back():
    mark = marks.InboxMark.find("The inbox of someone. [acal 3.17 2 paused 9f3a]")
    assert mark == marks.InboxMark("3.17", 2, "paused", "9f3a")
    assert marks.InboxMark.find(str(mark)) == mark
    later = marks.InboxMark("3.17", 2, "paused", "x9f3a", key_was_readable=True)
    assert marks.InboxMark.find("[acal 3.17 2 paused x9f3a first]") == later
    assert marks.InboxMark.find(str(later)) == later
    assert marks.InboxMark.find("An ordinary project") is None


def test_a_sealed_key_opens_only_with_its_token():
    sealed = kept_texts.seal("9f3a", "token", "3.17")
    assert sealed == "x623c7749e26cd66bf7bb2bac1c95f7f990f7ffb2"
    assert marks.InboxMark.find(f"[acal 3.17 2 active {sealed}]").pseudonym_key == sealed
    opened = [kept_texts.unseal(text, "token", "3.17") for text in (sealed, "9f3a", sealed[:-1])]
    assert opened == ["9f3a", "9f3a", None]
    assert kept_texts.unseal(sealed, "another", "3.17") is None


def test_a_mark_comes_off_a_result_and_leaves_the_rest():
    for result in ([], [{"value": 1}], [{"value": 1, "meta": {"text": ["a note"]}}, {"value": 2}]):
        marked = marks.marked_result(result, {"random": True})
        assert marks.result_mark(marked) == ({"random": True} if result else {})
        assert marks.marked_result(marked, {}) == result
