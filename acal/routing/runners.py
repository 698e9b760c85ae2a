"""Where jobs run: in children of `acal up`, or on RQ workers."""

import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from acal.errors import AcalError
from acal.routing.child import Child
from acal.routing.jobs import JOBS

if TYPE_CHECKING:
    from redis import Redis
    from rq import Queue

_JOB_TIMEOUT_SECONDS = 6 * 3600
_TRAINING_NICENESS = 10


class Runner(Protocol):
    def offer(self, job: str, project: int, nudged: Sequence[int]) -> bool:
        """Start a job, unless the same one is waiting already. Returns whether it was taken."""

    def stop(self) -> None: ...


class EmbeddedRunner:
    def __init__(self, home: Path) -> None:
        self._children = {"routing": Child(home), "training": Child(home, _TRAINING_NICENESS)}
        self._last: dict[tuple[str, int], Future[None]] = {}

    def offer(self, job: str, project: int, nudged: Sequence[int]) -> bool:
        last = self._last.get((job, project))
        if last is not None and not last.done():
            return False
        self._last[job, project] = self._children[job].submit(JOBS[job], project, nudged)
        return True

    def stop(self) -> None:
        for child in self._children.values():
            child.stop()


class QueueRunner:
    """Redis holds nothing but waiting jobs, so losing it loses nothing."""

    def __init__(self, url: str) -> None:
        self._redis = connect(url)

    def offer(self, job: str, project: int, nudged: Sequence[int]) -> bool:
        queue, prefix = open_queue(job, self._redis), f"{job}-{project}-"
        with explaining_redis():
            # A job that has started does not count, as its worker may have been killed.
            if any(job_id.startswith(prefix) for job_id in queue.job_ids):
                return False
            queue.enqueue(
                JOBS[job],
                args=(project, list(nudged)),
                job_id=prefix + uuid.uuid4().hex,
                job_timeout=_JOB_TIMEOUT_SECONDS,
                result_ttl=0,
                failure_ttl=3600,
            )
        return True

    def stop(self) -> None:
        self._redis.close()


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


def open_queue(job: str, redis: "Redis") -> "Queue":
    from rq import Queue
    from rq.serializers import JSONSerializer

    return Queue(f"acal-{job}", connection=redis, serializer=JSONSerializer)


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
