"""How long the dashboard's pages take with 20,000 tasks and 100 annotators."""

import os
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from fastapi.testclient import TestClient

from acal.campaign.loop.passes import Pacing, plan
from acal.campaign.workspace import AttachedProject, Workspace
from acal.web.app import create_app
from benchmarks.tables import hardware, publish, table
from tests.campaign.stored_campaign import answer_tasks, stored_campaign, train_model

TASKS, PEOPLE, REPEATS = 20_000, 100, 3
_STAGES = (0, 300, 1000, 3000, 18_000)
PAGES = {
    "Overview": "",
    "Annotators": "annotators",
    "One annotator": "annotators/1",
    "Answers and hours": "pay",
    "Prevalence": "prevalence",
    "Agreement": "agreement",
    "IRR log": "agreement/log",
    "Model": "model",
    "Most contested": "tasks",
    "Most uncertain": "tasks?view=uncertain",
    "Keyword search": "tasks?q=thanks",
    "One task": "tasks/5",
    "Balance, by belief": "balance?label=Pointed",
    "Adjudication": "adjudication",
    "Settings": "settings",
    "Export": "export",
}


def large_campaign(home: Path) -> AttachedProject:
    attached = stored_campaign(home, TASKS, PEOPLE, {"adjudicate_disagreements": True})
    for start, stop in pairwise(_STAGES):
        answer_tasks(attached, range(start, stop))
        train_model(attached)
    plan(attached, Pacing())
    return attached


def measure(attached: AttachedProject) -> list[list[str]]:
    os.environ["ACAL_PASSWORD"] = "benchmark"
    # A workspace of its own, as the server has: it shares no cache with the code that writes.
    client = TestClient(create_app(Workspace(attached.workspace.home)))
    client.post("/dashboard/login", data={"password": "benchmark"}, follow_redirects=False)

    def change_an_answer() -> None:
        with attached.store() as store:
            store.answers.of_tasks([1])[0].lead_time = 5 + time.time() % 1

    def change_a_task() -> None:
        with attached.store() as store:
            store.tasks.get(1).prioritised ^= True

    def seconds(path: str, change: Callable[[], None]) -> float:
        change()
        started = time.process_time()
        client.get(f"/dashboard/{attached.id}/{path}").raise_for_status()
        return time.process_time() - started

    rows = [["Overview, first after a start", f"{seconds('', lambda: None):.2f}", "", ""]]
    for name, path in PAGES.items():
        seconds(path, lambda: None)
        changes = (lambda: None, change_an_answer, change_a_task)
        times = (median(seconds(path, change) for _ in range(REPEATS)) for change in changes)
        rows.append([name, *(f"{taken:.2f}" for taken in times)])
    return rows


def main() -> None:
    with TemporaryDirectory() as folder:
        attached = large_campaign(Path(folder))
        answers, rows = len(attached.campaign().answers), measure(attached)
    header = ("Page", "Nothing changed", "After an answer changed", "After a task changed")
    print(table(header, rows), end="\n\n")
    slowest = max(float(cell) for row in rows for cell in row[1:] if cell)
    publish(
        "dashboard",
        f"With {TASKS:,} tasks and {answers:,} answers, the dashboard's slowest page takes "
        f"{slowest:.1f} s of processor time, on {hardware()}.",
    )


if __name__ == "__main__":
    main()
