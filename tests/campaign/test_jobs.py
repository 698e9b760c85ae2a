import json
import logging
import resource
from contextlib import contextmanager
from datetime import timedelta

import pytest

from acal.campaign import jobs
from acal.campaign.learning.training import request_training
from acal.campaign.workers import QueueRunner, connect, open_queue
from acal.store.rows import now
from tests.campaign.stored import fresh, underway
from tests.servers import RedisServer

__all__ = ["fresh", "underway"]


@pytest.mark.slow
def test_a_disk_that_stays_full_gives_one_line(underway, caplog):
    jobs.own_workspace.cache_clear()
    # Finding that out takes room too, unless an earlier test has left the answer in memory.
    assert underway.campaign().pool.in_english
    with caplog.at_level(logging.INFO, "acal"):
        for _ in range(2):
            request_training(underway)
            with no_room_for_a_model(underway):
                for _ in range(3):
                    jobs.training(underway.id)
        assert [record.levelname for record in caplog.records] == ["ERROR"]
        assert "free space on the disk" in caplog.text
        assert "Traceback" not in caplog.text
        request_training(underway)
        jobs.training(underway.id)
    jobs.own_workspace.cache_clear()
    assert caplog.messages[-1] == "Project 1: training works again."


@contextmanager
def no_room_for_a_model(project):
    saved = (path.stat().st_size for path in (project.folder / "models").rglob("*.safetensors"))
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (max(saved) // 2, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.slow
def test_the_doctor_takes_a_job_that_waits_behind_a_long_one_for_no_fault(
    fresh, acal, tmp_path, monkeypatch
):
    redis = RedisServer(tmp_path)
    redis.start()
    monkeypatch.setenv("REDIS_URL", redis.url)

    def verdict():
        checks = json.loads(acal("doctor", "--json").out)["checks"]
        return next(check for check in checks if check["name"] == "Redis and workers")

    try:
        QueueRunner(redis.url).offer("training", fresh.id, [])
        (job,) = open_queue("training", connect(redis.url)).get_jobs()
        job.enqueued_at = now() - timedelta(hours=1)
        job.save()
        with fresh.training_locked():
            assert verdict()["ok"]
        assert "Nothing takes training jobs" in verdict()["detail"]
    finally:
        redis.stop()
