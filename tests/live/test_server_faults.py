"""Trouble with processes and servers. `lab.check()` is the invariant."""

import random
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from acal.campaign.learning import predictions
from acal.campaign.learning.job import learn
from acal.campaign.learning.training import train_version
from acal.campaign.loop import passes
from acal.campaign.loop.changes import read_inboxes
from acal.campaign.loop.delivery import Delivery
from acal.campaign.loop.mirror import mirror_answers
from acal.campaign.workspace import Workspace
from acal.errors import AcalError
from acal.labelstudio.client import Studio
from tests.live import victims
from tests.live.lab import TEAM, tone
from tests.live.proxy import proxy_to

PAIR = TEAM[:2]


def assert_finishes(lab, team=PAIR):
    lab.route()
    lab.check()
    lab.finish(team)
    lab.check()
    status = lab.status()
    assert (status["state"], status["last_error"]) == ("finished", None)
    assert status["tasks"]["labelled"] == status["tasks"]["total"]
    assert status["budget"]["spent"] == len(lab.submitted) <= status["budget"]["total"]


@pytest.fixture
def proxy(lab, monkeypatch):
    with proxy_to(lab.studio.url) as made:
        monkeypatch.setenv("LABEL_STUDIO_URL", made.url)
        lab.workspace = Workspace(lab.home)
        yield made


def test_a_kill_at_any_point_of_a_pass_loses_and_doubles_nothing(lab):
    lab.start(tasks=20, team=PAIR, inbox_depth=2, irr_percent=0)
    rng = random.Random(0)
    steps = {read_inboxes: 12, passes.plan: 4, Delivery.fill_inboxes: 8, mirror_answers: 8}
    for step, most_calls in [*steps.items()] * 3:
        lab.work(rng.choice(PAIR), 1)
        status = victims.exit_status(
            lab, "route", kill_in=step, after_calls=rng.randrange(most_calls)
        )
        assert status == -signal.SIGKILL
    assert_finishes(lab)


def test_two_passes_at_once_take_turns(lab):
    lab.start(tasks=8, team=PAIR, inbox_depth=2, irr_percent=0)
    for name in PAIR:
        lab.work(name)
    rivals = [victims.start(lab, "route") for _ in range(2)]
    for rival in rivals:
        rival.join()
    assert [rival.exitcode for rival in rivals] == [0, 0]
    assert_finishes(lab)


def test_a_killed_training_a_full_disk_and_a_damaged_model_leave_a_model_to_serve(lab):
    lab.start(tasks=6, team=PAIR, irr_percent=0, model="tinybert", annotator_strategy="random")
    lab.work("one")
    assert victims.exit_status(lab, "route", full_disk=True) == 2
    assert_finishes(lab)

    def served():
        return predictions.predict(Workspace(lab.home).project(), [{"data": {"text": "Noted."}}])

    for calls in (0, 1):
        status = victims.exit_status(lab, "train", kill_in=train_version, after_calls=calls)
        assert status == -signal.SIGKILL
        assert len(served()) == len(lab.attached.models.versions.names()) == calls
    assert victims.exit_status(lab, "train", full_disk=True) == 2
    assert "Published model version v0002" in lab.run("train")

    for weights in (lab.attached.models.versions.folder / "v0002").glob("*.safetensors"):
        weights.write_bytes(weights.read_bytes()[:-9])
    assert served()[0]["model_version"] == "v0001"
    learn(Workspace(lab.home).project())
    assert served()[0]["model_version"] == "v0003"


def test_label_studio_failing_before_or_after_a_write_loses_and_doubles_nothing(lab, proxy):
    failures = [
        (500, "application/json", b"{}"),
        (429, "application/json", b"{}"),
        (200, "text/html", b"<html>Down for maintenance</html>"),
        (404, "text/html", b"<html>No such site</html>"),
        None,
    ]
    lab.create(16)
    lab.run("init", "--project", lab.project)
    lab.configure(inbox_depth=2, irr_percent=0)

    def fail(when, failure, after_commit):
        def interfere(method, path, forward):
            if not when(method, path):
                return forward()
            if after_commit:
                forward()
            return failure

        proxy.interfere = interfere

    fail(lambda method, path: (method, path) == ("POST", "/api/projects/"), failures[0], True)
    assert lab.hire(*PAIR).count("gets an inbox at the next pass") == len(PAIR)
    for number, failure in enumerate(failures):
        for route in ("/import", "/annotations/", "/api/tasks/?"):
            fail(lambda _, path, route=route: route in path, failure, after_commit=number != 1)
            with pytest.raises(AcalError, match="Label Studio"):
                lab.route()
            if route == "/import":
                assert lab.status()["last_error"]
                lab.work("one", 1) or lab.work("two", 1)
        for name in PAIR:
            lab.work(name, 1)
    fail(lambda *_: False, None, False)
    assert_finishes(lab)
    projects = lab.manager.call("GET", "/api/projects/?page_size=100&include=description")
    assert sum(lab.attached.uid in p["description"] for p in projects["results"]) == len(PAIR)


def test_an_import_that_commits_after_its_timeout_leaves_one_copy_open(lab, proxy, monkeypatch):
    lab.create(3)
    lab.run("init", "--project", lab.project)
    lab.hire("one")
    release, committed = threading.Event(), threading.Event()

    def hold_the_first_import(method, path, forward):
        if "/import" not in path or held:
            return forward()
        held.append(path)
        release.wait()
        forward()
        return committed.set()

    held, proxy.interfere = [], hold_the_first_import
    with monkeypatch.context() as patched:
        patched.setattr(Workspace, "studio", Studio(proxy.url, lab.studio.token, timeout=5))
        with pytest.raises(AcalError, match="in time"):
            lab.route()
    lab.route()
    release.set()
    committed.wait()
    assert len(lab.waiting("one")) == 6
    assert_finishes(lab, ["one"])


def test_a_revoked_token_is_reported_and_its_successor_needs_no_restart(lab, monkeypatch):
    assert lab.studio.legacy_token
    operator = lab.studio.account("operator")
    old = operator.call("GET", "/api/current-user/token")["token"]
    monkeypatch.delenv("LABEL_STUDIO_API_KEY")
    (lab.home / ".env").write_text(f"LABEL_STUDIO_API_KEY={old}\n")
    lab.start(tasks=2, team=PAIR, irr_percent=0)
    lab.work("one")

    new = operator.call("POST", "/api/current-user/reset-token/")["token"]
    with pytest.raises(AcalError, match="rejected the token") as refusal:
        lab.route()
    assert old not in str(refusal.value)
    (lab.home / ".env").write_text(f"LABEL_STUDIO_API_KEY={new}\n")
    assert_finishes(lab)


def test_an_access_token_that_expires_on_the_way_is_renewed_unnoticed(lab, proxy):
    lab.start(tasks=2, team=["one"])
    lab.work("one")
    expiries = [(401, "application/json", b"{}")]
    proxy.interfere = lambda method, path, forward: (
        expiries.pop() if expiries and "/annotations/" in path else forward()
    )
    lab.route()
    assert not expiries
    lab.check()


def test_three_people_submitting_while_passes_read(lab):
    lab.start(tasks=15, irr_percent=0, budget=15)
    with ThreadPoolExecutor() as threads:
        working = [threads.submit(lab.work, name) for name in TEAM]
        while not all(future.done() for future in working):
            lab.route(thorough=False)
    assert all(future.result() for future in working)
    lab.route(thorough=False)
    assert lab.status()["annotations"] == len(lab.submitted)
    assert_finishes(lab, TEAM)


def test_an_idle_pass_asks_little_and_the_sweep_finds_an_edit(lab, proxy):
    lab.start(irr_percent=0)
    task = lab.waiting("one")[0]
    answer = lab.submit("one", task, "Friendly")
    lab.route()
    lab.route()
    proxy.requests.clear()
    lab.route(thorough=False)
    assert len(proxy.requests) <= 5
    assert {method for method, _ in proxy.requests} == {"GET"}

    one = lab.studio.account("one")
    one.call("PATCH", f"/api/annotations/{answer}/", {"result": tone("Pointed")})
    lab.submitted[task["data"]["text"], one.id] = tone("Pointed")
    with lab.attached.store() as store:
        for inbox in store.inboxes.all():
            inbox.read_at -= timedelta(minutes=1)
    for _ in range(2):
        lab.route(thorough=False)
    lab.check()
