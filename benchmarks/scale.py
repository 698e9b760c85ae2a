"""The loop on a real Label Studio, at 20,000 tasks: `python -m benchmarks.scale`."""

import argparse
import time
from collections.abc import Callable
from unittest.mock import patch

import httpx
import numpy as np

from acal.campaign.attachment import attach
from acal.campaign.learning.training import request_training
from acal.campaign.loop.passes import Pacing, run_pass
from acal.campaign.status import campaign_status
from acal.campaign.team.roster import add_annotators
from benchmarks.live_campaign import TEAM, LiveCampaign, live_campaign
from benchmarks.tables import excerpt, hardware, publish

_TASKS = 20_000
_LOAD_SECONDS, _BACKLOG_SECONDS = 90, 60
_BACKLOG = 200

Figures = dict[str, str]


def seconds_until(condition: Callable[[], object], started: float) -> float:
    while not condition():
        if time.monotonic() - started > 900:
            raise TimeoutError("The campaign has stalled.")
        time.sleep(0.1)
    return time.monotonic() - started


def starting(live: LiveCampaign) -> Figures:
    started = time.monotonic()
    project = attach(live.workspace, live.project).project
    read = time.monotonic() - started
    add_annotators(project, live.emails)
    added = time.monotonic() - started
    live.up()
    projects = live.workspace.studio.projects

    def stocked() -> int:
        time.sleep(0.5)
        with live.attached.store() as store:
            inboxes = [inbox.id for inbox in store.inboxes.all()]
        return sum(counts.tasks > 0 for counts in projects.counts(inboxes).values())

    first = seconds_until(stocked, started)
    every = seconds_until(lambda: stocked() == TEAM, started)
    seconds_until(live.is_settled, started)
    return {
        "Reading the tasks; then making the inboxes": f"{read:.0f} s; {added - read:.0f} s",
        "From attaching to tasks in the first inbox; in all": f"{first:.0f} s; {every:.0f} s",
    }


def passes(live: LiveCampaign) -> Figures:
    """Holding the lock keeps the server's own loop out of the way."""
    pacing = Pacing()

    def one_pass() -> str:
        started = time.monotonic()
        with patch.object(
            httpx.Client, "send", autospec=True, side_effect=httpx.Client.send
        ) as send:
            run_pass(live.attached, pacing)
        return f"{send.call_count} requests, {time.monotonic() - started:.1f} s"

    with live.attached.locked():
        time.sleep(21)  # Long enough that inboxes are due for the sweep.
        for _ in range(2):
            run_pass(live.attached, pacing)
        figures = {"An idle pass": one_pass()}
        for people in (range(5), range(5, 25)):
            for person in people:
                live.answer(person)
            figures[f"A pass after {len(people)} people's answers"] = one_pass()
            run_pass(live.attached, pacing)
    return figures


def under_load(live: LiveCampaign) -> Figures:
    attached, delays = live.attached, []
    request_training(attached)
    seconds_until(attached.models.versions.latest, time.monotonic())
    began, before = time.monotonic(), live.answers
    with live.team_at_work():
        while time.monotonic() - began < _LOAD_SECONDS:
            request_training(attached)
            given, started = live.answers, time.monotonic()
            seconds_until(lambda given=given: live.answers > given, started)  # type: ignore[misc]
            given, started = live.answers, time.monotonic()
            seconds_until(lambda given=given: _stored(live) >= given, started)  # type: ignore[misc]
            assert campaign_status(attached).annotations >= given
            delays.append(time.monotonic() - started)
    rate = (live.answers - before) / (time.monotonic() - began)
    return {
        "From an answer to the status: median; longest": "; ".join(
            f"{delay:.1f} s" for delay in np.percentile(delays, (50, 100))
        ),
        "Times that someone found their inbox dry": f"{live.found_dry}, at {rate:.1f} answers/s",
    }


def with_a_backlog(live: LiveCampaign) -> Figures:
    """As after a stop of acal: many answers wait to be copied, and people go on working."""
    with live.attached.locked():
        for number in range(_BACKLOG):
            live.answer(number % TEAM)
    live.found_dry = 0
    with live.team_at_work():
        time.sleep(_BACKLOG_SECONDS)
    return {f"The same, with {_BACKLOG} answers waiting to be copied": str(live.found_dry)}


def _stored(live: LiveCampaign) -> int:
    with live.attached.store() as store:
        return store.answers.count()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--postgres", metavar="URL", help="an empty database, to run Label Studio on that as well"
    )
    runs: dict[str, str | None] = {"SQLite": None}
    if postgres := parser.parse_args().postgres:
        runs["PostgreSQL"] = postgres
    columns = []
    for database in runs.values():
        with live_campaign(_TASKS, database) as live:
            columns.append(starting(live) | passes(live) | under_load(live) | with_a_backlog(live))
            print(columns[-1], flush=True)
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    shown = excerpt(["Label Studio on", *runs], rows, keep=lambda row: row in (rows[1], *rows[-3:]))
    publish("scale", f"{shown}\n\nOn {hardware()}.")


if __name__ == "__main__":
    main()
