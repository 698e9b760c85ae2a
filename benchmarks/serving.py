"""The memory of `acal up`, and `/predict` while it trains: `python -m benchmarks.serving`."""

import argparse
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress, count
from pathlib import Path

import httpx
import numpy as np

from acal.campaign.jobs import own_workspace
from acal.campaign.learning.training import request_training
from acal.runtime import Child
from benchmarks.live_campaign import LiveCampaign, live_campaign, made_up_text
from benchmarks.scale import seconds_until
from benchmarks.tables import hardware, publish, table

_TASKS = 2_000
_LABELLED = 650
"""Tasks to label first. With fewer, training leaves out the encoder and needs less memory."""
_NUMBERS = count(10**6)
_PRESSED_MINUTES = 1
_PAUSE_SECONDS = 0.2
_LOADING_SECONDS = 1.5
"""A request counts as meeting a load for this long after a version appears."""


@dataclass
class Readings:
    seconds: list[float] = field(default_factory=list)
    loading: list[bool] = field(default_factory=list)
    sizes: list[list[int]] = field(default_factory=list)


def megabytes(pid: int) -> list[int]:
    """The resident memory of a process, and then of each child that it has, oldest first."""
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = sorted(int(child) for path in lists for child in path.read_text().split())
    statuses = (Path(f"/proc/{process}/status").read_text() for process in (pid, *children))
    return [int(kb) // 1024 for text in statuses for kb in re.findall(r"VmRSS:\s*(\d+)", text)]


def labelled(live: LiveCampaign) -> int:
    time.sleep(1)
    with live.attached.store() as store:
        return len({answer.task_id for answer in store.answers.all()})


def watch(url: str, pid: int, minutes: float, pressed: bool) -> Readings:
    """If `pressed`, training is requested without pause."""
    attached, readings = own_workspace().project(), Readings()
    latest, appeared = attached.models.versions.latest(), -np.inf
    end = time.monotonic() + 60 * minutes
    with httpx.Client(base_url=url) as client:
        while time.monotonic() < end:
            if (found := attached.models.versions.latest()) != latest:
                latest, appeared = found, time.monotonic()
            started = time.monotonic()
            predict(client)
            readings.seconds.append(time.monotonic() - started)
            readings.loading.append(started - appeared < _LOADING_SECONDS)
            readings.sizes.append(megabytes(pid))
            if pressed and len(readings.seconds) % 5 == 1:
                request_training(attached)
            time.sleep(_PAUSE_SECONDS)
    return readings


def predict(client: httpx.Client) -> None:
    """Of a new text."""
    body = {"tasks": [{"data": {"text": made_up_text(next(_NUMBERS))}}]}
    reply = client.post("/predict", json=body, timeout=100).raise_for_status()
    assert reply.json()["results"][0]["model_version"]


def waits(name: str, seconds: Sequence[float]) -> list[object]:
    shares = np.percentile(seconds, (50, 95, 100))
    return [name, len(seconds), *(f"{1000 * share:,.0f} ms" for share in shares)]


def memory(name: str, readings: Readings) -> list[object]:
    ordered = sorted(readings.sizes, key=sum)
    median, highest = ordered[len(ordered) // 2], ordered[-1]
    return [name, f"{sum(median):,} MB", ", ".join(map(str, median)), f"{sum(highest):,} MB"]


def report(usual: Readings, pressed: Readings) -> str:
    loading = [*compress(usual.seconds, usual.loading), *compress(pressed.seconds, pressed.loading)]
    phases = {"Usual work": usual, "Training without pause": pressed}
    times = [waits(name, readings.seconds) for name, readings in phases.items()]
    sizes = [memory(name, readings) for name, readings in phases.items()]
    header = ["`/predict` during", "Requests", "Median", "95th percentile", "Longest"]
    print(table(header, [*times, waits("The loading of a version", loading)]), end="\n\n")
    print(table(["Memory during", "Median", "By process (MB)", "Highest"], sizes), end="\n\n")
    rows = [
        [name, f"{median}; {highest}", f"{usually}; {longest}"]
        for (name, median, _, highest), (*_, usually, _, longest) in zip(sizes, times, strict=True)
    ]
    header = ["During", "Memory: median; highest", "A prediction: median; longest"]
    return f"{table(header, rows)}\n\nOn {hardware()}."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=2, help="of usual work")
    minutes = parser.parse_args().minutes
    with live_campaign(_TASKS) as live:
        live.attach()
        # A process of its own, or the simulated team's work would count as the server's delay.
        server, watcher = live.up(), Child(live.workspace.home)
        live.cleanup.callback(watcher.stop)
        watcher.submit(int)
        seconds_until(live.is_settled, time.monotonic())
        with live.team_at_work(), httpx.Client(base_url=server.url) as client:
            seconds_until(lambda: labelled(live) >= _LABELLED, time.monotonic())
            predict(client)
            usual, pressed = (
                watcher.submit(watch, server.url, server.popen.pid, *phase).result()
                for phase in ((minutes, False), (_PRESSED_MINUTES, True))
            )
    publish("serving", report(usual, pressed))


if __name__ == "__main__":
    main()
