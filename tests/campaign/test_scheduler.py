from types import SimpleNamespace

import pytest

from acal.campaign import jobs as scheduling
from acal.campaign.jobs import Scheduler
from acal.errors import AcalError
from tests.servers import wait_for


class Runner:
    def __init__(self):
        self.offers, self.busy, self.trouble, self.stopped = [], False, None, False

    def offer(self, job, project, nudged):
        if self.trouble:
            raise self.trouble
        if not self.busy:
            self.offers.append((job, project, list(nudged)))
        return not self.busy

    def stop(self):
        self.stopped = True


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(seconds=0)
    monkeypatch.setattr(scheduling, "time", SimpleNamespace(monotonic=lambda: clock.seconds))
    return clock


@pytest.fixture
def runner():
    return Runner()


@pytest.fixture
def scheduler(runner):
    projects = [SimpleNamespace(id=7, has_asked_model=False)]
    workspace = SimpleNamespace(
        deployment=SimpleNamespace(poll_seconds=5),
        projects_with_jobs=lambda: projects,
        database=SimpleNamespace(shared=None),
        upload=lambda _: None,
    )
    return Scheduler(workspace, runner)


@pytest.fixture
def passes_at(scheduler, runner, clock):
    def offered(seconds):
        clock.seconds, runner.offers = seconds, []
        scheduler.tick()
        return [nudged for job, _, nudged in runner.offers if job == "routing"]

    return offered


def test_both_jobs_start_at_once_and_then_at_each_interval(passes_at, runner):
    passes_at(0)
    assert runner.offers == [("routing", 7, []), ("training", 7, [])]
    assert [len(passes_at(seconds)) for seconds in (1, 4.9, 5, 9)] == [0, 0, 1, 0]


def test_a_flood_of_webhooks_starts_one_early_pass_a_second(scheduler, passes_at):
    passes_at(0)
    for inbox in range(1000):
        scheduler.wake(inbox)
    assert passes_at(0.5) == []
    assert passes_at(1) == [list(range(50))]
    assert passes_at(3) == []


def test_a_nudge_waits_while_the_runner_is_busy(scheduler, runner, passes_at):
    passes_at(0)
    scheduler.wake(31)
    runner.busy = True
    assert passes_at(2) == []
    runner.busy = False
    assert passes_at(3) == [[31]]


def test_trouble_is_reported_until_it_passes(scheduler, runner):
    runner.trouble = AcalError("Redis is down.")
    scheduler.start()
    assert wait_for(lambda: scheduler.problem, "the problem") == "Redis is down."
    runner.trouble = None
    wait_for(lambda: runner.offers and scheduler.problem is None, "the jobs")
    scheduler.stop()
    assert runner.stopped
