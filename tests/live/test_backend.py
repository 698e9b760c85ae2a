import math
import os
import signal
import sys
from collections import Counter
from datetime import timedelta
from pathlib import Path

import httpx
import pytest

from acal.campaign.learning import predictions
from acal.campaign.learning.job import learn
from acal.cli.demo.servers import free_port, running
from acal.labelstudio.backends import BackendsApi
from acal.labelstudio.connection import UnavailableError
from acal.store.rows import now
from tests.live.lab import SAMPLE, TEXTS, tone
from tests.servers import wait_for

ROOT = Path(__file__).parents[2]


def attach_labelled(lab, **settings):
    """A project that is half labelled by three simulated readers, and has a large test set."""
    readers = zip(("one", "two", "three"), SAMPLE.answers.values(), strict=False)
    authors = [(lab.studio.account(name).id, answers) for name, answers in readers]
    labelled = [
        {
            "data": {"text": text},
            "annotations": [
                {"completed_by": author, "result": tone(answers[str(number)]["tone"])}
                for author, answers in authors
            ],
        }
        for number, text in enumerate(TEXTS[:150])
    ]
    lab.create(labelled + [{"data": {"text": text}} for text in TEXTS[150:160]])
    lab.run("init", "--project", lab.project)
    lab.configure(irr_percent=20, **settings)


def ask(url, lab, *texts, auth=None):
    tasks = [{"id": n, "data": {"text": text}} for n, text in enumerate(texts)]
    body = {"project": lab.attached.uid, "tasks": tasks, "label_config": "", "params": {}}
    return httpx.post(f"{url}/predict", json=body, auth=auth, timeout=120).raise_for_status().json()


def version(url, lab, auth=None):
    body = {"project": lab.attached.uid, "schema": SAMPLE.config.xml}
    return httpx.post(f"{url}/setup", json=body, auth=auth).json()["model_version"]


def backend_in_studio(lab):
    return next(iter(lab.manager.call("GET", f"/api/ml/?project={lab.project}")), None)


def retrieve(lab, task):
    selection = {"selectedItems": {"all": False, "included": [task]}}
    path = f"/api/dm/actions?id=retrieve_tasks_predictions&project={lab.project}"
    lab.manager.call("POST", path, selection)
    stored = lab.manager.call("GET", f"/api/predictions/?task={task}")
    return {prediction["model_version"]: prediction for prediction in stored}


def test_acal_up_trains_serves_and_survives_a_restart(lab):
    attach_labelled(lab)
    first_project, auth = lab.project, ("anyone", "a long password")
    server = lab.up(ACAL_PASSWORD=auth[1])
    assert httpx.post(f"{server.url}/predict", json={"tasks": []}).status_code == 401
    start = {"action": "START_TRAINING", "project": {"id": lab.project}}
    assert httpx.post(f"{server.url}/webhook", json=start).status_code == 401

    backend = wait_for(lambda: backend_in_studio(lab), "the backend to be connected")
    assert backend["state"] == "CO"
    wait_for(lambda: version(server.url, lab, auth) == "v0001", "a first model", 300)
    lab.manager.call("POST", f"/api/ml/{backend['id']}/train", {})
    wait_for(lambda: version(server.url, lab, auth) == "v0002", '"Start training"', 300)

    last = lab.tasks()[-1]
    prediction = retrieve(lab, last["id"])["v0002"]
    (part,) = prediction["result"]
    shares = sorted(part["meta"]["distribution"].values(), reverse=True)
    assert list(part["meta"]["distribution"]) == ["Friendly", "Neutral", "Pointed"]
    assert sum(shares) == pytest.approx(1)
    assert part["meta"]["distribution"][part["value"]["choices"][0]] == shares[0]
    assert prediction["score"] == pytest.approx(shares[0])
    assert part["meta"]["entropy"] == pytest.approx(-sum(p * math.log(p) for p in shares))
    assert part["meta"]["margin"] == pytest.approx(shares[0] - shares[1])
    assert part["meta"]["least_confident"] == pytest.approx(1 - shares[0])

    # The pool's predictions make the score column sort, and steer uncertainty sampling.
    def scores():
        found = {task["id"]: task["predictions_score"] for task in lab.tasks()[-10:]}
        return None not in found.values() and found

    assert len(set(wait_for(scores, "the pool's predictions").values())) > 1
    wait_for(lambda: lab.status()["model"]["version"] == "v0002", "the pool's scores")
    scored = lab.json("evaluate")
    assert 0 < scored["js"] < math.log(2)
    assert {"f1", "f1_annotator", "js_annotator", "f1_worst", "js_worst"} <= scored.keys()

    before = ask(server.url, lab, last["data"]["text"], " ", auth=auth)
    assert before["results"][1]["result"] == []
    lab.close()
    lab.manager.call("PATCH", f"/api/projects/{lab.project}/", {"sampling": "Uncertainty sampling"})
    assert lab.manager.next_task(lab.project)["id"] == min(scores(), key=scores().get)

    lab.create(2)
    lab.run("init", "--project", lab.project)
    server = lab.up()
    assert ask(server.url, lab, "Noted.") == {"results": [], "model_version": "untrained"}
    lab.project = first_project
    assert ask(server.url, lab, last["data"]["text"], " ") == before


def test_predictions_are_imported_in_bulk_only_in_a_lull_and_never_twice(lab, monkeypatch):
    attach_labelled(lab, model="embeddings")
    labelled = now()
    lab.add_tasks([{"text": f"{TEXTS[n % len(TEXTS)]} ({n})"} for n in range(940)])
    lab.route()
    monkeypatch.setattr(predictions, "now", lambda: labelled)
    learn(lab.attached)
    lab.route()

    def tasks():
        path = f"/api/tasks/?project={lab.project}&fields=all&page_size=2000"
        return lab.manager.call("GET", path)["tasks"]

    def counts():
        return Counter(task["total_predictions"] for task in tasks())

    assert counts() == {1: 1000, 0: 100}
    first = [task["predictions_score"] for task in tasks() if task["total_predictions"]]

    def import_unseen(backends, project, records):
        add_predictions(backends, project, records)
        raise UnavailableError("The connection was lost.")

    add_predictions = BackendsApi.add_predictions
    monkeypatch.setattr(BackendsApi, "add_predictions", import_unseen)
    monkeypatch.setattr(predictions, "now", lambda: labelled + timedelta(minutes=3))
    with pytest.raises(UnavailableError):
        lab.route()
    lab.route()
    assert counts() == {1: 1100}
    assert sorted(first) == sorted(task["predictions_score"] for task in tasks())[:1000]


def test_the_stock_server_trains_and_serves_the_same_predictions(lab):
    pytest.importorskip("label_studio_ml", reason="label-studio-ml is not installed")
    attach_labelled(lab, model="tinybert")
    port, programs = free_port(), Path(sys.executable).parent
    command = [programs / "label-studio-ml", "start", ROOT / "backend", "--port", str(port)]
    environment = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    # It runs the server as a grandchild, so the test ends their whole process group.
    stock = lab.enter_context(running("ml", ["setsid", *command], lab.home, environment, port))
    lab.callback(os.killpg, stock.popen.pid, signal.SIGKILL)
    assert ask(stock.url, lab, "Noted.") == {"results": [], "model_version": "untrained"}

    backend = lab.manager.call("POST", "/api/ml/", {"project": lab.project, "url": stock.url})
    lab.manager.call("POST", f"/api/ml/{backend['id']}/train", {})
    wait_for(lambda: version(stock.url, lab) == "v0001", '"Start training"', 300)
    last = lab.tasks()[-1]
    stored = retrieve(lab, last["id"])["v0001"]

    served = ask(lab.up().url, lab, last["data"]["text"])
    assert served == ask(stock.url, lab, last["data"]["text"])
    assert served["results"][0]["result"] == stored["result"]


def test_the_loop_runs_on_an_rq_worker(lab, redis):
    lab.create(4)
    lab.run("init", "--project", lab.project)
    lab.configure(annotator_strategy="random", model="tinybert")
    lab.hire("one")
    lab.up(REDIS_URL=redis.url)
    wait_for(lambda: backend_in_studio(lab), "the backend to be connected")
    assert not lab.waiting("one"), "With Redis, `acal up` runs no job itself"

    lab.spawn("worker", "--queue", "routing", REDIS_URL=redis.url)
    wait_for(lambda: not lab.work("one") and lab.is_finished(), "the campaign's end")
    assert len(lab.submitted) == 4
    lab.check()
