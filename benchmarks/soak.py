"""The memory of `acal up` over twenty minutes of work, on Linux: `python -m benchmarks.soak`."""

import re
import time
from pathlib import Path

from acal.campaign.status import campaign_status
from benchmarks.live_campaign import TEAM, live_campaign
from benchmarks.scale import seconds_until
from benchmarks.tables import hardware, publish, table

_TASKS = 2_000
_MINUTES = 20
_REPORTED_EVERY = 4


def megabytes(pid: int) -> list[int]:
    """The resident memory of a process, and then of each child that it has, oldest first."""
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = sorted(int(child) for path in lists for child in path.read_text().split())
    statuses = (Path(f"/proc/{process}/status").read_text() for process in (pid, *children))
    return [int(kb) // 1024 for text in statuses for kb in re.findall(r"VmRSS:\s*(\d+)", text)]


def main() -> None:
    rows = []
    with live_campaign(_TASKS) as live:
        live.attach()
        pid = live.up().popen.pid
        seconds_until(live.is_settled, time.monotonic())
        with live.team_at_work():
            for minute in range(_REPORTED_EVERY, _MINUTES + 1, _REPORTED_EVERY):
                time.sleep(60 * _REPORTED_EVERY)
                status, sizes = campaign_status(live.campaign), megabytes(pid)
                version = live.campaign.versions.latest()
                each = ", ".join(map(str, sizes))
                work = [minute, status.annotations, live.found_dry, version]
                rows.append([*work, f"{sum(sizes):,} MB", each])
                print(rows[-1], flush=True)
    header = ["Minute", "Answers", "Dry inboxes", "Model", "Resident memory", "By process (MB)"]
    method = (
        f"{_TASKS:,} tasks and {TEAM} simulated annotators on a real Label Studio; {hardware()}."
    )
    publish("soak", f"{table(header, rows)}\n\n{method}")


if __name__ == "__main__":
    main()
