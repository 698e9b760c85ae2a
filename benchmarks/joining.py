"""How long a stranger waits for a first task, with the real Label Studio and `acal up`.

python -m benchmarks.joining
"""

import os
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import httpx

from acal.campaign.attachment import attach, create_project
from acal.campaign.imports import import_tasks
from acal.campaign.joining import join_status, open_joining
from acal.campaign.seats import Terms
from acal.campaign.workspace import Workspace
from acal.cli.demo.samples import sample_script
from acal.cli.demo.servers import StudioSession, free_port, local_studio, running
from benchmarks.gateway import ANSWER, CONFIG
from benchmarks.tables import hardware, publish

STRANGERS = 7


def wait_for_task(link: str) -> float:
    """Seconds from agreeing to holding a task. They answer it, so the loop has that to do too."""
    with httpx.Client(base_url=link.partition("/join/")[0], trust_env=False, timeout=60) as http:
        http.get(link)
        started = time.monotonic()
        http.post(link, data={"consent": "1"})
        # As often as the waiting page asks.
        while not (home := http.get("/")).is_redirect:
            time.sleep(1)
        http.get(home.headers["location"]).raise_for_status()
        task = http.post("/api/dm/actions?id=next_task").raise_for_status().json()
        waited = time.monotonic() - started
        http.post(f"/api/tasks/{task['id']}/annotations", json=ANSWER).raise_for_status()
    return waited


def main() -> None:
    with ExitStack() as stack:
        home, port = Path(stack.enter_context(tempfile.TemporaryDirectory())), free_port()
        studio = stack.enter_context(local_studio(home / "label-studio", free_port()))
        manager = StudioSession(studio.url, "manager@example.com", "benchmark-password")
        os.environ |= {
            "LABEL_STUDIO_URL": studio.url,
            "LABEL_STUDIO_API_KEY": manager.personal_access_token(),
            "ACAL_PORT": str(port),
            "ACAL_GATEWAY_PORT": str(free_port()),
        }
        workspace = Workspace(home)
        project = attach(workspace, create_project(workspace, "Tones", CONFIG)).project
        import_tasks(project, list(sample_script().tasks.values()))
        open_joining(project, Terms(consent="Simulated.", seats=20, quota=20))
        status = join_status(project)
        assert status is not None
        command = [sys.executable, "-m", "acal", "up"]
        stack.enter_context(running("acal", command, home, os.environ, port))
        first, *waits = (wait_for_task(status.link) for _ in range(STRANGERS))
    publish(
        "joining",
        f"The median wait of {len(waits)} strangers was {median(waits):.1f} s, and the longest "
        f"{max(waits):.1f} s. One more, who came the moment that `acal up` had started, waited "
        f"{first:.1f} s. Measured on {hardware()}.",
    )


if __name__ == "__main__":
    main()
