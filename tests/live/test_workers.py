"""`acal up` and three workers on PostgreSQL and Redis, each in a folder of its own."""

import os
import subprocess
import sys

import httpx
import psycopg

from acal.campaign.learning.embeddings import pool_embeddings
from acal.campaign.learning.scores import load_scored
from acal.campaign.learning.training import request_training
from tests.live.lab import email
from tests.servers import PASSWORD, PostgresServer, wait_for

_PATIENCE = 600


def start_worker(lab, folder, queue):
    folder.mkdir()
    command = [sys.executable, "-m", "acal", "worker", "--queue", queue]
    with (folder / "log").open("wb") as log:
        process = subprocess.Popen(command, cwd=folder, stderr=log)
    lab.callback(process.wait)
    lab.callback(process.kill)
    return process


def test_workers_need_no_shared_disk_and_one_can_be_killed(
    lab, redis, monkeypatch, tmp_path_factory
):
    postgres = PostgresServer(PASSWORD)
    postgres.start()
    lab.callback(postgres.remove)
    url = postgres.url()
    monkeypatch.setenv("ACAL_DATABASE_URL", url)
    monkeypatch.setenv("REDIS_URL", redis.url)
    lab.create(40)
    lab.run("init", "--project", lab.project)
    lab.configure(model="embeddings", irr_percent=0, budget=16)
    lab.hire("one", "two")
    machines, project = tmp_path_factory.mktemp("machines"), lab.attached
    models, campaign = project.models, project.campaign()

    def log(name):
        return (machines / name / "log").read_text()

    def train(version):
        request_training(project)
        wait_for(lambda: scored_by() == version, f"{version} to score the pool", _PATIENCE)
        wait_for(lambda: served_by() == version, f"/predict to serve {version}", _PATIENCE)

    def scored_by():
        scored = load_scored(models, campaign.pool, campaign.question())
        return scored and (scored.logits == scored.logits).all() and scored.version

    def served_by():
        body = {"tasks": [{"data": {"text": "Noted."}}]}
        results = httpx.post(f"{server.url}/predict", json=body, timeout=_PATIENCE).json()[
            "results"
        ]
        return results and results[0]["model_version"]

    # With the training job locked out, only the jobs that help it can embed the pool.
    with project.training_locked():
        server = lab.up(ACAL_INBOX_DEPTH="4")
        start_worker(lab, machines / "routing", "routing")
        trainers = {name: start_worker(lab, machines / name, "training") for name in ("a", "b")}
        embedder = models.embedder_of(campaign)
        wait_for(lambda: pool_embeddings(embedder, campaign.pool)[1].all(), "vectors", _PATIENCE)
    wait_for(lambda: len(lab.waiting("one")) == len(lab.waiting("two")) == 4, "the first round")
    lab.work("one")
    wait_for(lambda: lab.status()["annotations"] == 4, "the answers")
    train("v0001")

    (killed,) = (name for name in trainers if "trained v0001" in log(name))
    trainers.pop(killed).kill()
    lab.work("two")
    wait_for(lambda: lab.status()["annotations"] == 8, "more answers")
    train("v0002")
    assert "trained v0002" in log(*trainers)

    # The budget is in the server's acal.toml alone.
    wait_for(lambda: not (lab.work("one") + lab.work("two")) and lab.is_finished(), "the end")
    assert len(lab.submitted) == 16
    lab.check()
    assert not [name for name in ("routing", "a", "b") if "Traceback" in log(name)]
    for folder in (machines, lab.home):
        names = [name for _, _, files in os.walk(folder) for name in files]
        kept = [name for name in names if ".safetensors" in name or ".sqlite" in name]
        assert kept == (["register.sqlite3"] if folder == lab.home else [])
        assert ("acal.toml" in names) == (folder == lab.home)

    with psycopg.connect(url, autocommit=True) as database:
        settings = str(database.execute("SELECT * FROM shared_settings").fetchall())
        assert os.environ["LABEL_STUDIO_API_KEY"] not in settings
        lab.run("annotators", "erase", email("one"), "--yes")
        lab.wait_for_erasures()
        assert not models.versions.has_weights("v0002")
