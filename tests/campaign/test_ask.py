"""A project asks a language model, and its replies become a judge's labels."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack
from datetime import timedelta

import numpy as np
import pytest

from acal.campaign import ask
from acal.campaign.backup import back_up, restore
from acal.campaign.workers import QueueRunner
from acal.campaign.workspace import Workspace
from acal.llm.setup import Setup
from acal.routing.random_sample import tickets
from acal.store.checks import Check
from acal.store.rows import now
from acal.store.tasks import Task
from tests.campaign.stored import give, pairs, plan
from tests.campaign.stored_campaign import stored_campaign
from tests.mock_llm import TOKENS_IN, error, graded, model, quick_retries
from tests.servers import PASSWORD, PostgresServer, RedisServer, wait_for
from tests.web.dashboard.projects import BOXES, TEXT, TREE_AND_NUMBER, reconfigure

__all__ = ["model", "quick_retries"]

PRICES = ("--input-price", 1000, "--output-price", 0)
EACH = TOKENS_IN * 1000 / 1e6


@pytest.fixture
def command(acal, model, fresh, quick_retries):
    return lambda *more: acal("ask", "--endpoint", model.url, "--llm", "small", *more)


def covered(project, question=None):
    """By judge: the ids of the tasks that it labels."""
    campaign = project.campaign()
    judges = campaign.judges.on(campaign.question(question))
    rows = zip(judges.names, judges.covered, strict=True) if judges else ()
    return {name: set((np.flatnonzero(row) + 1).tolist()) for name, row in rows}


def problems(project):
    with project.store() as store:
        return " ".join(ask.ask_problems(store))


def add_task(project, text):
    with project.store() as store:
        number = len(store.tasks.all()) + 1
        store.tasks.add([Task(key=f"{number}.0", studio_id=number, data={"text": text})])


def instruct(project, instructions):
    with project.store() as store:
        store.configs.add(store.configs.current().label_config, instructions, now())


def sent_by_job(project, model):
    model.requests.clear()
    ask.ask_model(project)
    return model.texts


def start(project, model, **more):
    run = ask.ProjectRun(project, Setup(endpoint=model.url, llm="small", **more))
    run.try_out()
    ask.start_asking(project, run, run.stamp)


def test_only_a_trial_is_sent_until_the_manager_agrees(command, fresh, model, acal):
    assert sent_by_job(fresh, model) == []
    assert "no default" in acal("ask", "--yes").err
    assert (command().status, len(model.requests)) == (2, 5)
    assert (sent_by_job(fresh, model), covered(fresh)) == ([], {})
    assert "small has labelled 40 of 40 tasks" in command("--yes").out
    assert (len(model.requests), covered(fresh)) == (35, {"small": set(range(1, 41))})
    assert json.loads(acal("ask", "--json").out)["labelled"] == 40
    assert len(model.requests) == 35


def test_the_prompt_has_what_annotators_see_and_nothing_else(command, fresh, model):
    instruct(fresh, "<p>Read it as a <b>colleague</b> would.</p>")
    give(fresh, 1, {1: "Pointed"})
    with fresh.store() as store:
        store.checks.replace(
            [Check(data={"text": "Choose Neutral."}, expected={"tone": "Neutral"})]
        )
        for task in store.tasks.all():
            task.data = {"text": f"Message {task.id}", "sender": "someone@example.com"}
        store.tasks.note_deleted([store.tasks.get(2)])
        store.tasks.discard(store.tasks.get(3))
    command("--yes")
    assert sorted(model.texts) == sorted(f"Message {n}" for n in (1, *range(4, 41)))
    system = model.requests[0].body["messages"][0]["content"]
    for words in ("Read it as a colleague would.", "How does it come across?", "Warm, kind or"):
        assert words in system
    assert "example.com" not in str([request.body for request in model.requests])


def test_a_capped_run_labels_the_lowest_tickets_and_says_so(command, fresh, model, acal):
    outcome = command("--yes", *PRICES, "--cap", 3)
    assert (outcome.status, "`acal ask --cap AMOUNT`" in outcome.err) == (0, True)
    assert "The cap of 3.00 is reached" in problems(fresh)
    assert 5 < (asked := len(model.requests)) <= 3 / EACH
    order = np.argsort(tickets(fresh.campaign().pool.sample_ids, fresh.settings.seed)) + 1
    assert covered(fresh)["small"] == set(order[:asked].tolist())
    assert json.loads(acal("ask", "--cap", "off", "--yes", "--json").out)["left"] == 0
    assert (len(model.requests), problems(fresh)) == (40, "")


def test_new_and_edited_tasks_are_asked_and_old_labels_go_even_when_stopped(
    command, fresh, model, acal
):
    command("--yes")
    add_task(fresh, "A new one.")
    with fresh.store() as store:
        store.tasks.get(1).data = {"text": "An edited one."}
    assert sorted(sent_by_job(fresh, model)) == ["A new one.", "An edited one."]
    acal("ask", "--stop")
    with fresh.store() as store:
        store.tasks.get(2).data = {"text": "Edited meanwhile."}
    assert sent_by_job(fresh, model) == []
    assert (covered(fresh)["small"], problems(fresh)) == ({1, *range(3, 42)}, "")


def test_a_trickle_of_labels_is_stored_in_batches(command, fresh, model):
    command("--yes")
    add_task(fresh, "A new one.")
    last = ask.LastAsk()
    ask.ask_model(fresh, last=last)
    assert (len(model.requests), len(covered(fresh)["small"])) == (41, 40)
    with fresh.store() as store:
        store.asking.get().published_at -= timedelta(minutes=1)
    ask.ask_model(fresh, last=last)
    assert len(covered(fresh)["small"]) == 41


def test_with_no_cap_new_instructions_wait_for_the_manager(command, fresh, model, acal):
    command("--yes")
    instruct(fresh, "Be strict.")
    assert "holds no model's labels" in acal("judge").err
    assert (sent_by_job(fresh, model), covered(fresh)) == ([], {})
    assert "every task would be paid for again" in problems(fresh)
    assert "Be strict." in acal("ask", "--yes").out
    assert (len(model.requests), len(covered(fresh)["small"])) == (40, 40)


def test_with_a_cap_new_instructions_are_asked_but_new_fields_wait(command, fresh, model):
    command("--yes", *PRICES, "--cap", 100)
    instruct(fresh, "Be strict.")
    assert len(sent_by_job(fresh, model)) == 40
    instruct(fresh, "Be lenient.")
    assert "labelled 40 of 40" in command("--yes").out
    config = fresh.campaign().config.xml.replace(TEXT, f'{TEXT}<Text name="by" value="$sender"/>')
    reconfigure(fresh, config)
    assert sent_by_job(fresh, model) == []
    assert "have changed" in problems(fresh)


def test_a_config_that_shows_files_is_refused_and_stops_a_model_that_is_asked(
    command, fresh, model
):
    command("--yes")
    question = fresh.campaign().config.xml
    reconfigure(fresh, question.replace(TEXT, f'{TEXT}<Image name="image" value="$image"/>'))
    assert (sent_by_job(fresh, model), covered(fresh)) == ([], {})
    assert "blind" in problems(fresh)
    reconfigure(fresh, BOXES)
    assert "blind" in command("--yes").err


def test_a_taxonomy_labels_every_level(command, fresh):
    reconfigure(fresh, TREE_AND_NUMBER)
    command("--yes")
    labels = fresh.campaign().judges_by_question()
    assert labels["topic.level1"].probabilities[0, 0].tolist() == [0.25, 0.75]
    assert labels.keys() == {"topic.level1", "topic.level2", "heat"}


def test_another_model_takes_its_place_and_removing_it_stops_the_asking(
    command, fresh, model, acal, tmp_path
):
    (tmp_path / "large.csv").write_text("item_id,label\n1,Neutral")
    acal("import", "--judges", "large.csv")
    command("--yes")
    (tmp_path / "small.csv").write_text("item_id,label\n1,Neutral")
    assert "another name" in acal("import", "--judges", "small.csv").err
    assert "take the place of small" in acal("ask", "--llm", "large", "--yes").err
    assert {name: len(tasks) for name, tasks in covered(fresh).items()} == {
        "large": 1,
        "large (asked)": 40,
    }
    assert "no longer asked" in acal("judge", "--remove", "large (asked)").out
    add_task(fresh, "A new one.")
    assert (sent_by_job(fresh, model), covered(fresh)) == ([], {"large": {1}})
    command("--yes")
    assert model.texts == ["A new one."]


@pytest.mark.parametrize("change", ["stop", "remove", "delete"])
def test_a_change_in_the_middle_of_a_job_holds_at_once(fresh, model, acal, change):
    start(fresh, model, concurrency=1)

    def respond(request):
        if change == "delete":
            with fresh.store() as store:
                store.tasks.note_deleted(store.tasks.all())
        else:
            acal(*(["ask", "--stop"] if change == "stop" else ["judge", "--remove", "small"]))
        return graded(request)

    model.respond = respond
    assert len(sent_by_job(fresh, model)) == 1
    ask.ask_model(fresh)
    assert len(model.requests) == 1
    assert bool(covered(fresh)) == (change == "stop")


def test_a_revoked_key_stops_it_and_an_outage_only_delays_it(command, fresh, model):
    command("--yes")
    add_task(fresh, "A new one.")
    model.respond = lambda _: error(503, "Overloaded.")
    assert sent_by_job(fresh, model)
    assert "will be asked again" in problems(fresh)
    assert sent_by_job(fresh, model) == []
    with fresh.store() as store:
        store.asking.get().retry_at = now()
    model.respond = lambda _: error(401, "Revoked.")
    assert len(sent_by_job(fresh, model)) == 1
    assert "has stopped" in problems(fresh)
    model.respond = graded
    assert sent_by_job(fresh, model) == []
    ask.resume_asking(fresh)
    assert (sent_by_job(fresh, model), problems(fresh)) == (["A new one."], "")


def test_a_pause_lets_it_go_on_but_a_restore_and_detaching_do_not(fresh, model, acal, tmp_path):
    start(fresh, model)
    back_up(fresh.workspace, tmp_path / "backup.zip")
    acal("pause")
    assert len(sent_by_job(fresh, model)) == 35
    restore(fresh.workspace, tmp_path / "backup.zip")
    project = Workspace().project()
    assert sent_by_job(project, model) == []
    assert "restored" in problems(project)
    ask.resume_asking(project)
    with project.store() as store:
        store.project.detach()
    assert sent_by_job(project, model) == []
    with project.store() as store:
        store.project.attach_again(now())
    assert sent_by_job(project, model) == []


def test_routing_and_training_do_not_wait_for_it(fresh, model):
    start(fresh, model)
    answers = threading.Event()
    model.respond = lambda request: (answers.wait(60), graded(request))[1]
    job = threading.Thread(target=ask.ask_model, args=[fresh])
    job.start()
    try:
        wait_for(lambda: len(model.requests) > 5, "a request")
        with fresh.locked(wait=0), fresh.training_locked(wait=0):
            plan(fresh)
        assert pairs(fresh)
    finally:
        answers.set()
        job.join()


@pytest.mark.slow
def test_workers_share_it_under_one_cap_and_one_can_be_killed(tmp_path, monkeypatch, model):
    def respond(request):
        time.sleep(0.1 if goes_on.is_set() else 0)
        goes_on.wait(60)
        return graded(request)

    def offered_until(condition, what):
        wait_for(lambda: (runner.offer("asking", 1, []), condition())[1], what, 90)

    goes_on, workers = threading.Event(), []
    with ExitStack() as cleanup:
        redis, postgres = RedisServer(tmp_path), PostgresServer(PASSWORD)
        for server, end in ((redis, redis.stop), (postgres, postgres.remove)):
            server.start()
            cleanup.callback(end)
        monkeypatch.setenv("ACAL_DATABASE_URL", postgres.url())
        monkeypatch.setenv("REDIS_URL", redis.url)
        project, runner = stored_campaign(tmp_path, 150, 1), QueueRunner(redis.url)
        project.workspace.upload(project)
        start(project, model, input_price=1000, output_price=0, cap=16, concurrency=2)
        model.respond = respond
        cleanup.callback(goes_on.set)
        for name, queue in (("a", "routing"), ("b", "training"), ("c", "training")):
            (tmp_path / name).mkdir()
            command = [sys.executable, "-m", "acal", "worker", "--queue", queue]
            environment = os.environ | {"ACAL_LLM_API_KEY": name}
            workers.append(subprocess.Popen(command, cwd=tmp_path / name, env=environment))
            cleanup.callback(workers[-1].wait)
            cleanup.callback(workers[-1].kill)
        offered_until(lambda: len(model.requests) == 5 + 3, "each worker's first request")
        workers[2].kill()
        time.sleep(1)
        goes_on.set()
        offered_until(lambda: problems(project), "the cap")
        assert len(model.requests) * EACH <= ask.ask_status(project).spent <= 16
        start(project, model, concurrency=2)
        offered_until(lambda: len(model.requests) > 145, "nearly all")
        assert ask.finish_asking(project, lambda _: None).tally.left == 0
        assert len(covered(project)["small"]) == 150
        keys = Counter(request.headers.get("authorization") for request in model.requests)
        assert (keys["Bearer a"] > 10, keys["Bearer b"] > 10, keys["Bearer c"]) == (True, True, 1)
        assert len(model.requests) == len(set(model.texts)) + 1 == 151
        workers[0].send_signal(signal.SIGTERM)
        assert workers[0].wait(30) == 0
