"""The store alone, at 200,000 tasks and 1,000,000 answers: `python -m benchmarks.store`."""

import multiprocessing
import resource
import sqlite3
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

from acal.campaign.exports import annotations_to_export, export_project
from acal.campaign.loop import passes
from acal.campaign.loop.passes import Pacing
from acal.campaign.status import campaign_status
from acal.campaign.workspace import Workspace
from acal.store.assignments import State
from benchmarks.tables import excerpt, hardware, publish
from tests.campaign.stored_campaign import add_answer, stored_campaign

_TASKS, _PEOPLE, _EACH = 200_000, 100, 5
Rows = list[list[str]]


def fill(home: Path) -> None:
    """The first task's answers are made as usual, and copied to every other task in SQL."""
    settings = {"budget": 2 * _TASKS * _EACH, "max_annotations": 2 * _EACH}
    attached = stored_campaign(home, _TASKS, _PEOPLE, settings)
    with attached.store() as store:
        for annotator, label in enumerate(("Friendly", "Neutral", "Pointed", "Neutral", "Neutral")):
            add_answer(store, 1, annotator + 1, label, days_ago=1)
    with closing(sqlite3.connect(home / ".acal" / "state.sqlite3")) as database, database:
        for name in ("answers", "assignments"):
            columns = [f'"{row[1]}"' for row in database.execute(f"PRAGMA table_info({name})")][1:]
            moved = {
                '"task_id"': "t.id",
                '"member_id"': f"1 + (a.member_id + t.id * 7) % {_PEOPLE}",
                '"lead_time"': "2 + (t.id * 5 + a.member_id) % 9973 / 1000.0",
                '"created_at"': "datetime(a.created_at, -(t.id * 5 + a.member_id) || ' seconds')",
            }
            values = ", ".join(moved.get(column, f"a.{column}") for column in columns)
            database.execute(
                f"INSERT INTO {name} ({', '.join(columns)}) SELECT {values} "
                f"FROM tasks t CROSS JOIN {name} a WHERE t.id > 1 AND a.task_id = 1"
            )


def measure(name: str, work: Callable[[], object]) -> list[str]:
    started = time.process_time()
    work()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return [name, f"{time.process_time() - started:.2f} s", f"{peak:,} MB"]


def planning(home: Path) -> Rows:
    attached = Workspace(home).project()
    plan = partial(passes.plan, attached, Pacing())
    rows = [
        measure("The status, before the loop has ever run", lambda: campaign_status(attached)),
        measure("Planning a round that fills every backlog", plan),
    ]
    plan()
    rows.append(measure("Planning when nothing has changed", plan))
    with attached.store() as store:
        for assignment in store.assignments.in_state(State.DELIVERED)[:100]:
            assignment.state = State.SKIPPED
    return [*rows, measure("Planning after 100 changes", plan)]


def status(home: Path) -> Rows:
    attached = Workspace(home).project()
    return [measure("The status, in a new process", lambda: campaign_status(attached))]


def export(home: Path) -> Rows:
    attached = Workspace(home).project()

    def write() -> None:
        annotations = annotations_to_export(attached, "csv")
        export_project(attached, annotations, home / "annotations.csv", "csv")

    return [measure("Exporting everything as CSV, in a new process", write)]


def main() -> None:
    # Each step has a process of its own, so that none is charged with another's memory.
    steps = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory(prefix="acal-") as folder, steps:
        home = Path(folder)
        steps.submit(fill, home).result()
        rows = [
            row for step in (planning, status, export) for row in steps.submit(step, home).result()
        ]
    header = ["Work", "Processor time", "Peak memory"]
    shown = excerpt(header, rows, keep=lambda row: row in (*rows[:2], rows[-1]))
    publish("store", f"{shown}\n\nOn {hardware()}.")


if __name__ == "__main__":
    main()
