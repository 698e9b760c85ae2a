import os
import subprocess
import sys
from contextlib import ExitStack

import pytest

from acal.campaign.workers import QueueRunner, connect, open_queue
from tests.servers import RedisServer, wait_for


@pytest.mark.slow
def test_jobs_that_earlier_releases_queued_do_not_stop_a_worker(tmp_path):
    redis = RedisServer(tmp_path)
    redis.start()
    queue = open_queue("routing", connect(redis.url))
    old = [
        queue.enqueue(f"acal.{package}.jobs.routing", args=(1, []), job_id=f"routing-1-{package}")
        for package in ("routing", "jobs")
    ]
    command = [sys.executable, "-m", "acal", "worker"]
    environment = os.environ | {"REDIS_URL": redis.url}
    worker = subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=subprocess.PIPE)
    try:
        wait_for(lambda: all(job.get_status() == "failed" for job in old), "the old jobs to fail")
        assert QueueRunner(redis.url).offer("routing", 1, [])
        assert any(b"Project 1, routing: No project is attached" in line for line in worker.stderr)
        worker.terminate()
        assert worker.wait() == 0
    finally:
        worker.kill()
        worker.communicate()
        redis.stop()


@pytest.mark.slow
def test_a_worker_waits_for_redis_routes_while_it_trains_and_runs_only_our_jobs(tmp_path):
    redis, marker = RedisServer(tmp_path), tmp_path / "made-by-a-job"
    # Training stands still until the worker's input ends.
    program = (
        "import sys, acal.campaign.jobs as jobs, acal.campaign.workers, acal.cli.app as cli\n"
        "jobs.training = lambda project: print('training', flush=True) or sys.stdin.read()\n"
        "cli.main(['worker'])"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    environment = os.environ | {"REDIS_URL": redis.url}
    with ExitStack() as cleanup:
        worker = subprocess.Popen(
            [sys.executable, "-c", program], cwd=tmp_path, env=environment, **pipes
        )
        cleanup.enter_context(worker)
        cleanup.callback(worker.kill)
        assert any(b"Waiting for Redis" in line for line in worker.stdout)
        redis.start()
        cleanup.callback(redis.stop)
        QueueRunner(redis.url).offer("training", 1, [])
        assert b"training\n" in worker.stdout
        foreign = open_queue("routing", connect(redis.url)).enqueue("os.mkdir", str(marker))
        QueueRunner(redis.url).offer("routing", 1, [])
        assert any(b"Project 1, routing" in line for line in worker.stdout)
        assert (foreign.get_status(), marker.exists()) == ("failed", False)
