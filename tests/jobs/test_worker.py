import os
import subprocess
import sys

import pytest

from acal.jobs.runners import QueueRunner, connect, open_queue
from tests.servers import RedisServer, wait_for


@pytest.mark.slow
def test_a_job_that_the_release_queued_does_not_stop_a_worker(tmp_path):
    redis = RedisServer(tmp_path)
    redis.start()
    queue = open_queue("routing", connect(redis.url))
    old = queue.enqueue("acal.routing.jobs.routing", args=(1, []), job_id="routing-1-old")
    command = [sys.executable, "-m", "acal", "worker"]
    environment = os.environ | {"REDIS_URL": redis.url}
    worker = subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=subprocess.PIPE)
    try:
        wait_for(lambda: old.get_status() == "failed", "the old job to be dropped")
        assert QueueRunner(redis.url).offer("routing", 1, [])
        assert any(b"Project 1, routing: No project is attached" in line for line in worker.stderr)
        worker.terminate()
        assert worker.wait() == 0
    finally:
        worker.kill()
        worker.communicate()
        redis.stop()
