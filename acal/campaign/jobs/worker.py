"""An RQ worker."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence

from redis import AuthenticationError, RedisError
from rq import SimpleWorker
from rq.job import Job
from rq.serializers import JSONSerializer

from acal.campaign.jobs.background import start_training
from acal.campaign.jobs.child import leave_cores_free
from acal.campaign.jobs.jobs import HELPING, helping, routing, training
from acal.campaign.jobs.runners import connect, explaining_redis, open_queue

_log = logging.getLogger(__name__)

_RETRY_SECONDS = 2

Work = Callable[..., None]


class _Worker(SimpleWorker):
    """Does not fork for each job, so models and caches stay loaded."""

    max_connection_wait_time = 5
    told_to_stop = False

    def handle_warm_shutdown_request(self) -> None:
        self.told_to_stop = True
        _log.info("Stopping once the present job is done.")


def work(url: str, jobs: Sequence[str]) -> None:
    """Run these queues' jobs until told to stop, waiting for Redis whenever it is down."""
    leave_cores_free()
    # A worker that routes is never kept from it, by a model or by the pool.
    routes = "routing" in jobs
    names, trains = (jobs, start_training) if routes else ([*jobs, HELPING], training)
    job_class = _job_class({routing: routing, training: trains, helping: helping})
    is_down = False
    while True:
        redis, worker = connect(url, timeout=None), None
        try:
            redis.ping()
            is_down = False
            _log.info("Waiting for %s jobs.", " and ".join(jobs))
            queues = [open_queue(name, redis, job_class) for name in names]
            worker = _Worker(
                queues, connection=redis, serializer=JSONSerializer, job_class=job_class
            )
            worker.work(logging_level="WARNING")
        except AuthenticationError:
            with explaining_redis():
                raise
        except RedisError as error:
            if not is_down:
                _log.warning("Waiting for Redis, at the address in REDIS_URL. %s", error)
            is_down = True
        # RQ also returns, without saying so, when Redis fails in the middle of a job.
        if worker is not None and worker.told_to_stop:
            return
        time.sleep(_RETRY_SECONDS)


def _job_class(instead: Mapping[Work, Work]) -> type[Job]:
    """RQ's own would run any function that a job in Redis names. This one runs only these."""
    allowed = {f"{named.__module__}.{named.__name__}": run for named, run in instead.items()}

    class OwnJob(Job):
        success_callback = failure_callback = stopped_callback = None

        @property
        def func(self) -> Work | None:
            return allowed.get(self.func_name or "")

    return OwnJob
