"""What a running loop does while Label Studio is slow to take its writes."""

import time
from functools import partial
from itertools import count
from types import SimpleNamespace

import pytest

from acal.campaign import adjustments, joining
from acal.campaign.attachment import attach, create_project
from acal.campaign.erasure import erase_annotator
from acal.campaign.loop.passes import Pacing, run_pass
from acal.campaign.loop.sync import sync
from acal.campaign.seats import Terms
from acal.campaign.team import roster
from acal.campaign.workspace import Workspace
from acal.data.label_config import LabelConfig
from acal.errors import AcalError
from acal.labelstudio.connection import RefusedError
from acal.store.annotators import Status
from acal.store.frames import FrameAt
from tests.campaign.loop.memory_studio import MemoryStudio
from tests.campaign.loop.test_invariant import USERS, config, email

DEPTH = 5
paced = partial(
    Pacing, poll_seconds=0.001, top_up_seconds=600, mirror_seconds=600, resync_seconds=600
)


@pytest.fixture
def team(tmp_path, monkeypatch):
    studio = MemoryStudio(map(email, USERS))
    monkeypatch.setattr(Workspace, "studio", studio)
    monkeypatch.setenv("LABEL_STUDIO_URL", "http://127.0.0.1:8080")
    workspace = Workspace(tmp_path)
    main = create_project(workspace, "Main", config(1))
    studio.tasks.create(main, [{"data": {"text": str(n)}} for n in range(60)])
    project = attach(workspace, main).project
    adjustments.change_settings(project, {"inbox_depth": DEPTH, "irr_percent": 0})
    roster.add_annotators(project, list(map(email, USERS)))
    run_pass(project)

    def stream(user):
        with project.store() as store:
            inbox = store.inboxes.of(store.annotators.with_account(user).id)
        return studio.tasks.stream(inbox.id, user)

    def work(user, number):
        for copy in stream(user)[:number]:
            annotate(copy.id, LabelConfig.parse(config(1)).result({"q0": "a"}), user)

    def counts():
        with project.store() as store:
            return store.answers.count(), store.answers.count_unmirrored()

    annotate = studio.tasks.annotate
    return SimpleNamespace(
        workspace=workspace,
        project=project,
        tasks=studio.tasks,
        stream=stream,
        work=work,
        counts=counts,
    )


@pytest.fixture
def join(team):
    joining.open_joining(team.project, Terms(consent="Simulated.", seats=20, quota=2))
    with team.project.store() as store:
        token, tickets = store.joining.recruitment().token, count()

    def seat():
        offer = joining.find_join_link(team.workspace, token)
        assert joining.seat(offer, joining.Applicant(f"ticket {next(tickets)}"), {})

    return seat


def record(monkeypatch, log, owner, name, word):
    usual = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *a, **k: (log.append(word), usual(*a, **k))[1])


def test_an_answer_is_stored_while_an_import_is_put_off_and_no_copy_is_doubled(team, monkeypatch):
    create, heard = team.tasks.create, []

    def put_off(project, records):
        made = create(project, records)
        if not heard:
            team.work(2, 1)
            for _ in range(3000):
                if team.counts()[0] == 9:
                    break
                time.sleep(0.01)
            heard.append(team.counts()[0])
        return made

    team.work(1, 5)
    team.work(2, 3)
    monkeypatch.setattr(team.tasks, "create", put_off)
    run_pass(team.project, paced())
    assert heard == [9]
    run_pass(team.project)
    copies = [(task.project, task.data["text"]) for task in team.tasks.rows.values()]
    assert len(copies) == len(set(copies))
    assert team.counts() == (9, 0)


def test_copying_answers_gives_way_to_an_inbox_that_runs_low(team, monkeypatch):
    annotate = team.tasks.annotate

    def mirror(*arguments, **fields):
        team.work(2, DEPTH)
        return annotate(*arguments, **fields)

    team.work(1, DEPTH)
    with monkeypatch.context() as busy:
        busy.setattr(team.tasks, "annotate", mirror)
        run_pass(team.project, paced())
    assert team.counts() == (2 * DEPTH, 2 * DEPTH - 1)
    run_pass(team.project, paced())
    assert (len(team.stream(2)), team.counts()) == (DEPTH, (2 * DEPTH, 0))


def test_someone_who_joins_amid_mirrors_is_served_before_the_rest_of_them(team, join, monkeypatch):
    annotate, stocks = team.tasks.annotate, []

    def mirror(*arguments, **fields):
        if not stocks:
            join()
        with team.project.store() as store:
            user = store.annotators.all()[-1].user_id
        stocks.append(len(team.stream(user)) if user else 0)
        return annotate(*arguments, **fields)

    team.work(1, 3)
    monkeypatch.setattr(team.tasks, "annotate", mirror)
    run_pass(team.project, paced())
    assert (stocks, team.counts()) == ([0, 2, 2], (3, 0))


def test_a_crowd_is_served_ten_at_a_time_with_refills_between(team, join, monkeypatch):
    for _ in range(12):
        join()
    team.work(1, DEPTH)
    log = []
    record(monkeypatch, log, team.project.studio.projects, "create", "inbox")
    record(monkeypatch, log, team.tasks, "create", "tasks")
    record(monkeypatch, log, team.tasks, "annotate", "mirror")
    run_pass(team.project, paced())
    first, rest = ["inbox"] * 10 + ["tasks"] * 11, ["inbox"] * 2 + ["tasks"] * 2
    assert log == first + rest + ["mirror"] * DEPTH
    assert len(team.stream(1)) == DEPTH


def test_every_pass_of_an_endless_crowd_mirrors_and_erases(team, join):
    team.work(1, 3)
    for _ in range(4):
        join()
    for user in USERS[1:]:
        erase_annotator(team.project, email(user))
    for done in (1, 2):
        run_pass(team.project, paced(resync_seconds=0, newcomers_at_once=1))
        with team.project.store() as store:
            assert len(store.annotators.with_status(Status.ERASING)) == 2 - done
        assert team.counts() == (3, 3 - done)


def test_a_newcomer_who_cannot_be_served_holds_up_no_mirror(team, join, monkeypatch):
    def refuse(**_):
        raise RefusedError("Label Studio did not create the project.", 400)

    join()
    team.work(1, 3)
    monkeypatch.setattr(team.project.studio.projects, "create", refuse)
    with pytest.raises(AcalError, match="did not create"):
        run_pass(team.project, paced())
    assert team.counts() == (3, 0)


def test_a_slow_pass_tops_up_the_emptiest_and_still_takes_back_what_must_go(team):
    team.work(1, 3)
    team.work(2, 4)
    roster.pause_annotators(team.project, [email(3)])
    run_pass(team.project, paced(top_up_seconds=0))
    assert [len(team.stream(user)) for user in USERS] == [DEPTH - 3, DEPTH, 0]
    assert team.counts() == (7, 6)
    run_pass(team.project, paced(top_up_seconds=0))
    assert [len(team.stream(user)) for user in USERS] == [DEPTH, DEPTH, 0]
    assert team.counts() == (7, 0)


@pytest.mark.parametrize("request_name", ["as_shown", "create"])
def test_a_task_that_label_studio_refuses_holds_up_no_other(team, monkeypatch, request_name):
    usual, bad = getattr(team.tasks, request_name), []

    def refusing(project, tasks):
        sent = tasks.values() if request_name == "as_shown" else [one["data"] for one in tasks]
        texts = [data["text"] for data in sent]
        bad[:] = bad or texts[:1]
        if bad[0] in texts:
            raise RefusedError("Its link is broken.", 400)
        return usual(project, tasks)

    team.work(1, DEPTH)
    monkeypatch.setattr(team.tasks, request_name, refusing)
    run_pass(team.project, paced())
    assert len(team.stream(1)) == DEPTH - 1
    assert team.project.campaign().pool.tasks["problem"].dropna().tolist() == [
        "Its link is broken."
    ]
    with team.project.store() as store:
        assert not any(inbox.problem for inbox in store.inboxes.all())


def test_work_that_comes_back_is_open_in_the_store_after_the_same_pass(team):
    for change in (roster.pause_annotators, roster.resume_annotators):
        change(team.project, list(map(email, USERS)))
        run_pass(team.project)
    with team.project.store() as store:
        assert len(store.copies.open()) == sum(len(team.stream(user)) for user in USERS) > 0


def test_erasing_a_person_leaves_none_of_their_rows_in_the_saved_tables(team):
    team.work(1, 2)
    run_pass(team.project)
    with team.project.store() as store:
        for table in (store.answers, store.assignments):
            store.frames.put(table.name, FrameAt(store.revisions()[0], table.frame()))
        assert len(store.frames.get("answers").frame) == 2
    erase_annotator(team.project, email(1))
    sync(team.project)
    with team.project.store() as store:
        assert (store.frames.get("answers"), store.frames.get("assignments")) == (None, None)
