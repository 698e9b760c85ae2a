"""Where jobs run: in children of `acal up`, or on RQ workers."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from typing import TYPE_CHECKING, Protocol

from acal.campaign.jobs.background import start_training
from acal.campaign.jobs.child import Child
from acal.campaign.jobs.jobs import HELPING, JOBS, helping, routing
from acal.errors import AcalError

if TYPE_CHECKING:
    from redis import Redis
    from rq import Queue
    from rq.job import Job

_JOB_TIMEOUT_SECONDS = 6 * 3600
_HELPING_JOBS = 4
"""Each lasts for several offers while there is work, so that many more workers are kept busy."""


class Runner(Protocol):
    def offer(self, job: str, project: int, nudged: Sequence[int]) -> bool:
        """Start a job, unless the same one is waiting already. Returns whether it was taken."""

    def stop(self) -> None: ...


class EmbeddedRunner:
    def __init__(self, routing_child: Child, model_child: Child) -> None:
        self._routing, self._models = routing_child, model_child
        self._last: dict[tuple[str, int], Future[None]] = {}

    def offer(self, job: str, project: int, nudged: Sequence[int]) -> bool:
        last = self._last.get((job, project))
        if last is not None and not last.done():
            return False
        self._last[job, project] = (
            self._routing.submit(routing, project, nudged)
            if job == "routing"
            else self._models.submit(start_training, project)
        )
        return True

    def stop(self) -> None:
        self._routing.stop()
        self._models.stop()


class QueueRunner:
    """Redis holds nothing but waiting jobs, so losing it loses nothing."""

    def __init__(self, url: str) -> None:
        self._redis = connect(url)

    def offer(self, job: str, project: int, nudged: Sequence[int]) -> bool:
        with explaining_redis():
            taken = self._fill(job, JOBS[job], project, nudged, most=1)
            if taken and job == "training":
                self._fill(HELPING, helping, project, (), most=_HELPING_JOBS)
        return taken

    def stop(self) -> None:
        self._redis.close()

    def _fill(
        self, name: str, job: Callable[..., None], project: int, nudged: Sequence[int], most: int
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


def connect(url: str, timeout: float | None = 10) -> "Redis":
    from redis import Redis

    try:
        redis: Redis = Redis.from_url(url, socket_connect_timeout=10, socket_timeout=timeout)
    except ValueError:
        raise AcalError(
            "REDIS_URL is not understood. Give it as redis://host:6379/0, or unset it to run "
            "the jobs inside `acal up`."
        ) from None
    return redis


def open_queue(job: str, redis: "Redis", job_class: "type[Job] | None" = None) -> "Queue":
    from rq import Queue
    from rq.serializers import JSONSerializer

    return Queue(f"acal-{job}", connection=redis, serializer=JSONSerializer, job_class=job_class)


@contextmanager
def explaining_redis() -> Iterator[None]:
    from redis import RedisError

    try:
        yield
    except RedisError as error:
        raise AcalError(
            f"Cannot use Redis: {str(error).rstrip('.')}. Check that it is running, and that "
            "REDIS_URL is its address."
        ) from None
