"""An RQ worker."""

import logging
import time
from collections.abc import Sequence

from redis import RedisError
from rq import SimpleWorker
from rq.serializers import JSONSerializer

from acal.jobs.child import leave_cores_free
from acal.jobs.jobs import HELPING
from acal.jobs.runners import connect, explaining_redis, open_queue

_log = logging.getLogger(__name__)

_RETRY_SECONDS = 2


class _Worker(SimpleWorker):
    """Does not fork for each job, so models and caches stay loaded."""

    max_connection_wait_time = 5
    told_to_stop = False

    def handle_warm_shutdown_request(self) -> None:
        self.told_to_stop = True
        _log.info("Stopping once the present job is done.")


def work(url: str, jobs: Sequence[str]) -> None:
    """Run these queues' jobs until told to stop, outlasting any restart of Redis."""
    leave_cores_free()
    with explaining_redis():
        connect(url).ping()
    _log.info("Waiting for %s jobs.", " and ".join(jobs))
    # Routing would wait if every worker that takes it were busy with the pool.
    names = jobs if "routing" in jobs else [*jobs, HELPING]
    while True:
        redis, worker = connect(url, timeout=None), None
        try:
            queues = [open_queue(name, redis) for name in names]
            worker = _Worker(queues, connection=redis, serializer=JSONSerializer)
            worker.work(logging_level="WARNING")
        except RedisError as error:
            _log.warning("Lost Redis (%s); trying again.", error)
        # RQ also returns, without saying so, when Redis fails in the middle of a job.
        if worker is not None and worker.told_to_stop:
            return
        time.sleep(_RETRY_SECONDS)
