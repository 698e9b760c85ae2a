"""The time and memory of one `acal` command."""

import os
import subprocess
import sys
import time
from typing import NamedTuple


class Run(NamedTuple):
    status: int
    seconds: float
    peak: float
    """In MB. It starts from the parent's, so the caller has to stay small."""


def run_acal(*arguments: str) -> Run:
    command = [sys.executable, "-m", "acal", *arguments]
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    return Run(
        os.waitstatus_to_exitcode(status),
        time.perf_counter() - start,
        usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6,
    )
