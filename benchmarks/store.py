"""The store alone, at 200,000 tasks and 1,000,000 answers: `python -m benchmarks.store`."""

import multiprocessing
import resource
import sqlite3
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from acal.campaign.results import project_annotations
from acal.campaign.status import campaign_status
from acal.campaign.workspace import Workspace
from acal.formats.exporting import export
from acal.routing.planning import plan_work
from acal.store.tables import Assignment
from acal.strategies.snapshot import PairState
from benchmarks.stored_campaign import add_answer, stored_campaign
from benchmarks.tables import hardware, publish, table

_TASKS, _PEOPLE, _EACH = 200_000, 100, 5


def fill(home: Path) -> None:
    """The first task's answers are made as usual, and copied to every other task in SQL."""
    settings = {"budget": 2 * _TASKS * _EACH, "max_annotations": 2 * _EACH}
    campaign = stored_campaign(home, _TASKS, _PEOPLE, settings)
    with campaign.ledger() as ledger:
        for member, label in enumerate(("Friendly", "Neutral", "Pointed", "Neutral", "Neutral")):
            add_answer(ledger, 1, member + 1, label, days_ago=1)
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


def main() -> None:
    rows = []

    def measure(name: str, work: Callable[[], object]) -> None:
        started = time.monotonic()
        work()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        rows.append([name, f"{time.monotonic() - started:.2f} s", f"{peak:,} MB"])

    with tempfile.TemporaryDirectory(prefix="acal-") as folder:
        # In a process of its own, whose memory does not count.
        filling = multiprocessing.get_context("spawn").Process(target=fill, args=(Path(folder),))
        filling.start()
        filling.join()
        campaign = Workspace(Path(folder)).campaign()

        def plan() -> None:
            with campaign.ledger() as ledger:
                plan_work(campaign, ledger, thorough=False)

        measure("The status, from a cold start", lambda: campaign_status(campaign))
        measure("Planning a round that fills every backlog", plan)
        plan()
        measure("Planning when nothing has changed", plan)
        with campaign.ledger() as ledger:
            for assignment in ledger.find(Assignment, 100, state=PairState.DELIVERED):
                assignment.state = PairState.SKIPPED
        measure("Planning after 100 changes", plan)
        out = Path(folder) / "annotations.csv"
        measure(
            "Exporting everything as CSV",
            lambda: export(project_annotations(campaign, complete=True), out, pseudonym_key="key"),
        )
    method = (
        f"{_TASKS:,} tasks, {_TASKS * _EACH:,} simulated answers and {_PEOPLE} people in SQLite"
    )
    publish("store", f"{table(['Work', 'Time', 'Peak memory'], rows)}\n\n{method}; {hardware()}.")


if __name__ == "__main__":
    main()
