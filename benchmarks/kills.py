"""Kills acal or Label Studio at random while simulated people answer, then checks every answer.

python -m benchmarks.kills [--kills 30] [--seed 0]
"""

import argparse
import csv
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

import httpx

from acal.campaign.attachment import attach, create_project
from acal.campaign.loop.passes import run_pass
from acal.campaign.team.roster import add_annotators
from acal.campaign.workspace import Workspace
from acal.cli.demo.samples import sample_script
from acal.cli.demo.servers import Process, StudioSession, free_port, local_studio, running
from acal.data.results import chosen_values
from benchmarks.live_campaign import made_up_text
from benchmarks.tables import hardware, publish, table

TEAM, TASKS = 4, 400
_CONFIG = sample_script().config
_QUESTION = _CONFIG.questions()[0]
_SKIPPED = "(skipped)"

Pair = tuple[str, str]
"""An email and a text."""


class Victim:
    def __init__(self, start: Callable[[], AbstractContextManager[Process]]) -> None:
        self._start, self.running, self.kills = start, ExitStack(), 0
        self.process = self.running.enter_context(start())

    def kill_and_restart(self) -> None:
        self.process.popen.kill()
        self.running.close()
        self.kills += 1
        self.process = self.running.enter_context(self._start())


class Team:
    """A request that was cut off may or may not have been saved, so both outcomes are allowed."""

    def __init__(self) -> None:
        self.allowed: dict[Pair, set[str | None]] = defaultdict(lambda: {None})
        self.stop = threading.Event()
        self.cut_off = 0

    def work(self, account: StudioSession, inbox: int, rng: random.Random) -> None:
        last: tuple[Pair, int] | None = None
        while not self.stop.wait(rng.expovariate(0.4)):
            label = rng.choice(_QUESTION.labels)
            result, chance = _CONFIG.result({_QUESTION.name: label}), rng.random()
            pair = None
            try:
                if last and chance < 0.1:
                    pair = last[0]
                    account.call("PATCH", f"/api/annotations/{last[1]}/", {"result": result})
                elif task := account.next_task(inbox):
                    pair, skip, last = (account.email, task["data"]["text"]), chance > 0.95, None
                    label = _SKIPPED if skip else label
                    saved = account.submit(task["id"], [] if skip else result, 2, skip=skip)
                    last = None if skip else (pair, saved)
                if pair:
                    self.allowed[pair] = {label}
            except (httpx.HTTPError, ValueError):
                if pair:
                    self.allowed[pair].add(label)
                    self.cut_off += 1


def _in_main_project(
    manager: StudioSession, project: int, emails: dict[int, str]
) -> list[tuple[Pair, str]]:
    path = f"/api/tasks/?project={project}&fields=all&page_size={TASKS}"
    return [
        (
            (emails[a["completed_by"]], task["data"]["text"]),
            _CONFIG.answers(chosen_values(a["result"])).get(_QUESTION.name, _SKIPPED),
        )
        for task in manager.call("GET", path)["tasks"]
        for a in task["annotations"]
    ]


def _exported(home: Path) -> list[tuple[Pair, str]]:
    command = [sys.executable, "-m", "acal", "export", "-o", "out.csv", "--identify"]
    subprocess.run(command, cwd=home, check=True)
    with (home / "out.csv").open(encoding="utf-8-sig") as file:
        return [((row["annotator_id"], row["text"]), row["label"]) for row in csv.DictReader(file)]


def _faults(team: Team, found: list[tuple[Pair, str]], shows_skips: bool) -> tuple[int, int, int]:
    """The answers that are lost, doubled, and wrong or on the wrong person."""
    labels = dict(found)
    may_lack = {None} if shows_skips else {None, _SKIPPED}
    lost = sum(pair not in labels and not own & may_lack for pair, own in team.allowed.items())
    doubled = sum(times - 1 for times in Counter(pair for pair, _ in found).values())
    return lost, doubled, sum(label not in team.allowed.get(pair, ()) for pair, label in found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng, team = random.Random(options.seed), Team()
    with ExitStack() as cleanup:
        home = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="acal-")))
        studio_port, port = free_port(), free_port()
        studio = Victim(lambda: local_studio(home / "label-studio", studio_port))
        cleanup.callback(studio.running.close)
        url, password = studio.process.url, os.urandom(8).hex()
        manager = StudioSession(url, "manager@example.com", password)
        invite = manager.call("GET", "/api/invite")["token"]
        people = [
            StudioSession(url, f"simulated-{n}@example.com", password, invite) for n in range(TEAM)
        ]
        for name in [name for name in os.environ if name.startswith(("ACAL_", "REDIS_"))]:
            del os.environ[name]
        os.environ["LABEL_STUDIO_URL"] = url
        os.environ["LABEL_STUDIO_API_KEY"] = manager.personal_access_token()
        os.environ |= {"ACAL_POLL_SECONDS": "1", "ACAL_MODEL": "embeddings"}
        workspace = Workspace(home)
        project_id = create_project(workspace, "Kills", _CONFIG.xml)
        rows = [{"data": {"text": made_up_text(number)}} for number in range(TASKS)]
        workspace.studio.tasks.create(project_id, rows)
        project = attach(workspace, project_id).project
        add_annotators(project, [person.email for person in people])
        with project.locked():
            run_pass(project)
        with project.store() as store:
            inboxes = {store.inboxes.owner(i.id).email: i.id for i in store.inboxes.all()}
        command = [sys.executable, "-m", "acal", "up", "--port", str(port)]
        acal = Victim(lambda: running("acal", command, home, os.environ, port))
        cleanup.callback(acal.running.close)

        workers = [
            threading.Thread(
                target=team.work, args=(p, inboxes[p.email], random.Random(rng.random()))
            )
            for p in people
        ]
        cleanup.callback(team.stop.set)
        for worker in workers:
            worker.start()
        for _ in range(options.kills):
            time.sleep(rng.uniform(3, 20))
            (studio if rng.random() < 0.3 else acal).kill_and_restart()
        team.stop.set()
        for worker in workers:
            worker.join()
        acal.running.close()
        with project.locked():
            run_pass(project)
        with project.store() as store:
            alarms = store.recovery.notices()
        in_main = _in_main_project(manager, project_id, {p.id: p.email for p in people})
        found = {"The export": _exported(home), "The main project, with skips": in_main}
    faults = {place: _faults(team, rows, rows is in_main) for place, rows in found.items()}
    header = ("Checked against what was sent", "Answers", "Lost", "Doubled", "Wrong")
    summary = (
        f"Seed {options.seed}: {acal.kills} kills of `acal up` and {studio.kills} of Label Studio, "
        f"on {hardware()}."
    )
    print(
        f"Saves that got no reply: {team.cut_off}. Crashes mistaken for a restore: {len(alarms)}."
    )
    lines = ((place, len(found[place]), *counts) for place, counts in faults.items())
    publish("kills", f"{table(header, lines)}\n\n{summary}")
    sys.exit(bool(alarms) or any(map(any, faults.values())))


if __name__ == "__main__":
    main()
