"""Servers as child processes."""

import socket
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

from acal.errors import AcalError

_START_SECONDS = 600
_STOP_SECONDS = 15


@dataclass(frozen=True)
class Process:
    name: str
    url: str
    log: Path
    popen: subprocess.Popen[bytes]

    def check(self) -> None:
        if self.popen.poll() is not None:
            last = self.log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise AcalError(f"{self.name} has stopped: {last} Its log is {self.log}.")


def free_port(preferred: int = 0) -> int:
    """The preferred port if it is free, or else any."""
    for port in (preferred, 0):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)) as probe:
            return int(probe.getsockname()[1])
    raise AcalError("Cannot listen on 127.0.0.1. Check this machine's loopback interface.")


@contextmanager
def running(
    name: str, command: Sequence[str], folder: Path, environment: Mapping[str, str], port: int
) -> Iterator[Process]:
    """Start a server, wait until its /health answers, and stop it when the block ends."""
    log = folder / f"{name.lower().replace(' ', '-')}.log"
    with log.open("ab") as output:
        popen = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        process = Process(name, f"http://127.0.0.1:{port}", log, popen)
        _wait_until_healthy(process)
        yield process
    finally:
        popen.terminate()
        try:
            popen.wait(_STOP_SECONDS)
        except (subprocess.TimeoutExpired, KeyboardInterrupt):
            popen.kill()
            popen.wait()


def _wait_until_healthy(process: Process) -> None:
    deadline = time.monotonic() + _START_SECONDS
    with httpx.Client(timeout=5, trust_env=False, follow_redirects=True) as client:
        while time.monotonic() < deadline:
            process.check()
            with suppress(httpx.HTTPError):
                if client.get(f"{process.url}/health").is_success:
                    return
            time.sleep(0.2)
    raise AcalError(f"{process.name} did not start in time. Its log is {process.log}.")
