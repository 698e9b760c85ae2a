"""Runs the jobs on RQ workers: the queues in Redis, and the worker that takes from them.

Import it only where there is a Redis, so that nothing else waits for its libraries.
"""

import logging
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager

from redis import AuthenticationError, Redis, RedisError
from rq import Queue, SimpleWorker
from rq.job import Job
from rq.serializers import JSONSerializer

from acal.campaign.jobs import (
    ASKING,
    HELPING,
    JOBS,
    asking,
    helping,
    own_workspace,
    routing,
    start_training,
    training,
)
from acal.errors import AcalError
from acal.runtime import Child, leave_cores_free

_log = logging.getLogger(__name__)

_JOB_TIMEOUT_SECONDS = 6 * 3600
_SHARED_JOBS = 4
"""Each lasts for several offers while there is work, so that many more workers are kept busy."""
_RETRY_SECONDS = 2

_Function = Callable[..., None]


def connect(url: str, timeout: float | None = 10) -> Redis:
    try:
        redis: Redis = Redis.from_url(url, socket_connect_timeout=10, socket_timeout=timeout)
    except ValueError:
        raise AcalError(
            "REDIS_URL is not understood. Give it as redis://host:6379/0, or unset it to run "
            "the jobs inside the server."
        ) from None
    return redis


def open_queue(job: str, redis: Redis, job_class: type[Job] | None = None) -> Queue:
    return Queue(f"acal-{job}", connection=redis, serializer=JSONSerializer, job_class=job_class)


@contextmanager
def explaining_redis() -> Iterator[None]:
    try:
        yield
    except RedisError as error:
        raise AcalError(
            f"Cannot use Redis: {str(error).rstrip('.')}. Check that it is running, and that "
            "REDIS_URL is its address."
        ) from None


class QueueRunner:
    """Redis holds nothing but waiting jobs, so losing it loses nothing."""

    def __init__(self, url: str) -> None:
        self._redis = connect(url)

    def offer(self, job: str, project: int, nudged: Sequence[int]) -> bool:
        with explaining_redis():
            most = _SHARED_JOBS if job == ASKING else 1
            taken = self._fill(job, JOBS[job], project, nudged, most)
            if taken and job == "training":
                self._fill(HELPING, helping, project, (), _SHARED_JOBS)
        return taken

    def stop(self) -> None:
        self._redis.close()

    def _fill(
        self, name: str, job: _Function, project: int, nudged: Sequence[int], most: int
    ) -> bool:
        queue, prefix = open_queue(name, self._redis), f"{name}-{project}-"
        # A job that has started does not count, as its worker may have been killed.
        room = most - sum(job_id.startswith(prefix) for job_id in queue.job_ids)
        for _ in range(room):
            queue.enqueue(
                job,
                args=(project, list(nudged)),
                job_id=prefix + uuid.uuid4().hex,
                job_timeout=_JOB_TIMEOUT_SECONDS,
                result_ttl=0,
                failure_ttl=3600,
            )
        return room > 0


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
    asker = _Asker()
    instead = {routing: routing, training: trains, helping: helping, asking: asker.start}
    try:
        _work(url, jobs, [ASKING, *names], _job_class(instead))
    finally:
        asker.child.stop()


class _Asker:
    """Every worker shares the asking, in a child, so that its own jobs never wait for it."""

    def __init__(self) -> None:
        self.child = Child(own_workspace().home)
        self._last: dict[int, Future[None]] = {}

    def start(self, project_id: int, nudged: Sequence[int] = ()) -> None:
        if (last := self._last.get(project_id)) is None or last.done():
            self._last[project_id] = self.child.submit(_ask_for_worker, project_id)


def _ask_for_worker(project_id: int) -> None:
    own_workspace().settings_file.prefers_copy = True
    asking(project_id)


def _work(url: str, jobs: Sequence[str], names: Sequence[str], job_class: type[Job]) -> None:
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


def _job_class(instead: Mapping[_Function, _Function]) -> type[Job]:
    """RQ's own would run any function that a job in Redis names. This one runs only these.

    Any other fails, such as one that an earlier release queued, and the scheduler offers it anew.
    """
    allowed = {f"{named.__module__}.{named.__name__}": run for named, run in instead.items()}

    class OwnJob(Job):
        success_callback = failure_callback = stopped_callback = None

        @property
        def func(self) -> _Function | None:
            return allowed.get(self.func_name or "")

    return OwnJob
