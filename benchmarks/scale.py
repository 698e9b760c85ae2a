"""The loop on a real Label Studio, at 2,000 and 20,000 tasks: `python -m benchmarks.scale`."""

import argparse
import threading
import time
from collections.abc import Callable
from unittest.mock import patch

import httpx
import numpy as np

from acal.campaign.serving import request_training
from acal.campaign.status import campaign_status
from acal.routing.cycle import run_pass
from acal.store.database import BusyError
from acal.store.tables import Answer, Inbox
from benchmarks.live_campaign import TEAM, LiveCampaign, live_campaign, made_up_text
from benchmarks.tables import hardware, publish, table

_SIZES = (2_000, 20_000)
_LOAD_SECONDS = 90

Figures = dict[str, str]


def seconds_until(condition: Callable[[], object], started: float) -> float:
    while not condition():
        if time.monotonic() - started > 900:
            raise TimeoutError("The campaign has stalled.")
        time.sleep(0.1)
    return time.monotonic() - started


def starting(live: LiveCampaign) -> tuple[str, Figures]:
    started = time.monotonic()
    live.attach()
    url, projects = live.up().url, live.workspace.studio.projects

    def stocked() -> int:
        time.sleep(0.5)
        with live.campaign.ledger() as ledger:
            inboxes = ledger.frame(Inbox, "id")["id"].tolist()
        return sum(counts.tasks > 0 for counts in projects.counts(inboxes).values())

    first = seconds_until(stocked, started)
    every = seconds_until(lambda: stocked() == TEAM, started)
    seconds_until(live.is_settled, started)
    return url, {
        "From attaching to tasks in the first inbox; in all": f"{first:.0f} s; {every:.0f} s"
    }


def passes(live: LiveCampaign) -> Figures:
    """Holding the lock keeps the server's own loop out of the way."""

    def one_pass() -> str:
        started = time.monotonic()
        with patch.object(
            httpx.Client, "send", autospec=True, side_effect=httpx.Client.send
        ) as send:
            run_pass(live.campaign, thorough=False)
        return f"{send.call_count} requests, {time.monotonic() - started:.1f} s"

    with live.campaign.exclusively():
        time.sleep(21)  # Long enough that inboxes are due for the sweep.
        for _ in range(2):
            run_pass(live.campaign, thorough=False)
        figures = {"An idle pass": one_pass()}
        for people in (range(5), range(5, 25)):
            for person in people:
                live.answer(person)
            figures[f"A pass after {len(people)} people's answers"] = one_pass()
            run_pass(live.campaign, thorough=False)
    return figures


def under_load(live: LiveCampaign, url: str) -> Figures:
    campaign, stop = live.campaign, threading.Event()
    timings: dict[str, list[float]] = {"/health": [], "/predict": []}
    request_training(campaign)
    seconds_until(campaign.versions.latest, time.monotonic())

    def is_training() -> bool:
        try:
            with campaign.training_alone(wait=0):
                return False
        except BusyError:
            return True

    def probe() -> None:
        with httpx.Client(base_url=url, timeout=100) as client:
            for number in range(10**6, 2 * 10**6):
                body = {
                    "project": campaign.uid,
                    "tasks": [{"data": {"text": made_up_text(number)}}],
                }
                for path, method in (("/health", "GET"), ("/predict", "POST")):
                    started = time.monotonic()
                    client.request(method, path, json=body).raise_for_status()
                    if is_training():
                        timings[path].append(time.monotonic() - started)
                if stop.wait(0.5):
                    return

    prober, delays = threading.Thread(target=probe), []
    httpx.post(f"{url}/predict", json={"tasks": [{"data": {"text": "Ready?"}}]}, timeout=100)
    prober.start()
    began, before = time.monotonic(), live.answers
    with live.team_at_work():
        while time.monotonic() - began < _LOAD_SECONDS:
            request_training(campaign)
            given, started = live.answers, time.monotonic()
            seconds_until(lambda given=given: live.answers > given, started)  # type: ignore[misc]
            given, started = live.answers, time.monotonic()
            seconds_until(lambda given=given: _stored(live) >= given, started)  # type: ignore[misc]
            assert campaign_status(campaign).annotations >= given
            delays.append(time.monotonic() - started)
    rate = (live.answers - before) / (time.monotonic() - began)
    stop.set()
    prober.join()
    return {
        "From an answer to the status: median; longest": "; ".join(
            f"{delay:.1f} s" for delay in np.percentile(delays, (50, 100))
        ),
        "Times that someone found their inbox dry": f"{live.found_dry}, at {rate:.1f} answers/s",
    } | {
        f"`{path}` while training, 95th percentile": f"{np.percentile(values, 95) * 1000:.0f} ms"
        for path, values in timings.items()
    }


def _stored(live: LiveCampaign) -> int:
    with live.campaign.ledger() as ledger:
        return ledger.count(Answer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--postgres", metavar="URL", help="an empty database, to run Label Studio on that as well"
    )
    runs: dict[str, tuple[int, str | None]] = {f"{n:,} tasks, SQLite": (n, None) for n in _SIZES}
    if postgres := parser.parse_args().postgres:
        runs[f"{_SIZES[-1]:,} tasks, PostgreSQL"] = _SIZES[-1], postgres
    columns = []
    for size, database in runs.values():
        with live_campaign(size, database) as live:
            url, figures = starting(live)
            columns.append(figures | passes(live) | under_load(live, url))
            print(columns[-1], flush=True)
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    method = (
        f"Label Studio and its database, `acal up` with default settings and webhooks, and {TEAM} "
        f"simulated annotators, all on {hardware()}. Attaching includes creating the inboxes. "
        f"The last four rows come from {_LOAD_SECONDS} s in which the n-th person answered 1/n as "
        "often as the first, training was requested without pause, and each `/predict` had a "
        "new text."
    )
    publish("scale", f"{table(['', *runs], rows)}\n\n{method}")


if __name__ == "__main__":
    main()
